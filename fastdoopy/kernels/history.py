"""Models qualities with contexts that look further back, on the tables and lanes of ans.py.

A letter's context is the zone of its position, the letter before it, the *peak* (the greater of the
two before that) and the *trend* (a moving average of all before). There are too many contexts for a
table each, so a map puts them in groups.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_u8,
    as_u16,
    as_u32,
    i64,
    p_u8,
    p_u16,
    p_u32,
    u32,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.tans import LANES, BitReader, next_state, start_decoding

TRENDS = cython.declare(cython.const[cython.int], 1024)
MOST_CONTEXTS = 1 << 18

# A history has the last two letters, the greater of the two before the last, and eight times the
# trend. The trend is in quarters of a letter, so it is below TRENDS.
History: Any = cython.struct(last=u32, second=u32, peak=u32, total=u32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _advance(history: History, letter: u32) -> History:
    """Return the history after one more letter."""
    total: u32 = history.total - (history.total >> 3) + 4 * history.last
    return History(letter, history.last, max(history.last, history.second), total)


def survey(symbols: memoryview, stride: i64) -> tuple[memoryview, memoryview]:
    """Count how often each peak and each trend occurs, in 256 of every `stride` u8 `symbols`.

    Returns the two u32 histograms.
    """
    source: p_u8 = as_u8(symbols)
    peaks, trends = allocate_zeroed(4 * 256).cast("I"), allocate_zeroed(4 * TRENDS).cast("I")
    peak_at: p_u32 = as_u32(peaks)
    trend_at: p_u32 = as_u32(trends)
    history: History = History(0, 0, 0, 0)
    start: i64
    at: i64
    for start in range(0, len(symbols) - 256, stride):
        for at in range(start, start + 256):
            history = _advance(history, source[at])
            peak_at[history.peak] += 1
            trend_at[history.total >> 3] += 1
    return peaks, trends


@cython.final
@cython.cclass
class Contexts:
    """This numbers the contexts, for an alphabet of `letters` and so many `zones`.

    Peaks and trends are quantised: a peak's grade is how many of `peak_bounds` it reaches, and
    likewise for a trend.
    """

    ranks = cython.declare(cython.uint[256])
    by_last = cython.declare(cython.uint[256])
    by_peak = cython.declare(cython.uint[256])
    by_trend = cython.declare(cython.uint[1024])
    per_zone: u32
    radix: u32
    count = cython.declare(i64, visibility="readonly")

    def __init__(
        self, letters: bytes, zones: int, peak_bounds: list[int], trend_bounds: list[int]
    ) -> None:
        peaks, trends = len(peak_bounds) + 1, len(trend_bounds) + 1
        if max(peaks, trends) > 16 or zones * len(letters) * peaks * trends > MOST_CONTEXTS:
            raise ValueError("a context model has too many contexts")
        self.radix, self.per_zone = len(letters), len(letters) * peaks * trends
        self.count = zones * self.per_zone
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
    def _context(self, history: History, zone: u32) -> u32:
        """Return the number of the context that a history has in a zone."""
        grades: u32 = self.by_peak[history.peak] + self.by_trend[history.total >> 3]
        return zone * self.per_zone + self.by_last[history.last] + grades

    def tally(self, symbols: memoryview, zone_map: memoryview) -> memoryview:
        """Return a row of u32 counts of the letters for each context.

        `zone_map` has the u8 zone of each of the u8 `symbols`.
        """
        counts = allocate_zeroed(4 * self.count * self.radix)
        count_at: p_u32 = as_u32(counts)
        self._walk(symbols, zone_map, count_at, cython.NULL, cython.NULL)
        return counts.cast("I")

    def cells(self, symbols: memoryview, zone_map: memoryview, groups: memoryview) -> memoryview:
        """Return the raw u16 cell of each letter, in the order in which ans.py codes them.

        `groups` has the u8 group of each context, and a cell is a letter in a group.
        """
        cells = allocate(2 * len(symbols))
        out: p_u16 = as_u16(cells)
        self._walk(symbols, zone_map, cython.NULL, as_u8(groups), out)
        return cells

    @cython.cfunc
    @cython.inline
    def _walk(
        self, symbols: memoryview, zone_map: memoryview, counts: p_u32, groups: p_u8, cells: p_u16
    ) -> None:
        """Visit each letter in its context, and fill in `cells` or, if that is null, `counts`."""
        source: p_u8 = as_u8(symbols)
        zones: p_u8 = as_u8(zone_map)
        steps: i64 = len(symbols) // LANES
        radix: u32 = self.radix
        histories = cython.declare(History[8])
        lane: i64
        first: i64 = 0
        step: i64
        with cython.nogil:
            for lane in range(LANES):
                histories[lane] = History(0, 0, 0, 0)
            while first < steps:  # in stretches, so that the cells stay in cache
                for lane in range(LANES):
                    history: History = histories[lane]
                    for step in range(first, min(steps, first + 1024)):
                        letter: u32 = source[lane * steps + step]
                        context: u32 = self._context(history, zones[lane * steps + step])
                        if cells:
                            cells[step * LANES + lane] = (
                                groups[context] * radix + self.ranks[letter]
                            )
                        else:
                            counts[context * radix + self.ranks[letter]] += 1
                        history = _advance(history, letter)
                    histories[lane] = history
                first += 1024

    def decode(
        self,
        code: memoryview,
        tables: memoryview,
        bits: cython.int,
        groups: memoryview,
        zone_map: memoryview,
    ) -> bool:
        """Replace each zone but the tail's with its letter, and say whether the code was intact.

        `code` and `tables` come from `divide` and `tables` of an `ans.Model` with a context for
        each group.
        """
        source: p_u8 = as_u8(code)
        table_at: p_u32 = as_u32(tables)
        group_at: p_u8 = as_u8(groups)
        out: p_u8 = as_u8(zone_map)
        steps: i64 = len(zone_map) // LANES
        end: i64 = 8 * len(code)
        states, histories = cython.declare(cython.uint[8]), cython.declare(History[8])
        lane: cython.int
        step: i64
        with cython.nogil:
            reader: BitReader = start_decoding(source, bits, states)
            for lane in range(LANES):
                histories[lane] = History(0, 0, 0, 0)
            for step in range(steps):
                if reader.position > end:
                    break
                for lane in range(LANES):
                    target: p_u8 = out + lane * steps + step
                    group: u32 = group_at[self._context(histories[lane], target[0])]
                    entry: u32 = table_at[(group << bits) + states[lane]]
                    states[lane] = next_state(cython.address(reader), lane, entry)
                    target[0] = entry
                    histories[lane] = _advance(histories[lane], entry & 0xFF)
        return bool(reader.position == end)
