"""Finds the adapter that placed reads run into, so that it is stored once for a block.

No adapter is known in advance. It is the consensus of the *tails*, which are the bases after each
row's last stretch, that start in the commonest way.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    i64,
    p_i64,
    p_u8,
    p_u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.extension import CLIP_COST, Gap, extend, no_stretch
    from fastdoopy.kernels.shared.genome import Genome, Stretch, as_stretches
    from fastdoopy.kernels.shared.packed import first_bases, word_at

HEAD_BASES = cython.declare(cython.const[cython.int], 7)  # by which tails are grouped
LEAST_TAILS = cython.declare(cython.const[cython.int], 8)  # that must agree, for an adapter to pay
LEAST_VOTES = cython.declare(cython.const[cython.int], 2)  # for each of its bases
LONGEST_ADAPTER = cython.declare(cython.const[cython.int], 256)
OVERRUN = cython.declare(cython.const[cython.int], 6)  # bases that a stretch may take by chance
LATEST_START = cython.declare(cython.const[cython.int], 40)  # of an adapter in an unplaced row
LEAST_GAIN = cython.declare(cython.const[cython.int], 4)  # bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _head(reads: p_u8, at: i64) -> u64:
    """Return the first few bases from `at` as a number."""
    return first_bases(word_at(reads, at), HEAD_BASES)


def find_adapter(reads: memoryview, offsets: memoryview, stretches: memoryview) -> memoryview:
    """Return the letters of the adapter, or none, given packed `reads` and their raw stretches."""
    packed: p_u8 = as_u8(reads)
    offset_at: p_i64 = as_i64(offsets)
    stretch_at: cython.pointer[Stretch] = as_stretches(stretches)
    count: i64 = len(stretches) // cython.sizeof(Stretch)
    tails = allocate(count * cython.sizeof(Stretch))
    counts = allocate_zeroed(4 << 2 * HEAD_BASES)  # a u32 for each possible head
    votes = allocate_zeroed(4 * 4 * LONGEST_ADAPTER)  # a u32 for each letter at each place
    tail_at: cython.pointer[Stretch] = as_stretches(tails)
    count_at: p_u32 = as_u32(counts)
    vote_at: p_u32 = as_u32(votes)
    tail_count: i64 = 0
    commonest: u64 = 0
    row: i64 = 0
    taken: i64
    at: i64
    with cython.nogil:
        for taken in range(count):
            start: i64 = stretch_at[taken].end
            while offset_at[row] < start:
                row += 1
            row_end: i64 = offset_at[row]
            is_last: cython.bint = taken + 1 == count or stretch_at[taken + 1].end > row_end
            if is_last and row_end - start >= HEAD_BASES:
                tail_at[tail_count] = Stretch(start, row_end, 0, 0, 0)
                tail_count += 1
                head: u64 = _head(packed, start)
                count_at[head] += 1
                if count_at[head] > count_at[commonest]:
                    commonest = head
        if count_at[commonest] < LEAST_TAILS:
            tail_count = 0
        for taken in range(tail_count):
            tail: Stretch = tail_at[taken]
            if _head(packed, tail.start) == commonest:
                for at in range(min(tail.end - tail.start, LONGEST_ADAPTER)):
                    vote_at[4 * at + (word_at(packed, tail.start + at) & 3)] += 1
    return _consensus(vote_at)


@cython.cfunc
def _consensus(votes: p_u32) -> memoryview:
    """Return the commonest letter at each place, up to the first place that has too few votes."""
    letters = bytearray()
    at: i64
    for at in range(LONGEST_ADAPTER):
        counts = [votes[4 * at + code] for code in range(4)]
        if max(counts) < LEAST_VOTES:
            break
        letters.append(b"ACTG"[counts.index(max(counts))])
    return memoryview(bytes(letters))


def add_adapters(
    reads: memoryview,
    offsets: memoryview,
    stretches: memoryview,
    adapter: memoryview,
    adapter_size: i64,
    genome_size: i64,
) -> memoryview:
    """Return the raw stretches with one more for each row that ends in the packed `adapter`."""
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    stretch_at: cython.pointer[Stretch] = as_stretches(stretches)
    count: i64 = len(stretches) // cython.sizeof(Stretch)
    result = allocate((count + rows) * cython.sizeof(Stretch))
    out: cython.pointer[Stretch] = as_stretches(result)
    gap = cython.declare(Gap)
    gap.genome, gap.reads = Genome(as_u8(adapter), adapter_size), as_u8(reads)
    taken: i64 = 0
    written: i64 = 0
    row: i64
    with cython.nogil:
        for row in range(rows):
            first: i64 = written
            gap.end = offset_at[row + 1]
            while taken < count and stretch_at[taken].start < gap.end:
                out[written] = stretch_at[taken]
                written, taken = written + 1, taken + 1
            found: Stretch = no_stretch()
            if written == first:
                found = _in_unplaced(gap, offset_at[row])
            elif out[written - 1].end < gap.end:
                found = _after(gap, out + (written - 1))
            if found.gain:
                found.diagonal += 2 * genome_size
                out[written] = found
                written += 1
    return result[: written * cython.sizeof(Stretch)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _starting_at(gap: Gap, start: i64) -> Stretch:
    """Return the stretch of the adapter, which is the gap's genome, if it starts at a base."""
    gap.start = start
    return extend(cython.address(gap), start, -start, no_stretch())


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _after(gap: Gap, last: cython.pointer[Stretch]) -> Stretch:
    """Find the adapter after a row's last stretch, and shorten that if they overlap."""
    best: Stretch = no_stretch()
    overrun: i64
    for overrun in range(min(OVERRUN, last.end - last.start)):
        found: Stretch = _starting_at(gap, last.end - overrun)
        found.gain -= 2 * overrun + 2 * CLIP_COST + LEAST_GAIN
        if found.gain > best.gain:
            best = found
    if best.gain:
        last.end = best.start
    return best


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _in_unplaced(gap: Gap, row_start: i64) -> Stretch:
    """Find the adapter near the start of a row that has no stretch."""
    start: i64
    for start in range(row_start, min(row_start + LATEST_START, gap.end - HEAD_BASES)):
        if _head(gap.reads, start) == _head(gap.genome.bases, 0):
            found: Stretch = _starting_at(gap, start)
            # The head alone may match by chance, so twice its worth is asked.
            if found.gain > 4 * HEAD_BASES + 2 * CLIP_COST:
                return found
    return no_stretch()
