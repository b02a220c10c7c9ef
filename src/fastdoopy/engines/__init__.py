"""Runs jobs."""

from collections.abc import Iterable, Iterator

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.engines.job import Job, Result, Value
from fastdoopy.engines.local import run_local
from fastdoopy.parallel import thread_count
from fastdoopy.progress import Progress
from fastdoopy.storage import Paths

__all__ = ["Job", "run"]


def run(
    job: Job[Value, Result],
    inputs: Paths,
    *,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
    progress: Progress | None = None,
) -> Iterator[Result]:
    """The results of a job, in the order of its partitions."""
    return run_local(job, storage.expand(inputs), Codecs(codecs), thread_count(threads), progress)
