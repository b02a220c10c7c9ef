"""Runs a job on this machine's threads."""

from collections.abc import Iterator

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_container
from fastdoopy.engines.job import Job, Result, Value
from fastdoopy.engines.shuffle import Shuffle
from fastdoopy.parallel import abandonment, ordered_map
from fastdoopy.progress import Progress
from fastdoopy.reading.mapping import map_batches
from fastdoopy.records.batch import column_set


def run_local(
    job: Job[Value, Result],
    paths: list[str],
    codecs: Codecs,
    threads: int,
    progress: Progress | None,
) -> Iterator[Result]:
    shuffle, columns = Shuffle(job), column_set(job.columns)
    sizes = [storage.size(path) for path in paths]
    total = None if None in sizes else sum(filter(None, sizes))
    positions = [0] * len(paths)
    # One gzip stream cannot keep the threads busy, but several can.
    files_at_once = 1 if total is None else min(threads, len(paths))
    threads_each = min(threads, max(2, threads // files_at_once))

    def map_file(source: int) -> None:
        is_abandoned = abandonment()
        with open_container(paths[source], codecs) as container:
            for pairs in map_batches(
                lambda batch: list(job.map(batch)),
                container,
                source,
                columns,
                job.overlap,
                threads_each,
            ):
                if is_abandoned():
                    return
                shuffle.add(pairs)
                positions[source] = container.position
                if progress:
                    progress(sum(positions), total)

    def reduce(partition: int) -> list[Result]:
        return list(job.reduce(partition, shuffle.take(partition)))

    list(ordered_map(map_file, range(len(paths)), files_at_once))
    for results in ordered_map(reduce, range(job.partitions), min(threads, job.partitions)):
        yield from results
