"""Defines the jobs that compare. They count all samples together, with a sample in each key.

An entry is one sample's count of one k-mer, packed in 64 bits as kernels/pairwise.py describes.
"""

import functools
import itertools
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy import storage
from fastdoopy.engines import Job
from fastdoopy.engines.job import Result
from fastdoopy.jobs.compare.filters import Filters
from fastdoopy.jobs.compare.measures import Matrix, Measure, Scorer
from fastdoopy.jobs.kmers.job import Keys, KmerJob
from fastdoopy.kernels import kmers, pairwise, tally
from fastdoopy.records.batch import Batch
from fastdoopy.storage import PartFile, Writable
from fastdoopy.storage.access import Access
from fastdoopy.storage.base import Placement
from fastdoopy.storage.joining import PartFolder

_PIECE_HEADER = struct.Struct("<BQ")  # the width of its entries, and their size


class _Counting(Job[Keys, Result]):
    """This job counts k-mers as `counter` does, and leaves it to a subclass to use the counts."""

    def __init__(self, counter: KmerJob, filters: Filters) -> None:
        self._counter, self._filters = counter, filters
        self.columns = ("names", "bases") if filters.awaits_pipes else ("bases",)
        self.partitions, self.overlap = counter.partitions, counter.overlap

    def map(self, batch: Batch) -> Iterable[tuple[int, Keys]]:
        self._filters.observe(batch)
        return self._counter.map(batch)

    def combine(self, partition: int, values: list[Keys]) -> list[Keys]:
        return self._counter.combine(partition, values)

    @property
    def most_reducers(self) -> int:
        return self._counter.most_reducers

    def share_before(self, partition: int) -> float:
        return self._counter.share_before(partition)

    def _entries(self, partition: int, values: Iterator[Keys]) -> Iterator[memoryview]:
        """Count the k-mers of a partition, and yield their entries a piece at a time."""
        for words, counts, _ in self._counter.reduce(partition, values):
            if counts:
                tag_bits = self._counter.tag_bits
                yield pairwise.entries(memoryview(words), memoryview(counts), tag_bits)


class CountAndScore(_Counting[Matrix]):
    """This job scores the k-mers as they are counted, for a measure that needs no spectra."""

    def __init__(self, counter: KmerJob, filters: Filters, measure: Measure) -> None:
        super().__init__(counter, filters)
        self._measure = measure

    @functools.cached_property
    def _scorer(self) -> Scorer:
        """The scorer is made after the mapping, when the filters of pipes are known too."""
        return self._measure.scorer([{}] * len(self._measure.filters))

    def reduce(self, partition: int, values: Iterator[Keys]) -> Iterator[Matrix]:
        pieces = self._entries(partition, values)
        if first := next(pieces, None):
            yield self._scorer.sums(itertools.chain([first], pieces))


class StoredCounts(NamedTuple):
    """This describes files of entries, and how often each distinct entry occurs in them."""

    files: list[PartFile]
    distinct: NDArray[np.uint64]
    times: NDArray[np.int64]

    @classmethod
    def joined(cls, terms: Iterable["StoredCounts"]) -> "StoredCounts":
        """Describe the files of several as one."""
        files, distinct, times = list[PartFile](), np.empty(0, np.uint64), np.empty(0, np.int64)
        for term in terms:
            files += term.files
            known, distinct = distinct, np.union1d(distinct, term.distinct)
            earlier, times = times, np.zeros(len(distinct), np.int64)
            times[np.searchsorted(distinct, known)] = earlier
            times[np.searchsorted(distinct, term.distinct)] += term.times
        return cls(files, distinct, times)

    def spectra(self, samples: int) -> list[Counter[int]]:
        """Return how many of each sample's k-mers have each count."""
        spectra = [Counter[int]() for _ in range(samples)]
        for entry, times in zip(self.distinct.tolist(), self.times.tolist(), strict=True):
            sample, count = pairwise.parts_of(entry)
            spectra[sample][count] += times
        return spectra


class CountAndStore(_Counting[StoredCounts]):
    """This job stores the counts in a folder, to be scored when the samples' spectra are known."""

    def __init__(self, counter: KmerJob, filters: Filters, folder: str) -> None:
        super().__init__(counter, filters)
        self._folder = PartFolder(folder, Placement(False, Access(), durable=False))

    def reduce(self, partition: int, values: Iterator[Keys]) -> Iterator[StoredCounts]:
        with self._folder.create() as file:
            pieces = StoredCounts.joined(
                _store(each, file) for each in self._entries(partition, values)
            )
        if file.part.size:
            yield pieces._replace(files=[file.part])


def _store(entries: memoryview, sink: Writable) -> StoredCounts:
    """Write a piece of a file, in as few bytes for each entry as its largest needs."""
    distinct, times = np.unique(np.frombuffer(entries, np.uint64), return_counts=True)
    width = kmers.key_width(int(distinct[-1]).bit_length())
    narrowed = tally.narrow(entries, 8, width)
    sink.write(_PIECE_HEADER.pack(width, len(narrowed)))
    sink.write(narrowed)
    return StoredCounts([], distinct, times)


def stored_entries(files: Iterable[PartFile]) -> Iterator[memoryview]:
    """Yield the entries in each piece of some files of `CountAndStore`."""
    for path, end in files:
        with closing(storage.open_file(path)) as file:
            offset = 0
            while offset < end:
                width, size = _PIECE_HEADER.unpack(file.read(offset, _PIECE_HEADER.size))
                yield tally.widen(
                    [file.read(offset + _PIECE_HEADER.size, size)], width, 8, 8 * width
                )
                offset += _PIECE_HEADER.size + size
