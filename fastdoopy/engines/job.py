"""The contract between jobs and engines.

The engine owns scheduling, shuffle, retry and spill. A job never knows its container, codec or
engine. Its methods run on several threads or machines at once, and may be run again after a
failure, so they must leave the job as it is. What they yield can be anything that pickles, and
counts for one attempt only.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from fastdoopy.records.batch import Batch

if TYPE_CHECKING:
    from fastdoopy.engines.side_folders import SideFolder
    from fastdoopy.reading.splits import Split

Value = TypeVar("Value")
Result = TypeVar("Result")


class Stage(Generic[Result]):
    """What an engine can run: a Job, a MapJob or a SplitJob."""

    columns: Sequence[str] = ("bases",)
    """What `map` needs, of "names", "bases" and "qualities". Nothing else is fetched or decoded."""
    overlap: int | None = 0
    """How many following bases each piece of a long FASTA record is given; None for no pieces."""
    side_folders: Sequence["SideFolder"] = ()
    """What a cluster's nodes need besides the input."""


class Job(Stage[Result], ABC, Generic[Value, Result]):
    """Maps batches to values in numbered partitions, and reduces each partition to results.

    For speed, make the values whole NumPy columns. Results must not depend on where batches end
    or on the order of the values.
    """

    partitions = 1
    holds_gil = False
    """Whether it is mostly Python code, which the local engine should run in processes."""

    @abstractmethod
    def map(self, batch: Batch) -> Iterable[tuple[int, Value]]:
        """Pairs of a partition's number and a value for it."""

    def combine(self, partition: int, values: list[Value]) -> list[Value]:
        """Fewer or smaller values that mean the same. It may be called many times, or never."""
        return values

    @abstractmethod
    def reduce(self, partition: int, values: Iterator[Value]) -> Iterable[Result]:
        """The results of one partition. It is called once for each, even if it has no values."""


class MapJob(Stage[Result], ABC):
    """A job without a shuffle, whose results keep the order of the input."""

    @abstractmethod
    def map(self, batch: Batch) -> Iterable[Result]: ...


class SplitJob(Stage[Result], ABC):
    """Like a MapJob, but it reads each split itself.

    To make a file, give it a random name in the engine's `shared_folder` and yield that name. The
    files of failed and speculative attempts are then never heard of.
    """

    @abstractmethod
    def map(self, split: "Split") -> Iterable[Result]: ...
