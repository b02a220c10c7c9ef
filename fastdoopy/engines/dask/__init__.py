"""Runs a job on Dask: on this machine's cores, on a running scheduler, or on Slurm."""

import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastdoopy.engines import pickling
from fastdoopy.engines.cluster import ClusterEngine
from fastdoopy.engines.dask.task import MAPPED_FILE, PLAN_FILE, Context
from fastdoopy.engines.plan import Plan, manifest
from fastdoopy.engines.work import Task
from fastdoopy.errors import UsageError, needing
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.runtime.progress import Gauge, Progress

if TYPE_CHECKING:
    from distributed import Client

    from fastdoopy.engines.dask.clusters import Cluster


@dataclass(kw_only=True)
class DaskEngine(ClusterEngine):
    """The Dask engine needs a file system that all its workers share, and no Hadoop."""

    scheduler: "str | Client | None" = None
    _cluster: "Cluster | None" = field(default=None, init=False, repr=False)

    def home(self) -> None:
        return None

    def local_scratch(self) -> str:
        import tempfile

        return os.curdir if self.scheduler else tempfile.gettempdir()

    @contextmanager
    def running(self) -> Iterator[None]:
        if self._cluster:
            yield
            return
        with self._start() as self._cluster:
            try:
                yield
            finally:
                self._cluster = None

    def _start(self) -> AbstractContextManager["Cluster"]:
        with needing("the Dask engine", "dask"):
            from fastdoopy.engines.dask import clusters
        if self.scheduler:
            return clusters.running_cluster(self.scheduler)
        return clusters.local_cluster(thread_count(self.threads))

    def _execute(
        self, plan: Plan, tasks: Sequence[Task], stack: ExitStack, progress: Progress | None
    ) -> Iterator[Any]:
        from fastdoopy.engines.dask.scheduling import end_job, run_phase

        assert self._cluster
        if self.zone_scratch():
            raise UsageError(
                "Dask passes data through a shared folder, outside the inputs' encryption zone; "
                "use the engine local, hadoop or spark"
            )
        folder = stack.enter_context(self.shared_folder())
        context = Context(folder, os.getcwd(), 600)
        Path(folder, PLAN_FILE).write_bytes(pickling.dump_job(plan))
        sizes = [task.end - task.start for task in tasks]
        gauge = Gauge(progress, sizes)
        try:
            outputs = run_phase(
                self._cluster, context, "map", manifest(tasks), lambda n: gauge.advance(sizes[n])
            )
            if plan.reducers:
                Path(folder, MAPPED_FILE).write_bytes(pickle.dumps(outputs))
                outputs = run_phase(
                    self._cluster, context, "reduce", range(plan.reducers), lambda _: None
                )
        finally:
            end_job(self._cluster, context)
        return (pickle.loads(result) for output in outputs for _, result in output.read(folder))
