"""Sorts the records of mapped chunks as `samtools sort` does, in a job with a shuffle.

Records at one position keep the order of the input, so no two have the same rank. Partitions are
ranges of ranks, chosen from a sample. They are therefore even, however many reads share a position
or are unmapped.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from fastdoopy.codecs import zstd
from fastdoopy.engines import Job
from fastdoopy.engines.shuffle import Shuffle
from fastdoopy.jobs.align.bam_index import BamIndex
from fastdoopy.jobs.align.chunk_files import ChunkFile, Segments
from fastdoopy.jobs.align.records import RANK, Offsets, Ranks, Records
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes

# These sizes are of records that are not compressed.
SMALLEST_PARTITION, USUAL_PARTITION = 4 << 20, 64 << 20
ENOUGH_PARTITIONS = 128  # for the threads of one machine
RANKS_PER_PARTITION = 64
BATCH_PER_PARTITION = 16 << 10  # with less, a piece costs more than its records
LEVEL = 6  # libdeflate's, which gives files the size of samtools's
_QUICK = zstd.Settings(compression_level=1)


class UnsortedRecords(NamedTuple):
    """These are some records of a partition, and their offsets in the unsorted output."""

    data: Bytes
    origins: Offsets
    size: int
    is_compressed: bool = False

    @property
    def nbytes(self) -> int:
        """They take this much memory."""
        return len(self.data) + self.origins.nbytes

    def text(self) -> Bytes:
        """Return the records' own bytes."""
        return zstd.decompress(self.data, self.size) if self.is_compressed else self.data


class Blocks(NamedTuple):
    """These are the next BGZF blocks of an output, with their index if it is to have one."""

    data: Bytes
    bam_index: BamIndex | None = None

    @property
    def nbytes(self) -> int:
        """They take about this much memory."""
        return len(self.data)


class SortJob(Job[UnsortedRecords, Blocks]):
    """The sort job maps runs of segments, and gives the blocks of the sorted output in order.

    Each of the `splitters` is the first rank of a partition. `depth` is that of the index, if any.
    """

    def __init__(self, splitters: Ranks, depth: int | None) -> None:
        self._splitters, self._depth = splitters, depth
        self.partitions = len(splitters) + 1
        self.batch_size = min(BATCH_PER_PARTITION * self.partitions, USUAL_PARTITION)
        """It is best to map this many bytes of records at a time."""
        self._largest = 2 * USUAL_PARTITION

    @classmethod
    def of(
        cls, files: Sequence[ChunkFile], depth: int | None, most_partitions: int, threads: int
    ) -> "SortJob":
        """Make the job for some files, with a number of partitions that follows their size."""
        size = sum(file.footer.size for file in files)
        wanted = max(min(size // SMALLEST_PARTITION, ENOUGH_PARTITIONS), size // USUAL_PARTITION, 1)
        partitions = min(wanted, most_partitions)
        spacing = max(1, size // (RANKS_PER_PARTITION * partitions))
        samples = ordered_map(lambda file: file.sample(spacing), files, threads)
        return cls(_splitters(samples, partitions), depth)

    def map(self, run: Iterable[Segments]) -> Iterator[tuple[int, UnsortedRecords]]:
        for segments in run:
            for records, origins in segments.records(self.batch_size):
                yield from self._scatter(records, origins)

    def combine(self, partition: int, values: list[UnsortedRecords]) -> list[UnsortedRecords]:
        """Compress the records, which happens only if they travel or memory is short."""
        done = [value for value in values if value.is_compressed]
        if len(done) == len(values):
            return done
        data, origins = _joined([value for value in values if not value.is_compressed])
        return [*done, UnsortedRecords(zstd.compress(data, _QUICK), origins, len(data), True)]

    def reduce(self, partition: int, values: Iterator[UnsortedRecords]) -> Iterator[Blocks]:
        held, size = [], 0
        for value in values:
            held.append(value)
            size += value.size
            if size > self._largest:
                yield from self._divide(itertools.chain(_emptied(held), values))
                return
        if held:
            yield self._sorted(held)

    def _scatter(self, records: Records, origins: Offsets) -> Iterator[tuple[int, UnsortedRecords]]:
        """Yield the records that belong to each partition."""
        partitions = np.searchsorted(self._splitters, records.ranks(origins), side="right")
        order = np.argsort(partitions.astype(np.min_scalar_type(self.partitions)), kind="stable")
        (offsets, data), origins = records.gather(order), origins[order]
        firsts = np.searchsorted(partitions[order], np.arange(self.partitions + 1))
        starts = offsets[firsts].tolist()
        for partition in np.flatnonzero(np.diff(firsts)).tolist():
            own = data[starts[partition] : starts[partition + 1]]
            own_origins = origins[firsts[partition] : firsts[partition + 1]]
            yield partition, UnsortedRecords(own, own_origins, len(own))

    def _sorted(self, values: list[UnsortedRecords]) -> Blocks:
        """Sort, compress and index a partition. It empties the list, to save memory."""
        data, origins = _joined(values)
        values.clear()
        records = Records.of(data)
        records = Records.of(records.gather(np.lexsort((origins, records.keys)))[1])
        del data
        blocks, virtual = records.compress(LEVEL)
        return Blocks(blocks, BamIndex.of(records, virtual, self._depth) if self._depth else None)

    def _divide(self, values: Iterator[UnsortedRecords]) -> Iterator[Blocks]:
        """Spill a partition that is too large for memory, and sort it as several."""
        samples, size = [], 0
        with closing(Shuffle(self, USUAL_PARTITION)) as whole:
            for value in values:
                whole.add([(0, value)])
                records, size = Records.of(value.text()), size + value.size
                samples.append(
                    records.sample(value.origins, USUAL_PARTITION // RANKS_PER_PARTITION)
                )
            finer = SortJob(_splitters(samples, size // USUAL_PARTITION + 1), self._depth)
            finer._largest = size  # a single record may be too large
            with closing(Shuffle(finer, USUAL_PARTITION)) as shuffle:
                for value in whole.take(0):
                    shuffle.add(finer._scatter(Records.of(value.text()), value.origins))
                for partition in range(finer.partitions):
                    yield from finer.reduce(partition, shuffle.take(partition))


def _splitters(samples: Iterable[Ranks], partitions: int) -> Ranks:
    """Return the ranks that divide a sample evenly."""
    ranks = np.sort(np.concatenate([np.empty(0, RANK), *samples]))
    places = np.arange(1, partitions if len(ranks) else 0) * len(ranks) // partitions
    return np.unique(ranks[places])


def _joined(values: Sequence[UnsortedRecords]) -> tuple[bytes, Offsets]:
    origins = np.concatenate([value.origins for value in values])
    return b"".join(value.text() for value in values), origins


def _emptied(values: list[UnsortedRecords]) -> Iterator[UnsortedRecords]:
    while values:
        yield values.pop()
