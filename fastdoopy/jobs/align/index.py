"""Builds a mapper's index once, and keeps it under a checksum of all that it depends on."""

import functools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from xxhash import xxh3_128

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec
from fastdoopy.errors import FormatError
from fastdoopy.jobs.align import workbench
from fastdoopy.jobs.align.mappers import Mapper
from fastdoopy.reading import reader
from fastdoopy.records.batch import Batch
from fastdoopy.records.text import clean_text


@dataclass(frozen=True)
class Reference:
    path: str
    codecs: tuple[BlockCodec, ...]
    key: str
    lengths: dict[str, int]

    @classmethod
    def read(cls, path: str, codecs: tuple[BlockCodec, ...]) -> "Reference":
        """Its key does not depend on its container, line ends or wrapping."""
        digest, lengths = xxh3_128(), dict[str, int]()
        for batch in _pieces(path, codecs):
            digest.update(clean_text(batch))
            offsets = batch.column("bases").offsets
            for row, name in enumerate(batch.column("names")):
                id = b"".join(name.split()[:1]).decode(errors="replace")
                if not id or (id in lengths and not (row == 0 and batch.resumes)):
                    raise FormatError(
                        path,
                        None,
                        f"a reference's names must differ, but {id!r} is empty or repeated",
                    )
                lengths[id] = lengths.get(id, 0) + offsets[row + 1] - offsets[row]
        if not any(lengths.values()):
            raise FormatError(path, None, "the reference has no bases")
        return cls(path, codecs, digest.hexdigest(), lengths)

    @property
    def size(self) -> int:
        return sum(self.lengths.values())


def _pieces(path: str, codecs: tuple[BlockCodec, ...]) -> Iterator[Batch]:
    with reader.open(path, codecs=codecs) as records:
        if records.format != "fasta":
            raise FormatError(path, None, "a reference must be FASTA")
        yield from records.batches(overlap=0)


def default_folder() -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(cache, "fastdoopy", "indexes")


@dataclass(frozen=True)
class Index:
    reference: Reference
    mapper: Mapper
    programs: dict[str, str]
    arguments: tuple[str, ...]
    parent: str

    @functools.cached_property
    def key(self) -> str:
        programs = sorted(map(workbench.file_key, self.programs.values()))
        how = workbench.key_of(self.mapper.index, programs, workbench.argument_keys(self.arguments))
        return f"{self.reference.key}-{how[:16]}"

    @property
    def path(self) -> str:
        return os.path.join(os.path.abspath(self.parent), self.key)

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in Path(self.path).rglob("*"))

    def build(self, threads: int) -> None:
        with storage.scratch_folder(self.parent) as scratch:
            folder = Path(scratch)
            (folder / workbench.INDEX).mkdir()
            with (folder / workbench.REFERENCE).open("wb") as file:
                file.writelines(
                    map(clean_text, _pieces(self.reference.path, self.reference.codecs))
                )
            suffix_bases = max(1, min(14, int(math.log2(self.reference.size) / 2 - 1)))
            values: dict[str, str | tuple[str, ...]] = {
                "threads": str(threads),
                "args": self.arguments,
                "suffix-bases": str(suffix_bases),
            }
            workbench.run_commands(self.mapper.index, self.programs, values, folder)
            try:
                (folder / workbench.INDEX).rename(self.path)
            except OSError:
                if not os.path.isdir(self.path):  # unless another run got there first
                    raise
