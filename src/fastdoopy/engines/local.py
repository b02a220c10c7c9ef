"""Runs a job on this machine's threads."""

import threading
from collections.abc import Iterator
from contextlib import closing

from fastdoopy import storage
from fastdoopy.containers import open_container
from fastdoopy.engines.job import Job, Result, Value
from fastdoopy.engines.shuffle import Shuffle
from fastdoopy.parallel import ordered_map
from fastdoopy.progress import Progress
from fastdoopy.reading import map_batches
from fastdoopy.records.batch import column_set


def run_local(
    job: Job[Value, Result], paths: list[str], threads: int, progress: Progress | None
) -> Iterator[Result]:
    shuffle = Shuffle(job)
    _map(job, paths, shuffle, threads, progress)

    def reduce(partition: int) -> list[Result]:
        return list(job.reduce(partition, shuffle.take(partition)))

    for results in ordered_map(reduce, range(job.partitions), min(threads, job.partitions)):
        yield from results


def _map(
    job: Job[Value, Result],
    paths: list[str],
    shuffle: Shuffle[Value],
    threads: int,
    progress: Progress | None,
) -> None:
    columns = column_set(job.columns)
    sizes = [storage.size(path) for path in paths]
    total = None if None in sizes else sum(filter(None, sizes))
    positions = [0] * len(paths)
    # One gzip stream cannot keep the threads busy, but several can. A pipe stays on the caller's
    # thread, where Ctrl-C can reach it.
    files_at_once = 1 if total is None else min(threads, len(paths))
    threads_each = min(threads, max(2, threads // files_at_once))
    abandoned = threading.Event()

    def map_file(source: int) -> None:
        with open_container(paths[source]) as container:
            for pairs in map_batches(
                lambda batch: list(job.map(batch)),
                container,
                source,
                columns,
                job.overlap,
                threads_each,
            ):
                if abandoned.is_set():
                    return
                shuffle.add(pairs)
                positions[source] = container.position
                if progress:
                    progress(sum(positions), total)

    with closing(ordered_map(map_file, range(len(paths)), files_at_once, abandoned)) as files:
        for _ in files:
            pass
