"""Turns the keys that a search's verifiers give into rows of its table."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    as_u64,
    i64,
    p_i64,
    p_u8,
    p_u32,
    p_u64,
    u32,
)

from fastdoopy.kernels import strands
from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.marks import CODE_BITS
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE
    from fastdoopy.kernels.shared.proteins import is_protein


def locate(
    keys: memoryview,
    bases: tuple[memoryview, memoryview],
    first_offset: i64,
    patterns: tuple[memoryview, memoryview],
    kinds: memoryview,
) -> tuple[memoryview, memoryview, memoryview, memoryview, memoryview]:
    """Return the rows, patterns, strands (1 for reverse), starts (from 1) and ends of sorted keys.

    `bases` and `patterns` are the offsets and data of columns, the latter as the user gave them,
    and `kinds` are those of `strands.orient`. The first row starts at `first_offset` of its record.
    A hit that runs past its row is dropped. In a protein, so is any but a forward, literal one.
    """
    key_at: p_u64 = as_u64(keys)
    offsets: p_i64 = as_i64(bases[0])
    text: p_u8 = as_u8(bases[1])
    pattern_at: p_i64 = as_i64(patterns[0])
    letters: p_u8 = as_u8(patterns[1])
    kind_at: p_u8 = as_u8(kinds)
    literal: cython.int = strands.LITERAL
    size: i64 = len(keys)
    rows, numbers = allocate(4 * size).cast("I"), allocate(4 * size).cast("I")
    strand_column = allocate(4 * size).cast("I")
    starts, ends = allocate(8 * size).cast("q"), allocate(8 * size).cast("q")
    row_out: p_u32 = as_u32(rows)
    number_out: p_u32 = as_u32(numbers)
    strand_out: p_u32 = as_u32(strand_column)
    start_out: p_i64 = as_i64(starts)
    end_out: p_i64 = as_i64(ends)
    row: i64 = -1
    in_protein: cython.bint = False
    count: i64 = 0
    at: i64
    with cython.nogil:
        for at in range(size):
            place: i64 = key_at[at] >> CODE_BITS
            code: u32 = cython.cast(u32, key_at[at])
            if offsets[row + 1] <= place:
                while offsets[row + 1] <= place:
                    row += 1
                in_protein = is_protein(text + offsets[row], offsets[row + 1] - offsets[row])
            number: u32 = code // 2
            length: i64 = pattern_at[number + 1] - pattern_at[number]
            if place + length > offsets[row + 1]:
                continue
            if in_protein:
                if code % 2:
                    continue
                pattern: p_u8 = letters + pattern_at[number]
                if kind_at[code] != literal and not _is_same(pattern, text + place, length):
                    continue
            before: i64 = place - offsets[row] + (0 if row else first_offset)
            row_out[count] = row
            number_out[count] = number
            strand_out[count] = code % 2
            start_out[count] = before + 1
            end_out[count] = before + length
            count += 1
    return rows[:count], numbers[:count], strand_column[:count], starts[:count], ends[:count]


def distinct_rows(rows: memoryview) -> tuple[memoryview, memoryview]:
    """Return some sorted u32 `rows` without repeats, and the u32 place there of each."""
    row_at: p_u32 = as_u32(rows)
    size: i64 = len(rows)
    distinct, places = allocate(4 * size).cast("I"), allocate(4 * size).cast("I")
    distinct_out: p_u32 = as_u32(distinct)
    place_out: p_u32 = as_u32(places)
    count: i64 = 0
    at: i64
    with cython.nogil:
        for at in range(size):
            count += at == 0 or row_at[at] != row_at[at - 1]
            distinct_out[count - 1] = row_at[at]
            place_out[at] = count - 1
    return distinct[:count], places


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_same(pattern: p_u8, text: p_u8, length: i64) -> cython.bint:
    """Tell whether a pattern that matches as nucleotides has the very letters of the text."""
    at: i64 = 0
    while at < length and pattern[at] | LOWER_CASE == text[at] | LOWER_CASE:
        at += 1
    return at == length
