"""Marks where some strings may start in a text: at every true start, and at few other places.

Each has a method `mark`, which sets `bit` in `marks[place - start]` for places from `start` up to
`stop`. `marks` has 16 spare bytes, in which it may mark later places too.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u16,
    i64,
    memset,
    p_i64,
    p_u8,
    p_u16,
    prefetch,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import FINGERPRINT_MULTIPLIER, bit_length
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE
    from fastdoopy.kernels.shared.packed import word_at

LEAST_TABLE_BITS = cython.declare(cython.const[cython.int], 14)
# A table of more bytes than this needs prefetching.
LARGEST_CACHED_TABLE = cython.declare(cython.const[cython.int], 1 << 18)
PREFETCH_DISTANCE = cython.declare(cython.const[cython.int], 64)  # in probes
STRINGS_AHEAD = cython.declare(cython.const[cython.int], 8)  # whose slots are prefetched
LONGEST_WINDOW = cython.declare(cython.const[cython.int], 256)  # beyond it, DNA fills every class
BXS_GRAM = cython.declare(cython.const[cython.int], 4)  # letters that are read before a first test
MATCHES_WIDTH = cython.declare(cython.const[cython.int], 32)  # the room for what one letter matches

GramTable: Any = cython.struct(slots=p_u16, q=cython.int, shift=cython.int)


@cython.final
@cython.cclass
class GramFilter:
    """This filter looks up every `stride`-th q-gram among the first `stride` of each string's.

    A slot of its table says at which offsets a string has a q-gram of that hash. It reads bases as
    `packing.pack` gives them, followed by 8 spare bytes.
    """

    table: memoryview
    grams: GramTable
    stride: cython.int

    def __init__(
        self, packed: memoryview, starts: memoryview, q: cython.int, stride: cython.int
    ) -> None:
        """Index the strings that begin at `starts` in `packed`, of `q + stride - 1` bases or more.

        `q` is at most 28, and `stride` at most 16.
        """
        source: p_u8 = as_u8(packed)
        start_at: p_i64 = as_i64(starts)
        count: i64 = len(starts)
        bits: cython.int = max(LEAST_TABLE_BITS, bit_length(count * stride) + 2)
        self.stride = stride
        self.table = allocate_zeroed(cython.cast(i64, 2) << bits)
        self.grams = GramTable(as_u16(self.table), q, 64 - bits)
        string: i64
        offset: cython.int
        with cython.nogil:
            for string in range(count):
                for offset in range(stride):
                    if string + STRINGS_AHEAD < count:
                        ahead: i64 = start_at[string + STRINGS_AHEAD]
                        prefetch(_slot(self.grams, source, ahead + offset))
                    _slot(self.grams, source, start_at[string] + offset)[0] |= 1 << offset

    def mark(
        self,
        bases: memoryview,
        packed: memoryview,
        start: i64,
        stop: i64,
        marks: memoryview,
        bit: u8,
    ) -> None:
        """Mark the places at which a string may start."""
        source: p_u8 = as_u8(packed)
        out: p_u8 = as_u8(marks)
        stride: i64 = self.stride
        last: i64 = min(len(bases) - self.grams.q, stop + stride - 2)
        is_large: cython.bint = len(self.table) > LARGEST_CACHED_TABLE
        at: i64 = start + stride - 1
        table: GramTable = self.grams  # a copy, which stores to the marks cannot change
        with cython.nogil:
            while stride == 1 and not is_large and at <= last:  # too many marks for a branch
                out[at - start] |= bit * _slot(table, source, at)[0]
                at += 1
            while at <= last:
                if is_large and at + PREFETCH_DISTANCE * stride <= last:
                    prefetch(_slot(table, source, at + PREFETCH_DISTANCE * stride))
                offsets: u32 = _slot(table, source, at)[0]
                while offsets:
                    out[at - start - trailing_zeros(offsets)] |= bit
                    offsets &= offsets - 1
                at += stride


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slot(table: GramTable, packed: p_u8, at: i64) -> p_u16:
    """Return the slot of the q-gram that starts at base `at`."""
    gram: u64 = word_at(packed, at) << (64 - 2 * table.q)
    slot: p_u16 = table.slots + ((gram ^ gram >> 29) * FINGERPRINT_MULTIPLIER >> table.shift)
    return slot


@cython.final
@cython.cclass
class BxsFilter:
    """This filter makes one pass of BXS (BNDMq with extended shift) for each string."""

    letters: memoryview
    starts: memoryview
    ends: memoryview
    matches: memoryview

    def __init__(
        self, letters: memoryview, starts: memoryview, ends: memoryview, matches: list[bytes]
    ) -> None:
        """Take the strings from `starts` to `ends` in `letters`.

        `matches` holds, for each of the 256 bytes, the upper-case letters that it matches.
        """
        self.letters = letters
        self.starts = starts
        self.ends = ends
        self.matches = memoryview(b"".join([each.ljust(MATCHES_WIDTH, b"\0") for each in matches]))

    def mark(
        self,
        bases: memoryview,
        packed: memoryview,
        start: i64,
        stop: i64,
        marks: memoryview,
        bit: u8,
    ) -> None:
        """Mark the places at which a string may start."""
        letters: p_u8 = as_u8(self.letters)
        start_at: p_i64 = as_i64(self.starts)
        end_at: p_i64 = as_i64(self.ends)
        matches: p_u8 = as_u8(self.matches)
        text: p_u8 = as_u8(bases)
        out: p_u8 = as_u8(marks)
        count: i64 = len(self.starts)
        size: i64 = len(bases)
        string: i64
        with cython.nogil:
            for string in range(count):
                length: i64 = end_at[string] - start_at[string]
                places: i64 = min(stop, size - length + 1) - start
                _bxs(letters + start_at[string], length, matches, text + start, places, out, bit)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _bxs(
    string: p_u8, length: i64, matches: p_u8, text: p_u8, places: i64, marks: p_u8, bit: u8
) -> cython.void:
    """Try the first `places` of a text.

    The string's word-sized stretches are overlaid, so that a window can outgrow the word.
    """
    word: cython.int = min(length, 64)
    window: i64 = min(length - length % word, LONGEST_WINDOW)
    q: cython.int = min(BXS_GRAM, window)
    classes = cython.declare(cython.ulonglong[256])  # BNDM's masks: where each letter matches
    memset(classes, 0, 8 * 256)
    at: i64
    for at in range(window):
        place: u64 = cython.cast(u64, 1) << (window - 1 - at) % word
        matched: p_u8 = matches + MATCHES_WIDTH * string[at]
        while matched[0]:
            classes[matched[0]] |= place
            classes[matched[0] | LOWER_CASE] |= place
            matched += 1

    start: i64 = 0
    while start < places:
        following: i64 = start + window - q + 1  # the next start, unless a prefix is seen sooner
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
    """Rotate left. The bit that stays above the word is in no class, so the next AND clears it."""
    return state << 1 | state >> (word - 1)
