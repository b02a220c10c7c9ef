"""Converts columns of 32-bit numbers to byte planes for a general compressor, and to offsets."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    i64,
    p_i64,
    p_u8,
    p_u32,
    u32,
)

from fastdoopy.kernels.memory import allocate, concatenate

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length, unzigzag, zigzag

SAMPLE_SIZE = cython.declare(cython.const[cython.int], 1024)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _differences_are_smaller(values: p_u32, count: i64, least: u32) -> cython.bint:
    """Judge from a sample whether differences take fewer bits than distances from `least`."""
    saving: i64 = 0
    at: i64 = 1
    while at < count:
        saving += bit_length(values[at] - least)
        saving -= bit_length(zigzag(values[at] - values[at - 1]))
        at += count // SAMPLE_SIZE | 1  # odd, so as not to see only one of each pair of mates
    return saving > 0


def split(numbers: memoryview, may_differ: cython.bint) -> tuple[bool, int, list[memoryview]]:
    """Split u32 `numbers` into u8 planes: one of their lowest bytes, one of their next, and so on.

    Returns whether differences were taken, which `may_differ` allows, the number that the rest are
    relative to, and the planes that are not all zero.
    """
    values: p_u32 = as_u32(numbers)
    count: i64 = len(numbers)
    if count == 0:
        return False, 0, []
    scratch = allocate(4 * count)
    residues: p_u32 = as_u32(scratch)
    base: u32 = values[0]
    used_bits: u32 = 0
    at: i64
    with cython.nogil:
        for at in range(count):
            base = min(base, values[at])
        differs: cython.bint = may_differ and _differences_are_smaller(values, count, base)
        if differs:
            base, residues[0] = values[0], 0
            for at in range(1, count):
                residues[at] = zigzag(values[at] - values[at - 1])
        else:
            for at in range(count):
                residues[at] = values[at] - base
        for at in range(count):
            used_bits |= residues[at]

    planes = []
    shift: cython.int
    for shift in range(0, bit_length(used_bits), 8):
        plane = allocate(count)
        out: p_u8 = as_u8(plane)
        with cython.nogil:
            for at in range(count):
                out[at] = residues[at] >> shift
        planes.append(plane)
    return differs, base, planes


def join(count: i64, differs: cython.bint, base: u32, planes: list[memoryview]) -> memoryview:
    """Return the `count` u32 numbers that `split` was given."""
    if len(planes) > 4 or any(len(plane) != count for plane in planes):
        raise ValueError("the planes of a column of numbers do not match")
    numbers = allocate(4 * count)
    values: p_u32 = as_u32(numbers)
    start: u32 = 0 if differs else base
    at: i64
    joined = concatenate(planes)
    source: p_u8 = as_u8(joined)
    plane_count: cython.int = len(planes)
    place: cython.int
    with cython.nogil:
        for at in range(count):
            values[at] = start
        for place in range(plane_count):
            for at in range(count):
                values[at] += cython.cast(u32, source[place * count + at]) << 8 * place
        if differs:
            for at in range(count):
                base += unzigzag(values[at])
                values[at] = base
    return numbers.cast("I")


def lengths(offsets: memoryview) -> memoryview:
    """Return the u32 length of each row, from its i64 offsets."""
    source: p_i64 = as_i64(offsets)
    count: i64 = len(offsets) - 1
    result = allocate(4 * count)
    out: p_u32 = as_u32(result)
    at: i64
    with cython.nogil:
        for at in range(count):
            out[at] = source[at + 1] - source[at]
    return result.cast("I")


def offsets(lengths: memoryview) -> memoryview:
    """Return the i64 offsets, from 0, of rows with these u32 lengths."""
    source: p_u32 = as_u32(lengths)
    count: i64 = len(lengths)
    result = allocate(8 * (count + 1))
    out: p_i64 = as_i64(result)
    total: i64 = 0
    at: i64
    out[0] = 0
    with cython.nogil:
        for at in range(count):
            total += source[at]
            out[at + 1] = total
    return result.cast("q")
