"""Describes the reads that a reader, a job or a task is to go through."""

import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.errors import UsageError
from fastdoopy.reading.files import Files
from fastdoopy.reading.inputs import find_inputs
from fastdoopy.reading.samples import OpenSample, Request, Sample, Span
from fastdoopy.records.batch import Batches, Format
from fastdoopy.records.mates import MOST_MEMBERS
from fastdoopy.runtime.progress import NO_GAUGE, Gauge, Progress
from fastdoopy.storage import Paths

Result = TypeVar("Result")


class HasReads(Protocol):
    """A reader or a split stands for a read set."""

    @property
    def read_set(self) -> "ReadSet": ...


Reads = Paths | HasReads


@dataclass(frozen=True)
class ReadSet:
    """A read set is samples, one after another, or a range of their records. It pickles."""

    samples: tuple[Sample, ...]
    files: Files = field(compare=False)
    first: int = 0
    stop: int | None = None
    in_step: bool = True
    """A sample's members come together. If not, each comes alone, after the one before."""

    @classmethod
    def of(
        cls,
        inputs: Reads,
        *mates: Paths | None,
        interleaved: bool = False,
        codecs: Codecs | None = None,
        keeps_files: bool = False,
    ) -> "ReadSet":
        """Find the files of some inputs, and pair each with those in the same place of `mates`."""
        sides: list[Any] = [inputs, *(side for side in mates if side is not None)]
        if (given := getattr(inputs, "read_set", None)) is not None:
            if interleaved or len(sides) > 1:
                raise UsageError("a reader already says whether it has mates")
            assert isinstance(given, ReadSet)
            return given
        if interleaved and len(sides) > 1:
            raise UsageError("mates are either interleaved or in a second input, not both")
        if len(sides) > MOST_MEMBERS:
            raise UsageError(f"a sample may have up to {MOST_MEMBERS} files in step")
        known = codecs or Codecs()
        reads, *others = (find_inputs(side, known) for side in sides)
        for other in others:
            if len(other) != len(reads):
                raise UsageError(
                    f"there are {len(reads)} files of reads, but {len(other)} of mates"
                )
        return cls.of_files(list(zip(reads, *others, strict=True)), known, interleaved, keeps_files)

    @classmethod
    def of_files(
        cls,
        files: Sequence[tuple[str, ...]],
        codecs: Codecs,
        interleaved: bool = False,
        keeps_files: bool = False,
    ) -> "ReadSet":
        """Make a sample of each tuple of files."""
        if [*itertools.chain(*files)].count(storage.STANDARD_STREAM) > 1:
            raise UsageError("standard input can be read only once")
        samples = (
            Sample(paths, " and ".join(paths), source, interleaved)
            for source, paths in enumerate(files)
        )
        return cls(tuple(samples), Files(codecs, keeps_files))

    @property
    def read_set(self) -> "ReadSet":
        """A read set can stand wherever a reader can."""
        return self

    @property
    def paths(self) -> list[str]:
        """These are the paths of all the samples' files."""
        return [path for sample in self.samples for path in sample.paths]

    @property
    def name(self) -> str:
        """Messages call the read set by this name."""
        return self.samples[0].name + (" and others" if len(self.samples) > 1 else "")

    @property
    def has_range(self) -> bool:
        """Tell whether the read set is narrowed to a range of records."""
        return self.first > 0 or self.stop is not None

    @property
    def has_pipe(self) -> bool:
        """Tell whether any of the files can be read only once."""
        return any(storage.is_pipe(self.files.absolute(path)) for path in self.paths)

    def only(self, *samples: Sample) -> "ReadSet":
        """Return the read set of some samples, such as those that `parts` gives."""
        return ReadSet(samples, self.files, in_step=self.in_step)

    def by_member(self, is_apart: bool = True) -> "ReadSet":
        """Return a read set whose members come one by one or, if not `is_apart`, in step."""
        return replace(self, in_step=not is_apart)

    def select(self, first: int, stop: int | None) -> "ReadSet":
        """Return only the records, or pairs, from `first` up to `stop`, counting from 0."""
        return replace(self, **_narrowed(self, first, stop))

    def slice(self, key: slice, threads: int) -> "ReadSet":
        """Return a range of the records, as of a list. A negative bound has them counted first."""
        first, stop = key.start or 0, key.stop
        if key.step not in (None, 1):
            raise UsageError("a range of records cannot have a step")
        if first < 0 or (stop or 0) < 0:
            first, stop, _ = key.indices(self.count(threads))
        return self.select(first, stop)

    def gauge(self, progress: Progress | None) -> Gauge:
        """Make a gauge that reports the progress of one pass over all the files."""
        return Gauge(progress, self.stored_sizes())

    def stored_sizes(self) -> Iterator[int | None]:
        """Yield the size of each file, or None for a pipe."""
        return (storage.size(self.files.absolute(path)) for path in self.paths)

    @contextmanager
    def open(self, sample: Sample, *, consume: bool = True) -> Iterator[OpenSample]:
        """Open one of its samples. Without `consume`, a pipe can still be read afterwards."""
        with self.files.open(sample.needed_paths, consume=consume) as containers:
            yield OpenSample(sample, containers)

    def shape(self) -> tuple[Format, int]:
        """Return the format and the number of members of its first sample that has any records."""
        for sample in self.samples:
            with self.open(sample, consume=False) as opened:
                first, members = opened.containers[0], opened.member_count
                if first.format == "fastq" or first.size is None or sample is self.samples[-1]:
                    return first.format, members
            if any(self.only(sample).map(None, Request(frozenset(), overlap=0))):
                break
        return "fasta", members

    def is_indexed(self) -> bool:
        """Tell whether all of its files are archives, which can be entered at a record's number."""
        return all(map(self._is_indexed, self.samples))

    def _is_indexed(self, sample: Sample) -> bool:
        with self.open(sample, consume=False) as opened:
            return all(container.is_indexed for container in opened.containers)

    def count(self, threads: int = 1) -> int:
        """Count the records, or pairs. Only an archive can say without being read through."""
        total = sum(self._count(sample, threads) for sample in self.samples)
        return max(0, (total if self.stop is None else min(self.stop, total)) - self.first)

    def _count(self, sample: Sample, threads: int) -> int:
        if sample.span or sample.has_range:
            request = Request(frozenset(), overlap=0, threads=threads)
            return sum(self.only(sample).map(lambda batches: batches[0].records, request))
        with self.open(sample) as opened:
            return opened.count(threads)

    def parts(self, passed: dict[int, int] | None = None) -> Iterator[Sample]:
        """Give the samples, or their members, each with its own share of the range.

        Where a range goes on into another sample, this one is counted, unless the caller has by
        then noted in `passed`, under its number, how many of its records there were.
        """
        first, stop = self.first, self.stop
        for sample in self.samples:
            if stop is not None and stop <= first:
                return
            part = sample._replace(**_narrowed(sample, first, stop)) if first or stop else sample
            yield from [part] if self.in_step else part.by_member()
            if (first or stop) and sample is not self.samples[-1]:
                count = (passed or {}).get(sample.source)
                if count is None:
                    count = self._count(sample, 1)
                first, stop = max(0, first - count), None if stop is None else stop - count

    def map(
        self, function: Callable[[Batches], Any] | None, request: Request, gauge: Gauge = NO_GAUGE
    ) -> Generator[Any, None, None]:
        """Apply a function to each tuple of batches, in order. With None, give the tuples."""
        passed: dict[int, int] = {}
        for sample in self.parts(passed):
            with self.open(sample) as whole:
                for opened in self._parted_unless_in_step(whole):
                    yield from gauge.following(opened.map(function, request), opened.containers)
                if self.in_step and self.has_range:
                    passed[sample.source] = whole.passed()

    def _parted_unless_in_step(self, opened: OpenSample) -> list[OpenSample]:
        """Part the members of an archive, unless they are wanted in step."""
        if self.in_step or opened.member_count == 1:
            return [opened]
        samples = (opened.sample._replace(members=(each,)) for each in range(opened.member_count))
        return [OpenSample(sample, opened.containers) for sample in samples]

    def splits(self, size_for: Callable[[str], int]) -> list[Sample]:
        """Divide the files into spans of as many stored bytes as `size_for` gives for each file.

        Mates in two files, and a range of records, can be divided only in archives.
        """
        splits = []
        for sample in self.parts():
            for path in sample.paths:
                if storage.is_pipe(self.files.absolute(path)):
                    raise UsageError(f"{path}: a pipe cannot be split")
            size = size_for(self.files.absolute(sample.needed_paths[0]))
            with self.open(sample) as whole:
                splits += [
                    split
                    for opened in self._parted_unless_in_step(whole)
                    for split in _split(opened, size)
                ]
        return splits


def _narrowed(whole: ReadSet | Sample, first: int, stop: int | None) -> dict[str, Any]:
    """Return the bounds of a range within the range that something already has."""
    stops = [each for each in (whole.stop, stop and whole.first + stop) if each is not None]
    return {"first": whole.first + first, "stop": min(stops, default=None)}


def _split(opened: OpenSample, size: int) -> Sequence[Sample]:
    sample, first = opened.sample, opened.containers[0]
    if sample.span:
        return [sample]
    is_plain_split = first.is_splittable and opened.member_count == 1 and not sample.has_range
    total = first.size or 1
    if not is_plain_split and not all(each.is_indexed for each in opened.containers):
        size = total
    is_guess = size < total and not first.is_indexed
    return [
        sample._replace(span=Span(start, min(start + size, total), first.format, is_guess))
        for start in range(0, total, size)
    ]
