"""Adds up the results of many tasks, in further tasks if they are too large to send here."""

import os
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from fastdoopy import storage
from fastdoopy.codecs import zstd
from fastdoopy.engines import Engine

SMALL_SUBTOTAL = 8 << 10  # bytes; a larger one stays in a file
MOST_FETCHED = 32 << 20  # bytes, unless one subtotal alone has more
TERMS_PER_TASK = 64

Term = TypeVar("Term")


class Subtotal(NamedTuple):
    """A subtotal is a compressed pickle, or the path of a file that holds one."""

    source: bytes | str
    stored_size: int
    size: int


@dataclass(frozen=True)
class Adder(Generic[Term]):
    """An adder has a function that adds up terms, and a folder that every task can write to."""

    add: Callable[[Iterable[Term]], Term]
    folder: str

    def subtotal(self, terms: Iterable[Term]) -> Subtotal:
        """Add up the terms of one task."""
        pickled = pickle.dumps(self.add(terms), protocol=5)
        data = zstd.compress(pickled)
        if len(data) <= SMALL_SUBTOTAL:
            return Subtotal(data, len(data), len(pickled))
        path = f"{self.folder}/{os.urandom(8).hex()}"
        with storage.create(path, force=False) as sink:
            sink.write(data)
        return Subtotal(path, len(data), len(pickled))

    def total(self, results: Iterable[Subtotal], engine: Engine) -> Term:
        """Add up the subtotals of all the tasks."""
        subtotals = list(results)
        while len(subtotals) > 1 and sum(each.stored_size for each in subtotals) > MOST_FETCHED:
            firsts = range(0, len(subtotals), TERMS_PER_TASK)
            groups = [subtotals[first : first + TERMS_PER_TASK] for first in firsts]
            subtotals = engine.call(
                "AddUp", lambda own: self.subtotal(map(self._load, own)), groups
            )
        return self.add(map(self._load, subtotals))

    def _load(self, subtotal: Subtotal) -> Term:
        source = subtotal.source
        data = storage.read_whole(source) if isinstance(source, str) else source
        term: Term = pickle.loads(zstd.decompress(data, subtotal.size))
        return term
