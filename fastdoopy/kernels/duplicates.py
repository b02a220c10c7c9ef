"""Hashes the starts of reads, and keeps sketches of how often each hash occurs.

A *table* is u64 pairs of a hash and its count, with open addressing; a count of 0 marks a free
slot. A *count-min sketch* is three rows of i64 counters, each picked by other bits of a hash.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    as_u64,
    i64,
    load64,
    memcpy,
    memset,
    p_i64,
    p_u8,
    p_u32,
    p_u64,
    prefetch,
    u64,
    u128,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.words import CASE_BITS, TEXT_MULTIPLIER


START_SIZE = cython.declare(cython.const[cython.int], 50)  # bases, as in FastQC
PREFETCH_DISTANCE = cython.declare(cython.const[cython.int], 32)  # hashes
ROW_BITS = cython.declare(cython.const[cython.int], 15)  # of a hash, to pick a counter in a row
SKETCH_ROWS = cython.declare(cython.const[cython.int], 3)
SKETCH_SIZE = SKETCH_ROWS << ROW_BITS


def hash_starts(offsets: memoryview, bases: memoryview) -> memoryview:
    """Return a u64 hash of the first 50 bases of each row, whatever their case."""
    offsets_at: p_i64 = as_i64(offsets)
    bases_at: p_u8 = as_u8(bases)
    rows: i64 = len(offsets) - 1
    hashes = allocate(8 * rows).cast("Q")
    hashes_at: p_u64 = as_u64(hashes)
    padded = cython.declare(cython.uchar[50])  # START_SIZE
    row: i64
    at: cython.int
    with cython.nogil:
        for row in range(rows):
            read: p_u8 = bases_at + offsets_at[row]
            length: i64 = min(offsets_at[row + 1] - offsets_at[row], START_SIZE)
            if length < START_SIZE:
                memset(padded, 0, START_SIZE)
                memcpy(padded, read, length)
                read = padded
            hash: u64 = length
            for at in range(0, 48, 8):  # a seventh word overlaps these, and ends the start
                hash = _mixed(hash ^ (load64(read + at) | CASE_BITS))
            hashes_at[row] = _mixed(_mixed(hash ^ (load64(read + START_SIZE - 8) | CASE_BITS)))
    return hashes


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mixed(word: u64) -> u64:
    """Scramble a word by folding its 128-bit product, as wyhash does."""
    product: u128 = cython.cast(u128, word) * TEXT_MULTIPLIER
    return cython.cast(u64, product) ^ cython.cast(u64, product >> 64)


def frequent_rows(hashes: memoryview, rare: i64) -> list[tuple[int, int]]:
    """Return the first row and the count of each u64 hash that occurs more than `rare` times."""
    hashes_at: p_u64 = as_u64(hashes)
    rows: i64 = len(hashes)
    mask: u64 = (4 << len(hashes).bit_length()) - 1
    slots, counts = allocate_zeroed(4 * (mask + 1)), allocate_zeroed(4 * rows)
    slots_at: p_u32 = as_u32(slots)  # a first row, plus one
    counts_at: p_u32 = as_u32(counts)
    row: i64
    with cython.nogil:
        for row in range(rows):
            slot: u64 = hashes_at[row] & mask
            while slots_at[slot] and hashes_at[slots_at[slot] - 1] != hashes_at[row]:
                slot = slot + 1 & mask
            slots_at[slot] = slots_at[slot] or row + 1
            counts_at[slots_at[slot] - 1] += 1
    return [(row, counts_at[row]) for row in range(rows) if counts_at[row] > rare]


def add_to_sketch(sketch: memoryview, hashes: memoryview) -> None:
    """Count some u64 hashes in a count-min sketch."""
    if len(sketch) != SKETCH_SIZE:
        raise ValueError("the sketch has the wrong size")
    sketch_at: p_i64 = as_i64(sketch)
    hashes_at: p_u64 = as_u64(hashes)
    count: i64 = len(hashes)
    at: i64
    row: cython.int
    with cython.nogil:
        for at in range(count):
            hash: u64 = hashes_at[at]
            for row in range(SKETCH_ROWS):
                sketch_at[_counter(hash, row)] += 1


def look_up(sketch: memoryview, hash: u64) -> int:
    """Return a count-min sketch's count for a hash, which is never too low."""
    return min([sketch[_counter(hash, row)] for row in range(SKETCH_ROWS)])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _counter(hash: u64, row: cython.int) -> i64:
    """Return the number of a hash's counter in one row of a sketch."""
    return (row << ROW_BITS) + (hash >> row * ROW_BITS & (1 << ROW_BITS) - 1)


def add_to_table(
    table: memoryview, items: memoryview, has_counts: cython.bint, largest: u64, room: i64
) -> tuple[int, int]:
    """Count the hashes up to `largest` in a table, until `room` new ones have been added.

    The u64 `items` are hashes or, if `has_counts`, another table. The table's slots must be a
    power of two, and more than `room` of them free.

    Returns:
        How many of the u64 were used, and how many hashes were new.
    """
    table_at: p_u64 = as_u64(table)
    items_at: p_u64 = as_u64(items)
    mask: u64 = len(table) // 2 - 1
    size: i64 = len(items) - has_counts
    added: i64 = 0
    at: i64 = 0
    with cython.nogil:
        while at < size and added < room:
            hash: u64 = items_at[at]
            count: u64 = items_at[at + 1] if has_counts else 1
            at += 1 + has_counts
            if not has_counts and at + PREFETCH_DISTANCE < size:
                later: u64 = items_at[at + PREFETCH_DISTANCE]
                prefetch(table_at + 2 * (later & mask) * (later <= largest))
            if (hash <= largest) & (count > 0):
                slot: u64 = _slot_of(table_at, mask, hash)
                added += table_at[2 * slot + 1] == 0
                table_at[2 * slot] = hash
                table_at[2 * slot + 1] += count
    return at, added


def count_in_table(table: memoryview, hash: u64) -> int:
    """Return a table's count for a hash, which is 0 if it is not there."""
    table_at: p_u64 = as_u64(table)
    return table_at[2 * _slot_of(table_at, len(table) // 2 - 1, hash) + 1]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slot_of(table: p_u64, mask: u64, hash: u64) -> u64:
    """Find the slot that holds a hash, or the free one where it belongs, by linear probing."""
    slot: u64 = hash & mask
    while table[2 * slot + 1] and table[2 * slot] != hash:
        slot = slot + 1 & mask
    return slot


def spectrum(table: memoryview) -> dict[int, int]:
    """Return how many of a table's hashes have each count."""
    table_at: p_u64 = as_u64(table)
    singles: i64 = 0
    found: dict[int, int] = {}
    slot: i64
    for slot in range(len(table) // 2):
        count: u64 = table_at[2 * slot + 1]
        singles += count == 1
        if count > 1:
            found[count] = found.get(count, 0) + 1
    return found | {1: singles}
