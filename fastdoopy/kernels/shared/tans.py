"""Holds the decoding step of tabled asymmetric numeral systems (tANS), on interleaved lanes.

A code starts with a header: a byte for the bits to skip, and each lane's state in 16 bits. An entry
of a decoding table holds, from its low end, the symbol in 8 bits, the next state before its new
bits are added in 20, and the number of those bits in 4.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import i64, load16, load64, p_u8, p_u32, u32, u64

LANES = cython.declare(cython.const[cython.int], 8)
LANES_PER_WORD = cython.declare(cython.const[cython.int], 4)  # whose new bits fit in one load
HEADER_SIZE = cython.declare(cython.const[cython.int], 17)

# `position` counts bits from the start of `code`, and `word` holds the next of them.
BitReader: Any = cython.struct(code=p_u8, position=i64, word=u64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def start_decoding(code: p_u8, bits: cython.int, states: p_u32) -> BitReader:
    """Set each lane's state from the header, and return a reader of the bits that follow it."""
    lane: cython.int
    for lane in range(LANES):
        states[lane] = load16(code + 1 + 2 * lane) & ((1 << bits) - 1)
    return BitReader(code, 8 * HEADER_SIZE + code[0], 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def next_state(reader: cython.pointer[BitReader], lane: cython.int, entry: u32) -> u32:
    """Read the bits that a table's entry asks for. The lanes must take their turns in order."""
    if lane % LANES_PER_WORD == 0:
        reader.word = load64(reader.code + (reader.position >> 3)) >> (reader.position & 7)
    count: u32 = entry >> 28
    state: u32 = (entry >> 8 & 0xFFFFF) + (reader.word & ((cython.cast(u64, 1) << count) - 1))
    reader.word >>= count
    reader.position += count
    return state
