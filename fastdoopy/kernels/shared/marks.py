"""Holds what the verifiers of a search share: they walk a filter's marks, and give keys.

The key of a hit is its place in the batch's bases, above the 32 bits of its pattern's code.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    equal,
    i64,
    load_vector,
    p_u8,
    repeated,
    top_bits,
    trailing_zeros,
    u32,
)

CODE_BITS = cython.declare(cython.const[cython.int], 32)
NO_ROOM = cython.declare(cython.const[cython.int], -1)  # returned in place of a count of keys


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def next_mark(marks: p_u8, at: i64, size: i64) -> i64:
    """Return the first marked place from `at`, or `size` if there is none."""
    while at + VECTOR_SIZE <= size:
        found: u32 = top_bits(~equal(load_vector(marks + at), repeated(0)))
        if found:
            return at + trailing_zeros(found)
        at += VECTOR_SIZE
    while at < size and not marks[at]:
        at += 1
    return at
