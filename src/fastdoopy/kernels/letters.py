"""Counts letters."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    address,
    equal,
    i64,
    load_vector,
    p_u8,
    repeated,
    store_vector,
    u8,
)

KINDS = cython.declare(cython.const[cython.int], 5)
LOWER_CASE = cython.declare(cython.const[cython.int], 0x20)


def count_bases(bases: memoryview) -> list[int]:
    """How many A, C, G, T and N there are, in either case."""
    source: p_u8 = cython.cast(p_u8, address(bases))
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
