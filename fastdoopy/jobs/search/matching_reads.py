"""Picks or counts the reads that have a hit. A pair has the hits of both of its mates."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy.engines import MapJob
from fastdoopy.jobs.search.matcher import Hits
from fastdoopy.jobs.search.query import Query
from fastdoopy.reading.pairing import index_members
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.records.batch import Batches

Numbers = NDArray[np.int64]


class ReadQuery:
    """It is a query of all the members of each sample but its index reads."""

    def __init__(self, query: Query, reads: ReadSet) -> None:
        self.query = query
        self._left_out = {each.source: index_members(reads, each) for each in reads.samples}

    def hits(self, batches: Batches) -> Iterator[Hits]:
        """Yield the hits in batches that are in step, member by member."""
        for batch in batches:
            if batch.member not in self._left_out[batch.source]:
                yield from self.query.hits(batch)

    def pick(self, batches: Batches, invert: bool) -> Batches:
        """Return the whole records that have a hit or, with `invert`, those that have none."""
        has_hit = np.zeros(batches[0].rows, bool)
        for hits in self.hits(batches):
            has_hit[np.asarray(hits.rows)] = True
        return tuple(batch.filter(has_hit != invert) for batch in batches)


class ReadTally(NamedTuple):
    """It says how many rows of one batch have each of some patterns."""

    source: int
    patterns: Numbers
    counts: Numbers
    resumed: Numbers
    """The first row has these patterns, and carries on a record."""
    cut: Numbers
    """The last row has these patterns, and its record goes on."""
    is_middle: bool
    """The batch is one piece, with more of its record on both sides."""


class CountReads(MapJob[ReadTally]):
    """This job gives a tally for each batch, in order, so that `totals` counts a record once."""

    takes_mates = True

    def __init__(self, query: ReadQuery) -> None:
        self.overlap = query.query.overlap
        self._query = query

    def map(self, batches: Batches) -> list[ReadTally]:
        first, pattern_count = batches[0], len(self._query.query.patterns.names)
        found = [
            _distinct(np.asarray(hits.rows, np.int64) * pattern_count + np.asarray(hits.patterns))
            for hits in self._query.hits(batches)
        ]
        pairs = _distinct(np.concatenate([np.zeros(0, np.int64), *found]))
        rows, patterns = np.divmod(pairs, pattern_count)
        numbers, counts = np.unique(patterns, return_counts=True)
        resumed = patterns[(rows == 0) & first.resumes]
        cut = patterns[(rows == first.rows - 1) & first.is_cut]
        is_middle = first.resumes and first.is_cut and first.rows == 1
        return [ReadTally(first.source, numbers, counts, resumed, cut, is_middle)]

    def totals(self, tallies: Iterable[ReadTally], sources: list[int]) -> dict[int, Numbers]:
        """Return the reads that have each pattern, for each of the samples with these numbers."""
        pattern_count = len(self._query.query.patterns.names)
        totals = {source: np.zeros(pattern_count, np.int64) for source in sources}
        seen = np.zeros(0, np.int64)  # in the earlier pieces of the record that goes on
        for tally in tallies:
            totals[tally.source][tally.patterns] += tally.counts
            totals[tally.source][np.intersect1d(seen, tally.resumed)] -= 1
            seen = np.union1d(seen, tally.cut) if tally.is_middle else tally.cut
        return totals


def _distinct(numbers: Numbers) -> Numbers:
    """Sort numbers that are nearly in order, and drop the repeats. `np.unique` is slower at it."""
    ordered = np.sort(numbers, kind="stable")
    return np.compress(np.diff(ordered, prepend=-1) != 0, ordered)
