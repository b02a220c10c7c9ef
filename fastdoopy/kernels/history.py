"""A context model for qualities that looks further back, on the tables and lanes of ans.py.

A letter's context is its position, the letter before it, the greater of the two before that, and
the trend of all before. There are too many contexts for a table each, so a map groups them.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_u8,
    as_u16,
    as_u32,
    i64,
    load16,
    load64,
    p_u8,
    p_u16,
    p_u32,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

LANES = cython.declare(cython.const[cython.int], 8)
GROUP = cython.declare(cython.const[cython.int], 4)
TRENDS = cython.declare(cython.const[cython.int], 1024)
MOST_CONTEXTS = 1 << 18

Past: Any = cython.struct(last=u32, second=u32, peak=u32, total=u32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _then(past: Past, letter: u32) -> Past:
    total: u32 = past.total - (past.total >> 3) + 4 * past.last
    return Past(letter, past.last, max(past.last, past.second), total)


def survey(symbols: memoryview, stride: i64) -> tuple[memoryview, memoryview]:
    """How often each peak and each trend occurs, in 256 letters out of every `stride`."""
    source: p_u8 = as_u8(symbols)
    peaks, trends = allocate_zeroed(4 * 256).cast("I"), allocate_zeroed(4 * TRENDS).cast("I")
    peak_at: p_u32 = as_u32(peaks)
    trend_at: p_u32 = as_u32(trends)
    past: Past = Past(0, 0, 0, 0)
    start: i64
    at: i64
    for start in range(0, len(symbols) - 256, stride):
        for at in range(start, start + 256):
            past = _then(past, source[at])
            peak_at[past.peak] += 1
            trend_at[past.total >> 3] += 1
    return peaks, trends


@cython.final
@cython.cclass
class Contexts:
    """A peak's grade is how many of `peak_bounds` it reaches, and likewise for a trend."""

    ranks = cython.declare(cython.uint[256])
    by_last = cython.declare(cython.uint[256])
    by_peak = cython.declare(cython.uint[256])
    by_trend = cython.declare(cython.uint[1024])
    in_zone: u32
    radix: u32
    count = cython.declare(i64, visibility="readonly")

    def __init__(
        self, letters: bytes, zones: int, peak_bounds: list[int], trend_bounds: list[int]
    ) -> None:
        peaks, trends = len(peak_bounds) + 1, len(trend_bounds) + 1
        if max(peaks, trends) > 16 or zones * len(letters) * peaks * trends > MOST_CONTEXTS:
            raise ValueError("a context model has too many contexts")
        self.radix, self.in_zone = len(letters), len(letters) * peaks * trends
        self.count = zones * self.in_zone
        at: cython.int
        for at in range(256):
            self.ranks[at] = max(letters.find(at), 0)
            self.by_last[at] = self.ranks[at] * peaks * trends
            self.by_peak[at] = trends * sum([bound <= at for bound in peak_bounds])
        for at in range(TRENDS):
            self.by_trend[at] = sum([bound <= at for bound in trend_bounds])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _of(self, past: Past, zone: u32) -> u32:
        grades: u32 = self.by_peak[past.peak] + self.by_trend[past.total >> 3]
        return zone * self.in_zone + self.by_last[past.last] + grades

    def tally(self, symbols: memoryview, zone_map: memoryview) -> memoryview:
        """How often each letter occurs in each context."""
        counts = allocate_zeroed(4 * self.count * self.radix)
        count_at: p_u32 = as_u32(counts)
        self._walk(symbols, zone_map, count_at, cython.NULL, cython.NULL)
        return counts.cast("I")

    def cells(self, symbols: memoryview, zone_map: memoryview, groups: memoryview) -> memoryview:
        """Each letter's place in its group's table, in the order that ans.py codes them."""
        cells = allocate(2 * len(symbols))
        out: p_u16 = as_u16(cells)
        self._walk(symbols, zone_map, cython.NULL, as_u8(groups), out)
        return cells

    @cython.cfunc
    @cython.inline
    def _walk(
        self, symbols: memoryview, zone_map: memoryview, counts: p_u32, groups: p_u8, cells: p_u16
    ) -> None:
        source: p_u8 = as_u8(symbols)
        zones: p_u8 = as_u8(zone_map)
        steps: i64 = len(symbols) // LANES
        radix: u32 = self.radix
        pasts = cython.declare(Past[8])
        lane: i64
        first: i64 = 0
        step: i64
        with cython.nogil:
            for lane in range(LANES):
                pasts[lane] = Past(0, 0, 0, 0)
            while first < steps:  # in stretches, so that the cells stay in cache
                for lane in range(LANES):
                    past: Past = pasts[lane]
                    for step in range(first, min(steps, first + 1024)):
                        letter: u32 = source[lane * steps + step]
                        context: u32 = self._of(past, zones[lane * steps + step])
                        if cells:
                            cells[step * LANES + lane] = (
                                groups[context] * radix + self.ranks[letter]
                            )
                        else:
                            counts[context * radix + self.ranks[letter]] += 1
                        past = _then(past, letter)
                    pasts[lane] = past
                first += 1024

    def decode(
        self,
        code: memoryview,
        tables: memoryview,
        bits: cython.int,
        groups: memoryview,
        zone_map: memoryview,
    ) -> bool:
        """Replace the zones with letters, but for the tail, and say whether the code was intact.

        `code` is as ans.py lays it out, with room to load a word from its end.
        """
        source: p_u8 = as_u8(code)
        table_at: p_u32 = as_u32(tables)
        group_at: p_u8 = as_u8(groups)
        out: p_u8 = as_u8(zone_map)
        steps: i64 = len(zone_map) // LANES
        end: i64 = 8 * len(code)
        states, pasts = cython.declare(cython.uint[8]), cython.declare(Past[8])
        position: i64 = 8 * (1 + 2 * LANES) + source[0]
        fresh: u64 = 0
        lane: cython.int
        step: i64
        with cython.nogil:
            for lane in range(LANES):
                states[lane] = load16(source + 1 + 2 * lane) & ((1 << bits) - 1)
                pasts[lane] = Past(0, 0, 0, 0)
            for step in range(steps):
                if position > end:
                    break
                for lane in range(LANES):
                    if lane % GROUP == 0:
                        fresh = load64(source + (position >> 3)) >> (position & 7)
                    target: p_u8 = out + lane * steps + step
                    group: u32 = group_at[self._of(pasts[lane], target[0])]
                    entry: u32 = table_at[(group << bits) + states[lane]]
                    count: u32 = entry >> 28
                    states[lane] = (entry >> 8 & 0xFFFFF) + (fresh & ((1 << count) - 1))
                    fresh >>= count
                    position += count
                    target[0] = entry
                    pasts[lane] = _then(pasts[lane], entry & 0xFF)
        return position == end
