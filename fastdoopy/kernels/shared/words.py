"""Reads words: of packed bases, and of a name, which end at a blank or a control character."""

import cython
from cython.cimports.fastdoopy.kernels.native import i64, load64, p_u8, trailing_zeros, u8, u64

EACH_BYTE = cython.declare(cython.const[u64], 0x0101010101010101)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def word_at(packed: p_u8, at: i64) -> u64:
    """Return 28 or more packed bases in the low bits of a word, from the one at `at`."""
    return load64(packed + (at >> 2)) >> 2 * (at & 3)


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
