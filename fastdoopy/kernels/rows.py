"""Rearranges, measures and checks the rows of columns.

A column is two buffers: its data, and the 64-bit offsets at which its rows start and the last ends.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    i64,
    memcpy,
    memset,
    p_i64,
    p_u8,
    p_u32,
    u8,
)

from fastdoopy.kernels.memory import allocate


def are_offsets(offsets: memoryview, size: i64) -> bool:
    """Tell whether some numbers rise from 0 to `size`, as a column's offsets must."""
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    sign_bits: i64 = 0
    row: i64
    for row in range(rows):
        sign_bits |= offset_at[row] | (offset_at[row + 1] - offset_at[row])
    return rows >= 0 and sign_bits >= 0 and offset_at[0] == 0 and offset_at[rows] == size


def longest_row(offsets: memoryview) -> int:
    """Return the greatest length among the rows of a column, or 0 if it has none."""
    offset_at: p_i64 = as_i64(offsets)
    longest: i64 = 0
    row: i64
    for row in range(len(offsets) - 1):
        longest = max(longest, offset_at[row + 1] - offset_at[row])
    return longest


def gather(
    data: memoryview, starts: memoryview, stops: memoryview
) -> tuple[memoryview, memoryview]:
    """Return the offsets and data of a column whose rows are some ranges of `data`."""
    source: p_u8 = as_u8(data)
    start_at: p_i64 = as_i64(starts)
    stop_at: p_i64 = as_i64(stops)
    rows: i64 = min(len(starts), len(stops))
    limit: i64 = len(data)
    size: i64 = 0
    row: i64
    for row in range(rows):
        if not 0 <= start_at[row] <= stop_at[row] <= limit:
            raise ValueError("a range lies outside the data")
        size += stop_at[row] - start_at[row]
    new_offsets, new_data = _allocate_column(rows, size)
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(new_data)
    with cython.nogil:
        for row in range(rows):
            _append(source, start_at[row], stop_at[row], offset_out + row, out)
    return new_offsets, new_data


def every_other(offsets: memoryview, data: memoryview, first: i64) -> tuple[memoryview, memoryview]:
    """Return the offsets and data of rows `first`, `first + 2` and so on."""
    offset_at: p_i64 = as_i64(offsets) + first
    source: p_u8 = as_u8(data)
    rows: i64 = (len(offsets) - first) // 2
    new_offsets, new_data = _allocate_column(rows, len(data))
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(new_data)
    row: i64
    with cython.nogil:
        for row in range(rows):
            _append(source, offset_at[2 * row], offset_at[2 * row + 1], offset_out + row, out)
    return new_offsets, new_data[: offset_out[rows]]


def take(
    choices: memoryview, offsets: memoryview, data: memoryview
) -> tuple[memoryview, memoryview]:
    """Return the offsets and data of the rows of a column that some u32 `choices` name."""
    choice_at: p_u32 = as_u32(choices)
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(data)
    rows: i64 = len(choices)
    size: i64 = 0
    row: i64
    with cython.nogil:
        for row in range(rows):
            size += offset_at[choice_at[row] + 1] - offset_at[choice_at[row]]
    new_offsets, taken = _allocate_column(rows, size)
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(taken)
    with cython.nogil:
        for row in range(rows):
            bounds: p_i64 = offset_at + choice_at[row]
            _append(source, bounds[0], bounds[1], offset_out + row, out)
    return new_offsets, taken


def first_words(offsets: memoryview, names: memoryview) -> tuple[memoryview, memoryview]:
    """Return the offsets and data of the first word of each name. Blanks may come before it."""
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(names)
    rows: i64 = len(offsets) - 1
    new_offsets, words = _allocate_column(rows, len(names))
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(words)
    done: i64 = 0
    row: i64
    with cython.nogil:
        for row in range(rows):
            at: i64 = offset_at[row]
            end: i64 = offset_at[row + 1]
            while at < end and source[at] in (ord(" "), ord("\t")):
                at += 1
            while at < end and source[at] not in (ord(" "), ord("\t")):
                out[done] = source[at]
                done += 1
                at += 1
            offset_out[row + 1] = done
    return new_offsets, words[:done]


def concatenate(columns: list[tuple[memoryview, memoryview]]) -> tuple[memoryview, memoryview]:
    """Return the offsets and data of the rows of some columns, one column after another."""
    new_offsets, new_data = _allocate_column(
        sum([len(offsets) - 1 for offsets, _ in columns]), sum([len(data) for _, data in columns])
    )
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(new_data)
    row: i64
    for offsets, data in columns:
        offset_at: p_i64 = as_i64(offsets)
        source: p_u8 = as_u8(data)
        rows: i64 = len(offsets) - 1
        start: i64 = offset_out[0]
        with cython.nogil:
            memcpy(out + start, source, offset_at[rows])
            for row in range(1, rows + 1):
                offset_out[row] = start + offset_at[row]
        offset_out += rows
    return new_offsets, new_data


@cython.cfunc
def _allocate_column(rows: i64, size: i64) -> tuple[memoryview, memoryview]:
    """Return the offsets and data of a new column, in which only the first offset is set."""
    offsets = allocate(8 * (rows + 1)).cast("q")
    offsets[0] = 0
    return offsets, allocate(size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _append(source: p_u8, start: i64, stop: i64, new_row: p_i64, out: p_u8) -> cython.void:
    """Copy a range of bytes as the row whose first offset is at `new_row`, and set its second."""
    memcpy(out + new_row[0], source + start, stop - start)
    new_row[1] = new_row[0] + stop - start


def find_outside(data: memoryview, least: u8, most: u8, barred: u8) -> int:
    """Return the offset of the first byte that is `barred` or out of range, or -1 if none is."""
    source: p_u8 = as_u8(data)
    size: i64 = len(data)
    is_found: u8 = False
    at: i64
    with cython.nogil:
        for at in range(size):  # with no branch, so that the compiler vectorises it
            is_found |= (source[at] < least) | (source[at] > most) | (source[at] == barred)
    for at in range(size if is_found else 0):
        if not least <= source[at] <= most or source[at] == barred:
            return at
    return -1


def find_edge(offsets: memoryview, data: memoryview, edges: bytes, at_end: cython.bint) -> int:
    """Return the offset of the first of `edges` that starts a row, or ends one; -1 if none does."""
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(data)
    flags = memoryview(bytes([byte in edges for byte in range(256)]))
    is_edge: p_u8 = as_u8(flags)
    row: i64
    for row in range(len(offsets) - 1):
        at: i64 = offset_at[row + 1] - 1 if at_end else offset_at[row]
        if offset_at[row] < offset_at[row + 1] and is_edge[source[at]]:
            return at
    return -1


def any_row_has(offsets: memoryview, data: memoryview, at_start: bytes, anywhere: bytes) -> bool:
    """Tell whether a row starts with a byte of `at_start`, or holds a byte of `anywhere`."""
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(data)
    size: i64 = len(data)
    rows: i64 = len(offsets) - 1 if at_start else 0
    scanned: i64 = size if anywhere else 0
    sought = cython.declare(cython.uchar[256])  # 1 for at the start, 2 for anywhere
    memset(sought, 0, 256)
    for byte in at_start:
        sought[byte] |= 1
    for byte in anywhere:
        sought[byte] |= 2
    found: cython.int = 0
    at: i64
    with cython.nogil:
        for at in range(rows):
            if offset_at[at] < size:
                found |= sought[source[offset_at[at]]] & 1
        for at in range(scanned):
            found |= sought[source[at]] & 2
    return found != 0
