"""Codes bases as two bits, and rolls k-mers along a read one base at a time.

A k-mer is a word with its first base in the highest of its 2k bits.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import Word

NOT_A_BASE = cython.declare(cython.const[cython.int], 4)  # the code of N and of any other letter
LOWER_CASE = cython.declare(cython.const[cython.int], 0x20)  # the bit that a capital lacks


@cython.cfunc
@cython.inline
def code_table(order: bytes) -> memoryview:
    """Return the code of each of the 256 bytes: its place in `order`, in either case, U being T."""
    codes = bytearray([NOT_A_BASE]) * 256
    for letter in b"ACGTU":
        codes[letter] = codes[letter | LOWER_CASE] = order.index(min(letter, ord("T")))
    return memoryview(bytes(codes))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def roll_forward(kmer: Word, code: Word, k: cython.int) -> Word:
    """Return the k-mer one base further on, which ends with the base `code`."""
    nothing: Word = 0
    mask: Word = ~nothing >> (8 * cython.sizeof(kmer) - 2 * k)
    return (kmer << 2 | code) & mask


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def roll_reverse(kmer: Word, complement: Word, k: cython.int) -> Word:
    """Return the reverse complement one base further on, given that base's `complement`."""
    first_place: Word = 1
    first_place <<= 2 * k - 2
    return kmer >> 2 | complement * first_place  # a shift of 128 bits would be slower
