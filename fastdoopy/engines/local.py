"""Runs a job on this machine's threads."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.config.units import parse_size
from fastdoopy.containers import open_container
from fastdoopy.engines.base import Engine
from fastdoopy.engines.job import Job, MapJob, Result, SplitJob, Stage
from fastdoopy.engines.shuffle import Shuffle, size_of
from fastdoopy.reading.mapping import map_batches
from fastdoopy.records.batch import column_set
from fastdoopy.runtime.parallel import abandonment, ordered_map, thread_count
from fastdoopy.runtime.progress import Progress

if TYPE_CHECKING:
    from fastdoopy.reading.splits import Split

RESULTS_AHEAD = 16 << 20  # bytes, for each batch or partition


def memory_budget(memory: int | str | None) -> int:
    """`memory`, or by default a quarter of the machine's, up to 4 GiB."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(installed // 4, 4 << 30) if memory is None else parse_size(memory)


class LocalEngine(Engine):
    """`memory` is what a job's mapped values may take before they spill to $TMPDIR."""

    def __init__(self, threads: int | None = None, memory: int | str | None = None) -> None:
        self.threads = thread_count(threads)
        self.memory = memory_budget(memory)

    def run_files(
        self, job: Stage[Result], paths: Sequence[str], codecs: Codecs, progress: Progress | None
    ) -> Iterator[Result]:
        if isinstance(job, SplitJob):
            return super().run_files(job, paths, codecs, progress)
        inputs = _Inputs(paths, codecs, progress)
        if isinstance(job, MapJob):
            sources = range(len(paths))
            return (
                r for source in sources for rs in inputs.map(job, source, self.threads) for r in rs
            )
        # One gzip stream cannot keep the threads busy, but several can.
        at_once = 1 if inputs.total is None else min(self.threads, len(paths))
        each = min(self.threads, max(2, self.threads // at_once))
        return self._shuffle(
            job, range(len(paths)), lambda job, source: inputs.map(job, source, each), at_once
        )

    def run_splits(
        self, job: Stage[Result], splits: Sequence["Split"], progress: Progress | None
    ) -> Iterator[Result]:
        from fastdoopy.engines.tasks import map_split

        if isinstance(job, Job):
            return self._shuffle(
                job, splits, lambda job, split: [list(map_split(job, split))], self.threads
            )
        outcomes = ordered_map(lambda split: list(map_split(job, split)), splits, self.threads)
        return _with_progress(splits, outcomes, progress)

    def _shuffle(
        self,
        stage: Stage[Result],
        parts: Sequence[Any],
        map_part: Callable[[Any, Any], Any],
        at_once: int,
    ) -> Iterator[Result]:
        assert isinstance(stage, Job)
        job: Job[Any, Result] = stage
        with ExitStack() as stack:
            if job.holds_gil and self.threads > 1:
                from fastdoopy.engines.workers import InProcesses

                job = stack.enter_context(closing(InProcesses(job)))
            shuffle = stack.enter_context(closing(Shuffle(job, self.memory, self.threads)))

            def gather(part: object) -> None:
                is_abandoned = abandonment()
                for pairs in map_part(job, part):
                    if is_abandoned():
                        return
                    shuffle.add(pairs)

            def reduce(partition: int) -> Iterator[Result]:
                return _begun(job.reduce(partition, shuffle.take(partition)))

            list(ordered_map(gather, parts, at_once))
            for results in ordered_map(
                reduce, range(job.partitions), min(self.threads, job.partitions)
            ):
                yield from results


def _with_progress(
    splits: Sequence["Split"], outcomes: Iterator[list[Result]], progress: Progress | None
) -> Iterator[Result]:
    done, total = 0, sum(split.end - split.start for split in splits)
    for results, split in zip(outcomes, splits, strict=True):
        done += split.end - split.start
        if progress:
            progress(done, total)
        yield from results


def _begun(results: Iterable[Result]) -> Iterator[Result]:
    """Work out the first few results here, and leave any more to whoever consumes them."""
    head: deque[Result] = deque()
    rest, size = iter(results), 0
    for result in rest:
        head.append(result)
        size += size_of(result)
        if size > RESULTS_AHEAD:
            break
    return itertools.chain((head.popleft() for _ in range(len(head))), rest)


class _Inputs:
    def __init__(self, paths: Sequence[str], codecs: Codecs, progress: Progress | None) -> None:
        self._paths, self._codecs, self._progress = paths, codecs, progress
        sizes = [storage.size(path) for path in paths]
        self.total = None if None in sizes else sum(filter(None, sizes))
        self._positions = [0] * len(paths)

    def map(
        self, job: Job[Any, Any] | MapJob[Any], source: int, threads: int
    ) -> Iterator[Iterable[Any]]:
        """What `job.map` gives for each batch of one input."""
        columns = column_set(job.columns)
        gather: Callable[[Iterable[Any]], Iterable[Any]] = list if isinstance(job, Job) else _begun
        with open_container(self._paths[source], self._codecs) as container:
            for outcome in map_batches(
                lambda batch: gather(job.map(batch)),
                container,
                source,
                columns,
                job.overlap,
                threads,
            ):
                if self._progress:
                    self._positions[source] = container.position
                    self._progress(sum(self._positions), self.total)
                yield outcome
