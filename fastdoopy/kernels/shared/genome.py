"""Views a packed genome as one sequence of both strands, with the stretches of reads on it.

In a genome of `size` bases, a *position* below `size` is on the forward strand. Position
2 * `size` - 1 - p is the complement of position p, so a read runs towards higher positions on
either strand. Position 2 * `size` is the first base of the reads' adapter.

A *stretch* is a part of a read that lies on the genome without indels. Its *diagonal* is what must
be added to the number of any of its bases to get that base's position.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    address,
    as_u8,
    i64,
    p_u8,
    prefetch,
    store64,
    u64,
)

if not cython.compiled:
    from fastdoopy.kernels.shared.packed import WORD_BASES, first_bases, reverse_complement, word_at

PADDING = cython.declare(cython.const[cython.int], 64)  # bytes on either side of the bases
PREFETCHED = cython.declare(cython.const[cython.int], 8)  # stretches at once
NOWHERE = cython.declare(cython.const[i64], -0x1000000000000000)  # an unplaced row's origin

Genome: Any = cython.struct(bases=p_u8, size=i64)
# Bases `start` to `end` of a column, all in one row. Base i is at position i + `diagonal`.
# `gain` is about how many bits that saves.
Stretch: Any = cython.struct(start=i64, end=i64, diagonal=i64, mismatches=i64, gain=i64)


@cython.cfunc
@cython.inline
def open_genome(padded: memoryview, size: i64) -> Genome:
    """Return the genome of `size` bases in a buffer, or raise ValueError if it cannot hold them."""
    if not 0 <= size <= 4 * (len(padded) - 2 * PADDING):
        raise ValueError("a packed genome is shorter than its size")
    return Genome(as_u8(padded) + PADDING, size)


@cython.cfunc
@cython.inline
def as_stretches(raw: memoryview) -> cython.pointer[Stretch]:
    """Return the start of a raw buffer of stretches."""
    return cython.cast(cython.pointer[Stretch], address(raw))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def opposite(genome: Genome, position: i64) -> i64:
    """Return the position of the same base pair on the other strand."""
    return 2 * genome.size - 1 - position


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def genome_word(genome: Genome, position: i64) -> u64:
    """Return the word that starts at a position on either strand."""
    if position < genome.size:
        return word_at(genome.bases, position)
    last: i64 = opposite(genome, position)
    return reverse_complement(word_at(genome.bases, last - WORD_BASES + 1), WORD_BASES)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def prefetch_position(genome: Genome, position: i64) -> cython.void:
    """Start to load the bases around a position, which may lie outside the genome."""
    prefetch(genome.bases + (min(position, opposite(genome, position)) >> 2))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def prefetch_stretches(
    genome: Genome, stretches: cython.pointer[Stretch], at: i64, count: i64, least_mismatches: i64
) -> cython.void:
    """Call this for each of `count` stretches in turn, to have their bases loaded in good time.

    It loads several at once, since only then does the processor look up their pages side by side.
    """
    coming: i64
    if at % PREFETCHED == 0:
        for coming in range(at + 2 * PREFETCHED, min(at + 3 * PREFETCHED, count)):
            stretch: Stretch = stretches[coming]
            mask: i64 = -(stretch.mismatches >= least_mismatches)  # a branch would be mispredicted
            prefetch_position(genome, (stretch.start + stretch.diagonal) & mask)
            prefetch_position(genome, (stretch.end + stretch.diagonal) & mask)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def copy_bases(out: p_u8, start: i64, end: i64, source: Genome, position: i64) -> cython.void:
    """Write packed bases `start` to `end` of `out`, and spoil up to 8 bytes after them."""
    kept: i64 = start & 3
    word: u64 = genome_word(source, position) << 2 * kept
    store64(out + (start >> 2), first_bases(out[start >> 2], kept) | word)
    at: i64 = start - kept + WORD_BASES
    while at < end:
        store64(out + (at >> 2), genome_word(source, position + at - start))
        at += WORD_BASES
