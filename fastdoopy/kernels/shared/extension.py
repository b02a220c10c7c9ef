"""Finds the stretch of a read around one base whose position is known, exactly or roughly.

Scores are estimates of the bits that a stretch saves, against two for each base.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    equal,
    i64,
    leading_zeros,
    load_vector,
    ones,
    p_u8,
    repeated,
    top_bits,
    trailing_zeros,
    u32,
    u64,
)

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length
    from fastdoopy.kernels.shared.genome import (
        WORD_BASES,
        Genome,
        Stretch,
        differences,
        first_bases,
        genome_word,
        reverse_complement,
        word_at,
    )

MISMATCH_COST = cython.declare(cython.const[cython.int], 8)
CLIP_COST = cython.declare(cython.const[cython.int], 8)  # of stopping short of either end of a gap
X_DROP = cython.declare(
    cython.const[cython.int], 48
)  # an extension stops when its score is this far below its best
SHORT_READ = cython.declare(cython.const[cython.int], 400)  # bases
FEW_MISMATCHES = cython.declare(
    cython.const[cython.int], 2
)  # with which a short gap is taken whole
PROBE_BASES = cython.declare(
    cython.const[cython.int], 11
)  # which hold two whole bytes, wherever they start
MOST_CANDIDATES = cython.declare(
    cython.const[cython.int], 32
)  # that one search extends, in a simple repeat

# Bases `start` to `end` of the packed `reads`, which are in one row and have no place yet.
Gap: Any = cython.struct(genome=Genome, reads=p_u8, start=i64, end=i64)
# How far an extension goes in one direction.
Reach: Any = cython.struct(bases=i64, mismatches=i64, score=i64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def no_stretch() -> Stretch:
    """Return a stretch without bases or gain, which any other is better than."""
    return Stretch(0, 0, 0, 0, 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def whole_gain(gap: cython.pointer[Gap]) -> i64:
    """Return the gain of a stretch that fills a gap without a mismatch."""
    return 2 * (gap.end - gap.start) + 2 * CLIP_COST


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mismatches_at(gap: cython.pointer[Gap], at: i64, diagonal: i64, count: i64) -> u64:
    """Compare up to a word of bases with the genome, as `differences` does."""
    return differences(word_at(gap.reads, at), genome_word(gap.genome, at + diagonal), count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def reach(
    gap: cython.pointer[Gap], anchor: i64, diagonal: i64, room: i64, is_rightwards: cython.bint
) -> Reach:
    """Extend from `anchor` by the number of bases, up to `room`, that scores best."""
    best: Reach = Reach(0, 0, 0)
    mismatches: i64 = 0
    done: i64 = 0
    bases: i64
    while done < room:
        count: i64 = min(WORD_BASES, room - done)
        at: i64 = anchor + done if is_rightwards else anchor - done - count
        found: u64 = mismatches_at(gap, at, diagonal, count)
        while found:
            bit: cython.int = trailing_zeros(found) if is_rightwards else 63 - leading_zeros(found)
            bases = done + (bit >> 1 if is_rightwards else count - 1 - (bit >> 1))
            score: i64 = 2 * bases - MISMATCH_COST * mismatches
            if score > best.score:
                best = Reach(bases, mismatches, score)
            elif score < best.score - X_DROP:
                return best
            mismatches += 1
            found ^= cython.cast(u64, 1) << bit
        done += count
    whole: Reach = Reach(room, mismatches, 2 * room - MISMATCH_COST * mismatches + CLIP_COST)
    return whole if whole.score >= best.score else best


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def extend(gap: cython.pointer[Gap], anchor: i64, diagonal: i64) -> Stretch:
    """Return the best stretch of a gap on a diagonal, around a base that is inside the genome."""
    strand_start: i64 = 0 if anchor + diagonal < gap.genome.size else gap.genome.size
    start: i64 = max(gap.start, strand_start - diagonal)
    end: i64 = min(gap.end, strand_start + gap.genome.size - diagonal)
    if 2 * PROBE_BASES <= end - start <= SHORT_READ:  # the usual case has fewer branches this way
        mismatches: i64 = 0
        at: i64 = start
        while at < end:
            mismatches += ones(mismatches_at(gap, at, diagonal, end - at))
            at += WORD_BASES
        if mismatches <= FEW_MISMATCHES:
            gain: i64 = 2 * (end - start + CLIP_COST) - MISMATCH_COST * mismatches
            return Stretch(start, end, diagonal, mismatches, gain)
    left: Reach = reach(gap, anchor, diagonal, anchor - start, False)
    right: Reach = reach(gap, anchor, diagonal, end - anchor, True)
    return Stretch(
        anchor - left.bases,
        anchor + right.bases,
        diagonal,
        left.mismatches + right.mismatches,
        left.score + right.score,
    )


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
    while 4 * byte - 3 <= last:
        found: u32 = probe_bytes(gap.genome.bases + byte, probe)
        while found:
            aligned: i64 = 4 * (byte + trailing_zeros(found))
            found &= found - 1
            for start in range(max(first, aligned - 3), min(last, aligned) + 1):
                if first_bases(word_at(gap.genome.bases, start), PROBE_BASES) != probe:
                    continue
                position: i64 = 2 * size - PROBE_BASES - start if is_reverse else start
                stretch: Stretch = extend(gap, anchor, position - anchor)
                stretch.gain -= min(stretch.gain, bit_length(abs(start - expected)))
                if stretch.gain > best.gain:
                    best = stretch
                candidates += 1
                if candidates == MOST_CANDIDATES:
                    return best
        byte += VECTOR_SIZE
    return best
