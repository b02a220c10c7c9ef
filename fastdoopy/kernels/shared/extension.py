"""Finds the stretch of a read around one base whose position is known.

This is ungapped X-drop extension, as in BLAST. A *gap* is a part of a read that has no stretch yet.
Scores are estimates of the bits that a stretch saves, against two for each base.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    i64,
    leading_zeros,
    ones,
    p_u8,
    trailing_zeros,
    u64,
)

if not cython.compiled:
    from fastdoopy.kernels.shared.genome import Genome, Stretch, genome_word
    from fastdoopy.kernels.shared.packed import WORD_BASES, differences, word_at

MISMATCH_COST = cython.declare(cython.const[cython.int], 8)
CLIP_COST = cython.declare(cython.const[cython.int], 8)  # of stopping short of either end of a gap
X_DROP = cython.declare(cython.const[cython.int], 48)  # below its best, an extension stops
# A gap of SHORTEST_WHOLE to SHORT_READ bases is taken whole if it has at most one mismatch, and one
# more for each MISMATCH_SPACING bases.
SHORTEST_WHOLE = cython.declare(cython.const[cython.int], 22)
SHORT_READ = cython.declare(cython.const[cython.int], 400)
MISMATCH_SPACING = cython.declare(cython.const[cython.int], 48)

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
def extend(gap: cython.pointer[Gap], anchor: i64, diagonal: i64, rival: Stretch) -> Stretch:
    """Return the best stretch of a gap on a diagonal, around a base that is inside the genome.

    It may return none at all if the gap's `rival` stretch is plainly better.
    """
    strand_start: i64 = 0 if anchor + diagonal < gap.genome.size else gap.genome.size
    start: i64 = max(gap.start, strand_start - diagonal)
    end: i64 = min(gap.end, strand_start + gap.genome.size - diagonal)
    if SHORTEST_WHOLE <= end - start <= SHORT_READ:  # the usual case has fewer branches this way
        mismatches: i64 = 0
        at: i64 = start
        while at < end:
            mismatches += ones(mismatches_at(gap, at, diagonal, end - at))
            at += WORD_BASES
        if mismatches <= 1 + (end - start) // MISMATCH_SPACING:
            gain: i64 = 2 * (end - start + CLIP_COST) - MISMATCH_COST * mismatches
            return Stretch(start, end, diagonal, mismatches, gain)
        if rival.end - rival.start >= end - start and mismatches > rival.mismatches:
            return no_stretch()
    left: Reach = reach(gap, anchor, diagonal, anchor - start, False)
    right: Reach = reach(gap, anchor, diagonal, end - anchor, True)
    return Stretch(
        anchor - left.bases,
        anchor + right.bases,
        diagonal,
        left.mismatches + right.mismatches,
        left.score + right.score,
    )
