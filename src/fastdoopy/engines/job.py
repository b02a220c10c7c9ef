"""The contract between jobs and engines.

The engine owns scheduling, shuffle and retry. A job never knows its container, codec or engine.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from fastdoopy.records.batch import Batch

Value = TypeVar("Value")
Result = TypeVar("Result")


class Job(ABC, Generic[Value, Result]):
    """Maps batches to values in numbered partitions, and reduces each partition to results.

    Values and results can be anything that pickles; for speed, make them whole NumPy columns.
    The methods run on several threads at once and may be run again after a failure, so they must
    leave the job as it is. Results must not depend on where batches end or on the order of values.
    """

    columns: Sequence[str] = ("bases",)
    """What `map` needs, of "names", "bases" and "qualities". Nothing else is fetched or decoded."""
    overlap = 0
    """How many of the following bases each piece of a cut FASTA record is given."""
    partitions = 1

    @abstractmethod
    def map(self, batch: Batch) -> Iterable[tuple[int, Value]]:
        """Pairs of a partition's number and a value for it."""

    def combine(self, partition: int, values: list[Value]) -> list[Value]:
        """Fewer values that mean the same. It may be called any number of times, or never."""
        return values

    @abstractmethod
    def reduce(self, partition: int, values: Iterator[Value]) -> Iterable[Result]:
        """The results of one partition. It is called once for each, even if it has no values."""
