"""Builds a mapper's index once, and keeps it under a checksum of all that it depends on."""

import functools
import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fastdoopy import storage
from fastdoopy.errors import JobError
from fastdoopy.jobs.align import keys, workbench
from fastdoopy.jobs.align.mappers import Mapper
from fastdoopy.jobs.align.reference import Reference
from fastdoopy.storage import caches

MANY_CONTIGS = 5000  # beyond which STAR's manual advises smaller bins
LONGEST_STAR_READ = 1024  # bases, generously


@dataclass(frozen=True)
class Index:
    """An index is a mapper's form of a reference. Once built, it is a folder in `parent`."""

    reference: Reference
    mapper: Mapper
    programs: dict[str, str]
    arguments: tuple[str, ...]
    parent: str  # absolute

    @functools.cached_property
    def key(self) -> str:
        """The key changes with the reference, the mapper's programs and their arguments."""
        programs = sorted(map(keys.file_key, self.programs.values()))
        how = keys.key_of(self.mapper.index, programs, keys.argument_keys(self.arguments))
        return f"{self.reference.key}-{how[:16]}"

    @property
    def path(self) -> str:
        """The index is in this folder once it is built."""
        return os.path.join(self.parent, self.key)

    @property
    def size(self) -> int:
        """The files of the index take this many bytes."""
        return sum(file.stat().st_size for file in Path(self.path).rglob("*"))

    @property
    def description(self) -> str:
        """This tells a user which index it is."""
        reference = storage.absolute(self.reference.path)
        return " ".join([self.mapper.name, *self.arguments, "of", reference])

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the index from being removed, whether or not it is built yet."""
        with suppress(OSError):  # which building it would report
            os.makedirs(self.parent, exist_ok=True)
        with caches.using(self.path, self.description):
            yield

    def build(self, threads: int) -> None:
        """Run the mapper's index commands. The folder appears whole or not at all."""
        os.makedirs(self.parent, exist_ok=True)
        # Under this name, what a crash leaves is listed and removed with the index.
        with tempfile.TemporaryDirectory(".partial", f"{self.key}.", self.parent) as scratch:
            folder = Path(scratch)
            (folder / workbench.INDEX).mkdir()
            with (folder / workbench.REFERENCE).open("wb") as file:
                file.writelines(self.reference.text())
            values: workbench.Values = {
                "threads": str(threads),
                "args": self.arguments,
                **_advised_for_star(self.reference),
            }
            try:
                workbench.run_commands(self.mapper.index, self.programs, values, folder)
            except JobError as error:
                failure = f"{self.mapper.name} could not index {self.reference.path}"
                raise JobError(f"{failure}: {error}") from None
            try:
                (folder / workbench.INDEX).rename(self.path)
            except OSError:
                if not os.path.isdir(self.path):  # unless another run got there first
                    raise


def _advised_for_star(reference: Reference) -> dict[str, str]:
    """Return the settings that STAR's manual advises for a small genome, or one of many contigs."""
    suffix_bases = max(1, min(14, int(math.log2(reference.size) / 2 - 1)))
    contigs, bin_bits = len(reference.lengths), 18
    if contigs > MANY_CONTIGS:
        bin_bits = min(bin_bits, int(math.log2(max(reference.size / contigs, LONGEST_STAR_READ))))
    return {"suffix-bases": str(suffix_bases), "bin-bits": str(bin_bits)}
