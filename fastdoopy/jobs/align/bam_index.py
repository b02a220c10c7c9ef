"""Makes the index of a sorted BAM file from those of its parts, as BAI or CSI.

The words are those of the SAM specification. A virtual offset is that of a BGZF block, shifted by
16 bits, plus an offset within the block. Bins are ranges of a contig: each level has eight times as
many as the one above, and those of the deepest are the windows of the linear index.
"""

import itertools
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastdoopy.codecs import bgzf
from fastdoopy.jobs.align.records import UNMAPPED, Offsets, Records

WINDOW_BITS = 14
BAI_DEPTH, CSI_DEPTH = 5, 6  # levels below the first; six cover any contig that BAM allows
INDEX_EXTENSIONS = {BAI_DEPTH: "bai", CSI_DEPTH: "csi"}
LONGEST_FOR_BAI = 2**29 - 1
NEAR = 64 << 10  # stored bytes, which it is quicker to read through than to seek past
_FIRST_UNPLACED = np.uint64(1 << 63)  # the key of a record without a contig is above this
_LOWER_HALF = 0xFFFFFFFF

Table = NDArray[np.int64]
Level = TypeVar("Level", int, Table)


class BamIndex(NamedTuple):
    """This is the index of some consecutive blocks. A contig's number is a row's upper 32 bits."""

    ranges: Table
    """A row has a contig and a bin, and the start and end of some of the bin's records."""
    reaches: Table
    """A row has a contig and a window, and where records first pass the last row's window."""
    totals: Table
    """A row has a contig, the start and end of its records, and how many are mapped and not."""
    unplaced: int

    @classmethod
    def of(cls, records: Records, virtual: Offsets, depth: int) -> "BamIndex":
        """Index sorted records, which lie at some virtual offsets."""
        placed = int(np.searchsorted(records.keys, _FIRST_UNPLACED))
        if not placed:
            return cls.joined([])._replace(unplaced=len(records.keys))
        keys, virtual = records.keys[:placed].astype(np.int64), virtual[: placed + 1]
        contigs, highest = keys & ~_LOWER_HALF, (1 << 3 * depth) - 1
        first_windows = (((keys & _LOWER_HALF) >> 1) - 1 >> WINDOW_BITS).clip(0, highest)
        last_windows = (records.ends[:placed] - 1 >> WINDOW_BITS).clip(0, highest)

        bins = contigs | _bins(first_windows, last_windows, depth)
        firsts, stops = _runs(bins)
        ranges = np.column_stack([bins[firsts], virtual[firsts], virtual[stops]])

        # One row for a block is enough, since a reader has to decompress it whole.
        reached = np.maximum.accumulate(contigs | last_windows)
        rises, _ = _runs(reached)
        firsts, stops = _runs(contigs[rises], virtual[rises] >> 16)
        reaches = np.column_stack([reached[rises[stops - 1]], virtual[rises[firsts]]])

        firsts, stops = _runs(contigs)
        unmapped = np.add.reduceat(records.flags[:placed] & UNMAPPED > 0, firsts, dtype=np.int64)
        counts = stops - firsts - unmapped, unmapped
        totals = np.column_stack([contigs[firsts], virtual[firsts], virtual[stops], *counts])
        unplaced = len(records.keys) - placed
        return cls(_merged(_promoted(ranges, depth)), reaches, totals, unplaced)

    def moved(self, offset: int) -> "BamIndex":
        """Return the index of the same blocks when they start at an offset."""
        shift = offset << 16
        return BamIndex(
            self.ranges + np.array([0, shift, shift]),
            self.reaches + np.array([0, shift]),
            self.totals + np.array([0, shift, shift, 0, 0]),
            self.unplaced,
        )

    @classmethod
    def joined(cls, indexes: Iterable["BamIndex"]) -> "BamIndex":
        """Make one index of those of consecutive blocks, which have been `moved` into place."""
        none = (*(np.empty((0, width), np.int64) for width in (3, 2, 5)), 0)
        *tables, unplaced = zip(none, *indexes, strict=True)
        ranges, reaches, totals = map(np.concatenate, tables)
        reaches = reaches[_runs(np.maximum.accumulate(reaches[:, 0]))[0]]
        firsts, stops = _runs(totals[:, 0])
        counts = np.add.reduceat(totals[:, 3:], firsts)
        totals = np.column_stack([totals[firsts, :2], totals[stops - 1, 2], counts])
        return cls(_merged(ranges), reaches, totals, sum(unplaced))

    def file(self, contigs: int, depth: int) -> bytes:
        """Return a BAI file if `depth` is that of BAI, and otherwise a CSI file."""
        is_bai = depth == BAI_DEPTH
        entries = [bytes(8 if is_bai else 4)] * contigs
        for contig, entry in self._entries(depth):
            entries[contig] = entry
        body = b"".join([struct.pack("<i", contigs), *entries, struct.pack("<Q", self.unplaced)])
        if is_bai:
            return b"BAI\1" + body
        head = struct.pack("<4siii", b"CSI\1", WINDOW_BITS, depth, 0)
        return bgzf.compress(head + body) + bgzf.END_MARKER

    def _entries(self, depth: int) -> Iterator[tuple[int, bytes]]:
        """Yield the number of each contig that has records, and its bytes in the file."""
        is_bai, bins = depth == BAI_DEPTH, self._bin_entries(depth)
        counts = np.unique(np.unique(self.ranges[:, 0]) >> 32, return_counts=True)[1]
        last_windows = self.reaches[_runs(self.reaches[:, 0] >> 32)[1] - 1, 0]
        for (contig, *totals), count, last_window in zip(
            self.totals.tolist(), counts.tolist(), last_windows.tolist(), strict=True
        ):
            entry = [struct.pack("<i", count + 1), *itertools.islice(bins, count)]
            # The totals pass for two ranges of a bin that lies beyond all the real ones.
            entry += _bin_head(_first_bin(depth + 1) + 1, 0, 2, is_bai), struct.pack("<4Q", *totals)
            if is_bai:
                linear = self._earliest(np.arange(contig, last_window + 1))
                entry += struct.pack("<i", len(linear)), linear.tobytes()
            yield contig >> 32, b"".join(entry)

    def _bin_entries(self, depth: int) -> Iterator[bytes]:
        """Yield the bytes of each bin of each contig."""
        firsts, stops = _runs(self.ranges[:, 0])
        bins = self.ranges[firsts, 0] & _LOWER_HALF
        first_bins = _first_bin(np.arange(depth + 1))
        levels = np.searchsorted(first_bins, bins, side="right") - 1
        first_windows = bins - first_bins[levels] << 3 * (depth - levels)
        earliest = self._earliest(self.ranges[firsts, 0] - bins + first_windows)
        bounds = self.ranges[:, 1:].tobytes()
        for bin, offset, first, stop in np.column_stack([bins, earliest, firsts, stops]).tolist():
            head = _bin_head(bin, offset, stop - first, depth == BAI_DEPTH)
            yield head + bounds[16 * first : 16 * stop]

    def _earliest(self, windows: Table) -> Table:
        """Return, for some windows, a virtual offset before which no record overlaps it."""
        offsets: Table = self.reaches[np.searchsorted(self.reaches[:, 0], windows), 1]
        return offsets


