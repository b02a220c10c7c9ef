"""Runs jobs."""

from collections.abc import Iterable, Iterator
from typing import TypedDict, Unpack

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.engines.base import Engine
from fastdoopy.engines.job import Job, MapJob, Result, SplitJob, Stage
from fastdoopy.engines.local import LocalEngine
from fastdoopy.errors import UsageError
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import Paths

__all__ = [
    "Engine",
    "Job",
    "LocalEngine",
    "MapJob",
    "RunOptions",
    "SplitJob",
    "choose_engine",
    "run",
]


class RunOptions(TypedDict, total=False):
    """How any job is run. `threads` and `memory` are for the local engine."""

    engine: str | Engine
    threads: int | None
    memory: int | str | None
    codecs: Iterable[BlockCodec]
    progress: Progress | None


def run(job: Stage[Result], inputs: Paths, **options: Unpack[RunOptions]) -> Iterator[Result]:
    """The results of a job, in the order of its partitions or else of its input.

    `engine` is "local" (the default), "spark", "hadoop" or an engine with its own settings.
    """
    codecs = Codecs(options.get("codecs", ()))
    return choose_engine(options).run_files(
        job, storage.expand(inputs), codecs, options.get("progress")
    )


def choose_engine(options: RunOptions) -> Engine:
    if unknown := options.keys() - RunOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    engine = options.get("engine", "local")
    if engine == "local":
        return LocalEngine(options.get("threads"), options.get("memory"))
    if engine == "hadoop":
        from fastdoopy.engines.hadoop import HadoopEngine

        return HadoopEngine()
    if engine == "spark":
        from fastdoopy.engines.spark import SparkEngine

        return SparkEngine()
    if not isinstance(engine, Engine):
        raise UsageError(f"the engine must be local, spark or hadoop, not {engine!r}")
    return engine
