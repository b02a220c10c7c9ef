"""Finds which reads overlap, from a sample of their q-mers.

Linking all of the reads that share a q-mer would take the square of the coverage. Instead, reads
have a fixed, scrambled order of seniority, and each is linked only to the q-mer's senior read,
which is the first in that order that has it. The other read of a link is its junior.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy.engines import Job
from fastdoopy.jobs.binning.reads import MOST_READS, NumberedReads
from fastdoopy.kernels import sketches, tally
from fastdoopy.records.batch import Batch, Batches
from fastdoopy.storage import Bytes

QMERS_PER_READ = 24
SPARSEST = 24  # bases for each sampled q-mer
# A q-mer in more reads may be an adapter, so it counts only in a read that has many such.
MOST_SHARERS, LEAST_FREQUENT = 1000, 1 / 3
FEWEST_BITS, MOST_BITS = 8, 14  # that name a partition
QMERS_PER_PARTITION = 4 << 20
SMALLEST_MERGE = 8 << 20  # bytes

_SCRAMBLER = 0x9E3779B1
_UNSCRAMBLER = pow(_SCRAMBLER, -1, 1 << 32)

Counts = NDArray[np.uint32]


class ReadSizes(NamedTuple):
    """These are the numbers of some reads, and how many bases and sampled q-mers each has."""

    reads: NDArray[np.int32]
    bases: Counts
    qmers: Counts


class OverlapJob(Job[Bytes | ReadSizes, Bytes | ReadSizes]):
    """This job links the reads that share a q-mer, and measures each read.

    A link is 64 bits: the number of the junior read above that of the senior one.
    """

    overlap = None
    takes_mates = True

    def __init__(self, reads: NumberedReads, q: int) -> None:
        self._reads, self._q = reads, q
        fraction = min(max(QMERS_PER_READ / reads.usual_length, 1 / SPARSEST), 1)  # to be sampled
        self._limit = int(fraction * (2**32 - 1))
        qmers = int(len(reads) * (1 + reads.is_paired) * reads.usual_length * fraction)
        self._bits = min(MOST_BITS, max(FEWEST_BITS, (qmers // QMERS_PER_PARTITION).bit_length()))
        self.partitions = 1 << self._bits

    def map(self, batches: Batches) -> Iterator[tuple[int, Bytes | ReadSizes]]:
        for batch in batches:
            yield from self._map_member(batch)

    def _map_member(self, batch: Batch) -> Iterator[tuple[int, Bytes | ReadSizes]]:
        bases, numbers = batch.column("bases"), self._reads.numbers(batch)
        lengths = np.diff(bases.offsets)
        hashes, counts = sketches.sample(bases.data, bases.offsets, self._limit, self._q)
        seniority = (numbers * _SCRAMBLER).astype(np.uint32)
        words = sketches.scatter(hashes, counts, seniority.data, self._bits)
        yield from ((partition, part) for partition, part in enumerate(words) if part)
        sizes = ReadSizes(numbers.astype(np.int32), lengths.astype(np.uint32), np.array(counts))
        if batch.rows:  # any partition can pass these on, so all take their share
            yield int(seniority[0]) >> 32 - self._bits, sizes

    def reduce(
        self, partition: int, values: Iterator[Bytes | ReadSizes]
    ) -> Iterator[Bytes | ReadSizes]:
        parts, sizes = [], []
        for value in values:
            if isinstance(value, ReadSizes):
                sizes.append(value)
            else:
                parts.append(memoryview(value))
        words, _ = tally.count(tally.widen(parts, 8, 8, 64), 8, 64)
        yield sketches.link(words, MOST_SHARERS, _UNSCRAMBLER)
        yield from sizes


@dataclass(frozen=True)
class Overlaps:
    """This holds links in the order of their junior reads, and the size of each read."""

    juniors: NDArray[np.int32]
    seniors: NDArray[np.int32]
    shared: NDArray[np.float32]
    """This many sampled q-mers made each link."""
    bases: NDArray[np.int64]
    qmers: Counts

    @classmethod
    def gather(cls, results: Iterable[Bytes | ReadSizes], total: int) -> "Overlaps":
        """Join the results of an `OverlapJob` over `total` reads."""
        bases, qmers = np.zeros(total, np.int64), np.zeros(total, np.uint32)
        run, waiting = (memoryview(b""), memoryview(b"")), list[memoryview]()
        for result in results:
            if isinstance(result, ReadSizes):
                np.add.at(bases, result.reads, result.bases.astype(np.int64))
                np.add.at(qmers, result.reads, result.qmers)
                continue
            waiting.append(memoryview(result))
            if sum(map(len, waiting)) > max(SMALLEST_MERGE, len(run[0])):
                run, waiting = _merged(run, waiting), []
        words, counts = _merged(run, waiting)
        seniors, juniors = np.frombuffer(words, np.int32).reshape(-1, 2).T.copy()
        shared = np.frombuffer(counts, np.int64).astype(np.float32)
        # The top bit of a senior read marks a link that a very frequent q-mer made.
        if (is_frequent := seniors < 0).any():
            frequent = np.bincount(juniors[is_frequent], shared[is_frequent], total)
            kept = ~is_frequent | (frequent > LEAST_FREQUENT * qmers)[juniors]
            juniors, seniors, shared = juniors[kept], seniors[kept] & MOST_READS, shared[kept]
        return cls(juniors, seniors, shared, bases, qmers)


def _merged(
    run: tuple[memoryview, memoryview], links: list[memoryview]
) -> tuple[memoryview, memoryview]:
    """Add some links to a sorted run of distinct links and their counts."""
    words = tally.widen(links, 8, 8, 64)
    bits = 32 + int(np.frombuffer(words, np.int32).max(initial=0)).bit_length()
    return tally.merge(*run, *tally.count(words, 8, bits), 8)
