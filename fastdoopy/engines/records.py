"""Defines a job that is made of two plain functions over records."""

import numbers
import pickle
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from xxhash import xxh3_64_intdigest

from fastdoopy.engines.job import Job
from fastdoopy.engines.pickling import dump_value
from fastdoopy.errors import UsageError
from fastdoopy.kernels.records import Record
from fastdoopy.records.batch import COLUMNS, Batch

Reducer = Callable[[Any, list[Any]], Any]


class RecordJob(Job[bytes, tuple[Any, Any]]):
    """A record job maps records to keys and values, and reduces the values of each key.

    The job's results are pairs of a key and its result, in the same order on any engine. Keys are
    strings, bytes, numbers, None or tuples of those.

    >>> job = fastdoopy.RecordJob(lambda read: [(len(read.sequence), 1)], lambda _, ones: sum(ones))
    >>> reads_by_length = dict(fastdoopy.run(job, "reads.uc"))

    Args:
        map: It takes a record, and yields pairs of a key and a value.
        reduce: It takes a key and a list of all its values, and returns the key's result.
        combine: It takes a key and some of its values, and returns one value.
        partitions: The keys are divided into this many sets, each of which must fit in memory.

    Raises:
        UsageError: `partitions` is below 1 or, once the job runs, a key is of another type.
    """

    columns = COLUMNS
    overlap = None
    holds_gil = True

    def __init__(
        self,
        map: Callable[[Record], Iterable[tuple[Any, Any]]],
        reduce: Reducer,
        *,
        combine: Reducer | None = None,
        partitions: int = 8,
    ) -> None:
        if partitions < 1:
            raise UsageError(f"a job needs at least 1 partition, not {partitions}")
        self._map, self._reduce, self._combine = map, reduce, combine
        self.partitions = partitions

    def map(self, batch: Batch) -> Iterator[tuple[int, bytes]]:
        groups = defaultdict(list)
        for record in batch:
            for key, value in self._map(record):
                groups[key].append(value)
        parts: dict[int, dict[Hashable, list[Any]]] = defaultdict(dict)
        for key, values in groups.items():
            parts[xxh3_64_intdigest(_key_bytes(key)) % self.partitions][key] = values
        return ((partition, self._packed(part)) for partition, part in parts.items())

    def combine(self, partition: int, values: list[bytes]) -> list[bytes]:
        return [self._packed(_merged(values))] if self._combine and len(values) > 1 else values

    def reduce(self, partition: int, values: Iterator[bytes]) -> Iterator[tuple[Any, Any]]:
        groups = _merged(values)
        return ((key, self._reduce(key, groups.pop(key))) for key in sorted(groups, key=_key_bytes))

    def _packed(self, groups: dict[Hashable, list[Any]]) -> bytes:
        """Pickle the values of some keys, after combining them if the job can."""
        if combine := self._combine:
            groups = {
                key: [combine(key, each)] if len(each) > 1 else each for key, each in groups.items()
            }
        return dump_value(groups)


def _merged(parts: Iterable[bytes]) -> dict[Hashable, list[Any]]:
    """Unpickle several groups of values, and join them by key."""
    groups: dict[Hashable, list[Any]] = defaultdict(list)
    for part in parts:
        for key, values in pickle.loads(part).items():
            groups[key] += values
    return groups


def _key_bytes(key: object) -> bytes:
    """Return bytes that equal keys share in every process, which hash() and pickle do not give."""
    if isinstance(key, str):
        return b"s" + key.encode(errors="surrogatepass")
    if isinstance(key, bytes):
        return b"b" + key
    if isinstance(key, numbers.Integral):
        return b"n%d" % int(key)
    if isinstance(key, numbers.Real):
        number = float(key)
        return b"n%d" % int(number) if number.is_integer() else b"f%r" % number
    if isinstance(key, tuple):
        return b"(" + b",".join(map(_key_bytes, key)) + b")"
    if key is None:
        return b""
    raise UsageError(
        f"a key must be a string, bytes, a number, None or a tuple, not {type(key).__name__}"
    )
