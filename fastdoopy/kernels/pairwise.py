"""Sums, for each two samples, a term over the k-mers that they share.

An entry is a word that holds a count, a flag for the first entry of its k-mer, and a sample.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_f64,
    as_u64,
    i64,
    log2,
    log10,
    p_f64,
    p_u64,
    u64,
)

from fastdoopy.kernels.memory import allocate

SAMPLE_BITS = cython.declare(cython.const[cython.int], 11)
SAMPLE_MASK = cython.declare(cython.const[cython.int], 2047)
TABULATED_COUNTS = cython.declare(cython.const[cython.int], 128)  # their weights are looked up
MOST_SAMPLES = SAMPLE_MASK + 1
LOGARITHM, COUNT, PRESENCE = range(3)
PRODUCT, LESSER, INFORMATION = range(3)


def entries(words: memoryview, counts: memoryview, tag_bits: cython.int) -> memoryview:
    """Return the raw u64 entries of a run (see tally.py) whose words end in a sample's number."""
    word_at: p_u64 = as_u64(words)
    count_at: p_u64 = as_u64(counts)
    size: i64 = len(counts) // 8
    made = allocate(8 * size)
    if size == 0:
        return made
    stride: i64 = len(words) // len(counts)
    out: p_u64 = as_u64(made)
    mask: u64 = (1 << tag_bits) - 1
    low: u64 = ~word_at[0]  # the halves of the word before; the first word must differ from it
    high: u64 = 0
    at: i64
    with cython.nogil:
        for at in range(size):
            word: u64 = word_at[stride * at]
            upper: u64 = word_at[2 * at + 1] if stride == 2 else 0
            change: u64 = ((word ^ low) >> tag_bits) | (upper ^ high)
            low, high = word, upper
            is_first: u64 = change != 0
            out[at] = ((2 * count_at[at] + is_first) << SAMPLE_BITS) | (word & mask)
    return made


def parts_of(entry: u64) -> tuple[int, int]:
    """Return the sample and the count of an entry."""
    return entry & SAMPLE_MASK, entry >> (SAMPLE_BITS + 1)


def weight(count: u64, weighting: int) -> float:
    """Return the weight of a count, by LOGARITHM, COUNT or PRESENCE."""
    return _weight(count, weighting == LOGARITHM, weighting == COUNT)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _weight(count: u64, is_logarithm: cython.bint, is_count: cython.bint) -> cython.double:
    """Return the weight of a count, which is 1 if neither flag is set."""
    return 1 + log10(count) if is_logarithm else (count if is_count else 1)


def add(
    entries: memoryview,
    limits: memoryview,
    scales: memoryview,
    weighting: int,
    term: int,
    sums: memoryview,
) -> None:
    """Add the terms of u64 `entries` to the f64 matrix `sums`, on and above its diagonal.

    `limits` has two u64 for each sample, the least and the greatest count to keep, and `scales` an
    f64 by which its weights are multiplied. `term` is the PRODUCT of two weights, the LESSER of
    them, or the INFORMATION that they share, as in the Jensen-Shannon divergence.
    """
    entry_at: p_u64 = as_u64(entries)
    limit_at: p_u64 = as_u64(limits)
    scale_at: p_f64 = as_f64(scales)
    sum_at: p_f64 = as_f64(sums)
    size: i64 = entries.nbytes // 8
    samples: i64 = len(scales)
    is_logarithm: cython.bint = weighting == LOGARITHM
    is_count: cython.bint = weighting == COUNT
    is_product: cython.bint = term == PRODUCT
    is_lesser: cython.bint = term == LESSER
    scratch = allocate(8 * (TABULATED_COUNTS + 3 * samples))
    weight_table: p_f64 = as_f64(scratch)
    # For the samples that have the current k-mer: w, w log w, and where their rows start.
    weights: p_f64 = weight_table + TABULATED_COUNTS
    entropies: p_f64 = weights + samples
    row_starts: p_u64 = cython.cast(p_u64, entropies + samples)
    found: i64 = 0
    at: i64
    other: i64
    with cython.nogil:
        for at in range(1, TABULATED_COUNTS):
            weight_table[at] = _weight(at, is_logarithm, is_count)
        for at in range(size):
            sample: i64 = entry_at[at] & SAMPLE_MASK
            count: u64 = entry_at[at] >> (SAMPLE_BITS + 1)
            is_first: u64 = entry_at[at] >> SAMPLE_BITS & 1
            found = 0 if is_first else found
            if max(sample, found) >= samples:
                break
            if not limit_at[2 * sample] <= count <= limit_at[2 * sample + 1]:
                continue
            weighted: cython.double = scale_at[sample] * (
                weight_table[count]
                if count < TABULATED_COUNTS
                else _weight(count, is_logarithm, is_count)
            )
            column: p_f64 = sum_at + sample
            weights[found], row_starts[found] = weighted, sample * samples
            if is_product:
                for other in range(found + 1):
                    column[row_starts[other]] += weighted * weights[other]
            elif is_lesser:
                for other in range(found + 1):
                    column[row_starts[other]] += min(weighted, weights[other])
            else:
                entropies[found] = weighted * log2(weighted)
                for other in range(found):
                    both: cython.double = weighted + weights[other]
                    gain: cython.double = both * log2(both) - entropies[found] - entropies[other]
                    column[row_starts[other]] += gain / 2
                column[row_starts[found]] += weighted
            found += 1
