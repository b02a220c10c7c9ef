"""Prepares the contigs of a reference for packing, and joins them once they are packed."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    as_u8,
    i64,
    load_vector,
    p_u8,
    repeated,
    store_vector,
    top_bits,
    u8,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE
    from fastdoopy.kernels.shared.vectors import plain_bases


def known_bases(letters: memoryview) -> memoryview:
    """Return u8 `letters` in upper case without their Ns, and with A for all but C, G, T and U."""
    source: p_u8 = as_u8(letters)
    size: i64 = len(letters)
    bases = allocate(size)
    out: p_u8 = as_u8(bases)
    count: i64 = 0
    at: i64 = 0
    with cython.nogil:
        while at < size:
            if at + VECTOR_SIZE <= size:
                vector: Vector = load_vector(source + at) & repeated(~LOWER_CASE)
                if not top_bits(~plain_bases(vector, ord("T"))):
                    store_vector(out + count, vector)
                    at, count = at + VECTOR_SIZE, count + VECTOR_SIZE
                    continue
            letter: u8 = source[at] & ~LOWER_CASE
            is_base: cython.bint = letter in (ord("C"), ord("G"), ord("T"), ord("U"))
            out[count] = letter if is_base else ord("A")
            at, count = at + 1, count + (letter != ord("N"))
    return bases[:count]


def append_packed(packed: memoryview, joined: memoryview, start: i64) -> None:
    """Write packed bases into `joined`, after the `start` bases that it has.

    The rest of `joined` must be zeros, with a byte to spare.
    """
    size: i64 = len(packed)
    if start < 0 or start // 4 + size >= len(joined):
        raise ValueError("the packed bases do not fit")
    source: p_u8 = as_u8(packed)
    out: p_u8 = as_u8(joined) + start // 4
    shift: cython.int = 2 * (start % 4)
    at: i64
    if size == 0:
        return
    with cython.nogil:
        out[0] |= source[0] << shift
        for at in range(1, size):
            out[at] = source[at] << shift | source[at - 1] >> (8 - shift)
        out[size] = source[size - 1] >> (8 - shift)
