"""Finds the records in the uncompressed bytes of a BAM file, and where each lies on the genome."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u16,
    as_u64,
    i64,
    load16,
    load32,
    p_i64,
    p_u8,
    p_u16,
    p_u64,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

# A record's fields lie at these offsets. It starts with the size of the rest of it.
CONTIG = cython.declare(cython.const[cython.int], 4)
POSITION = cython.declare(cython.const[cython.int], 8)
NAME_SIZE = cython.declare(cython.const[cython.int], 12)
OPERATIONS = cython.declare(cython.const[cython.int], 16)
FLAG = cython.declare(cython.const[cython.int], 18)
NAME = cython.declare(cython.const[cython.int], 36)

UNMAPPED = cython.declare(cython.const[cython.int], 0x4)
REVERSE = cython.declare(cython.const[cython.int], 0x10)
ON_REFERENCE = cython.declare(cython.const[cython.int], 0x18D)  # bits for M, D, N, = and X


def scan(data: memoryview) -> tuple[memoryview, memoryview, memoryview, memoryview]:
    """Return the i64 offsets, u64 keys, i64 ends and u16 flags of the whole records in `data`.

    Keys are in the order of `samtools sort`: the contig is the upper half, and the lower is twice
    the position from 1, plus 1 on the reverse strand. An end is that of the record on its contig,
    where one that is unmapped takes one base. Raises ValueError for an impossible record.
    """
    text: p_u8 = as_u8(data)
    rows: i64 = _count(text, len(data))
    offsets, keys = allocate(8 * (rows + 1)).cast("q"), allocate(8 * rows).cast("Q")
    ends, flags = allocate(8 * rows).cast("q"), allocate(2 * rows).cast("H")
    offset_out: p_i64 = as_i64(offsets)
    key_out: p_u64 = as_u64(keys)
    end_out: p_i64 = as_i64(ends)
    flag_out: p_u16 = as_u16(flags)
    row: i64
    with cython.nogil:
        offset_out[0] = 0
        for row in range(rows):
            record: p_u8 = text + offset_out[row]
            offset_out[row + 1] = offset_out[row] + 4 + load32(record)
            flag_out[row] = load16(record + FLAG)
            contig: u64 = load32(record + CONTIG)
            from_one: u32 = load32(record + POSITION) + 1
            key_out[row] = contig << 32 | from_one << 1 | (flag_out[row] & REVERSE != 0)
            span: i64 = 0 if flag_out[row] & UNMAPPED else _span(record)
            end_out[row] = max(span, 1) + from_one - 1
    return offsets, keys, ends, flags


@cython.cfunc
def _count(text: p_u8, size: i64) -> i64:
    """Count the whole records, and check that each has room for its name and its CIGAR."""
    rows: i64 = 0
    at: i64 = 0
    while at + NAME <= size:
        record: p_u8 = text + at
        length: i64 = load32(record)
        if length + 4 < NAME + record[NAME_SIZE] + 4 * load16(record + OPERATIONS):
            raise ValueError("a record is too short for its fields")
        at += length + 4
        rows += at <= size
    return rows


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _span(record: p_u8) -> i64:
    """Return how many bases of the reference a record's CIGAR covers."""
    cigar: p_u8 = record + NAME + record[NAME_SIZE]
    span: i64 = 0
    at: i64
    for at in range(load16(record + OPERATIONS)):
        operation: u32 = load32(cigar + 4 * at)
        if ON_REFERENCE >> (operation & 15) & 1:
            span += operation >> 4
    return span
