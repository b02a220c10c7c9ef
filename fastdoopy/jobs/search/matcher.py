"""Finds all of a search's patterns in a batch, in order and a bounded number at a time."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fastdoopy.jobs.search.finders import SPARE_PACKED, ExactFinder, OrientedPatterns, seed_finders
from fastdoopy.kernels import hits, packing, seeds, strands, tally
from fastdoopy.kernels.memory import allocate, allocate_zeroed
from fastdoopy.records.batch import Batch, Column

HITS_AT_ONCE = 1 << 16
# The bases are searched in spans, which grow while hits are few and shrink if they do not fit.
FIRST_SPAN = 1 << 16
LONGEST_SPAN = 1 << 20

# It puts the keys of the hits from a start up to a stop in a buffer, as `Finder.find` does.
Find = Callable[[int, int, memoryview], int]


class Tolerance(NamedTuple):
    """It says how far a hit may be from its pattern."""

    distance: int
    has_indels: bool
    """Insertions and deletions are allowed, and not only mismatches."""

    @property
    def slack(self) -> int:
        """A hit may be this much longer or shorter than its pattern."""
        return self.distance if self.has_indels else 0

    @property
    def margin(self) -> int:
        """This many bases before a start help to decide whether it is a hit's."""
        return 2 * self.slack


class Hits(NamedTuple):
    """These are some hits in one batch, as columns of equal length."""

    rows: memoryview
    patterns: memoryview
    strands: memoryview
    """Each is 0 for the forward strand, or 1 for the reverse."""
    starts: memoryview
    """They count from 1, in the whole record."""
    ends: memoryview
    distances: memoryview


class Matcher:
    """A matcher holds the tables for some patterns. Any number of threads may use one at once."""

    def __init__(self, patterns: Column, both_strands: bool, literal: bool, algorithm: str) -> None:
        oriented = OrientedPatterns(
            *strands.orient(patterns.offsets, patterns.data, both_strands, literal)
        )
        self._patterns = patterns.offsets, patterns.data
        self._kinds = oriented.kinds
        present = oriented.kinds.tobytes()
        self._exact_finders = [
            ExactFinder(oriented, kind, algorithm)
            for kind in (strands.DEFINITE, strands.LITERAL)
            if kind in present
        ]
        has_seeds = strands.AMBIGUOUS in present
        self._seed_finders = list(seed_finders(oriented, algorithm)) if has_seeds else []

    def hits(self, batch: Batch) -> Iterator[Hits]:
        """Yield the hits that start in a batch's own bases, by row, start, pattern and strand."""
        bases = batch.column("bases")
        size, text = len(bases.data), (bases.offsets, bases.data)
        packed = packing.pack(bases.data, SPARE_PACKED)
        finders = [functools.partial(each.find, bases.data, packed) for each in self._exact_finders]
        if self._seed_finders:
            # Literal patterns are packed without settling, so their finder needs its own copy.
            settled = packing.pack(bases.data, SPARE_PACKED) if finders else packed
            seeds.settle_codes(bases.data, settled)
            finders += [
                functools.partial(each.find, bases.data, settled) for each in self._seed_finders
            ]
        for keys in keys_by_span(finders, 0, size - batch.overlap, len(self._kinds)):
            if self._seed_finders or len(finders) > 1:
                keys = in_order(keys, size)
            columns = hits.locate(keys, text, batch.offset, self._patterns, self._kinds)
            if count := len(columns[0]):
                yield Hits(*columns, distances=allocate_zeroed(8 * count).cast("q"))


def in_order(keys: memoryview, size: int) -> memoryview:
    """Sort the keys of hits in `size` bases, and drop any repeats."""
    return tally.count(keys.cast("B"), 8, 32 + size.bit_length())[0].cast("Q")


def keys_by_span(
    finders: Sequence[Find], start: int, end: int, pattern_count: int
) -> Iterator[memoryview]:
    """Yield the keys for one run of the places from `start` to `end` after another, in a buffer."""
    # There is always room for one more place, even if it matches every pattern.
    keys = allocate(8 * (2 * HITS_AT_ONCE + pattern_count)).cast("Q")
    span, count = FIRST_SPAN, 0
    while start < end:
        stop = min(start + span, end)
        added = _find_all(finders, start, stop, keys[count:])
        if added is None:
            span = max(1, (stop - start) // 8)
            continue
        if added < HITS_AT_ONCE // 4:
            span = min(4 * span, LONGEST_SPAN)
        start = stop
        count += added
        if count >= HITS_AT_ONCE or (count and start == end):
            yield keys[:count]
            count = 0


def _find_all(finders: Sequence[Find], start: int, stop: int, keys: memoryview) -> int | None:
    """Run every finder on one span, and return how many keys they gave, or None if too many."""
    count = 0
    for find in finders:
        added = find(start, stop, keys[count:])
        if added < 0:
            return None
        count += added
    return count
