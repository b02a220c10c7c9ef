"""Builds a mapper's index once, and keeps it under a checksum of all that it depends on."""

import functools
import math
import os
from dataclasses import dataclass
from pathlib import Path

from fastdoopy import storage
from fastdoopy.errors import JobError
from fastdoopy.jobs.align import workbench
from fastdoopy.jobs.align.mappers import Mapper
from fastdoopy.jobs.align.reference import Reference


def default_folder() -> str:
    """Return the folder that holds the indexes, unless the user names another."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(cache, "fastdoopy", "indexes")


@dataclass(frozen=True)
class Index:
    """An index is a mapper's form of a reference. Once built, it is a folder in `parent`."""

    reference: Reference
    mapper: Mapper
    programs: dict[str, str]
    arguments: tuple[str, ...]
    parent: str

    @functools.cached_property
    def key(self) -> str:
        """The key changes with the reference, the mapper's programs and their arguments."""
        programs = sorted(map(workbench.file_key, self.programs.values()))
        how = workbench.key_of(self.mapper.index, programs, workbench.argument_keys(self.arguments))
        return f"{self.reference.key}-{how[:16]}"

    @property
    def path(self) -> str:
        """The index is in this folder once it is built."""
        return os.path.join(os.path.abspath(self.parent), self.key)

    @property
    def size(self) -> int:
        """The files of the index take this many bytes."""
        return sum(file.stat().st_size for file in Path(self.path).rglob("*"))

    def build(self, threads: int) -> None:
        """Run the mapper's index commands. The folder appears whole or not at all."""
        with storage.scratch_folder(self.parent) as scratch:
            folder = Path(scratch)
            (folder / workbench.INDEX).mkdir()
            with (folder / workbench.REFERENCE).open("wb") as file:
                file.writelines(self.reference.text())
            suffix_bases = max(1, min(14, int(math.log2(self.reference.size) / 2 - 1)))
            values: workbench.Values = {
                "threads": str(threads),
                "args": self.arguments,
                "suffix-bases": str(suffix_bases),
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
