"""From settings to the options that run a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import fastdoopy
from fastdoopy.cli.output import progress_bar, tell
from fastdoopy.cli.settings import Settings

if TYPE_CHECKING:
    from fastdoopy.engines import Engine, RunOptions

_SHOWN_COUNTERS = (
    "Launched map tasks",
    "Data-local map tasks",
    "Failed map tasks",
    "Launched reduce tasks",
    "Reduce shuffle bytes",
)


@contextmanager
def running(settings: Settings, description: str) -> Iterator["RunOptions"]:
    engine = _engine(settings)
    with progress_bar(description, settings.quiet) as progress:
        yield {
            "engine": engine,
            "threads": settings.threads,
            "memory": settings.memory,
            "codecs": settings.codecs,
            "progress": progress,
        }
    if settings.engine == "hadoop" and not settings.quiet:
        assert isinstance(engine, fastdoopy.HadoopEngine)
        for job_id, counters in engine.history.items():
            shown = (f"{name}={counters[name]}" for name in _SHOWN_COUNTERS if name in counters)
            tell(f"{job_id}: {', '.join(shown)}")


def _engine(settings: Settings) -> "str | Engine":
    if settings.engine in (None, "local"):
        return "local"
    kind = fastdoopy.HadoopEngine if settings.engine == "hadoop" else fastdoopy.SparkEngine
    return kind(
        queue=settings.queue,
        priority=settings.priority,
        job_name=settings.job_name,
        environment=settings.environment,
        split_size=settings.split_size,
        conf=settings.cluster,
    )
