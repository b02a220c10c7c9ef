"""Runs a mapper once, from batches of reads to a BAM file."""

import glob
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fastdoopy.errors import FormatError, JobError, UsageError
from fastdoopy.jobs.align import bam, cleaning, workbench
from fastdoopy.jobs.align.mappers import Mapper, first_match
from fastdoopy.jobs.align.stand_ins import StandIns
from fastdoopy.records.batch import Batch
from fastdoopy.records.text import clean_text
from fastdoopy.runtime import processes
from fastdoopy.runtime.progress import ACTIVITY

SEARCH_TIME = 60  # seconds, to find the record on which a mapper fails
FEW_READS = 16  # get one thread, since bowtie --reorder on several often prints none of them


class SampleReads(NamedTuple):
    """This gives the reads or pairs of one sample."""

    name: str
    """Messages call the sample this."""
    batches: Callable[[int, int], Iterable[Sequence[Batch]]]
    """Given a first and a stop number, it yields one batch at a time, or two of mates."""
    read_group: Sequence[str]
    is_phred64: bool


@dataclass(frozen=True)
class Aligner:
    """An aligner is a mapper with its programs, arguments and index, where it is to run."""

    mapper: Mapper
    programs: dict[str, str]
    arguments: tuple[str, ...]
    final_arguments: tuple[str, ...]
    index: str
    lengths: dict[str, int]  # of the reference's records
    threads: int

    def align(self, reads: SampleReads, first: int, stop: int, target: Path) -> bam.Converted:
        """Map the reads or pairs from `first` up to `stop`, and write them as BAM.

        Raises FormatError for a read that cannot be mapped, and JobError if the mapper fails.
        """
        try:
            return self._align(reads, first, stop, target)
        except JobError as error:
            where = f"records {first + 1:,} to {stop:,} of {reads.name}"
            culprit = self._find_culprit(reads, first, stop)
            if culprit is not None:
                batch = next(iter(reads.batches(culprit, culprit + 1)))[0]
                id, bases = cleaning.quoted_id(batch.column("names")[0]), batch.column("bases")[0]
                where += f", and on record {culprit + 1:,} alone ({id}, {len(bases):,} bases)"
            raise JobError(f"{self.mapper.name} failed on {where}: {error}") from None

    def _find_culprit(self, reads: SampleReads, first: int, stop: int) -> int | None:
        """Halve the records until one is left on which the mapper fails, if there is one."""
        deadline = time.monotonic() + SEARCH_TIME

        def fails(first: int, stop: int) -> bool:
            with processes.private_folder() as folder:
                try:
                    self._align(reads, first, stop, folder / "trial.bam")
                except JobError:
                    return True
            return False

        if fails(first, first + 1) and fails(stop - 1, stop):
            return None  # it is likelier to be the arguments or the machine
        while stop - first > 1 and time.monotonic() < deadline:
            middle = (first + stop) // 2
            first, stop = (first, middle) if fails(first, middle) else (middle, stop)
        return first if stop - first == 1 and fails(first, stop) else None

    def _align(self, reads: SampleReads, first: int, stop: int, target: Path) -> bam.Converted:
        with processes.private_folder() as folder, (folder / ".originals").open("w+b") as originals:
            (folder / workbench.INDEX).symlink_to(self.index)
            stand_ins = StandIns(originals)
            files = self._write_reads(reads, first, stop, stand_ins, folder)
            threads = self.threads if stop - first > FEW_READS else 1
            ACTIVITY.program_input = str(folder / files[0])
            outputs = self._run_mapper(files, threads, folder)
            if stand_ins:
                outputs = [_restored(output, stand_ins) for output in outputs]
            converted = bam.convert(outputs, self.lengths, reads.read_group, target)
        given = (stop - first) * len(files)
        may_drop = first_match(self.mapper.filter_args, self.arguments)
        if converted.primary != given and self.mapper.reports_every_read and not may_drop:
            raise JobError(f"it was given {given:,} reads, but reported {converted.primary:,}")
        groups = [
            f"@RG\tID:{id.decode(errors='surrogateescape')}\n" for id in stand_ins.read_groups
        ]
        return converted._replace(header=converted.header + "".join(sorted(groups)))

    def _write_reads(
        self, reads: SampleReads, first: int, stop: int, stand_ins: StandIns, folder: Path
    ) -> list[str]:
        """Write clean reads, and any mates, and return the names of their files."""
        with ExitStack() as stack:
            files = {}
            for members in reads.batches(first, stop):
                try:
                    members = stand_ins.substitute(_cleaned(members, reads.is_phred64))
                except cleaning.UnfitRecordError as error:
                    kind = "pair" if len(members) == 2 else "record"
                    place = f"{kind} {first + error.row + 1:,} ({error.id})"
                    raise FormatError(reads.name, None, f"{place}: {error.cause}") from None
                for stem, batch in zip(("reads", "mates"), members, strict=False):
                    name = f"{stem}.fq" if batch.format == "fastq" else f"{stem}.fa"
                    if name not in files:
                        files[name] = stack.enter_context((folder / name).open("wb"))
                    files[name].write(clean_text(batch))
                first += members[0].rows
        return list(files)

    def _run_mapper(self, files: list[str], threads: int, folder: Path) -> list[Path]:
        """Run the mapper's commands, and return the SAM or BAM files that they made."""
        fasta_arguments = self.mapper.fasta_args if files[0].endswith(".fa") else ()
        values: workbench.Values = {
            "reads": files[0],
            "mates": files[-1],
            "threads": str(threads),
            "args": fasta_arguments + self.arguments,
            "final-args": self.final_arguments,
        }
        commands = self.mapper.paired if len(files) == 2 else self.mapper.single
        printed = None if self.mapper.output else folder / "printed.sam"
        before = self._named_files(folder)
        workbench.run_commands(commands, self.programs, values, folder, printed)
        outputs = [printed] if printed else _matches(self.mapper.output, folder)
        for path, changed in self._named_files(folder).items():
            if before.get(path) != changed and path not in outputs:
                raise UsageError(self.mapper.extra_file_message(path.name))
        if not outputs:
            raise JobError(f"it wrote no {' or '.join(self.mapper.output)}")
        return outputs

    def _named_files(self, folder: Path) -> dict[Path, int]:
        """Find the files that the arguments name, such as un.1.fq by un.fq, and their times."""
        patterns = []
        for word in self.arguments + self.final_arguments:
            stem, suffix = os.path.splitext(glob.escape(word.rpartition("=")[2]))
            patterns.append(f"{stem.replace('%', '*')}*{suffix}" if stem and suffix else stem)
        files = [path for path in _matches(patterns, folder) if path.is_file()]
        return {path: path.stat().st_mtime_ns for path in files}


def _matches(patterns: Iterable[str], folder: Path) -> list[Path]:
    return [folder / name for each in patterns for name in sorted(glob.glob(each, root_dir=folder))]


def _cleaned(members: Sequence[Batch], is_phred64: bool) -> list[Batch]:
    cleaned = [
        cleaning.as_dna(cleaning.with_shared_ids(batch, mate))
        for batch, mate in zip(members, reversed(members), strict=True)
    ]
    return [cleaning.as_phred33(batch) for batch in cleaned] if is_phred64 else cleaned


def _restored(output: Path, stand_ins: StandIns) -> Path:
    """Write a mapper's output again as SAM, for the original reads."""
    source, target = bam.as_sam(output), output.with_name(f"{output.name}.restored")
    with source.open("rb") as lines, target.open("wb") as file:
        file.writelines(stand_ins.restore(lines))
    source.unlink()
    return target
