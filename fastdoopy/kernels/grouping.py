"""Groups contexts that predict alike, by k-means with the cost in bits as its distance."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_u8,
    as_u32,
    i64,
    leading_zeros,
    log2,
    memset,
    p_u8,
    p_u32,
    u32,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

BIT = cython.declare(cython.const[cython.int], 128)  # costs are integers, the same on any machine
CHANGE_COST = cython.declare(cython.const[cython.int], 4)  # bits, in the map
ROUNDS = 5


def group(counts: memoryview, radix: i64, groups: i64) -> tuple[memoryview, memoryview]:
    """The group of each row of `radix` counts, of up to 256, and each group's own counts."""
    labels = memoryview(_by_mean(counts, radix, groups))
    totals, costs = allocate(4 * groups * radix).cast("I"), allocate(4 * groups * radix)
    count_at: p_u32 = as_u32(counts)
    label_at: p_u8 = as_u8(labels)
    total_at: p_u32 = as_u32(totals)
    cost_at: p_u32 = as_u32(costs)
    rows: i64 = len(labels)
    rounds: i64 = ROUNDS
    with cython.nogil:
        _add_up(count_at, rows, radix, label_at, groups, total_at)
        for _ in range(rounds):
            _price(total_at, radix, groups, cost_at)
            _assign(count_at, rows, radix, cost_at, groups, label_at)
            _add_up(count_at, rows, radix, label_at, groups, total_at)
    return labels, totals


def _by_mean(counts: memoryview, radix: i64, groups: i64) -> memoryview:
    """A first grouping, into equal numbers of rows with a like mean."""
    count_at: p_u32 = as_u32(counts)
    rows: i64 = len(counts) // radix
    labels, means, below = allocate(rows), allocate(4 * rows), allocate_zeroed(4 * 4098)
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
            mean_at[row] = 4096 * weighted // (radix * max(total, 1))
            below_at[mean_at[row] + 1] += total >= 16
        for at in range(4097):
            below_at[at + 1] += below_at[at]
        for row in range(rows):
            label_at[row] = groups * below_at[mean_at[row]] // (below_at[4097] + 1)
    return labels


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_up(
    counts: p_u32, rows: i64, radix: i64, labels: p_u8, groups: i64, totals: p_u32
) -> cython.void:
    memset(totals, 0, 4 * groups * radix)
    row: i64
    at: i64
    for row in range(rows):
        own: p_u32 = totals + labels[row] * radix
        for at in range(radix):
            own[at] += counts[row * radix + at]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _price(totals: p_u32, radix: i64, groups: i64, costs: p_u32) -> cython.void:
    """The cost of each letter in each group, letter by letter."""
    each: i64
    at: i64
    for each in range(groups):
        total: i64 = radix
        for at in range(radix):
            total += 8 * cython.cast(i64, totals[each * radix + at])
        for at in range(radix):
            share: cython.double = (8.0 * totals[each * radix + at] + 1) / total
            costs[at * groups + each] = cython.cast(u32, 0.5 - BIT * log2(share))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _assign(
    counts: p_u32, rows: i64, radix: i64, costs: p_u32, groups: i64, labels: p_u8
) -> cython.void:
    sums = cython.declare(cython.uint[256])
    label: u32 = 0
    row: i64
    at: i64
    each: i64
    for row in range(rows):
        own: p_u32 = counts + row * radix
        total: u32 = 0
        for at in range(radix):
            total += own[at]
        if total:
            # Sums must leave their lowest byte for the group's number.
            scale: cython.int = max(0, 64 - leading_zeros(total) - 11)
            for each in range(groups):
                sums[each] = CHANGE_COST * BIT
            sums[label] = 0
            for at in range(radix):
                count: u32 = (own[at] + (1 << scale >> 1)) >> scale
                if count:
                    for each in range(groups):
                        sums[each] += count * costs[at * groups + each]
            best: u32 = 0xFFFFFFFF
            for each in range(groups):
                best = min(best, sums[each] << 8 | cython.cast(u32, each))
            label = best & 255
        labels[row] = label
