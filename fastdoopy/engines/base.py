"""Defines what every engine offers."""

import functools
import itertools
import logging
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from fastdoopy import storage
from fastdoopy.engines.job import BaseJob, Job, Result, SplitJob
from fastdoopy.engines.recovery import guessing, split_tasks, with_recovery
from fastdoopy.engines.work import Task, Work
from fastdoopy.engines.zones import scratch_in_zone
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.runtime.progress import Gauge, Progress

log = logging.getLogger(__name__)


class Engine(ABC):
    """An engine maps a function over tasks, and every job is built on that.

    To add one, implement `run_tasks`. This one can run any job that has no shuffle:

    >>> class OneByOne(fastdoopy.Engine):
    ...     def run_tasks(self, work, tasks, progress=None):
    ...         for task in tasks:
    ...             yield from work.function(task.argument)
    """

    threads: int | None = None
    """This process may use this many threads for its own share of the work."""

    @abstractmethod
    def run_tasks(
        self, work: Work, tasks: Sequence[Task], progress: Progress | None = None
    ) -> Iterator[Any]:
        """Yield the results, in the order of the tasks or, after a shuffle, of the partitions.

        Args:
            work: This holds the function to call, and the job that reduces its values, if any.
            tasks: The function is called with the `argument` of each.
            progress: This is called with the stored bytes that are done, and with their total.
        """

    def run(
        self, job: BaseJob[Result], reads: ReadSet, progress: Progress | None = None
    ) -> Iterator[Result]:
        """Run a job with a task for each split, after staging what the tasks could not see."""
        return self.run_finishing(job, reads, progress)

    def run_finishing(
        self,
        job: BaseJob[Result],
        reads: ReadSet,
        progress: Progress | None,
        finish: Callable[[Iterator[Result]], Any] | None = None,
        most_results: int = sys.maxsize,
    ) -> Iterator[Any]:
        """Run a job whose tasks each deal with their own results, as when they write an output.

        Args:
            job: This is any kind of job.
            reads: The job gets a task for each split of these.
            progress: This is called with the stored bytes that are done, and with their total.
            finish: A task passes all its results to this, and gives only what that returns.
            most_results: Tasks are made larger, where they can be, rather than give more.
        """
        from fastdoopy.engines.staging import staged

        with self.running(), staged(reads.by_member(not job.takes_mates), self) as reads:
            work = _work_on_splits(job, reads.only(), finish)._replace(most_reducers=most_results)

            def run_splits(splits: list[Sample]) -> Iterator[tuple[int, Result]]:
                log.debug("%s: running %d tasks", work.name, len(splits))
                results = self.run_tasks(work, split_tasks(reads, splits), progress)
                # A reduced result belongs to no one split, so none counts as done.
                return zip(itertools.repeat(0), results) if work.shuffle else results

            splits = self.splits(reads, sys.maxsize if work.shuffle else most_results)
            yield from with_recovery(run_splits, reads, splits, self, job.on_fault)

    def splits(self, reads: ReadSet, most: int) -> list[Sample]:
        """Return splits of this engine's size or, if those would be more than `most`, larger."""
        splits = reads.splits(self.size_of_splits)
        if len(splits) <= most:
            return splits
        whole_splits = max(1, most - len({each.source for each in splits}))  # each has a remainder
        factor = math.ceil(len(splits) / whole_splits)
        return reads.splits(lambda path: factor * self.size_of_splits(path))

    def call(
        self, name: str, function: Callable[[Any], Any], arguments: Sequence[Any], cores: int = 1
    ) -> list[Any]:
        """Call a function for each argument in a task of its own, and return the results."""
        if not arguments:
            return []
        work = Work(name, lambda argument: [function(argument)], cores=cores)
        return list(self.run_tasks(work, [Task(argument) for argument in arguments]))

    def sees(self, path: str) -> bool:
        """Tell whether the tasks can reach the file system that a path is on."""
        return bool(storage.root(path)) or not self.home()

    def running(self) -> AbstractContextManager[object]:
        """Enclose several runs, so that they share whatever the engine has to start."""
        return nullcontext()

    def size_of_splits(self, path: str) -> int:
        """Return how many stored bytes of a file one task is to read."""
        from fastdoopy.reading.splits import default_split_size

        return default_split_size(path)

    def cores_of_a_task(self) -> int:
        """Return how many cores to give a task whose program can use several, as a mapper can."""
        return self.threads or 1

    def home(self) -> str | None:
        """Return the user's folder on the cluster's file system, unless tasks see the local one."""
        return None

    def shared_folder(self, near: str | None = None) -> AbstractContextManager[str]:
        """Make a temporary folder that every task can write to: in `near`, if they can see that."""
        if near is not None and storage.root(near):
            return storage.scratch_folder(near)
        if home := self.zone_scratch() or self.home():
            return storage.scratch_folder(home)
        return storage.scratch_folder(self.local_scratch() if near is None else near)

    @contextmanager
    def reading(self, inputs: Sequence[str]) -> Iterator[None]:
        """Enclose work on some inputs, so that temporary files stay in their encryption zone."""
        self._inputs.append(inputs)
        try:
            yield
        finally:
            self._inputs.remove(inputs)

    def zone_scratch(self) -> str | None:
        """Return where temporary files must go, if what is being read is in an encryption zone."""
        return scratch_in_zone(itertools.chain.from_iterable(self._inputs))

    @functools.cached_property
    def _inputs(self) -> list[Sequence[str]]:
        return []

    def local_scratch(self) -> str:
        """Return where temporary files go when the tasks see the local file system."""
        import tempfile

        return tempfile.gettempdir()


def _work_on_splits(
    job: BaseJob[Any], reads: ReadSet, finish: Callable[[Iterator[Any]], Any] | None
) -> Work:
    """Turn a job into work whose tasks each map one split."""
    from fastdoopy.reading.splits import Split

    shuffle = job if isinstance(job, Job) else None

    def map_split(argument: tuple[int, Sample]) -> Iterator[Any]:
        number, split = argument
        with guessing(number, split):
            if isinstance(job, SplitJob):
                outputs = job.map(Split(reads, split))
            else:
                outputs = itertools.chain.from_iterable(
                    job.map_reads(reads.only(split), 1, Gauge(None))
                )
            if shuffle:
                yield from outputs
            elif finish:
                yield number + 1, finish(iter(outputs))
            else:
                yield from ((number + 1, output) for output in outputs)

    return Work(type(job).__name__.strip("_"), map_split, shuffle, job.side_folders, finish)
