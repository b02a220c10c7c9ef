"""Writes numbers in Parquet's DELTA_BINARY_PACKED encoding.

After a header come blocks of the differences between neighbours. A block has its least difference,
a width for each of its miniblocks, and what each difference has over the least, in so many bits.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_u8,
    as_u64,
    i64,
    memcpy,
    memset,
    p_u8,
    p_u64,
    store64,
    u64,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length

BLOCK = cython.declare(cython.const[cython.int], 128)  # numbers
MINIBLOCK = cython.declare(cython.const[cython.int], 32)
MINIBLOCKS = cython.declare(cython.const[cython.int], 4)
LONGEST_HEADER = cython.declare(cython.const[cython.int], 24)  # bytes, of a block or of the whole
WIDEST_PACKED = cython.declare(cython.const[cython.int], 56)  # bits that one store can add


def encode(numbers: memoryview) -> memoryview:
    """Return the encoding of some raw u64 `numbers`. Differences wrap, as the format requires."""
    count: i64 = numbers.nbytes // 8
    code = allocate(LONGEST_HEADER + (count // BLOCK + 1) * (LONGEST_HEADER + 8 * BLOCK))
    number_at: p_u64 = as_u64(numbers)
    start: p_u8 = as_u8(code)
    out: p_u8 = start
    done: i64 = 1
    with cython.nogil:
        out = _varint(out, BLOCK)
        out = _varint(out, MINIBLOCKS)
        out = _varint(out, count)
        out = _signed_varint(out, number_at[0] if count else 0)
        while done < count:
            out = _block(out, number_at + done - 1, min(BLOCK, count - done))
            done += BLOCK
    return code[: out - start]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _block(out: p_u8, numbers: p_u64, count: i64) -> p_u8:
    """Write the `count` differences between `count + 1` numbers, and return where they end."""
    excesses = cython.declare(cython.ulong[128])
    least: i64 = numbers[1] - numbers[0]
    at: i64
    for at in range(count):
        excesses[at] = numbers[at + 1] - numbers[at]
        least = min(least, cython.cast(i64, excesses[at]))
    for at in range(count):
        excesses[at] -= least
    memset(excesses + count, 0, 8 * (BLOCK - count))

    widths: p_u8 = _signed_varint(out, least)
    out = widths + MINIBLOCKS
    for at in range(MINIBLOCKS):
        width: cython.int = _width(excesses + MINIBLOCK * at)
        widths[at] = width
        if width > WIDEST_PACKED:
            memcpy(out, excesses + MINIBLOCK * at, 8 * MINIBLOCK)
        elif width:
            _pack(out, excesses + MINIBLOCK * at, width)
        out += width * MINIBLOCK // 8
    return out


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _width(miniblock: p_u64) -> cython.int:
    """Return the bits that each number of a miniblock is to take."""
    any_bits: u64 = 0
    at: i64
    for at in range(MINIBLOCK):
        any_bits |= miniblock[at]
    if any_bits >> WIDEST_PACKED:
        return 64
    return bit_length(any_bits)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pack(out: p_u8, miniblock: p_u64, width: cython.int) -> cython.void:
    """Pack numbers from the lowest bit on, with up to 8 bytes of rubbish after them."""
    pending: u64 = 0
    pending_bits: u64 = 0
    at: i64
    for at in range(MINIBLOCK):
        pending |= miniblock[at] << pending_bits
        store64(out, pending)
        pending_bits += width
        out += pending_bits >> 3
        pending >>= pending_bits & 56
        pending_bits &= 7


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _signed_varint(out: p_u8, number: u64) -> p_u8:
    """Write a number in two's complement as a zigzag varint, and return where it ends."""
    return _varint(out, number << 1 ^ -(number >> 63))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _varint(out: p_u8, number: u64) -> p_u8:
    """Write seven bits a byte, the lowest first, and return where they end."""
    while number >= 0x80:
        out[0] = number & 0x7F | 0x80
        out += 1
        number >>= 7
    out[0] = number
    return out + 1
