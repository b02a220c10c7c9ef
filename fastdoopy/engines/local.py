"""Runs jobs on this machine's threads."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

from fastdoopy import storage
from fastdoopy.config.units import parse_size
from fastdoopy.engines.base import Engine
from fastdoopy.engines.job import BaseJob, Job, Result, SplitJob, prefetched
from fastdoopy.engines.shuffle import Shuffle
from fastdoopy.engines.work import Task, Work
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.runtime.limits import usable_memory
from fastdoopy.runtime.parallel import abandonment_check, ordered_map, thread_count
from fastdoopy.runtime.progress import Gauge, Progress

LARGEST_DEFAULT_MEMORY = 4 << 30
SMALLEST_SPLIT = 256 << 10
SPLITS_PER_THREAD = 4


class LocalEngine(Engine):
    """The local engine runs a job in this process.

    >>> fastdoopy.count("reads.uc", engine=fastdoopy.LocalEngine(threads=4, memory="2G"))

    Args:
        threads: By default, there is one for each core that the process may use.
        memory: A job's mapped values spill to $TMPDIR beyond this. By default it is a quarter of
            what the process may use, up to 4 GiB.

    Raises:
        UsageError: The number of threads is out of range, or `memory` is not a size.
    """

    def __init__(self, threads: int | None = None, memory: int | str | None = None) -> None:
        self.threads: int = thread_count(threads)
        default = min(usable_memory() // 4, LARGEST_DEFAULT_MEMORY)
        self.memory = default if memory is None else parse_size(memory)

    def run(
        self, job: BaseJob[Result], reads: ReadSet, progress: Progress | None = None
    ) -> Iterator[Result]:
        """Run a job on whole files, whose batches the threads share."""
        reads = reads.by_member(not job.takes_mates)
        with ExitStack() as stack:
            if job.holds_gil and self.threads > 1:
                from fastdoopy.engines.workers import in_processes

                job = stack.enter_context(in_processes(job))
            if isinstance(job, SplitJob):
                yield from super().run(job, reads, progress)
            elif isinstance(job, Job):
                yield from self._shuffle_files(job, reads, reads.gauge(progress))
            else:
                outputs = job.map_reads(reads, self.threads, reads.gauge(progress))
                yield from itertools.chain.from_iterable(outputs)

    def run_tasks(
        self, work: Work, tasks: Sequence[Task], progress: Progress | None = None
    ) -> Iterator[Any]:
        gauge = Gauge(progress, (task.end - task.start for task in tasks))

        def run_task(task: Task) -> list[Any]:
            outputs = list(work.function(task.argument))
            gauge.advance(task.end - task.start)
            return outputs

        if not work.shuffle:
            return itertools.chain.from_iterable(ordered_map(run_task, tasks, self.threads))
        results = self._shuffle(work.shuffle, lambda task: [run_task(task)], tasks, self.threads)
        return map(work.finish, [results]) if work.finish else results

    def size_of_splits(self, path: str) -> int:
        share = (storage.size(path) or 0) // (SPLITS_PER_THREAD * self.threads) + 1
        return min(super().size_of_splits(path), max(SMALLEST_SPLIT, share))

    def _shuffle_files(
        self, job: Job[Any, Result], reads: ReadSet, gauge: Gauge
    ) -> Iterator[Result]:
        """Run a job with a shuffle, reading several of its inputs at once."""
        # One gzip stream cannot keep the threads busy, but several can. Pipes must all be read
        # at once, since they may have one writer.
        parts = list(reads.parts())
        pipes = sum(storage.is_pipe(reads.files.absolute(each.needed_paths[0])) for each in parts)
        at_once = max(1, pipes, min(self.threads, len(parts)))
        threads = min(self.threads, max(2, self.threads // at_once))
        return self._shuffle(
            job, lambda part: job.map_reads(reads.only(part), threads, gauge), parts, at_once
        )

    def _shuffle(
        self,
        job: Job[Any, Result],
        map_part: Callable[[Any], Iterable[Iterable[tuple[int, Any]]]],
        parts: Sequence[Any],
        at_once: int,
    ) -> Iterator[Result]:
        """Map `at_once` inputs at a time into a shuffle, and then reduce its partitions."""
        with closing(Shuffle(job, self.memory, self.threads)) as shuffle:

            def gather(part: object) -> None:
                is_abandoned = abandonment_check()
                for pairs in map_part(part):
                    if is_abandoned():
                        return
                    shuffle.add(pairs)

            def reduce(partition: int) -> Iterator[Result]:
                return prefetched(job.reduce(partition, shuffle.take(partition)))

            list(ordered_map(gather, parts, at_once))
            reducers = min(self.threads, job.partitions)
            for results in ordered_map(reduce, range(job.partitions), reducers):
                yield from results
