"""Defines the jobs that compare. They count all samples together, with a sample in each key."""

import functools
import os
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy import storage
from fastdoopy.engines import Engine, Job, Task, Work
from fastdoopy.engines.job import Result
from fastdoopy.jobs.compare.filters import Filters
from fastdoopy.jobs.compare.measures import Matrix, Measure, Scorer
from fastdoopy.jobs.kmers.job import Keys, KmerJob
from fastdoopy.kernels import kmers, pairwise, tally
from fastdoopy.records.batch import Batch

FILES_PER_TASK = 64


class _Counting(Job[Keys, Result]):
    def __init__(self, counter: KmerJob, filters: Filters) -> None:
        self._counter, self._filters = counter, filters
        self.columns = ("names", "bases") if filters.awaits_pipes else ("bases",)
        self.partitions, self.overlap = counter.partitions, counter.overlap

    def map(self, batch: Batch) -> Iterable[tuple[int, Keys]]:
        self._filters.observe(batch)
        return self._counter.map(batch)

    def combine(self, partition: int, values: list[Keys]) -> list[Keys]:
        return self._counter.combine(partition, values)

    def reduce(self, partition: int, values: Iterator[Keys]) -> Iterator[Result]:
        for words, counts, _ in self._counter.reduce(partition, values):
            if counts:
                tag_bits = self._counter.tag_bits
                yield self.take(pairwise.entries(memoryview(words), memoryview(counts), tag_bits))

    @abstractmethod
    def take(self, entries: memoryview) -> Result:
        """Make a result from the entries of a partition, as kernels/pairwise.py has them."""


class CountAndScore(_Counting[Matrix]):
    """This job scores the k-mers as they are counted, for a measure that needs no spectra."""

    def __init__(self, counter: KmerJob, filters: Filters, measure: Measure) -> None:
        super().__init__(counter, filters)
        self._measure = measure

    @functools.cached_property
    def _scorer(self) -> Scorer:
        """It is made after the mapping, when the filters of pipes are known too."""
        return self._measure.scorer([{}] * len(self._measure.filters))

    def take(self, entries: memoryview) -> Matrix:
        return self._scorer.sums(entries)


class Stored(NamedTuple):
    """This describes a file of entries of `width` bytes, and how often each distinct one occurs."""

    path: str
    width: int
    distinct: NDArray[np.uint64]
    times: NDArray[np.int64]


class CountAndStore(_Counting[Stored]):
    """This job stores the counts in a folder, to be scored when the samples' spectra are known."""

    def __init__(self, counter: KmerJob, filters: Filters, folder: str) -> None:
        super().__init__(counter, filters)
        self._folder = folder

    def take(self, entries: memoryview) -> Stored:
        distinct, times = np.unique(np.frombuffer(entries, np.uint64), return_counts=True)
        width = kmers.key_width(int(distinct[-1]).bit_length())
        path = f"{self._folder}/{os.urandom(8).hex()}"
        with storage.create(path, force=False) as sink:
            sink.write(tally.narrow(entries, 8, width))
        return Stored(path, width, distinct, times)


def score_stored(
    engine: Engine, files: Sequence[tuple[str, int]], scorer: Scorer
) -> Iterator[Matrix]:
    """Score the files of `CountAndStore`, each of which comes with the width of its entries."""

    def score(own: Sequence[tuple[str, int]]) -> Iterator[Matrix]:
        total = scorer.sums(memoryview(b""))
        for path, width in own:
            total += scorer.sums(tally.widen([storage.read_whole(path)], width, 8, 8 * width))
        yield total

    firsts = range(0, len(files), FILES_PER_TASK)
    tasks = [Task(files[first : first + FILES_PER_TASK]) for first in firsts]
    return engine.run_tasks(Work("ScoreStored", score), tasks)
