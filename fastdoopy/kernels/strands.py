"""Lays out patterns and their reverse complements for searching."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    i64,
    leading_zeros,
    memcpy,
    p_i64,
    p_u8,
    p_u32,
    u8,
)

from fastdoopy.kernels.memory import allocate

GROUPS = cython.declare(cython.const[cython.int], 6)

# 0 for a letter that no nucleotide has.
_NUCLEOTIDES, _COMPLEMENTS = b"ACGTURYKMBVDHSWN.-", b"TGCAAYRMKVBHDSWN.-"
_COMPLEMENT = memoryview(
    bytes((_COMPLEMENTS + b"\0")[_NUCLEOTIDES.find(byte)] for byte in range(256))
)


def orient(
    offsets: memoryview, letters: memoryview, both_strands: cython.bint
) -> tuple[memoryview, memoryview, list[tuple[int, memoryview]]]:
    """A column with each pattern and then its reverse complement, and its rows in groups.

    A protein has no other strand, and its second row is empty. A group has the lengths from one
    power of two up to the next, or all from 32, and comes with its least length.
    """
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(letters)
    complement: p_u8 = as_u8(_COMPLEMENT)
    count: i64 = len(offsets) - 1
    new_offsets, oriented = allocate(8 * (2 * count + 1)).cast("q"), allocate(2 * len(letters))
    members = allocate(4 * GROUPS * 2 * count).cast("I")
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(oriented)
    member_out: p_u32 = as_u32(members)
    sizes = cython.declare(cython.long[6], [0, 0, 0, 0, 0, 0])
    shortest = cython.declare(cython.long[6])
    row: i64
    offset_out[0] = 0
    for row in range(2 * count):
        pattern: p_u8 = source + offset_at[row // 2]
        length: i64 = offset_at[row // 2 + 1] - offset_at[row // 2]
        if row % 2 == 0:
            memcpy(out + offset_out[row], pattern, length)
        elif not both_strands or not _reverse(pattern, length, complement, out + offset_out[row]):
            length = 0
        offset_out[row + 1] = offset_out[row] + length
        if length:
            group: i64 = min(63 - leading_zeros(length), GROUPS - 1)
            shortest[group] = min(shortest[group], length) if sizes[group] else length
            member_out[group * 2 * count + sizes[group]] = row
            sizes[group] += 1
    groups = [
        (shortest[row], members[row * 2 * count :][: sizes[row]])
        for row in range(GROUPS)
        if sizes[row]
    ]
    return new_offsets, oriented[: offset_out[2 * count]], groups


@cython.cfunc
@cython.exceptval(check=False)
def _reverse(pattern: p_u8, length: i64, complement: p_u8, out: p_u8) -> cython.bint:
    is_nucleic: cython.bint = True
    has_u: cython.bint = False
    has_t: cython.bint = False
    at: i64
    for at in range(length):
        letter: u8 = complement[pattern[length - 1 - at]]
        out[at] = letter
        is_nucleic &= letter != 0
        has_u |= pattern[at] == ord("U")
        has_t |= pattern[at] == ord("T")
    if has_u and not has_t:
        for at in range(length):
            if out[at] == ord("T"):
                out[at] = ord("U")
    return is_nucleic
