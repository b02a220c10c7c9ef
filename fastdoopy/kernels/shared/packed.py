"""Reads bases that `packing.pack` has packed, a word at a time.

A *word* has WORD_BASES bases in its low bits, the first lowest, and anything above those. The codes
are A 0, C 1, T 2 and G 3, so a base's complement differs from it in the higher bit.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import i64, load64, p_u8, swap_bytes, u64

WORD_BASES = cython.declare(cython.const[cython.int], 28)  # one load holds these from any base
EACH_BASE = cython.declare(cython.const[u64], 0x5555555555555555)  # the lower bit of each base


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def word_at(packed: p_u8, at: i64) -> u64:
    """Return the word that starts with the base at `at`."""
    return load64(packed + (at >> 2)) >> 2 * (at & 3)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def first_bases(word: u64, count: i64) -> u64:
    """Return a word with zeros after its first `count` bases."""
    return word & ((cython.cast(u64, 1) << 2 * count) - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def reversed_bases(word: u64) -> u64:
    """Reverse the order of all 32 bases that a u64 has room for."""
    nibbles: u64 = 0x0F0F0F0F0F0F0F0F
    pairs: u64 = 0x3333333333333333
    word = swap_bytes(word)
    word = (word & nibbles) << 4 | (word >> 4 & nibbles)
    return (word & pairs) << 2 | (word >> 2 & pairs)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def reverse_complement(word: u64, count: i64) -> u64:
    """Return the reverse complement of a word's first `count` bases, with zeros after it."""
    return (reversed_bases(word) ^ EACH_BASE << 1) >> (64 - 2 * count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def differences(word: u64, other: u64, count: i64) -> u64:
    """Return the lower bit of each base that differs, among the first `count` of two words."""
    word ^= other
    return first_bases((word | word >> 1) & EACH_BASE, min(count, WORD_BASES))
