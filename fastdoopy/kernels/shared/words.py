"""Reads text eight bytes at a time. A word of a name ends at a blank or a control character."""

import cython
from cython.cimports.fastdoopy.kernels.native import i64, load64, p_u8, trailing_zeros, u8, u64

EACH_BYTE = cython.declare(cython.const[u64], 0x0101010101010101)
CASE_BITS = cython.declare(cython.const[u64], 0x2020202020202020)  # set in eight lower-case letters
# This one, from xorshift*, hashes eight letters.
TEXT_MULTIPLIER = cython.declare(cython.const[u64], 0x2545F4914F6CDD1D)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_digit(byte: u8) -> cython.bint:
    """Tell whether a byte is an ASCII digit."""
    return ord("0") <= byte <= ord("9")


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def word_size(text: p_u8, size: i64) -> i64:
    """Return how many of `size` bytes come before the first blank or control character."""
    at: i64 = 0
    while at + 8 <= size:
        eight: u64 = load64(text + at)
        # The lowest bit that is set marks the first byte below "!".
        blanks: u64 = (eight - ord("!") * EACH_BYTE) & ~eight & (0x80 * EACH_BYTE)
        if blanks:
            return at + (trailing_zeros(blanks) >> 3)
        at += 8
    while at < size and text[at] > ord(" "):
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def skip_blanks(text: p_u8, at: i64, end: i64) -> i64:
    """Return where the next word starts, from `at` on, or `end` if there is none."""
    while at < end and text[at] <= ord(" "):
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def next_difference(text: p_u8, other: p_u8, at: i64, end: i64) -> i64:
    """Return where two texts first differ, from `at` on, or `end` if they agree up to there."""
    while at + 8 <= end:
        different: u64 = load64(text + at) ^ load64(other + at)
        if different:
            return at + (trailing_zeros(different) >> 3)
        at += 8
    while at < end and text[at] == other[at]:
        at += 1
    return at
