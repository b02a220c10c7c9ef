"""Maps chunks of reads. A chunk's file is named after all that decides its content."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fastdoopy.codecs import BlockCodec
from fastdoopy.engines import SplitJob
from fastdoopy.engines.side_folders import SideFolder
from fastdoopy.errors import FormatError, JobError
from fastdoopy.jobs.align import bam, workbench
from fastdoopy.jobs.align.mappers import Mapper
from fastdoopy.jobs.align.staging import Staged
from fastdoopy.reading import reader
from fastdoopy.reading.splits import Split
from fastdoopy.records.batch import Format
from fastdoopy.records.text import clean_text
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
        with processes.private_folder() as folder:
            (folder / workbench.INDEX).symlink_to(self.index.locate())
            with read_set.naming():
                files = _write_reads(chunk, split, folder)
            try:
                outputs = self._run_mapper(chunk, split.format, files, folder)
                converted = bam.convert(
                    outputs, self.lengths, read_set.read_group, folder / "chunk.bam"
                )
                if self.mapper.reports_every_read and converted.primary != chunk.reads:
                    raise JobError(
                        f"it was given {chunk.reads:,} reads, but reported {converted.primary:,}"
                    )
            except JobError as error:
                where = f"records {chunk.first + 1:,} to {chunk.stop:,} of {read_set.name}"
                raise JobError(f"{self.mapper.name} failed on {where}: {error}") from None
            bam.store(
                converted, folder / "chunk.bam", chunk.path, [file.path for file in read_set.files]
            )
        yield chunk.reads

    def _run_mapper(
        self, chunk: Chunk, format: Format, files: list[str], folder: Path
    ) -> list[Path]:
        """The SAM or BAM files that it made."""
        programs = self.programs
        if self.shipped_programs:
            shipped = self.shipped_programs.locate()
            for file in Path(shipped).iterdir():
                if not os.access(file, os.X_OK):  # Spark unpacks files without their modes
                    file.chmod(0o700)
            programs = {
                name: os.path.join(shipped, os.path.basename(path))
                for name, path in programs.items()
            }
        values: dict[str, str | tuple[str, ...]] = {
            "reads": files[0],
            "mates": files[-1],
            "threads": str(chunk.threads),
            "args": self.mapper.fasta_args * (format == "fasta") + self.arguments,
            "final-args": self.final_arguments,
        }
        commands = self.mapper.paired if chunk.read_set.is_paired else self.mapper.single
        printed = None if self.mapper.output else folder / "printed.sam"
        workbench.run_commands(commands, programs, values, folder, printed)
        outputs = [
            folder / name
            for each in self.mapper.output
            for name in sorted(glob.glob(each, root_dir=folder))
        ]
        if not printed and not outputs:
            raise JobError(f"it wrote no {' or '.join(self.mapper.output)}")
        return [printed] if printed else outputs


def _write_reads(chunk: Chunk, split: Split, folder: Path) -> list[str]:
    extension = "fq" if split.format == "fastq" else "fa"
    names = [f"reads.{extension}", f"mates.{extension}"][: 1 + chunk.read_set.is_paired]
    with chunk.read_set.open(split.codecs) as whole, ExitStack() as stack:
        files = [stack.enter_context((folder / name).open("wb")) for name in names]
        records = whole[chunk.first : chunk.stop]
        for group in (
            zip(records.batches()) if isinstance(records, reader.Reader) else records.batches()
        ):
            for file, batch in zip(files, group, strict=True):
                file.write(clean_text(batch))
    return names
