"""Rearranges and compares the rows of columns."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    i64,
    memcpy,
    p_i64,
    p_u8,
)

from fastdoopy.kernels.memory import allocate


def take(
    offsets: memoryview, data: memoryview, chosen: memoryview
) -> tuple[memoryview, memoryview]:
    """The offsets and data of the rows with some 64-bit numbers."""
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(data)
    chosen_at: p_i64 = as_i64(chosen)
    rows: i64 = len(chosen)
    size: i64 = 0
    row: i64
    for row in range(rows):
        size += offset_at[chosen_at[row] + 1] - offset_at[chosen_at[row]]
    new_offsets, new_data = allocate(8 * (rows + 1)), allocate(size)
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(new_data)
    offset_out[0] = 0
    with cython.nogil:
        for row in range(rows):
            _append(offset_at + chosen_at[row], source, offset_out + row, out)
    return new_offsets.cast("q"), new_data


def every_other(offsets: memoryview, data: memoryview, first: i64) -> tuple[memoryview, memoryview]:
    """The same for rows `first`, `first + 2` and so on."""
    rows: i64 = (len(offsets) - first) // 2
    chosen = allocate(8 * rows)
    chosen_out: p_i64 = as_i64(chosen)
    row: i64
    for row in range(rows):
        chosen_out[row] = first + 2 * row
    return take(offsets, data, chosen.cast("q"))


def interleave(
    offsets: memoryview, data: memoryview, mate_offsets: memoryview, mate_data: memoryview
) -> tuple[memoryview, memoryview]:
    """The offsets and data of two columns' rows, taken in turn."""
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(data)
    mate_offset_at: p_i64 = as_i64(mate_offsets)
    mate_source: p_u8 = as_u8(mate_data)
    rows: i64 = min(len(offsets), len(mate_offsets)) - 1
    new_offsets, new_data = allocate(8 * (2 * rows + 1)), allocate(len(data) + len(mate_data))
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(new_data)
    row: i64
    offset_out[0] = 0
    with cython.nogil:
        for row in range(rows):
            _append(offset_at + row, source, offset_out + 2 * row, out)
            _append(mate_offset_at + row, mate_source, offset_out + 2 * row + 1, out)
    return new_offsets.cast("q"), new_data[: offset_out[2 * rows]]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _append(row: p_i64, source: p_u8, new_row: p_i64, out: p_u8) -> cython.void:
    memcpy(out + new_row[0], source + row[0], row[1] - row[0])
    new_row[1] = new_row[0] + row[1] - row[0]
