"""Builds the index of a genome's seeds, which shared/seeding.py describes."""

import cython
from cython.cimports.fastdoopy.kernels.native import i64, prefetch, trailing_zeros, u64

if not cython.compiled:
    from fastdoopy.kernels.shared.genome import Genome, open_genome
    from fastdoopy.kernels.shared.seeding import (
        SEED_BASES,
        STARTS_PER_WORD,
        Index,
        open_index,
        seed_starts,
        slot_count,
        slot_of,
    )

BATCH = cython.declare(cython.const[cython.int], 224)  # seeds whose cache misses overlap


def index_size(size: i64) -> int:
    """Return how many bytes the index of a genome of `size` bases has."""
    return 4 * slot_count(size)


def fill(
    padded: memoryview, size: i64, out: memoryview, bases: range, part: u64, parts: u64
) -> None:
    """Enter the seeds that start in a range of `bases`, and fall in one part of the slots.

    `out` is the raw index. Threads may fill different parts at once, each in the order of bases.
    """
    genome: Genome = open_genome(padded, size)
    index: Index = open_index(out, size)
    first_slot: u64 = index.count * part // parts
    own_slots: u64 = index.count * (part + 1) // parts - first_slot
    at: i64 = max(0, bases.start)
    end: i64 = min(size, bases.stop + SEED_BASES - 1)
    slots = cython.declare(cython.uint[256])  # a BATCH, and STARTS_PER_WORD more
    entries = cython.declare(cython.uint[256])
    seed: i64
    with cython.nogil:
        while at + SEED_BASES <= end:
            count: i64 = 0
            while count < BATCH and at + SEED_BASES <= end:
                starts: u64 = seed_starts(index, genome.bases, at, end)
                while starts:
                    start: i64 = at + trailing_zeros(starts) // 2
                    slot: u64 = slot_of(index, genome.bases, start)
                    slots[count], entries[count] = slot, start >> index.lost_bits
                    count += slot - first_slot < own_slots  # an earlier slot wraps round
                    starts &= starts - 1
                at += STARTS_PER_WORD
            for seed in range(count):
                prefetch(index.slots + slots[seed])
            for seed in range(count):
                index.slots[slots[seed]] = entries[seed]