def _bin_head(bin: int, earliest: int, ranges: int, is_bai: bool) -> bytes:
    return struct.pack("<Ii", bin, ranges) if is_bai else struct.pack("<IQi", bin, earliest, ranges)


def _first_bin(level: Level) -> Level:
    first: Level = (8**level - 1) // 7
    return first


def _bins(first_windows: Table, last_windows: Table, depth: int) -> Table:
    """Return the smallest bin that holds each range of windows."""
    differing_bits = np.frexp(first_windows ^ last_windows)[1].astype(np.int64)
    heights = (differing_bits + 2) // 3
    bins: Table = _first_bin(depth - heights) + (first_windows >> 3 * heights)
    return bins


def _runs(*columns: Table) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the first row and the stop of each run of rows that are equal in some columns."""
    is_bound = np.ones(len(columns[0]) + 1, bool)
    is_bound[1:-1] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    bounds = np.flatnonzero(is_bound)
    return bounds[:-1], bounds[1:]


def _in_order(ranges: Table) -> Table:
    return ranges[np.lexsort((ranges[:, 1], ranges[:, 0]))]


def _promoted(ranges: Table, depth: int) -> Table:
    """Move the ranges of each bin whose records lie near one another to the bin above it."""
    for level in range(depth, 0, -1):
        ranges = _in_order(ranges)
        firsts, stops = _runs(ranges[:, 0])
        is_small = (ranges[stops - 1, 2] >> 16) - (ranges[firsts, 1] >> 16) < NEAR
        bins = ranges[:, 0] & _LOWER_HALF
        is_on_level = (_first_bin(level) <= bins) & (bins < _first_bin(level + 1))
        moves = np.repeat(is_small, stops - firsts) & is_on_level
        ranges[moves, 0] += (bins[moves] - 1) // 8 - bins[moves]
    return ranges


def _merged(ranges: Table) -> Table:
    """Put ranges in order, and make one of those of a bin that lie near one another."""
    ranges = _in_order(ranges)
    is_far = (ranges[:, 1] >> 16) - (np.roll(ranges[:, 2], 1) >> 16) >= NEAR
    firsts, stops = _runs(ranges[:, 0], np.cumsum(is_far))
    return np.column_stack([ranges[firsts, :2], ranges[stops - 1, 2]])
