"""Defines the k-mer counting job.

A k-mer's leading bases name its partition, so the partitions' sorted counts follow one another.
"""

import bisect
import copy
import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from operator import attrgetter
from typing import NamedTuple

from fastdoopy.engines import Job
from fastdoopy.engines.shuffle import Shuffle
from fastdoopy.errors import UsageError
from fastdoopy.kernels import kmers, tally
from fastdoopy.kernels.memory import allocate_zeroed
from fastdoopy.kernels.rows import longest_row
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.records.batch import Batch, Column
from fastdoopy.storage import Bytes

LARGEST_K = 64
LARGEST_COUNT = 2**64 - 1
STRANDS = {
    "canonical": [kmers.CANONICAL],
    "forward": [kmers.FORWARD],
    "both": [kmers.FORWARD, kmers.REVERSE],
}
PLACE_SIZE = 3  # bytes for each k-mer that is not yet counted: a step, and its share of the bases
PREFIX_BITS = 10  # so that a cluster's reducers have enough partitions to share
LOCAL_PREFIX_BITS = 8  # each partition reads through all packed bases, so fewer are faster
SORTED_AT_ONCE = 1 << 19  # keys; more would leave the cache
MOST_PREFIX_BITS = 14  # with more, a batch would give each partition only a few keys
STORED_PER_PARTITION = 32 << 20
STORED_PER_LOCAL_PARTITION = 64 << 10  # a smaller one costs more to handle than to sort
PARTITIONS_PER_REDUCER = 4  # so that uneven partitions can make even shares
DIVISION_BITS = 6  # by which a partition that does not fit in memory is divided
LARGEST_DENSE_K = 11  # up to which a counter for every possible k-mer stays in the cache
DENSE_KEY_BITS = 18  # a partition of so many counters is worth the cost of handing it on


class Counted(NamedTuple):
    """These are sorted, distinct keys and their counts, each in as few bytes as they need."""

    keys: Bytes
    counts: Bytes
    count_width: int

    @property
    def nbytes(self) -> int:
        """The keys and the counts take this much memory."""
        return len(self.keys) + len(self.counts)


class Counters(NamedTuple):
    """These are one batch's counters for a partition, with the wraps of `kmers.count_all`."""

    counters: Bytes
    wraps: bytes
    first_kmer: int

    @property
    def nbytes(self) -> int:
        """They may take this much memory, as the batch's counters are rounded up to huge pages."""
        return 2 * len(self.counters) + len(self.wraps)


Keys = kmers.Places | Counters | Counted
SortedRun = tuple[memoryview, memoryview]  # sorted, distinct words, and their 64-bit counts


class KmerCounts(NamedTuple):
    """These are consecutive k-mers, as words of 8 bytes (16 for k over 32), with 64-bit counts."""

    words: Bytes
    counts: Bytes
    spectrum: dict[int, int]
    """This says how many k-mers have each count, including those that the limits left out."""

    @property
    def num_rows(self) -> int:
        """There are this many k-mers."""
        return len(self.counts) // 8

    @property
    def nbytes(self) -> int:
        """The words and the counts take this much memory."""
        return len(self.words) + len(self.counts)


def count_limits(min_count: int, max_count: int | None) -> tuple[int, int]:
    """Return the least and the greatest count to keep. Raises UsageError if that keeps none."""
    least = max(min_count, 1)
    greatest = LARGEST_COUNT if max_count is None else min(max_count, LARGEST_COUNT)
    if least > greatest:
        raise UsageError("the least count to keep is above the greatest")
    return least, greatest


