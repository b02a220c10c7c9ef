"""Cuts regions out of records in one pass, whose batches may be on any thread or machine."""

import bisect
import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from fastdoopy.reading.selection.names import IdSet, shown
from fastdoopy.reading.selection.regions import OPEN_END, Interval, Region
from fastdoopy.reading.selection.scanning import Preview
from fastdoopy.records.batch import Batch, Column

log = logging.getLogger(__name__)


class Letters(NamedTuple):
    """These are some bases of one member's record, and in FASTQ their qualities."""

    bases: bytes
    qualities: bytes | None


class Excerpt(NamedTuple):
    """An excerpt is what one row has of the intervals on its record."""

    id: bytes
    resumes: bool
    members: int
    is_fastq: bool
    letters: dict[Interval, list[Letters]]
    """Each interval that the row reaches has some letters of each member."""


class _Intervals:
    """This holds a record's intervals, and finds those that overlap a piece."""

    def __init__(self, intervals: Iterable[Interval]) -> None:
        self._sorted = sorted(intervals)
        self._furthest_stops = list(itertools.accumulate((each.stop for each in self._sorted), max))

    def overlapping(self, start: int, stop: int) -> list[Interval]:
        first = bisect.bisect_right(self._furthest_stops, start)
        last = bisect.bisect_left(self._sorted, stop, key=attrgetter("start"))
        return [each for each in self._sorted[first:last] if each.stop > start]


class Extractor:
    """An extractor makes the excerpts for every reading of some regions. It pickles."""

    def __init__(self, regions: Iterable[Region]) -> None:
        by_id = defaultdict(set)
        for region in regions:
            for reading in region.readings:
                by_id[reading.id].add(reading)
        self._ids, self._intervals = IdSet(by_id), list(map(_Intervals, by_id.values()))

    def __call__(self, preview: Preview) -> list[Excerpt]:
        first, complete, excerpts = preview.batches[0], None, []
        for row, number in self._ids.matches(preview.batches):
            offset = 0 if row else first.offset
            most = preview.most_bases or max(_length(batch, row) for batch in preview.batches)
            letters = {}
            for interval in self._intervals[number].overlapping(offset, offset + most):
                complete = complete or preview.complete()
                part = slice(max(0, interval.start - offset), interval.stop - offset)
                letters[interval] = [_letters(batch, row, part) for batch in complete]
            shape = len(preview.batches), first.format == "fastq"
            resumes = first.resumes and row == 0
            excerpts.append(Excerpt(self._ids.ids[number], resumes, *shape, letters))
        return excerpts


def _length(batch: Batch, row: int) -> int:
    """Return how many bases a row has, or may have if they have not been decoded."""
    if batch.bases is None:
        return OPEN_END
    return batch.bases.offsets[row + 1] - batch.bases.offsets[row]


def _letters(batch: Batch, row: int, part: slice) -> Letters:
    def of(column: Column) -> bytes:
        return bytes(column.data[column.offsets[row] : column.offsets[row + 1]][part])

    return Letters(of(batch.column("bases")), of(batch.qualities) if batch.qualities else None)


class Extracts:
    """The extracts are the joined excerpts of a pass. Of records with one ID, the first counts."""

    def __init__(self, excerpts: Iterable[Excerpt], source: str) -> None:
        self._source = source
        self._empty_letters: dict[
            bytes, list[Letters]
        ] = {}  # an empty interval of each record found
        self._parts: dict[Interval, list[list[Letters]]] = defaultdict(list)
        records = Counter[bytes]()
        for excerpt in excerpts:
            records[excerpt.id] += not excerpt.resumes
            if records[excerpt.id] == 1:
                empty = Letters(b"", b"" if excerpt.is_fastq else None)
                self._empty_letters[excerpt.id] = [empty] * excerpt.members
                for interval, letters in excerpt.letters.items():
                    self._parts[interval].append(letters)
        if repeated := [id for id, count in records.items() if count > 1]:
            note_repeated(source, repeated[0])

    def resolve(self, region: Region) -> Interval:
        """Return what a region means here. The errors are those of `Region.resolve`."""
        return region.resolve(self._empty_letters, self._source)

    def letters(self, interval: Interval) -> Sequence[Letters]:
        """Return what each member has of an interval."""
        parts = self._parts.get(interval, [self._empty_letters[interval.id]])
        if len(parts) > 1:  # only FASTA without mates comes in pieces
            parts[:] = [[Letters(b"".join(piece.bases for (piece,) in parts), None)]]
        return parts[0]


def note_repeated(source: str, id: bytes) -> None:
    """Warn that an ID does not say which record a region is on."""
    log.warning("%s: several records are called %s; regions are of the first", source, shown(id))
