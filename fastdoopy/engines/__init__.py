"""Runs jobs, on local threads or on a cluster."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, TypedDict, Unpack

from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.config.declarations import checked, parameters
from fastdoopy.config.options import ON_A_CLUSTER, RUNNING, Choice, LocalPath, Option, Size, Traits
from fastdoopy.engines.base import Engine
from fastdoopy.engines.job import BaseJob, Job, MapJob, Result, SplitJob
from fastdoopy.engines.local import LocalEngine
from fastdoopy.engines.work import Task, Work
from fastdoopy.errors import UsageError
from fastdoopy.reading.read_set import Reads, ReadSet
from fastdoopy.references.search import Reference
from fastdoopy.runtime.parallel import Threads
from fastdoopy.runtime.progress import Progress

__all__ = [
    "BaseJob",
    "Engine",
    "EngineOptions",
    "Job",
    "LocalEngine",
    "MapJob",
    "RunOptions",
    "SplitJob",
    "Task",
    "Work",
    "choose_engine",
    "run",
    "run_job",
]

log = logging.getLogger(__name__)

_CLUSTER: Traits = {
    "is_tuning": True,
    "section": ON_A_CLUSTER,
    "engines": ("dask", "spark", "hadoop"),
}
_DASK: Traits = {**_CLUSTER, "engines": ("dask",)}
_YARN: Traits = {**_CLUSTER, "engines": ("spark", "hadoop")}
_ENGINES = ("local", "dask", "spark", "hadoop")


class EngineOptions(TypedDict, total=False):
    """Engine options are the keywords that say where and how a job runs."""

    threads: Threads
    memory: Annotated[
        int | str | None,
        Size("Memory for a job's data; any more goes to $TMPDIR.", is_tuning=True, section=RUNNING),
    ]
    engine: Annotated[
        str | Engine,
        Choice(
            "Where to run; for Slurm, dask.",
            _ENGINES,
            default="local",
            is_tuning=True,
            section=ON_A_CLUSTER,
        ),
    ]
    scheduler: Annotated[
        str | None,
        Option("A running Dask scheduler, or its file.", metavar="ADDRESS", **_DASK),
    ]
    queue: Annotated[str | None, Option("The YARN queue, or the Slurm partition.", **_CLUSTER)]
    priority: Annotated[str | None, Option("The job's priority on YARN.", metavar="LEVEL", **_YARN)]
    job_name: Annotated[str | None, Option("The job's name.", **_CLUSTER)]
    environment: Annotated[
        str | None, LocalPath("A packed Python environment for the nodes.", **_YARN)
    ]
    split_size: Annotated[
        int | str | None,
        Size("How much of a file a task reads.  [default: an HDFS block, or 128M]", **_CLUSTER),
    ]
    conf: Mapping[str, str]
    """These are keys for Hadoop, Spark, Dask and Slurm."""
    codecs: Iterable[BlockCodec]
    """These are looked at first when an archive names its codec."""
    progress: Progress | None


class RunOptions(EngineOptions, total=False):
    """Run options are the keywords of every function that runs a job."""

    reference: Reference


@checked
def run(job: BaseJob[Result], inputs: Reads, **options: Unpack[RunOptions]) -> Iterator[Result]:
    """Run a job, and yield its results in the order of its partitions or else of its input.

    >>> results = list(fastdoopy.run(job, fastdoopy.open("R1.fq.gz", "R2.fq.gz"), threads=8))

    Args:
        job: This is a Job, a MapJob, a SplitJob or a RecordJob.
        inputs: These are paths, folders and globs, or a reader from `open`, or a slice of one.
        options: `engine` is "local", "dask", "spark", "hadoop", or an engine object.

    Returns:
        The results come from an iterator, and the job runs as that is read.

    Raises:
        UsageError: An option is wrong, or means nothing to the engine.
        FormatError: An input is not valid FASTA or FASTQ.
        StorageError: An input cannot be found or read.
        JobError: The job's own code failed in another process.
    """
    return run_job(job, ReadSet.of(inputs, codecs=Codecs.of(options)), options)


def run_job(job: BaseJob[Result], reads: ReadSet, options: RunOptions) -> Iterator[Result]:
    """Run a job with options that have been checked."""
    return choose_engine(options).run(job, reads, options.get("progress"))


def choose_engine(options: RunOptions) -> Engine:
    """Make the engine that some options ask for, and refuse any that it would not heed."""
    engine = options.get("engine", "local")
    everything: dict[str, Any] = dict(options)
    given = {}
    for key, option, _ in parameters(run).values():
        if option and "engines" in option.traits and everything.get(key) is not None:
            if engine not in option.traits["engines"]:
                name, engines = key.replace("_", "-"), " or ".join(option.traits["engines"])
                raise UsageError(f"{name} is for a cluster; it needs the engine {engines}")
            given[key] = everything[key]
    if conf := options.get("conf") or getattr(engine, "conf", None):
        _warn_of_unheeded_s3_keys(conf)
    if isinstance(engine, Engine):
        return engine
    if engine == "local":
        return LocalEngine(options.get("threads"), options.get("memory"))
    given |= {key: everything[key] for key in ("threads", "memory", "conf") if key in everything}
    if engine == "dask":
        from fastdoopy.engines.dask import DaskEngine

        return DaskEngine(**given)
    if engine == "hadoop":
        from fastdoopy.engines.hadoop import HadoopEngine

        return HadoopEngine(**given)
    if engine == "spark":
        from fastdoopy.engines.spark import SparkEngine

        return SparkEngine(**given)
    raise UsageError(f"the engine must be one of {', '.join(_ENGINES)}, not {engine!r}")


def _warn_of_unheeded_s3_keys(conf: Mapping[str, str]) -> None:
    """Tell the user of keys that they may expect to choose a server, or to encrypt an output."""
    from fastdoopy.storage import hadoop_conf

    if unheeded := dict(hadoop_conf.s3_keys_in(conf).items() - hadoop_conf.job_keys().items()):
        log.warning(
            "conf gives %s only to Hadoop and Spark; give it to fastdoopy.using_s3_keys too",
            min(unheeded),
        )
