"""Filters that mark where a pattern may start. They mark every true start, and few others.

A mark is a bit in the byte for that place. Patterns are rows of a column, in upper case.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u16,
    as_u32,
    i64,
    leading_zeros,
    load64,
    memset,
    p_i64,
    p_u8,
    p_u16,
    p_u32,
    prefetch,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

SCRAMBLE = cython.declare(cython.const[u64], 0x1E3779B97F4A7C15)
AHEAD = cython.declare(cython.const[cython.int], 24)  # probes, to hide the wait for memory
LONGEST_FOLDED = cython.declare(cython.const[cython.int], 256)  # beyond it, DNA fills every class
UNROLLED = cython.declare(cython.const[cython.int], 4)
LOWER_CASE = cython.declare(cython.const[cython.int], 0x20)


@cython.final
@cython.cclass
class GramFilter:
    """Looks up the q-gram at every `stride`-th base among the first `stride` of each pattern's.

    A slot of its table says at which offsets a pattern has a q-gram of that hash. It reads bases as
    `packing.pack` gives them, followed by 8 spare bytes.
    """

    table: memoryview
    slots: p_u16
    q: cython.int
    stride: cython.int
    shift: cython.int

    def __init__(
        self,
        packed: memoryview,
        offsets: memoryview,
        members: memoryview,
        q: cython.int,
        stride: cython.int,
    ) -> None:
        """`q` is at most 28 and `stride` at most 16. No member is shorter than `q + stride - 1`."""
        source: p_u8 = as_u8(packed)
        offset_at: p_i64 = as_i64(offsets)
        member_at: p_u32 = as_u32(members)
        count: i64 = len(members)
        bits: cython.int = max(14, 66 - leading_zeros(count * stride))
        self.q, self.stride, self.shift = q, stride, 64 - bits
        self.table = allocate(cython.cast(i64, 2) << bits)
        self.slots = as_u16(self.table)
        member: i64
        offset: cython.int
        with cython.nogil:
            memset(self.slots, 0, cython.cast(i64, 2) << bits)
            for member in range(count):
                for offset in range(stride):
                    if member + 2 < count:
                        prefetch(self._slot(source, offset_at[member_at[member + 2]] + offset))
                    self._slot(source, offset_at[member_at[member]] + offset)[0] |= 1 << offset

    def mark(self, packed: memoryview, marks: memoryview, bit: u8) -> None:
        source: p_u8 = as_u8(packed)
        out: p_u8 = as_u8(marks)
        last: i64 = len(marks) - self.q
        stride: i64 = self.stride
        is_large: cython.bint = len(self.table) > 1 << 18
        at: i64 = stride - 1
        with cython.nogil:
            while at <= last:
                if is_large and at + AHEAD * stride <= last:
                    prefetch(self._slot(source, at + AHEAD * stride))
                offsets: u32 = self._slot(source, at)[0]
                while offsets:
                    out[at - trailing_zeros(offsets)] |= bit
                    offsets &= offsets - 1
                at += stride

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _slot(self, packed: p_u8, at: i64) -> p_u16:
        gram: u64 = load64(packed + (at >> 2)) >> 2 * (at & 3) << (64 - 2 * self.q)
        return self.slots + ((gram ^ gram >> 29) * SCRAMBLE >> self.shift)


def mark_by_bxs(
    patterns: memoryview,
    offsets: memoryview,
    members: memoryview,
    bases: memoryview,
    marks: memoryview,
    bit: u8,
) -> None:
    """One pass of BXS (BNDMq with extended shift) for each member."""
    pattern_at: p_u8 = as_u8(patterns)
    offset_at: p_i64 = as_i64(offsets)
    member_at: p_u32 = as_u32(members)
    text: p_u8 = as_u8(bases)
    out: p_u8 = as_u8(marks)
    count: i64 = len(members)
    size: i64 = len(bases)
    member: i64
    with cython.nogil:
        for member in range(count):
            row: p_i64 = offset_at + member_at[member]
            _bxs(pattern_at + row[0], row[1] - row[0], text, size, out, bit)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _bxs(pattern: p_u8, length: i64, text: p_u8, size: i64, marks: p_u8, bit: u8) -> cython.void:
    """The pattern's word-sized pieces are overlaid, so that a window can outgrow the word."""
    word: cython.int = min(length, 64)
    window: i64 = min(length - length % word, LONGEST_FOLDED)
    q: cython.int = min(UNROLLED, window)
    classes = cython.declare(cython.ulonglong[256])
    memset(classes, 0, 8 * 256)
    at: i64
    for at in range(window):
        place: u64 = cython.cast(u64, 1) << (window - 1 - at) % word
        classes[pattern[at]] |= place
        classes[pattern[at] | LOWER_CASE] |= place

    start: i64 = 0
    while start + length <= size:
        following: i64 = start + window - q + 1
        state: u64 = classes[text[start + window - 1]]
        for at in range(2, q + 1):
            state = _rotated(state, word) & classes[text[start + window - at]]
        at = start + window - q
        while state:
            if state >> (word - 1):
                if at == start:
                    marks[start] |= bit
                else:
                    following = at
            if at == start:
                break
            at -= 1
            state = _rotated(state, word) & classes[text[at]]
        start = following


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rotated(state: u64, word: cython.int) -> u64:
    """The bit that is left above the word is in no class, so the next AND clears it."""
    return state << 1 | state >> (word - 1)
