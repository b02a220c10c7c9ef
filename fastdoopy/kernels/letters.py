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
    store_vector,
    top_bits,
)

KINDS = cython.declare(cython.const[cython.int], 5)
FEW = cython.declare(cython.const[cython.int], 16)
LOWER_CASE = cython.declare(cython.const[cython.int], 0x20)


def count_bases(bases: memoryview) -> list[int]:
    """How many A, C, G, T and N there are, in either case."""
    source: p_u8 = as_u8(bases)
    size: i64 = len(bases)
    wanted: cython.p_const_char = "acgtn"
    totals = cython.declare(cython.longlong[5], [0, 0, 0, 0, 0])
    tallies = cython.declare(Vector[5])
    spilled = cython.declare(cython.uchar[64])
    at: i64 = 0
    kind: cython.int
    lane: cython.int
    with cython.nogil:
        while at + VECTOR_SIZE <= size:
            for kind in range(KINDS):
                tallies[kind] = repeated(0)
            end: i64 = min(size, at + 255 * VECTOR_SIZE)  # a tally holds up to 255
            while at + VECTOR_SIZE <= end:
                piece: Vector = load_vector(source + at) | repeated(LOWER_CASE)
                for kind in range(KINDS):
                    tallies[kind] -= equal(piece, repeated(wanted[kind]))
                at += VECTOR_SIZE
            for kind in range(KINDS):
                store_vector(spilled, tallies[kind])
                total: cython.int = 0
                for lane in range(VECTOR_SIZE):
                    total += spilled[lane]
                totals[kind] += total
        while at < size:
            for kind in range(KINDS):
                totals[kind] += source[at] | LOWER_CASE == wanted[kind]
            at += 1
    return [totals[kind] for kind in range(KINDS)]


def alphabet(symbols: memoryview) -> bytes:
    """The distinct bytes, in order."""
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
        while at + 4 * VECTOR_SIZE <= size and count <= FEW:
            if not _all_among(source + at, known, count):
                for part in range(4 * VECTOR_SIZE):
                    if not seen[source[at + part]]:
                        seen[source[at + part]] = True
                        known[count % FEW] = repeated(source[at + part])
                        count += 1
            at += 4 * VECTOR_SIZE
        while at + 8 <= size:
            for part in range(8):
                seen[source[at + part]] = True
            at += 8
        for part in range(size - at):
            seen[source[at + part]] = True
    return bytes([part for part in range(256) if seen[part]])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _all_among(source: p_u8, known: cython.pointer[Vector], count: cython.int) -> cython.bint:
    """Whether four vectors of bytes hold only known letters."""
    found = cython.declare(Vector[4])
    part: cython.int
    which: cython.int
    for part in range(4):
        found[part] = repeated(0)
    for which in range(count):
        for part in range(4):
            found[part] |= equal(load_vector(source + part * VECTOR_SIZE), known[which])
    return top_bits(~(found[0] & found[1] & found[2] & found[3])) == 0