def prefix_bits_for(reads: ReadSet) -> int:
    """Return the bits that name a partition, when a cluster's reducers are to share some reads."""
    stored_size = sum(filter(None, reads.stored_sizes()))
    bits = (stored_size // STORED_PER_PARTITION).bit_length()
    return max(PREFIX_BITS, min(MOST_PREFIX_BITS, bits))


def local_prefix_bits_for(reads: ReadSet, k: int) -> int:
    """Return the bits that name a partition, when this machine is to count some reads."""
    if k <= LARGEST_DENSE_K:
        return max(0, 2 * k - DENSE_KEY_BITS)
    stored_size = 0
    for size in reads.stored_sizes():
        stored_size += size or 0
        if size is None or stored_size >= STORED_PER_LOCAL_PARTITION << LOCAL_PREFIX_BITS:
            return LOCAL_PREFIX_BITS
    return (stored_size // STORED_PER_LOCAL_PARTITION).bit_length()


class KmerJob(Job[Keys, KmerCounts]):
    """The k-mer job counts k-mers, and gives them as `KmerCounts` in order.

    With `tags`, a number for each input, a k-mer is followed by `tag_bits` that hold its input's.
    """

    memory = 64 << 20
    """Each thread or task may use this many bytes for sorting."""
    longest_read: int | None = None
    """A FASTQ read of more bases than this is refused, as its keys would not fit in memory."""

    def __init__(
        self,
        k: int,
        strand: str = "canonical",
        min_count: int = 1,
        max_count: int | None = None,
        tags: Sequence[int] = (),
        prefix_bits: int = PREFIX_BITS,
    ) -> None:
        self._limits = count_limits(min_count, max_count)
        self.k = k
        self.overlap = k - 1
        self._strands = STRANDS[strand]
        self._is_dense = k <= LARGEST_DENSE_K and not tags
        self._prefix_bits = max(0, min(prefix_bits, 2 * k - 12))
        self._tags = tags
        self.tag_bits = max(tags, default=0).bit_length()
        self.partitions = 1 << self._prefix_bits
        self._word_size = 8 if 2 * k + self.tag_bits <= 64 else 16
        self._bits = 2 * k + self.tag_bits - self._prefix_bits  # of a key
        self._prefix = 0  # what lies above the bits of the partition's number

    @property
    def _width(self) -> int:
        """A key is stored in this many bytes."""
        return kmers.key_width(self._bits)

    @property
    def bytes_per_base(self) -> int:
        """`map` gives this many bytes for each base."""
        return PLACE_SIZE * len(self._strands)

    @property
    def most_reducers(self) -> int:
        return max(1, self.partitions // PARTITIONS_PER_REDUCER)

    def share_before(self, partition: int) -> float:
        share = partition / self.partitions
        # A canonical k-mer is the lesser of two, so the first partitions have the most.
        return 1 - (1 - share) ** 2 if kmers.CANONICAL in self._strands else share

    def keeps(self, count: int) -> bool:
        """Tell whether k-mers that have this count are among the results."""
        return self._limits[0] <= count <= self._limits[1]

    def map(self, batch: Batch) -> Iterator[tuple[int, Keys]]:
        bases = batch.column("bases")
        if self.longest_read and batch.format == "fastq":
            longest = longest_row(bases.offsets)
            if longest > self.longest_read:
                raise UsageError(
                    f"a read has {longest:,} bases, and this memory allows {self.longest_read:,}; "
                    "give more memory, or the reads as FASTA, which is counted in pieces"
                )
        if self._is_dense and 4**self.k <= PLACE_SIZE * len(bases.data):
            return self._counters(bases)
        tag = self._tags[batch.source] if self._tags else 0
        return itertools.chain.from_iterable(
            kmers.scatter(bases.data, bases.offsets, self.k, strand, self._prefix_bits, tag)
            for strand in self._strands
        )

    def _counters(self, bases: Column) -> Iterator[tuple[int, Keys]]:
        """Count every possible k-mer in a batch, and give each partition its counters."""
        size = 1 << self._bits
        for strand in self._strands:
            counters, wraps = kmers.count_all(bases.data, bases.offsets, self.k, strand)
            all_wraps = bytes(wraps)  # they are few, and their buffer is not small
            for partition, first in enumerate(range(0, len(counters), size)):
                yield partition, Counters(counters[first : first + size], all_wraps, first)

    def combine(self, partition: int, values: list[Keys]) -> list[Keys]:
        if len(values) == 1 and isinstance(values[0], Counted):
            return values
        return [self._stored(run) for run in self._runs(values)]

    def reduce(self, partition: int, values: Iterator[Keys]) -> Iterator[KmerCounts]:
        prefix = self._prefix | partition << self._bits
        runs = self._runs(values)
        first, second = next(runs, None), next(runs, None)
        if first and second:
            yield from self._divide(itertools.chain([first, second], runs), prefix)
        elif first:
            spectrum = tally.spectrum(first[1])
            halves = prefix & LARGEST_COUNT, prefix >> 64
            words, counts = tally.select(*first, self._word_size, halves, *self._limits)
            yield KmerCounts(_trimmed(words), _trimmed(counts), spectrum)

    def _runs(self, values: Iterable[Keys]) -> Iterator[SortedRun]:
        """Yield the values as one run or, if that would not fit in memory, as several."""
        # A run's entry is held while it is sorted, and again while it is merged.
        most = max(self.memory // (3 * (self._word_size + 8)), 2 << DIVISION_BITS << self.tag_bits)
        stack: list[SortedRun] = []
        for run in self._sorted(values, min(most, SORTED_AT_ONCE)):
            stack.append(run)
            # Merging runs of like size, and not each into the total, takes each key fewer times.
            while len(stack) > 1 and (
                _key_count(stack[-2]) <= 2 * _key_count(stack[-1])
                or sum(map(_key_count, stack)) > most
            ):
                self._merge_last(stack)
            if _key_count(stack[0]) > most:
                yield stack.pop()
        while len(stack) > 1:
            self._merge_last(stack)
        yield from stack

    def _merge_last(self, stack: list[SortedRun]) -> None:
        stack.append(tally.merge(*stack.pop(), *stack.pop(), self._word_size))

    def _sorted(self, values: Iterable[Keys], most: int) -> Iterator[SortedRun]:
        """Yield runs of up to `most` keys, so that even a very frequent k-mer takes little room."""
        parts: list[kmers.Places] = []
        totals: memoryview | None = None
        room = most
        for value in values:
            if isinstance(value, Counters):
                totals = totals or allocate_zeroed(8 << self._bits)
                counters, wraps = memoryview(value.counters), memoryview(value.wraps)
                tally.add_counters(totals, counters, wraps, value.first_kmer)
                continue
            if isinstance(value, Counted):
                keys, counts, width = memoryview(value.keys), value.counts, value.count_width
                words = tally.widen([keys], self._width, self._word_size, self._bits)
                yield words, tally.widen([memoryview(counts)], width, 8, 8 * width)
                continue
            while (size := len(value)) > room:
                head, value = value.split(room)
                yield self._count([*parts, head])
                parts, room = [], most
            parts.append(value)
            room -= size
        if parts:
            yield self._count(parts)
        if totals:
            yield tally.run_of_totals(totals)

    def _count(self, parts: list[kmers.Places]) -> SortedRun:
        """Return the run of the k-mers at some places."""
        if self.tag_bits:  # the sort is stable, so it will find little to move
            parts.sort(key=attrgetter("tag"))
        words = kmers.gather(parts, self.k, self.tag_bits, self._word_size, self._bits)
        return tally.count(words, self._word_size, self._bits)

    def _stored(self, run: SortedRun) -> Counted:
        """Return a run in as few bytes as it needs."""
        words, counts = run
        count_width = kmers.key_width(tally.largest(counts).bit_length())
        keys = tally.narrow(words, self._word_size, self._width)
        # Copies, since a recycled buffer may be twice the size that the shuffle reckons with.
        return Counted(
            tally.copy(keys), tally.copy(tally.narrow(counts, 8, count_width)), count_width
        )

    def _divide(self, runs: Iterator[SortedRun], prefix: int) -> Iterator[KmerCounts]:
        """Spill a partition that is too large by its next bases, and reduce each of those."""
        finer, bits = copy.copy(self), self._bits - DIVISION_BITS
        finer._bits = bits
        finer._prefix = prefix
        finer.partitions = 1 << DIVISION_BITS
        with closing(Shuffle(finer, 0)) as shuffle:
            for run in runs:
                divided = self._by_partition(run, bits)
                shuffle.add((partition, finer._stored(each)) for partition, each in divided)
            for partition in range(finer.partitions):
                yield from finer.reduce(partition, shuffle.take(partition))

    def _by_partition(self, run: SortedRun, bits: int) -> Iterator[tuple[int, SortedRun]]:
        """Cut a run where its words change above their lowest `bits`."""
        (words, counts), size = run, self._word_size

        def partition_at(place: int) -> int:
            return int.from_bytes(words[size * place : size * (place + 1)], "little") >> bits

        places, start = range(len(counts) // 8), 0
        while start < len(places):
            partition = partition_at(start)
            end = bisect.bisect_right(places, partition, key=partition_at)
            yield partition, (words[size * start : size * end], counts[8 * start : 8 * end])
            start = end


def _key_count(run: SortedRun) -> int:
    return len(run[1]) // 8


def _trimmed(view: memoryview) -> Bytes:
    """Copy a few rows, lest they keep alive the buffer in which a whole partition was sorted."""
    return tally.copy(view) if 2 * len(view) < memoryview(view.obj).nbytes else view
