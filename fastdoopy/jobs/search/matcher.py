"""Finds all of a search's patterns in a batch, in order and a bounded number at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from fastdoopy.jobs.search.finders import SPARE_PACKED, ExactFinder, Finder, Oriented, seed_finders
from fastdoopy.kernels import hits, packing, seeds, strands, tally
from fastdoopy.kernels.memory import allocate
from fastdoopy.records.batch import Batch, Column

HITS_AT_ONCE = 1 << 16
# The bases are searched in spans, which grow while hits are few and shrink if they do not fit.
FIRST_SPAN = 1 << 16
LONGEST_SPAN = 1 << 20


class Hits(NamedTuple):
    """Some hits in one batch, by column."""

    rows: memoryview
    patterns: memoryview
    strands: memoryview
    """0 for the forward strand, and 1 for the reverse."""
    starts: memoryview
    """Counted from 1, in the whole record."""
    ends: memoryview


class Matcher:
    """Holds the tables for some patterns. Any number of threads may use one at once."""

    def __init__(self, patterns: Column, both_strands: bool, literal: bool, algorithm: str) -> None:
        oriented = Oriented(*strands.orient(patterns.offsets, patterns.data, both_strands, literal))
        self._patterns = patterns.offsets, patterns.data
        self._kinds = oriented.kinds
        present = oriented.kinds.tobytes()
        self._has_seeds = strands.AMBIGUOUS in present
        self._finders: list[Finder] = [
            ExactFinder(oriented, kind, algorithm)
            for kind in (strands.DEFINITE, strands.LITERAL)
            if kind in present
        ]
        if self._has_seeds:
            self._finders += seed_finders(oriented, algorithm)

    def hits(self, batch: Batch) -> Iterator[Hits]:
        """Yield the hits that start in a batch's own bases, by row, start, pattern and strand."""
        bases = batch.column("bases")
        needs_sorting = self._has_seeds or len(self._finders) > 1
        for keys in self._keys(bases.data, len(bases.data) - batch.overlap):
            if needs_sorting:
                key_bits = 32 + len(bases.data).bit_length()
                keys = tally.count(keys.cast("B"), 8, key_bits)[0].cast("Q")
            text = bases.offsets, bases.data
            found = Hits(*hits.locate(keys, text, batch.offset, self._patterns, self._kinds))
            if found.rows:
                yield found

    def _keys(self, bases: memoryview, size: int) -> Iterator[memoryview]:
        """Yield the keys for one run of the first `size` places after another, in one buffer."""
        packed = packing.pack(bases, SPARE_PACKED)
        if self._has_seeds:
            seeds.settle_codes(bases, packed)
        # There is always room for one more place, even if it matches every pattern.
        keys = allocate(8 * (2 * HITS_AT_ONCE + len(self._kinds))).cast("Q")
        start, span, count = 0, FIRST_SPAN, 0
        while start < size:
            stop = min(start + span, size)
            added = self._find(bases, packed, start, stop, keys[count:])
            if added is None:
                span = max(1, (stop - start) // 8)
                continue
            if added < HITS_AT_ONCE // 4:
                span = min(4 * span, LONGEST_SPAN)
            start = stop
            count += added
            if count >= HITS_AT_ONCE or (count and start == size):
                yield keys[:count]
                count = 0

    def _find(
        self, bases: memoryview, packed: memoryview, start: int, stop: int, keys: memoryview
    ) -> int | None:
        """Run every finder on one span, and return how many keys they gave, or None if too many."""
        count = 0
        for finder in self._finders:
            added = finder.find(bases, packed, start, stop, keys[count:])
            if added < 0:
                return None
            count += added
        return count
