"""Writes the lines of tables that are too long for Python to format."""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    address,
    as_i64,
    as_u8,
    as_u32,
    as_u64,
    i64,
    load32,
    memcpy,
    p_i64,
    p_u8,
    p_u32,
    p_u64,
    store32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

MOST_DIGITS = cython.declare(cython.const[cython.int], 20)
SHORT = cython.declare(cython.const[cython.int], 16)  # bytes that are copied in one move

# These are the four letters of each byte of a k-mer, and the two digits of each number below 100.
_QUARTETS = memoryview(
    bytes(b"ACGT"[byte >> shift & 3] for byte in range(256) for shift in (6, 4, 2, 0))
)
_PAIRS = memoryview(b"".join([b"%02d" % number for number in range(100)]))

# A column of `table_lines`, with the separator that comes before it.
Field: Any = cython.struct(
    separator=p_u8,
    separator_size=i64,
    numbers=p_i64,
    addend=i64,
    choices=p_u32,
    offsets=p_i64,
    data=p_u8,
    data_size=i64,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _number(out: p_u8, number: u64, pairs: p_u8) -> p_u8:
    """Write a number in decimal, two digits at a time, and return where it ends."""
    size: i64 = 1
    limit: u64 = 10
    while number >= limit and size < MOST_DIGITS:
        size += 1
        limit *= 10
    left: i64 = size
    while left > 1:
        left -= 2
        memcpy(out + left, pairs + 2 * (number % 100), 2)
        number //= 100
    if left:
        out[0] = ord("0") + number
    return out + size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spell(out: p_u8, word: u64, bases: cython.int, quartets: p_u8) -> p_u8:
    """Write a word's lowest `bases`, 1 to 32, and then rubbish up to 32 bytes."""
    word <<= 64 - 2 * bases
    part: cython.int
    for part in range(8):
        store32(out + 4 * part, load32(quartets + 4 * (word >> (56 - 8 * part) & 0xFF)))
    return out + bases


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy(out: p_u8, source: p_u8, size: i64, readable: i64) -> p_u8:
    """Copy `size` of the `readable` bytes at `source`, perhaps with rubbish up to SHORT bytes."""
    if size <= SHORT <= readable:
        memcpy(out, source, SHORT)
    else:
        memcpy(out, source, size)
    return out + size


def kmer_lines(
    words: memoryview,
    counts: memoryview | None,
    k: cython.int,
    digits: i64,
    separators: list[bytes],
) -> memoryview:
    """Return a line for each k-mer and its count or, without `counts`, the k-mers end to end.

    No count has more than `digits` digits. The three `separators`, of up to 16 bytes, come before
    the k-mer, before the count and after it.
    """
    padded = memoryview(b"".join([each.ljust(SHORT) for each in separators]))
    separator_at: p_u8 = as_u8(padded)
    before: i64 = len(separators[0])
    between: i64 = len(separators[1])
    after: i64 = len(separators[2])
    word_at: p_u64 = as_u64(words)
    count_at: p_u64 = cython.NULL if counts is None else as_u64(counts)
    size: i64 = words.nbytes // (8 if k <= 32 else 16)
    text = allocate(size * (before + k + between + digits + after) + 32)
    start: p_u8 = as_u8(text)
    quartets: p_u8 = as_u8(_QUARTETS)
    pairs: p_u8 = as_u8(_PAIRS)
    out: p_u8 = start
    at: i64
    with cython.nogil:
        for at in range(size):
            if before:
                memcpy(out, separator_at, SHORT)
                out += before
            if k <= 32:
                out = _spell(out, word_at[at], k, quartets)
            else:
                out = _spell(out, word_at[2 * at + 1], k - 32, quartets)
                out = _spell(out, word_at[2 * at], 32, quartets)
            if count_at:
                memcpy(out, separator_at + SHORT, SHORT)
                out = _number(out + between, count_at[at], pairs)
                memcpy(out, separator_at + 2 * SHORT, SHORT)
                out += after
    return text[: out - start]


def table_lines(columns: list[tuple[Any, ...]], separators: list[bytes]) -> memoryview:
    """Return the lines of a table. `separators` come before each cell, and the last ends a line.

    A column of numbers is `(numbers, addend)`, where the numbers are 64-bit and their sums are not
    negative. A column of text is `(choices, offsets, data)`: strings in Arrow's layout, and for
    each line the 32-bit row of its string.
    """
    size: i64 = len(columns[0][0])
    width: i64 = len(columns)
    padded = [memoryview(each + bytes(SHORT)) for each in separators]
    described = allocate_zeroed(cython.sizeof(Field) * (width + 1))
    fields: cython.pointer[Field] = cython.cast(cython.pointer[Field], address(described))
    field: cython.pointer[Field]
    room: i64 = SHORT + size * sum([len(each) for each in separators])
    line: i64
    at: i64
    for at in range(width + 1):
        fields[at].separator = as_u8(padded[at])
        fields[at].separator_size = len(separators[at])
    for at, column in enumerate(columns):
        field = fields + at
        if len(column) == 2:
            field.numbers = as_i64(column[0])
            field.addend = column[1]
            room += size * MOST_DIGITS
        else:
            field.choices = as_u32(column[0])
            field.offsets = as_i64(column[1])
            field.data = as_u8(column[2])
            field.data_size = len(column[2])
            with cython.nogil:
                for line in range(size):
                    choice: i64 = field.choices[line]
                    room += field.offsets[choice + 1] - field.offsets[choice]
    text = allocate(room)
    start: p_u8 = as_u8(text)
    pairs: p_u8 = as_u8(_PAIRS)
    out: p_u8 = start
    with cython.nogil:
        for line in range(size):
            for at in range(width + 1):
                field = fields + at
                out = _copy(out, field.separator, field.separator_size, SHORT)
                if field.numbers:
                    out = _number(out, field.numbers[line] + field.addend, pairs)
                elif field.choices:
                    first: i64 = field.offsets[field.choices[line]]
                    end: i64 = field.offsets[field.choices[line] + 1]
                    out = _copy(out, field.data + first, end - first, field.data_size - first)
    return text[: out - start]
