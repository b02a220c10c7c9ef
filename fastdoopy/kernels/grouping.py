"""Groups contexts that predict alike, by k-means with the cost in bits as its distance."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_u8,
    as_u32,
    i64,
    log2,
    memset,
    p_u8,
    p_u32,
    u32,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length

BIT = cython.declare(cython.const[cython.int], 128)  # costs are integers, the same on any machine
CHANGE_COST = cython.declare(cython.const[cython.int], 4)  # bits, in the map
MEAN_LEVELS = cython.declare(cython.const[cython.int], 4096)  # to which a row's mean is rounded
# letters, from which a row has a say in the first groups
WELL_USED = cython.declare(cython.const[cython.int], 16)
# A count has this weight against the 1 that keeps an unseen letter from costing infinitely much.
COUNT_WEIGHT = cython.declare(cython.const[cython.int], 8)
# A row's total is scaled down to so many bits, so that its cost leaves a byte of a u32 free.
ROW_BITS = cython.declare(cython.const[cython.int], 11)
ROUNDS = cython.declare(cython.const[cython.int], 5)


def group(counts: memoryview, radix: i64, groups: i64) -> tuple[memoryview, memoryview]:
    """Sort contexts into at most 256 `groups`. Each context is a row of `radix` u32 `counts`.

    Returns the u8 group of each context, and a row of u32 counts for each group.
    """
    labels = memoryview(_by_mean(counts, radix, groups))
    totals, costs = allocate(4 * groups * radix).cast("I"), allocate(4 * groups * radix)
    count_at: p_u32 = as_u32(counts)
    label_at: p_u8 = as_u8(labels)
    total_at: p_u32 = as_u32(totals)
    cost_at: p_u32 = as_u32(costs)
    rows: i64 = len(labels)
    with cython.nogil:
        _sum_groups(count_at, rows, radix, label_at, groups, total_at)
        for _ in range(ROUNDS):
            _compute_costs(total_at, radix, groups, cost_at)
            _assign(count_at, rows, radix, cost_at, groups, label_at)
            _sum_groups(count_at, rows, radix, label_at, groups, total_at)
    return labels, totals


def _by_mean(counts: memoryview, radix: i64, groups: i64) -> memoryview:
    """Make a first grouping, into equal numbers of rows whose mean letter is alike."""
    count_at: p_u32 = as_u32(counts)
    rows: i64 = len(counts) // radix
    labels, means = allocate(rows), allocate(4 * rows)
    below = allocate_zeroed(4 * (MEAN_LEVELS + 2))  # how many well-used rows have a lower mean
    label_at: p_u8 = as_u8(labels)
    mean_at: p_u32 = as_u32(means)
    below_at: p_u32 = as_u32(below)
    row: i64
    at: i64
    with cython.nogil:
        for row in range(rows):
            total: i64 = 0
            weighted: i64 = 0
            for at in range(radix):
                total += count_at[row * radix + at]
                weighted += at * count_at[row * radix + at]
            mean_at[row] = MEAN_LEVELS * weighted // (radix * max(total, 1))
            below_at[mean_at[row] + 1] += total >= WELL_USED
        for at in range(MEAN_LEVELS + 1):
            below_at[at + 1] += below_at[at]
        for row in range(rows):
            label_at[row] = groups * below_at[mean_at[row]] // (below_at[MEAN_LEVELS + 1] + 1)
    return labels


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sum_groups(
    counts: p_u32, rows: i64, radix: i64, labels: p_u8, groups: i64, totals: p_u32
) -> cython.void:
    """Set each group's `totals` to the sum of its rows."""
    memset(totals, 0, 4 * groups * radix)
    row: i64
    at: i64
    for row in range(rows):
        group_counts: p_u32 = totals + labels[row] * radix
        for at in range(radix):
            group_counts[at] += counts[row * radix + at]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compute_costs(totals: p_u32, radix: i64, groups: i64, costs: p_u32) -> cython.void:
    """Set the cost of each letter in each group. One letter's costs lie side by side."""
    label: i64
    at: i64
    for label in range(groups):
        total: i64 = radix
        for at in range(radix):
            total += COUNT_WEIGHT * cython.cast(i64, totals[label * radix + at])
        for at in range(radix):
            count: cython.double = totals[label * radix + at]
            probability: cython.double = (COUNT_WEIGHT * count + 1) / total
            costs[at * groups + label] = cython.cast(u32, 0.5 - BIT * log2(probability))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _assign(
    counts: p_u32, rows: i64, radix: i64, costs: p_u32, groups: i64, labels: p_u8
) -> cython.void:
    """Give each row the group that codes it in the fewest bits, favouring the last row's."""
    sums = cython.declare(cython.uint[256])
    chosen: u32 = 0
    row: i64
    at: i64
    label: i64
    for row in range(rows):
        row_counts: p_u32 = counts + row * radix
        total: u32 = 0
        for at in range(radix):
            total += row_counts[at]
        if total:
            scale: cython.int = max(0, bit_length(total) - ROW_BITS)
            for label in range(groups):
                sums[label] = CHANGE_COST * BIT
            sums[chosen] = 0
            for at in range(radix):
                count: u32 = (row_counts[at] + (1 << scale >> 1)) >> scale
                if count:
                    for label in range(groups):
                        sums[label] += count * costs[at * groups + label]
            best: u32 = 0xFFFFFFFF  # a cost, above the number of its group
            for label in range(groups):
                best = min(best, sums[label] << 8 | cython.cast(u32, label))
            chosen = best & 255
        labels[row] = chosen
