"""Writes the lines of tables that are too long for Python to format."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u16,
    as_u32,
    as_u64,
    i64,
    load32,
    memcpy,
    p_i64,
    p_u8,
    p_u16,
    p_u32,
    p_u64,
    store32,
    u64,
)

from fastdoopy.kernels.memory import allocate

MOST_DIGITS = cython.declare(cython.const[cython.int], 20)

_QUARTETS = memoryview(
    bytes(b"ACGT"[byte >> shift & 3] for byte in range(256) for shift in (6, 4, 2, 0))
)
_PAIRS = memoryview(b"".join([b"%02d" % number for number in range(100)]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _number(out: p_u8, number: u64, ending: cython.char, pairs: p_u8) -> p_u8:
    size: i64 = 1
    limit: u64 = 10
    while number >= limit and size < MOST_DIGITS:
        size += 1
        limit *= 10
    out[size] = ending
    left: i64 = size
    while left > 1:
        left -= 2
        memcpy(out + left, pairs + 2 * (number % 100), 2)
        number //= 100
    if left:
        out[0] = ord("0") + number
    return out + size + 1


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


def kmer_lines(
    words: memoryview, counts: memoryview | None, k: cython.int, digits: i64
) -> memoryview:
    """Each k-mer, a tab and its count of up to `digits` digits, or else the k-mers alone."""
    word_at: p_u64 = as_u64(words)
    count_at: p_u64 = cython.NULL if counts is None else as_u64(counts)
    size: i64 = words.nbytes // (8 if k <= 32 else 16)
    text = allocate(size * (k + digits + 2) + 32)
    start: p_u8 = as_u8(text)
    quartets: p_u8 = as_u8(_QUARTETS)
    pairs: p_u8 = as_u8(_PAIRS)
    out: p_u8 = start
    at: i64
    with cython.nogil:
        for at in range(size):
            if k <= 32:
                out = _spell(out, word_at[at], k, quartets)
            else:
                out = _spell(out, word_at[2 * at + 1], k - 32, quartets)
                out = _spell(out, word_at[2 * at], 32, quartets)
            if count_at:
                out[0] = ord("\t")
                out = _number(out + 1, count_at[at], ord("\n"), pairs)
    return text[: out - start]


def first_words(offsets: memoryview, names: memoryview) -> tuple[memoryview, memoryview]:
    """The offsets and data of each name up to its first blank."""
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(names)
    rows: i64 = len(offsets) - 1
    new_offsets, words = allocate(8 * (rows + 1)), allocate(len(names))
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(words)
    done: i64 = 0
    row: i64
    at: i64
    offset_out[0] = 0
    with cython.nogil:
        for row in range(rows):
            for at in range(offset_at[row], offset_at[row + 1]):
                if source[at] in (ord(" "), ord("\t")):
                    break
                out[done] = source[at]
                done += 1
            offset_out[row + 1] = done
    return new_offsets.cast("q"), words[:done]


def bin_lines(
    offsets: memoryview, names: memoryview, bins: memoryview, is_paired: cython.bint
) -> memoryview:
    """Each name, a tab and its 16-bit bin. A pair's name loses its /1."""
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(names)
    bin_at: p_u16 = as_u16(bins)
    pairs: p_u8 = as_u8(_PAIRS)
    rows: i64 = min(len(offsets) - 1, len(bins))
    text = allocate(len(names) + 7 * rows)
    start: p_u8 = as_u8(text)
    out: p_u8 = start
    row: i64
    with cython.nogil:
        for row in range(rows):
            name: p_u8 = source + offset_at[row]
            size: i64 = offset_at[row + 1] - offset_at[row]
            if is_paired and size > 2 and name[size - 2] == ord("/") and name[size - 1] == ord("1"):
                size -= 2
            memcpy(out, name, size)
            out[size] = ord("\t")
            out = _number(out + size + 1, bin_at[row], ord("\n"), pairs)
    return text[: out - start]


def hit_lines(
    hits: tuple[memoryview, memoryview, memoryview, memoryview],
    record_offsets: memoryview,
    records: memoryview,
    pattern_offsets: memoryview,
    patterns: memoryview,
    as_bed: cython.bint,
) -> memoryview:
    """`hits` are rows, codes (twice a pattern's number, plus its strand), starts and ends."""
    row_at: p_u32 = as_u32(hits[0])
    code_at: p_u32 = as_u32(hits[1])
    start_at: p_i64 = as_i64(hits[2])
    end_at: p_i64 = as_i64(hits[3])
    record_at: p_i64 = as_i64(record_offsets)
    record_text: p_u8 = as_u8(records)
    pattern_at: p_i64 = as_i64(pattern_offsets)
    pattern_text: p_u8 = as_u8(patterns)
    pairs: p_u8 = as_u8(_PAIRS)
    size: i64 = len(hits[0])
    room: i64 = size * (2 * MOST_DIGITS + 8)
    at: i64
    for at in range(size):
        room += record_at[row_at[at] + 1] - record_at[row_at[at]]
        room += pattern_at[code_at[at] // 2 + 1] - pattern_at[code_at[at] // 2]
    text = allocate(room)
    start: p_u8 = as_u8(text)
    out: p_u8 = start
    with cython.nogil:
        for at in range(size):
            strand: cython.char = ord("-") if code_at[at] % 2 else ord("+")
            out = _field(out, record_text, record_at + row_at[at])
            if as_bed:
                out = _number(out, start_at[at] - 1, ord("\t"), pairs)
                out = _number(out, end_at[at], ord("\t"), pairs)
                out = _field(out, pattern_text, pattern_at + code_at[at] // 2)
                out[0], out[1], out[2], out[3] = ord("0"), ord("\t"), strand, ord("\n")
                out += 4
            else:
                out = _field(out, pattern_text, pattern_at + code_at[at] // 2)
                out[0], out[1] = strand, ord("\t")
                out = _number(out + 2, start_at[at], ord("\t"), pairs)
                out = _number(out, end_at[at], ord("\n"), pairs)
    return text[: out - start]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _field(out: p_u8, text: p_u8, offsets: p_i64) -> p_u8:
    size: i64 = offsets[1] - offsets[0]
    memcpy(out, text + offsets[0], size)
    out[size] = ord("\t")
    return out + size + 1
