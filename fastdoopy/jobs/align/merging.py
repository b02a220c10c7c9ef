"""Writes the mapped chunks as one SAM or BAM file, with one header."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import fastdoopy
from fastdoopy import storage
from fastdoopy.errors import JobError, UsageError
from fastdoopy.jobs.align import bam
from fastdoopy.jobs.align.chunks import Chunk
from fastdoopy.jobs.align.reference import Reference
from fastdoopy.runtime import processes
from fastdoopy.storage import Sink


def read_groups(given: str | Sequence[str], samples: int) -> list[tuple[str, ...]]:
    """Return the fields of each sample's @RG line, from no text, one for all, or one for each."""
    texts = [given] if isinstance(given, str) else list(given)
    groups = [_read_group(text) if text else () for text in texts]
    if len(groups) <= 1:
        return (groups or [()]) * samples
    if len(groups) != samples:
        raise UsageError(f"{len(groups)} read groups need as many samples, and not {samples}")
    by_id: dict[str, tuple[str, ...]] = {}
    for fields in filter(None, groups):
        if (earlier := by_id.setdefault(fields[0], fields)) != fields:
            one, other = " ".join(earlier), " ".join(fields)
            raise UsageError(f"the read groups {one!r} and {other!r} have the same ID")
    return groups


def _read_group(text: str) -> tuple[str, ...]:
    """Return the fields of an @RG line, with its ID first, from bwa's notation."""
    fields = [field for field in re.split(r"\t|\\t", text.strip()) if field != "@RG"]
    ids = [field for field in fields if field.startswith("ID:")]
    if len(ids) != 1 or not all(
        re.fullmatch(r"[A-Za-z][A-Za-z0-9]:[ -~]+", field) for field in fields
    ):
        raise UsageError(rf"{text!r} is not a read group; write it like ID:lane1\tSM:sample")
    return (*ids, *(field for field in fields if field not in ids))


@dataclass(frozen=True)
class Output:
    """The output is the SAM or BAM file that was asked for, with its index if it is sorted BAM."""

    path: str
    sort: bool
    force: bool
    inputs: Sequence[str]
    reference: Reference

    def __post_init__(self) -> None:
        if self.path != storage.STANDARD_STREAM and not self.path.lower().endswith(
            (".bam", ".sam")
        ):
            raise UsageError(f"{self.path}: the output must end in .bam or .sam, or be -")

    @property
    def is_bam(self) -> bool:
        """The output is BAM if its name says so, and otherwise SAM."""
        return self.path.lower().endswith(".bam")

    @property
    def index_extension(self) -> str:
        """The index is BAI, or CSI if a contig is too long for that."""
        return "csi" if max(self.reference.lengths.values()) > bam.LONGEST_FOR_BAI else "bai"

    def check(self) -> None:
        """Fail now if the files could not be written at the end."""
        for suffix in self._suffixes():
            storage.check_output(self.path + suffix, force=self.force, inputs=self.inputs)

    def write(
        self,
        chunks: Sequence[Chunk],
        groups: Sequence[Sequence[str]],
        description: str,
        threads: int,
    ) -> list[bam.Converted]:
        """Merge the files of the chunks, and return what each says of its records."""
        facts = [bam.read_facts(chunk.path) for chunk in chunks]
        header = self._header([each.header for each, _ in facts], groups, description)
        parts = [(chunk.path, offset) for chunk, (_, offset) in zip(chunks, facts, strict=True)]
        if self.is_bam and not self.sort:
            with self._create(self.path) as sink:
                bam.merge(header, parts, sink)
        else:
            with processes.private_folder() as folder:
                with (folder / "merged.bam").open("wb") as file:
                    bam.merge(header, parts, file)
                self._finish(folder, f"-@{threads - 1}")
        self._remove_stale_indexes()
        return [each for each, _ in facts]

    def _remove_stale_indexes(self) -> None:
        """Remove the indexes of a file that was replaced, which would mislead its readers."""
        for suffix in {".bai", ".csi"}.difference(self._suffixes()):
            path = self.path + suffix
            if self.force and storage.exists(path) and not storage.is_folder(path):
                storage.file_system(path).remove(path)

    def _finish(self, folder: Path, helpers: str) -> None:
        result = "result.bam" if self.is_bam else "result.sam"
        action = ["sort"] if self.sort else ["view", "-h"]
        bam.samtools(folder, *action, "--no-PG", helpers, "-o", result, "merged.bam")
        if self.is_bam:
            bam.samtools(folder, "index", f"-{self.index_extension[0]}", helpers, result)
        for suffix in self._suffixes():  # the index last, so that it is the newer
            with self._create(self.path + suffix) as sink:
                storage.copy(f"{folder / result}{suffix}", sink)

    def _suffixes(self) -> list[str]:
        return ["", f".{self.index_extension}"] if self.sort and self.is_bam else [""]

    def _create(self, path: str) -> AbstractContextManager[Sink]:
        return storage.create(path, force=self.force, inputs=self.inputs, durable=True)

    def _header(
        self, headers: Sequence[str], groups: Sequence[Sequence[str]], description: str
    ) -> list[str]:
        def lines(text: str, kind: str) -> list[str]:
            return [line for line in text.split("\n") if line.startswith(kind)]

        headers = list(dict.fromkeys(headers))
        references = lines(headers[0], "@SQ") if headers else bam.references(self.reference.lengths)
        if any(lines(header, "@SQ") != references for header in headers):
            raise JobError("the mapper listed different references for different chunks")
        read_groups = ["\t".join(["@RG", *fields]) for fields in groups if fields]
        read_groups = read_groups or [line for header in headers for line in lines(header, "@RG")]
        # A mapper's command line names temporary files and threads, so it differs between runs.
        programs = [re.sub(r"\tCL:[^\t]*", "", line) for line in lines("".join(headers[:1]), "@PG")]
        version, command = fastdoopy.__version__, ascii(description)[1:-1]
        ours = f"@PG\tID:fastdoopy\tPN:fastdoopy\tVN:{version}\tCL:{command}"
        return [
            "@HD\tVN:1.6\tSO:unsorted",
            *references,
            *dict.fromkeys(read_groups),
            *programs,
            ours,
        ]
