"""Maps chunks of reads. A chunk's file is named after all that decides its content."""

import functools
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fastdoopy.engines.side_folders import SideFolder
from fastdoopy.jobs.align import chunk_files, cleaning
from fastdoopy.jobs.align.aligner import Aligner, SampleReads
from fastdoopy.jobs.align.mappers import Mapper, first_match
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Request, Sample
from fastdoopy.records.batch import COLUMNS, Batches
from fastdoopy.runtime import processes

JUDGED_READS = 10_000  # from whose qualities the encoding is told


@dataclass(frozen=True)
class Chunk:
    """A chunk is the records, or pairs, of a sample that one run of the mapper gets."""

    sample: Sample
    first: int
    stop: int
    members: int
    read_group: tuple[str, ...]
    """These are the fields of its @RG line."""
    path: str
    threads: int = 1

    @property
    def reads(self) -> int:
        """It has this many reads, with each mate as one."""
        return (self.stop - self.first) * self.members


def batches_of(reads: ReadSet, sample: Sample, first: int, stop: int) -> Iterator[Batches]:
    """Read a range of one sample's records, or pairs."""
    return reads.only(sample).select(first, stop).map(None, Request(frozenset(COLUMNS)))


@dataclass(frozen=True)
class ChunkMapper:
    """This is what every task needs to map its chunk."""

    reads: ReadSet
    mapper: Mapper
    programs: dict[str, str]
    arguments: tuple[str, ...]
    final_arguments: tuple[str, ...]
    lengths: dict[str, int]  # of the reference's records
    index: SideFolder
    shipped_programs: SideFolder | None

    def map(self, chunk: Chunk) -> list[str]:
        """Write a chunk's file, and return its sample's name if the qualities were Phred+64."""
        batches = functools.partial(batches_of, self.reads, chunk.sample)
        reads = SampleReads(
            chunk.sample.name, batches, chunk.read_group, self._is_phred64(chunk.sample)
        )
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
            inputs = list(map(self.reads.files.absolute, chunk.sample.paths))
            chunk_files.store(converted, folder / "chunk.bam", chunk.path, inputs, chunk.threads)
        return [reads.name] if reads.is_phred64 else []

    def _is_phred64(self, sample: Sample) -> bool:
        """Tell whether the qualities must be converted, which the user may leave to the mapper."""
        if first_match(self.mapper.quality_args, self.arguments):
            return False
        request = Request(frozenset({"qualities"}))
        first_reads = self.reads.only(sample).select(0, JUDGED_READS).map(None, request)
        return cleaning.is_phred64(itertools.chain.from_iterable(first_reads))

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
