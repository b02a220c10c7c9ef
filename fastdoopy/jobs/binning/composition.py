"""LmerCounts the l-mers in the seed reads of each group."""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy.engines import Job
from fastdoopy.jobs.binning.read_values import ReadValues, values_of
from fastdoopy.jobs.binning.reads import NumberedReads
from fastdoopy.kernels import sketches
from fastdoopy.records.batch import Batch, Batches

GROUPS_PER_PARTITION = 1 << 14

LmerCounts = NDArray[np.unsignedinteger]


@functools.cache
def lmer_columns(length: int) -> NDArray[np.uint16]:
    """Return the column of each l-mer, which is also that of its reverse complement."""
    lmers = np.arange(4**length)
    reverse = sum((3 - (lmers >> 2 * at & 3)) << 2 * (length - 1 - at) for at in range(length))
    return np.unique(np.minimum(lmers, reverse), return_inverse=True)[1].astype(np.uint16)


class GroupCounts(NamedTuple):
    """These are some groups, and a row of l-mer counts for each."""

    groups: NDArray[np.int32]
    counts: LmerCounts


def _narrowed(counts: LmerCounts) -> LmerCounts:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


class CompositionJob(Job[GroupCounts, GroupCounts]):
    """The composition job counts the l-mers of each group's seeds.

    `seed_groups` has, for each read that is a seed, which of so many `groups` it is in, and -1 for
    the others.
    """

    overlap = None
    takes_mates = True

    def __init__(
        self, reads: NumberedReads, seed_groups: ReadValues, groups: int, length: int
    ) -> None:
        self._reads, self._seed_groups, self._columns = reads, seed_groups, lmer_columns(length)
        self._groups, self._width = groups, int(self._columns.max()) + 1
        self.partitions = max(1, -(-self._groups // GROUPS_PER_PARTITION))

    def map(self, batches: Batches) -> Iterator[tuple[int, GroupCounts]]:
        groups = values_of(self._seed_groups, self._reads.numbers(batches[0]))
        for batch in batches:
            yield from self._map_member(batch, groups)

    def _map_member(
        self, batch: Batch, groups: NDArray[np.int32]
    ) -> Iterator[tuple[int, GroupCounts]]:
        bases, rows = batch.column("bases"), np.flatnonzero(groups >= 0)
        present, targets = np.unique(groups[rows], return_inverse=True)
        counts = np.zeros((len(present), self._width), np.uint32)
        sketches.tally(
            bases.data, bases.offsets, rows.data, targets.data, self._columns.data, counts.data
        )
        partitions, starts = np.unique(present // GROUPS_PER_PARTITION, return_index=True)
        for partition, start, end in zip(partitions, starts, [*starts[1:], None], strict=False):
            yield int(partition), GroupCounts(present[start:end], _narrowed(counts[start:end]))

    def combine(self, partition: int, values: list[GroupCounts]) -> list[GroupCounts]:
        return list(self.reduce(partition, iter(values)))

    def reduce(self, partition: int, values: Iterator[GroupCounts]) -> Iterator[GroupCounts]:
        first = partition * GROUPS_PER_PARTITION
        size = min(GROUPS_PER_PARTITION, self._groups - first)
        total = np.zeros((size, self._width), np.uint32)
        for groups, counts in values:
            total[groups - first] += counts
        present = np.flatnonzero(total.any(axis=1)).astype(np.int32)
        yield GroupCounts(first + present, _narrowed(total[present]))

    def gather(self, results: Iterable[GroupCounts]) -> LmerCounts:
        """Join the job's results as one array, with a row for each group."""
        total: LmerCounts = np.zeros((self._groups, self._width), np.uint8)
        for groups, counts in results:
            total = total.astype(np.promote_types(total.dtype, counts.dtype), copy=False)
            total[groups] = counts
        return total


def gc_content(counts: LmerCounts, length: int) -> NDArray[np.float32]:
    """Return the fraction of G and C in each row of l-mer counts."""
    lmers, contents = np.arange(4**length), np.zeros(counts.shape[1], np.float32)
    strong = sum(np.isin(lmers >> 2 * at & 3, (1, 2)) for at in range(length))
    contents[lmer_columns(length)] = strong / length
    totals = np.maximum(counts.sum(axis=1, dtype=np.float32), 1)
    return np.asarray(np.einsum("ij,j->i", counts, contents) / totals, np.float32)
