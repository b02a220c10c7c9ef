"""Splits 32-bit numbers of any size into a byte for each one's magnitude, and its other bits.

The magnitudes are left to a general compressor. The other bits are close to random, and are kept
as they are. docs/format.md calls this a binned column.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_u8,
    as_u32,
    i64,
    load64,
    p_u8,
    p_u32,
    store64,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length, unzigzag, zigzag

LEADING_BITS = cython.declare(cython.const[cython.int], 4)  # of a number, which its magnitude gives
PER_DOUBLING = cython.declare(cython.const[cython.int], 8)  # magnitudes
LARGEST_MAGNITUDE = cython.declare(cython.const[cython.int], 239)  # that of 2**32 - 1


def split(numbers: memoryview, differs: cython.bint) -> tuple[memoryview, memoryview]:
    """Return the u8 magnitudes of u32 `numbers` or of their differences, and the other bits."""
    values: p_u32 = as_u32(numbers)
    count: i64 = len(numbers)
    magnitudes, bits = allocate(count), allocate(4 * count + 8)
    magnitude_at: p_u8 = as_u8(magnitudes)
    out: p_u8 = as_u8(bits)
    before: u32 = 0
    waiting: u64 = 0
    written: i64 = 0
    at: i64
    with cython.nogil:
        for at in range(count):
            residue: u32 = zigzag(values[at] - before) if differs else values[at]
            before = values[at]
            width: cython.int = max(0, bit_length(residue) - LEADING_BITS)
            leading: u64 = residue >> width
            magnitude_at[at] = PER_DOUBLING * width + leading
            waiting |= (residue - (leading << width)) << (written & 7)
            store64(out + (written >> 3), waiting)
            waiting >>= ((written & 7) + width) & ~7
            written += width
    return magnitudes, bits[: (written + 7) // 8]


def join(magnitudes: memoryview, bits: memoryview, differs: cython.bint) -> memoryview:
    """Return the u32 numbers that `split` was given."""
    magnitude_at: p_u8 = as_u8(magnitudes)
    count: i64 = len(magnitudes)
    size: i64 = len(bits)
    numbers, padded = allocate(4 * count), allocate(size + 8)
    padded[:size] = bits
    source: p_u8 = as_u8(padded)
    values: p_u32 = as_u32(numbers)
    total: u32 = 0
    taken: i64 = 0
    at: i64 = 0
    with cython.nogil:
        while at < count and taken <= 8 * size and magnitude_at[at] <= LARGEST_MAGNITUDE:
            width: cython.int = max(0, magnitude_at[at] // PER_DOUBLING - 1)
            leading: u32 = magnitude_at[at] - PER_DOUBLING * width
            word: u64 = load64(source + (taken >> 3)) >> (taken & 7)
            residue: u32 = leading << width | word & ((1 << width) - 1)
            total += unzigzag(residue)
            values[at] = total if differs else residue
            taken += width
            at += 1
    if at < count or (taken + 7) // 8 != size:
        raise ValueError("a binned column does not match its size")
    return numbers.cast("I")
