"""Finds out which letters a text holds, and how many."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    as_u8,
    equal,
    i64,
    load_vector,
    memset,
    p_u8,
    repeated,
    top_bits,
)

if not cython.compiled:
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE
    from fastdoopy.kernels.shared.vectors import LARGEST_TALLY, sum_of_tally

COUNTED_LETTERS = cython.declare(cython.const[cython.int], 5)
FEW_LETTERS = cython.declare(cython.const[cython.int], 16)
STRETCH = cython.declare(cython.const[cython.int], 32768)  # bytes between looks at the range seen


def count_bases(bases: memoryview) -> list[int]:
    """Count the A, C, G, T and N among u8 `bases`, in either case."""
    source: p_u8 = as_u8(bases)
    size: i64 = len(bases)
    wanted: cython.p_const_char = "acgtn"
    totals = cython.declare(cython.longlong[5], [0, 0, 0, 0, 0])
    tallies = cython.declare(Vector[5])
    at: i64 = 0
    letter: cython.int
    with cython.nogil:
        while at + VECTOR_SIZE <= size:
            for letter in range(COUNTED_LETTERS):
                tallies[letter] = repeated(0)
            end: i64 = min(size, at + LARGEST_TALLY * VECTOR_SIZE)
            while at + VECTOR_SIZE <= end:
                vector: Vector = load_vector(source + at) | repeated(LOWER_CASE)
                for letter in range(COUNTED_LETTERS):
                    tallies[letter] -= equal(vector, repeated(wanted[letter]))
                at += VECTOR_SIZE
            for letter in range(COUNTED_LETTERS):
                totals[letter] += sum_of_tally(tallies[letter])
        while at < size:
            for letter in range(COUNTED_LETTERS):
                totals[letter] += source[at] | LOWER_CASE == wanted[letter]
            at += 1
    return [totals[letter] for letter in range(COUNTED_LETTERS)]


def alphabet(symbols: memoryview) -> bytes:
    """Return the distinct bytes of u8 `symbols`, in order."""
    source: p_u8 = as_u8(symbols)
    size: i64 = len(symbols)
    seen = cython.declare(cython.uchar[256])
    known = cython.declare(Vector[16])
    count: cython.int = 0
    at: i64 = 0
    part: cython.int
    with cython.nogil:
        memset(seen, 0, 256)
        # While the letters are few, it is quicker to compare with each than to note every byte.
        while at + 4 * VECTOR_SIZE <= size and count <= FEW_LETTERS:
            if not _all_among(source + at, known, count):
                for part in range(4 * VECTOR_SIZE):
                    if not seen[source[at + part]]:
                        seen[source[at + part]] = True
                        known[count % FEW_LETTERS] = repeated(source[at + part])
                        count += 1
            at += 4 * VECTOR_SIZE
        while at < size:
            stop: i64 = min(size, at + STRETCH)
            _note_rest(source + at, stop - at, seen)
            at = stop
    return bytes([part for part in range(256) if seen[part]])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _note_rest(source: p_u8, size: i64, seen: p_u8) -> cython.void:
    """Mark some bytes as seen, passing over the vectors that lie in a range that is all seen.

    Qualities of many values mostly lie in one unbroken range.
    """
    lowest: cython.int = 0
    width: cython.int = 0
    run: cython.int = 0
    byte: cython.int
    for byte in range(128):
        run = run + 1 if seen[byte] else 0
        if run > width:
            lowest, width = byte + 1 - run, run
    at: i64 = 0
    part: cython.int
    while at + VECTOR_SIZE <= size:
        ranks: Vector = load_vector(source + at) - repeated(lowest)
        if top_bits(ranks | (ranks + repeated(128 - width))):
            for part in range(VECTOR_SIZE):
                seen[source[at + part]] = True
        at += VECTOR_SIZE
    for part in range(size - at):
        seen[source[at + part]] = True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _all_among(source: p_u8, known: cython.pointer[Vector], count: cython.int) -> cython.bint:
    """Say whether four vectors of bytes hold only the first `count` of the known letters."""
    found = cython.declare(Vector[4])
    part: cython.int
    which: cython.int
    for part in range(4):
        found[part] = repeated(0)
    for which in range(count):
        for part in range(4):
            found[part] |= equal(load_vector(source + part * VECTOR_SIZE), known[which])
    return top_bits(~(found[0] & found[1] & found[2] & found[3])) == 0
