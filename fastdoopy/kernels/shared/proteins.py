"""Tells a protein from nucleotides."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    equal,
    i64,
    load_vector,
    memcpy,
    memset,
    ones,
    p_u8,
    repeated,
    top_bits,
)

if not cython.compiled:
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE

# E, F, I, L, P and Q are a third of most proteins, and no IUPAC code of a nucleotide.
PROTEIN_SAMPLE = cython.declare(cython.const[cython.int], 64)  # letters
PROTEIN_ONE_IN = cython.declare(cython.const[cython.int], 10)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_protein(text: p_u8, size: i64) -> cython.bint:
    """Tell by its first letters whether a row is a protein."""
    padded = cython.declare(cython.uchar[64])
    if size < PROTEIN_SAMPLE:
        memset(padded, 0, PROTEIN_SAMPLE)
        memcpy(padded, text, size)
        text = padded
    count: i64 = 0
    part: i64
    for part in range(PROTEIN_SAMPLE // VECTOR_SIZE):
        letters: Vector = load_vector(text + part * VECTOR_SIZE) | repeated(LOWER_CASE)
        found: Vector = equal(letters, repeated(ord("e"))) | equal(letters, repeated(ord("f")))
        found |= equal(letters, repeated(ord("i"))) | equal(letters, repeated(ord("l")))
        found |= equal(letters, repeated(ord("p"))) | equal(letters, repeated(ord("q")))
        count += ones(top_bits(found))
    return count * PROTEIN_ONE_IN >= min(size, PROTEIN_SAMPLE)
