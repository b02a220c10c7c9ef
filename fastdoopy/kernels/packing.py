"""Packs bases as two bits each, with runs for what two bits cannot say."""

from math import log2

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    as_u8,
    as_u32,
    equal,
    i64,
    load32,
    load64,
    load_vector,
    memset,
    p_u8,
    p_u32,
    repeated,
    store32,
    store_vector,
    top_bits,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import FINGERPRINT_MULTIPLIER
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE
    from fastdoopy.kernels.shared.vectors import plain_bases

ANCHOR = cython.declare(cython.const[cython.int], 0x6C)  # AGTC, which no simple repeat holds


def pack(bases: memoryview, spare: i64 = 0) -> memoryview:
    """Pack u8 `bases` four to a byte, the first in the lowest bits.

    A base's code is bits 1 and 2 of its letter: A 0, C 1, T and U 2, G 3. `spare` bytes of any
    content follow, for readers that load whole words.
    """
    source: p_u8 = as_u8(bases)
    size: i64 = len(bases)
    packed = allocate((size + 3) // 4 + spare)
    out: p_u8 = as_u8(packed)
    at: i64
    with cython.nogil:
        for at in range(size // 4):
            codes: u32 = load32(source + 4 * at) >> 1 & 0x03030303
            codes |= codes >> 6
            out[at] = codes | codes >> 12
        if size % 4:
            out[size // 4] = 0
            for at in range(size - size % 4, size):
                out[at // 4] |= (source[at] >> 1 & 3) << 2 * (at % 4)
    return packed


def unpack(packed: memoryview, size: i64, thymine: u8) -> memoryview:
    """Return the `size` upper-case letters that were packed, with `thymine` (T or U) for code 2."""
    count: i64 = len(packed)
    if count != (size + 3) // 4:
        raise ValueError("the packed bases do not match the lengths")
    bases = allocate(4 * count)
    source: p_u8 = as_u8(packed)
    out: p_u8 = as_u8(bases)
    with cython.nogil:
        _unpack(source, count, out, thymine)
    return bases[:size]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _unpack(source: p_u8, count: i64, out: p_u8, thymine: u8) -> cython.void:
    """Write four letters for each of `count` packed bytes."""
    # A, C, E and G are two apart, so only code 2 needs a correction.
    correction: Vector = repeated(thymine - ord("E"))
    start: i64 = 0
    at: i64
    while start < count:
        end: i64 = min(count, start + 1024)  # so that the second loop finds its bytes in cache
        for at in range(start, end):
            codes: u32 = source[at]
            codes |= codes << 12
            codes |= codes << 6
            store32(out + 4 * at, (codes << 1 & 0x06060606) | 0x41414141)
        at = 4 * start
        while at + VECTOR_SIZE <= 4 * end:
            vector: Vector = load_vector(out + at)
            store_vector(out + at, vector + (equal(vector, repeated(ord("E"))) & correction))
            at += VECTOR_SIZE
        while at < 4 * end:
            if out[at] == ord("E"):
                out[at] = thymine
            at += 1
        start = end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next_other(source: p_u8, at: i64, size: i64, thymine: u8) -> i64:
    """Find the next letter that is not A, C, G or `thymine` in either case, or return `size`."""
    while at + VECTOR_SIZE <= size:
        vector: Vector = load_vector(source + at) & repeated(~LOWER_CASE)
        others: u32 = top_bits(~plain_bases(vector, thymine))
        if others:
            return at + trailing_zeros(others)
        at += VECTOR_SIZE
    while at < size and source[at] & ~LOWER_CASE in (ord("A"), ord("C"), ord("G"), thymine):
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next_in_case(source: p_u8, at: i64, size: i64, lower: cython.bint) -> i64:
    """Find the next letter whose case is, or is not, `lower`, or return `size`."""
    flip: Vector = repeated(0 if lower else 0x80)
    while at + VECTOR_SIZE <= size:
        found: u32 = top_bits((load_vector(source + at) + repeated(0x80 - ord("a"))) ^ flip)
        if found:
            return at + trailing_zeros(found)
        at += VECTOR_SIZE
    while at < size and (source[at] >= ord("a")) != lower:
        at += 1
    return at


def find_runs(bases: memoryview, thymine: u8, most: i64) -> list[memoryview] | None:
    """Find the runs of one letter outside A, C, G and `thymine`, or of lower case if that is 0.

    Returns three u32 columns: each run's distance from the one before, its length and its first
    letter. Returns None if there are more than `most` runs.
    """
    source: p_u8 = as_u8(bases)
    size: i64 = len(bases)
    columns = [allocate(4 * most).cast("I") for _ in range(3)]
    gaps: p_u32 = as_u32(columns[0])
    lengths: p_u32 = as_u32(columns[1])
    letters: p_u32 = as_u32(columns[2])
    count: i64 = 0
    end: i64 = 0
    start: i64
    with cython.nogil:
        while True:
            if thymine:
                start = _next_other(source, end, size, thymine)
            else:
                start = _next_in_case(source, end, size, True)
            if start == size or count == most:
                break
            gaps[count] = start - end
            if thymine:
                end = start + 1
                while end < size and source[end] == source[start]:
                    end += 1
            else:
                end = _next_in_case(source, start, size, False)
            lengths[count], letters[count] = end - start, source[start]
            count += 1
    return [column[:count] for column in columns] if start == size else None


def apply_runs(
    bases: memoryview, gaps: memoryview, lengths: memoryview, letters: memoryview | None
) -> None:
    """Write the runs of `find_runs` into u8 `bases`, in place.

    Each run is filled with its letter or, without `letters`, put in lower case.
    """
    out: p_u8 = as_u8(bases)
    gap_at: p_u32 = as_u32(gaps)
    length_at: p_u32 = as_u32(lengths)
    letter_at: p_u32 = cython.NULL if letters is None else as_u32(letters)
    size: i64 = len(bases)
    count: i64 = len(gaps)
    if len(lengths) != count or (letters is not None and len(letters) != count):
        raise ValueError("the columns of the runs do not match")
    end: i64 = 0
    run: i64
    at: i64
    with cython.nogil:
        for run in range(count):
            start: i64 = end + gap_at[run]
            end = start + length_at[run]
            if end > size:
                break
            if letter_at:
                memset(out + start, letter_at[run] & 0x7F, end - start)
            else:
                for at in range(start, end):
                    out[at] |= LOWER_CASE
    if end > size:
        raise ValueError("a run lies outside the bases")


def redundancy(packed: memoryview) -> tuple[float, float]:
    """Guess quickly how much a compressor could save on packed bases.

    Returns the fraction of them that repeats earlier ones, and the fraction of their bits that the
    uneven use of the 256 bytes wastes.
    """
    source: p_u8 = as_u8(packed)
    size: i64 = len(packed)
    table = allocate(4 << 16)
    fingerprints: p_u32 = as_u32(table)
    counts = cython.declare(cython.uint[256])
    anchors: cython.double = 0
    repeats: i64 = 0
    samples: cython.double = 0
    at: i64 = 0
    with cython.nogil:
        # The words that follow one rare byte are a sample that holds both copies of a repeat.
        memset(fingerprints, 0, 4 << 16)
        while at < (size - 8) // 64 * 64:  # the same end for any size of vector
            found: u32 = top_bits(equal(load_vector(source + at), repeated(ANCHOR)))
            while found:
                six_bytes: u64 = load64(source + at + trailing_zeros(found)) << 16
                word: u64 = six_bytes * FINGERPRINT_MULTIPLIER
                fingerprint: u32 = word >> 16 | 1
                anchors += 1
                repeats += fingerprints[word >> 48] == fingerprint
                fingerprints[word >> 48] = fingerprint
                found &= found - 1
            at += VECTOR_SIZE
        memset(counts, 0, 4 * 256)
        for at in range(0, size, 61):  # a prime, so as not to keep step with the reads
            counts[source[at]] += 1
            samples += 1
    bits = sum([counts[at] * log2(samples / counts[at]) for at in range(256) if counts[at]])
    return repeats / max(anchors, 1), 1 - bits / max(8 * samples, 1)
