"""Finds the stretch of a read whose position is roughly known, without the index.

A *probe* is a few bases of the read. The packed genome is scanned for it a vector at a time.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    equal,
    i64,
    load_vector,
    p_u8,
    repeated,
    top_bits,
    trailing_zeros,
    u32,
    u64,
)

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length
    from fastdoopy.kernels.shared.extension import Gap, extend, no_stretch
    from fastdoopy.kernels.shared.genome import Stretch
    from fastdoopy.kernels.shared.packed import first_bases, reverse_complement, word_at

PROBE_BASES = cython.declare(cython.const[cython.int], 11)  # always over two whole bytes
MOST_CANDIDATES = cython.declare(cython.const[cython.int], 32)  # that one search extends


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def probe_bytes(bases: p_u8, probe: u64) -> u32:
    """Return a bit for each byte of a vector at which two whole bytes of the probe start."""
    firsts: Vector = load_vector(bases)
    seconds: Vector = load_vector(bases + 1)
    found: Vector = repeated(0)
    shift: cython.int
    for shift in range(0, 8, 2):
        is_first: Vector = equal(firsts, repeated(probe >> shift))
        found |= is_first & equal(seconds, repeated(probe >> (shift + 8)))
    return top_bits(found)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def search(gap: cython.pointer[Gap], anchor: i64, diagonal: i64, back: i64, on: i64) -> Stretch:
    """Return the best stretch that holds the probe at `anchor`, near a diagonal.

    It may be up to `back` positions before that diagonal, or `on` after it, on the same strand. Its
    gain allows for the bits that say how far.
    """
    size: i64 = gap.genome.size
    probe: u64 = first_bases(word_at(gap.reads, anchor), PROBE_BASES)
    expected: i64 = anchor + diagonal
    is_reverse: cython.bint = expected >= size
    if is_reverse:  # the forward strand is what is stored
        probe = reverse_complement(probe, PROBE_BASES)
        expected = 2 * size - PROBE_BASES - expected
        back, on = on, back
    first: i64 = max(0, expected - back)
    last: i64 = min(size - PROBE_BASES, expected + on)

    best: Stretch = no_stretch()
    candidates: i64 = 0
    byte: i64 = first >> 2
    start: i64
    # A probe starts up to three bases before its first whole byte.
    while 4 * byte - 3 <= last:
        found: u32 = probe_bytes(gap.genome.bases + byte, probe)
        while found:
            aligned: i64 = 4 * (byte + trailing_zeros(found))
            found &= found - 1
            for start in range(max(first, aligned - 3), min(last, aligned) + 1):
                if first_bases(word_at(gap.genome.bases, start), PROBE_BASES) != probe:
                    continue
                position: i64 = 2 * size - PROBE_BASES - start if is_reverse else start
                stretch: Stretch = extend(gap, anchor, position - anchor, best)
                stretch.gain -= min(stretch.gain, bit_length(abs(start - expected)))
                if stretch.gain > best.gain:
                    best = stretch
                candidates += 1
                if candidates == MOST_CANDIDATES:
                    return best
        byte += VECTOR_SIZE
    return best
