"""Says which k-mers are seeds, and where the index of a genome keeps them.

A seed has a certain pattern of purines (R) and pyrimidines (Y) in its middle, on either strand.
That is tested for a whole word at once, and is about as common at any GC content. The pattern is
RYRR, or RYRRR in a genome so large that its index should have half as many.

The index is a hash table of bare u32 positions on the forward strand. They lose their lowest bits
if the genome has over 2**32 bases. A slot keeps the last seed that falls in it, so a reader of the
index must compare the genome with the seed, and a damaged index can only hide places.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import as_u32, i64, p_u8, p_u32, u64

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import HASH_MULTIPLIER, bit_length
    from fastdoopy.kernels.shared.packed import EACH_BASE, first_bases, reverse_complement, word_at

SEED_BASES = cython.declare(cython.const[cython.int], 24)
PATTERN_START = cython.declare(cython.const[cython.int], 10)  # in a seed
STARTS_PER_WORD = cython.declare(cython.const[cython.int], 23)  # that `seed_starts` tests
LARGEST_DENSE = cython.declare(cython.const[i64], 1 << 28)  # bases, for the shorter pattern

Index: Any = cython.struct(slots=p_u32, count=u64, lost_bits=cython.int, is_dense=cython.bint)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def slot_count(size: i64) -> i64:
    """Return how many slots the index of a genome of `size` bases has."""
    if size <= LARGEST_DENSE:
        return size // 4 + 1  # two for each seed
    return min(size // 10, cython.cast(i64, 1) << 32)  # `slot_of` can reach no more


@cython.cfunc
@cython.inline
def open_index(raw: memoryview, size: i64) -> Index:
    """Return the index of a genome of `size` bases, or raise ValueError if it is too short."""
    if len(raw) < 4 * slot_count(size):
        raise ValueError("an index is too short for its genome")
    return Index(
        as_u32(raw), slot_count(size), max(0, bit_length(size) - 32), size <= LARGEST_DENSE
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def seed_starts(index: Index, packed: p_u8, at: i64, end: i64) -> u64:
    """Return bit 2i for each seed that starts at `at` + i and ends by `end`.

    There must be at least SEED_BASES from `at` to `end`.
    """
    word: u64 = word_at(packed, at + PATTERN_START - 1)
    before: u64 = word ^ word >> 1  # the two bits of a pyrimidine differ
    pyrimidines: u64 = before >> 2
    # The other strand's RYRR is YYRY, so both have YR in the middle, and differ at the two ends.
    forward: u64 = ~pyrimidines & ~(pyrimidines >> 6)
    reverse: u64 = pyrimidines & pyrimidines >> 6
    if not index.is_dense:
        forward &= ~(pyrimidines >> 8)
        reverse &= before
    starts: u64 = (forward | reverse) & pyrimidines >> 2 & ~(pyrimidines >> 4) & EACH_BASE
    return first_bases(starts, min(STARTS_PER_WORD, end - SEED_BASES + 1 - at))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def slot_of(index: Index, packed: p_u8, at: i64) -> u64:
    """Return the number of the slot for the seed at a base, which is the same for both strands."""
    seed: u64 = first_bases(word_at(packed, at), SEED_BASES)
    canonical: u64 = min(seed, reverse_complement(seed, SEED_BASES))
    return (canonical * HASH_MULTIPLIER >> 32) * index.count >> 32
