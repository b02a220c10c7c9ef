"""Reads one sample as batches in step, whether it is one file, several, or interleaved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

from fastdoopy.containers import Archive, Container
from fastdoopy.errors import UsageError
from fastdoopy.records import mates
from fastdoopy.records.batch import Batch, Batches, Format
from fastdoopy.records.pieces import as_requested, divided, whole_records
from fastdoopy.runtime.parallel import ordered_map

MOST_BASES = 8 << 20  # that a job gets at once from a large block, as its memory follows this


class Span(NamedTuple):
    """A span is a range of a file's stored bytes."""

    start: int
    end: int
    format: Format
    is_guess: bool
    """This span, or one beside it, has to guess where its first record starts."""


class Sample(NamedTuple):
    """A sample is the files whose records are in step, and says which part of them to read."""

    paths: tuple[str, ...]
    """There is a file for each member, or one that holds them all."""
    name: str
    """Messages call the sample by this name, even when its files are copies."""
    source: int = 0
    """The sample has this number among the inputs."""
    is_interleaved: bool = False
    members: tuple[int, ...] | None = None
    """Only these members are read."""
    first: int = 0
    stop: int | None = None
    """Only the records, or pairs, from `first` up to `stop` are read."""
    span: Span | None = None
    """Only the records that these bytes of its first file own are read."""

    @property
    def needed_paths(self) -> tuple[str, ...]:
        """These are the files that hold the members to read."""
        if self.members is None or len(self.paths) == 1:
            return self.paths
        return tuple(self.paths[member] for member in self.members)

    @property
    def has_range(self) -> bool:
        """The sample is narrowed to a range of records."""
        return self.first > 0 or self.stop is not None

    def by_member(self) -> list["Sample"]:
        """Return a sample for each member, as far as that can be done with no file open."""
        if self.is_interleaved:
            stop = None if self.stop is None else 2 * self.stop
            return [self._replace(is_interleaved=False, first=2 * self.first, stop=stop)]
        if len(self.paths) == 1 and self.members is None:
            return [self]
        members = self.members or range(len(self.paths))
        return [self._replace(members=(member,)) for member in members]


class Request(NamedTuple):
    """A request says how batches are wanted."""

    columns: frozenset[str]
    overlap: int | None = None
    """A long FASTA record comes in pieces with this overlap, or whole if it is None."""
    threads: int = 1
    for_records: bool = False
    """The batches will become Python's objects, on the caller's thread."""


class OpenSample:
    """An open sample has a container for each of the sample's `needed_paths`."""

    def __init__(self, sample: Sample, containers: Sequence[Container]) -> None:
        self.sample, self._picked = sample, sample.members if len(sample.paths) == 1 else None
        is_paired_here = len(sample.paths) > 1 or sample.is_interleaved
        for container in containers:
            if is_paired_here and container.member_count > 1:
                raise UsageError(
                    f"{container.name}: it already holds reads and their mates; "
                    "to read several samples in turn, give their folder or a glob in quotes"
                )
        if self._picked and len(self._picked) == 1:
            containers, self._picked = [containers[0].member(self._picked[0])], None
        self.containers = containers
        self._checks_names = len(containers) > 1 or sample.is_interleaved
        self._records_each = 2 if sample.is_interleaved else 1

    @property
    def member_count(self) -> int:
        """The sample gives this many batches at a time."""
        if self._picked:
            return len(self._picked)
        return len(self.containers) * self._records_each * self.containers[0].member_count

    def count(self, threads: int) -> int:
        """Count the records, or pairs, in the whole sample, whatever its range."""
        counts = [container.count_records(threads) for container in self.containers]
        return mates.count_pairs(counts, self.sample.name) if self._checks_names else counts[0]

    def passed(self) -> int:
        """Return how many records, or pairs, the last pass went past."""
        first = self.containers[0]
        records = first.count_records(1) if first.is_indexed else first.records_passed
        return records // self._records_each

    def stored_range(self, first: int, stop: int) -> tuple[int, int]:
        """Return the bytes of its first archive that hold some of its records, or pairs."""
        archive = self.containers[0]
        assert isinstance(archive, Archive)
        first, stop = ((self.sample.first + each) * self._records_each for each in (first, stop))
        return archive.stored_range(first, stop)

    def map(self, function: Callable[[Batches], Any] | None, request: Request) -> Iterator[Any]:
        """Apply a function to the batches in step, in order. With None, give the batches."""
        container, span = self.containers[0], self.sample.span

        def apply(batches: Batches) -> Any:
            batches = self.labelled(batches)
            return function(batches) if function else batches

        has_large_blocks = function is not None and container.block_size > 2 * MOST_BASES
        is_one_text = self.member_count == 1
        groups: Iterator[Batches]
        if self._checks_names:
            groups = self._paired(request)
        elif is_one_text and span and not self.sample.has_range:
            own, following = container.split(span.start, span.end, request.columns, span.format)
            groups = zip(as_requested(own, request.overlap, following))
        elif is_one_text and request.overlap != 0 and container.format == "fasta":
            # Pieces are extended between two parallel steps, so that no block is decoded twice.
            groups = zip(as_requested(self._batches(container, request), request.overlap))
        elif has_large_blocks:
            groups = self._map_records(container, tuple, request)
        else:  # one thread fetches, decodes and maps a batch, which so stays in its cache
            return self._map_records(container, apply, request)
        if has_large_blocks:
            groups = (
                part for group in groups for part in divided(group, MOST_BASES, request.overlap)
            )
        return ordered_map(apply, groups, request.threads if function else 1)

    def _paired(self, request: Request) -> Iterator[Batches]:
        request = request._replace(columns=request.columns | {"names"})
        members = [whole_records(self._batches(each, request)) for each in self.containers]
        if self.sample.is_interleaved:
            return mates.deinterleaved(members[0], self.sample.name)
        return mates.in_step(members, self.sample.name)

    def _batches(self, container: Container, request: Request) -> Iterator[Batch]:
        return self._map_records(container, itemgetter(0), request)

    def _map_records(
        self, container: Container, function: Callable[[Batches], Any], request: Request
    ) -> Iterator[Any]:
        first, stop = self.record_range()
        threads = 1 if stop == first + 1 else request.threads
        stop = None if stop is None else stop * self._records_each
        first *= self._records_each
        if request.for_records and container.is_quick:
            return map(function, container.batches_for_loop(request.columns, threads, first, stop))
        return container.map_records(function, request.columns, threads, first, stop)

    def record_range(self) -> tuple[int, int | None]:
        """Return the records, or pairs, that lie in both the range and the span."""
        first, stop, span = self.sample.first, self.sample.stop, self.sample.span
        archive = self.containers[0]
        if span is None or not isinstance(archive, Archive):
            return first, stop
        start, end = (-(-archive.first_record_from(at) // self._records_each) for at in span[:2])
        if span.end < archive.file.size:  # the last split reads on, to notice surplus mates
            stop = end if stop is None else min(stop, end)
        return max(first, start), stop

    def labelled(self, batches: Batches) -> Batches:
        """Check the batches of mates, and tell each batch where it comes from."""
        sample = self.sample
        if self._checks_names:
            mates.check_mates(batches, sample.name)
        if self._picked:
            batches = tuple(batches[member] for member in self._picked)
        return tuple(
            replace(batch, source=sample.source, member=member)
            if sample.source or member
            else batch
            for member, batch in zip(sample.members or range(len(batches)), batches, strict=True)
        )
