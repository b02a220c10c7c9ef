"""Scans a text for places near a pattern, by Myers's bit vectors on many stripes of it at once.

It reads the first 32 letters of each pattern, and goes backwards, so that it finds starts. Its time
does not depend on what the text holds. The compiler makes vectors of the loops over lanes.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    address,
    as_i64,
    as_u8,
    as_u32,
    i64,
    p_i64,
    p_u8,
    p_u32,
    p_u64,
    trailing_zeros,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate_zeroed
from fastdoopy.kernels.strands import SPELLINGS

if not cython.compiled:
    from fastdoopy.kernels.shared.candidates import Candidate
    from fastdoopy.kernels.shared.marks import NO_ROOM
    from fastdoopy.kernels.shared.packed import word_at

LANES = cython.declare(cython.const[cython.int], 32)
LANE_BITS = cython.declare(cython.const[cython.int], 32)
LANE_BASES = cython.declare(cython.const[cython.int], 16)  # in a word, which here is a u32
STRIPE_WORDS = cython.declare(cython.const[cython.int], 64)  # a bit of a u64 stands for each
RUN_UP_WORDS = cython.declare(cython.const[cython.int], 4)  # the most that a prefix can align with

_SPELLINGS = memoryview(SPELLINGS)

Prefix: Any = cython.struct(
    code=u32,
    length=cython.int,
    # For each base, the letters that match it, the first in the top bit. Spare bits match all.
    matches=cython.uint[4],
)


@cython.final
@cython.cclass
class LaneFilter:
    """This filter gives the candidates of oriented patterns, with a pass over the text for each."""

    buffer: memoryview
    prefixes: cython.pointer[Prefix]
    size: i64
    distance: cython.int

    def __init__(
        self, letters: memoryview, offsets: memoryview, codes: memoryview, distance: cython.int
    ) -> None:
        """Prepare the oriented patterns that have these u32 `codes`."""
        source: p_u8 = as_u8(letters)
        offset_at: p_i64 = as_i64(offsets)
        code_at: p_u32 = as_u32(codes)
        spellings: p_u8 = as_u8(_SPELLINGS)
        self.size = len(codes)
        self.distance = distance
        self.buffer = allocate_zeroed(cython.sizeof(Prefix) * self.size)
        self.prefixes = cython.cast(cython.pointer[Prefix], address(self.buffer))
        member: i64
        at: cython.int
        base: cython.int
        for member in range(self.size):
            prefix: cython.pointer[Prefix] = self.prefixes + member
            prefix.code = code_at[member]
            first: i64 = offset_at[prefix.code]
            prefix.length = min(offset_at[prefix.code + 1] - first, LANE_BITS)
            for at in range(LANE_BITS):
                for base in range(4):
                    is_spare: cython.bint = at >= prefix.length
                    bit: u32 = is_spare or spellings[source[first + at]] >> base & 1
                    prefix.matches[base] = prefix.matches[base] << 1 | bit

    def find(self, packed: memoryview, size: i64, start: i64, stop: i64, found: memoryview) -> int:
        """Put the candidates from `start` up to `stop` in raw `found`, and count them.

        `packed` holds `size` bases and 8 spare bytes. The result is negative if there is no room.
        """
        text: p_u8 = as_u8(packed)
        out: cython.pointer[Candidate] = cython.cast(cython.pointer[Candidate], address(found))
        room: i64 = len(found) // cython.sizeof(Candidate)
        words = cython.declare(cython.uint[2176])  # LANES * (STRIPE_WORDS + RUN_UP_WORDS)
        near = cython.declare(cython.ulong[32])  # LANES
        count: i64 = 0
        member: i64
        lane: cython.int
        with cython.nogil:
            while start < stop and count != NO_ROOM:
                depth: i64 = min(STRIPE_WORDS, (stop - start - 1) // (LANES * LANE_BASES) + 1)
                _interleave(text, size, start, depth, words)
                for member in range(self.size):
                    prefix: cython.pointer[Prefix] = self.prefixes + member
                    _scan(prefix, self.distance, words, depth, near)
                    for lane in range(LANES):
                        first: i64 = start + lane * depth * LANE_BASES
                        count = _add(prefix.code, near[lane], first, stop, out, count, room)
                start += LANES * depth * LANE_BASES
        return count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _interleave(packed: p_u8, size: i64, start: i64, depth: i64, words: p_u32) -> cython.void:
    """Give each lane a stripe of `depth` words of bases, and the words that follow it."""
    lane: i64
    word: i64
    for lane in range(LANES):
        for word in range(depth + RUN_UP_WORDS):
            at: i64 = min(start + (lane * depth + word) * LANE_BASES, size)
            words[word * LANES + lane] = word_at(packed, at)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _scan(
    prefix: cython.pointer[Prefix],
    distance: cython.int,
    words: p_u32,
    depth: i64,
    near: p_u64,
) -> cython.void:
    """Set a bit in each lane's `near` for each word in which the prefix starts within `distance`.

    In Myers's names, `rises` is Pv, `falls` Mv, `horizontal` Xh, `gains` Ph and `losses` Mh.
    `matches` is Eq, and then Xv. Each array has an item for each of the LANES.
    """
    rises = cython.declare(cython.uint[32])
    falls = cython.declare(cython.uint[32])
    bases = cython.declare(cython.uint[32])
    excess = cython.declare(cython.uint[32])  # the score less `distance + 1`, so negative if near
    any_near = cython.declare(cython.uint[32])  # negative if any `excess` in the word was
    # These pick a base's matches by its two bits, with no look-up.
    always: u32 = prefix.matches[0]
    if_low: u32 = always ^ prefix.matches[1]
    if_high: u32 = always ^ prefix.matches[2]
    if_both: u32 = if_low ^ prefix.matches[2] ^ prefix.matches[3]
    lane: cython.int
    word: i64
    _step: cython.int
    for lane in range(LANES):
        rises[lane] = ~cython.cast(u32, 0) << (LANE_BITS - prefix.length)
        falls[lane] = 0
        excess[lane] = prefix.length - distance - 1
        near[lane] = 0
    run_up: i64 = min(RUN_UP_WORDS, (prefix.length + distance) // LANE_BASES + 1)
    for word in range(depth + run_up - 1, -1, -1):
        for lane in range(LANES):
            bases[lane] = words[word * LANES + lane]
            any_near[lane] = 0
        for _step in range(LANE_BASES):
            for lane in range(LANES):
                # The two bits of the last base are each spread over a whole mask.
                high: u32 = cython.cast(cython.int, bases[lane]) >> 31
                low: u32 = cython.cast(cython.int, bases[lane] << 1) >> 31
                bases[lane] <<= 2
                matches: u32 = always ^ low & if_low ^ high & (if_high ^ low & if_both)
                horizontal: u32 = ((matches & rises[lane]) + rises[lane] ^ rises[lane]) | matches
                gains: u32 = falls[lane] | ~(horizontal | rises[lane])
                losses: u32 = rises[lane] & horizontal
                excess[lane] += (gains >> 31) - (losses >> 31)
                any_near[lane] |= excess[lane]
                matches |= falls[lane]
                rises[lane] = losses << 1 | ~(matches | gains << 1)
                falls[lane] = gains << 1 & matches
        if word < depth:
            for lane in range(LANES):
                near[lane] = near[lane] << 1 | any_near[lane] >> 31


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add(
    code: i64,
    near: u64,
    first: i64,
    stop: i64,
    out: cython.pointer[Candidate],
    count: i64,
    room: i64,
) -> i64:
    """Add a stripe's near words to `count` candidates, joining neighbours. Return the new count."""
    while near and count != NO_ROOM:
        start: i64 = first + LANE_BASES * trailing_zeros(near)
        near &= near - 1
        if start >= stop:
            break
        if count and out[count - 1].code == code and out[count - 1].stop == start:
            out[count - 1].stop = min(start + LANE_BASES, stop)
        elif count == room:
            count = NO_ROOM
        else:
            out[count] = Candidate(code, start, min(start + LANE_BASES, stop))
            count += 1
    return count
