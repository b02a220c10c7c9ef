"""Maps chunks of reads. A chunk's file is named after all that decides its content."""

import functools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fastdoopy.codecs import BlockCodec
from fastdoopy.engines import SplitJob
from fastdoopy.engines.side_folders import SideFolder
from fastdoopy.errors import FormatError
from fastdoopy.jobs.align import bam
from fastdoopy.jobs.align.aligner import Aligner, Reads
from fastdoopy.jobs.align.mappers import Mapper
from fastdoopy.jobs.align.staging import Staged
from fastdoopy.reading import reader
from fastdoopy.reading.splits import Split
from fastdoopy.records.batch import Batch
from fastdoopy.runtime import processes


@dataclass(frozen=True)
class ReadSet:
    files: tuple[Staged, ...]  # the reads, and the mates if they have a file
    interleaved: bool
    read_group: tuple[str, ...]  # the fields of its @RG line

    @property
    def is_paired(self) -> bool:
        return self.interleaved or len(self.files) == 2

    @property
    def name(self) -> str:
        return " and ".join(file.source for file in self.files)

    def open(self, codecs: Sequence[BlockCodec]) -> reader.Reader | reader.PairedReader:
        paths = [file.path for file in self.files]
        return reader.open(
            paths[0], paths[1:] or None, interleaved=self.interleaved, threads=1, codecs=codecs
        )

    def batches(
        self, codecs: Sequence[BlockCodec], first: int, stop: int
    ) -> Iterator[Sequence[Batch]]:
        with self.naming(), self.open(codecs) as whole:
            records = whole[first:stop]
            yield from (
                zip(records.batches()) if isinstance(records, reader.Reader) else records.batches()
            )

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Blame the user's files, and not their staged copies."""
        try:
            yield
        except FormatError as error:
            raise FormatError(self.name, error.line, error.cause) from None


@dataclass(frozen=True)
class Chunk:
    read_set: ReadSet
    first: int
    stop: int
    path: str
    is_phred64: bool
    threads: int = 1

    @property
    def reads(self) -> int:
        return (self.stop - self.first) * (2 if self.read_set.is_paired else 1)


@dataclass
class MapChunks(SplitJob[int]):
    """A split's `source` is the number of its chunk. The results are how many reads were mapped."""

    chunks: Sequence[Chunk]
    mapper: Mapper
    programs: dict[str, str]
    arguments: tuple[str, ...]
    final_arguments: tuple[str, ...]
    lengths: dict[str, int]  # of the reference's records
    index: SideFolder
    shipped_programs: SideFolder | None

    def __post_init__(self) -> None:
        self.side_folders = [self.index, *filter(None, [self.shipped_programs])]

    def map(self, split: Split) -> Iterator[int]:
        chunk = self.chunks[split.source]
        read_set = chunk.read_set
        batches = functools.partial(read_set.batches, split.codecs)
        reads = Reads(read_set.name, batches, read_set.read_group, chunk.is_phred64)
        aligner = Aligner(
            self.mapper,
            self._local_programs(),
            self.arguments,
            self.final_arguments,
            self.index.locate(),
            self.lengths,
            chunk.threads,
        )
        with processes.private_folder() as folder:
            converted = aligner.align(reads, chunk.first, chunk.stop, folder / "chunk.bam")
            bam.store(
                converted, folder / "chunk.bam", chunk.path, [file.path for file in read_set.files]
            )
        yield chunk.reads

    def _local_programs(self) -> dict[str, str]:
        """Return the path of each of the mapper's programs on this machine."""
        if not self.shipped_programs:
            return self.programs
        shipped = self.shipped_programs.locate()
        for file in Path(shipped).iterdir():
            if not os.access(file, os.X_OK):  # Spark unpacks files without their modes
                file.chmod(0o700)
        return {
            name: os.path.join(shipped, os.path.basename(path))
            for name, path in self.programs.items()
        }
