"""Runs jobs over all the reads of a binning."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from numpy.typing import NDArray

from fastdoopy.engines import BaseJob, Engine
from fastdoopy.jobs.binning import read_values
from fastdoopy.jobs.binning.reads import NumberedReads
from fastdoopy.runtime.progress import Progress


class Passes(NamedTuple):
    """This makes passes over some reads. Temporary files go in the folder `near`, if they can."""

    reads: NumberedReads
    engine: Engine
    progress: Progress | None
    near: str

    def run(self, job: BaseJob[Any]) -> Iterator[Any]:
        """Yield the results of a job."""
        return self.engine.run(job, self.reads.read_set, self.progress)

    def run_finishing(
        self, job: BaseJob[Any], finish: Callable[[Iterator[Any]], Any], most_results: int
    ) -> Iterator[Any]:
        """Yield what `finish` makes, in each task, of that task's results."""
        reads = self.reads.read_set
        return self.engine.run_finishing(job, reads, self.progress, finish, most_results)

    def shared(self, values: NDArray[Any]) -> AbstractContextManager[read_values.ReadValues]:
        """Let the tasks of the passes in a `with` block look up a value for each read."""
        return read_values.shared(values, self.engine, self.near)
