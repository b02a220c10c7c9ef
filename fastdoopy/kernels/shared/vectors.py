"""Compares and counts letters a vector at a time.

A comparison gives 255 in each byte that agrees, so subtracting it from a *tally* adds 1 there.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    equal,
    repeated,
    store_vector,
    u8,
)

LARGEST_TALLY = cython.declare(cython.const[cython.int], 255)  # the vectors that a byte can count
TALLIES = cython.declare(cython.const[cython.int], 5)  # so many stay in registers


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def plain_bases(capitals: Vector, thymine: u8) -> Vector:
    """Return 255 for each A, C, G and `thymine`, and 0 for any other letter."""
    found: Vector = equal(capitals, repeated(ord("A"))) | equal(capitals, repeated(ord("C")))
    return found | equal(capitals, repeated(ord("G"))) | equal(capitals, repeated(thymine))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def sum_of_tally(tally: Vector) -> cython.int:
    """Add up the bytes of a vector."""
    spilled = cython.declare(cython.uchar[64])  # more than any VECTOR_SIZE
    store_vector(spilled, tally)
    total: cython.int = 0
    lane: cython.int
    for lane in range(VECTOR_SIZE):
        total += spilled[lane]
    return total
