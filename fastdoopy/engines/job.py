"""Defines the contract between jobs and engines.

The engine owns scheduling, shuffle, retry and spill. A job never knows its container, codec or
engine. Its methods run on several threads or machines at once, and may be run again after a
failure, so they must leave the job as it is. What they yield can be anything that pickles, and
counts for one attempt only.
"""

import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from fastdoopy.engines.sizes import size_of
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Request, Sample
from fastdoopy.records.batch import Batches, column_set
from fastdoopy.runtime.progress import Gauge

if TYPE_CHECKING:
    from fastdoopy.engines.side_folders import SideFolder
    from fastdoopy.reading.splits import Split

Value = TypeVar("Value")
Result = TypeVar("Result")

RESULTS_AHEAD = 16 << 20  # bytes, for each batch or partition


class BaseJob(ABC, Generic[Result]):
    """An engine can run any of the subclasses: a Job, a MapJob or a SplitJob."""

    columns: Sequence[str] = ("bases",)
    """Only these of "names", "bases" and "qualities" are fetched and decoded."""
    overlap: int | None = 0
    """Each piece of a long FASTA record gets this many following bases. None asks for no pieces."""
    takes_mates = False
    """`map` gets a tuple of batches in step, one for each member of a sample, and not one batch."""
    holds_gil = False
    """It is mostly Python code, which the local engine should run in processes."""
    side_folders: Sequence["SideFolder"] = ()
    """A cluster's nodes need these besides the input."""

    @abstractmethod
    def map(self, batch: Any, /) -> Iterable[Any]:
        """Yield the values or the results of a batch, as the kind of job requires."""

    def on_fault(self, sample: Sample, error: Exception) -> Result:
        """Raise the error of a bad record that the engine has traced, or give a result for it."""
        raise error

    def map_reads(self, reads: ReadSet, threads: int, gauge: Gauge) -> Iterator[Iterable[Any]]:
        """Yield what `map` gives for each batch of a whole input, or of one split."""

        def apply(batches: Batches) -> Iterable[Any]:
            outputs = self.map(batches if self.takes_mates else batches[0])
            return list(outputs) if isinstance(self, Job) else prefetched(outputs)

        return reads.map(apply, Request(column_set(self.columns), self.overlap, threads), gauge)


class Job(BaseJob[Result], Generic[Value, Result]):
    """A job maps batches to values in numbered partitions, and reduces each partition to results.

    For speed, make the values whole NumPy columns. Results must not depend on where batches end
    or on the order of the values.

    >>> class CountBases(fastdoopy.Job):
    ...     def map(self, batch):
    ...         yield 0, sum(map(len, batch.bases))
    ...     def reduce(self, partition, counts):
    ...         yield sum(counts)
    >>> (bases,) = fastdoopy.run(CountBases(), "reads.uc")
    """

    partitions = 1
    """`map` may yield the numbers from 0 up to, but not including, this."""

    @abstractmethod
    def map(self, batch: Any, /) -> Iterable[tuple[int, Value]]:
        """Yield pairs of a partition's number and a value for it."""

    def combine(self, partition: int, values: list[Value]) -> list[Value]:
        """Return fewer or smaller values that mean the same. It may be called often, or never."""
        return values

    @property
    def most_reducers(self) -> int:
        """A cluster divides the partitions among no more tasks than this."""
        return self.partitions

    def share_before(self, partition: int) -> float:
        """Return the share of the work that the earlier partitions are expected to have."""
        return partition / self.partitions

    @abstractmethod
    def reduce(self, partition: int, values: Iterator[Value]) -> Iterable[Result]:
        """Yield the results of a partition. It is called once for each, even with no values."""


class MapJob(BaseJob[Result]):
    """A map job has no shuffle, and its results keep the order of the input.

    >>> class Names(fastdoopy.MapJob):
    ...     columns = ("names",)
    ...     def map(self, batch):
    ...         return list(batch.names)
    >>> names = list(fastdoopy.run(Names(), "reads.uc"))
    """

    @abstractmethod
    def map(self, batch: Any, /) -> Iterable[Result]:
        """Yield the results of a batch."""


class SplitJob(BaseJob[Result]):
    """A split job is like a map job, but it reads each split itself.

    To make a file, give it a random name in the engine's `shared_folder` and yield that name. The
    files of failed and speculative attempts are then never heard of.
    """

    @abstractmethod
    def map(self, split: "Split[Any, Any]", /) -> Iterable[Result]:
        """Yield the results of a split."""


def prefetched(results: Iterable[Result]) -> Iterator[Result]:
    """Work out the first few results on this thread, and leave any more to their consumer."""
    head: deque[Result] = deque()
    rest, size = iter(results), 0
    for result in rest:
        head.append(result)
        size += size_of(result)
        if size > RESULTS_AHEAD:
            break
    # Popping lets each result be freed as soon as it has been used.
    return itertools.chain((head.popleft() for _ in range(len(head))), rest)
