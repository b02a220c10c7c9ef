"""Runs a job on Dask: on this machine's cores, on a running scheduler, or on Slurm."""

import atexit
import os
import pickle
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastdoopy import storage
from fastdoopy.config.units import parse_size
from fastdoopy.engines import pickling
from fastdoopy.engines.base import Engine
from fastdoopy.engines.cluster import ClusterEngine
from fastdoopy.engines.dask.keys import DaskKeys, read_dask_keys
from fastdoopy.engines.dask.task import MAPPED_FILE, PLAN_FILE, Context
from fastdoopy.engines.plan import Plan, manifest
from fastdoopy.engines.work import Task
from fastdoopy.errors import UsageError, needing
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.runtime.progress import Progress

if TYPE_CHECKING:
    from distributed import Client

    from fastdoopy.engines.dask.clusters import Cluster

SMALLEST_SPLIT = 4 << 20
SPLITS_PER_CORE = 2


@dataclass(kw_only=True)
class DaskEngine(ClusterEngine):
    """The Dask engine needs a file system that all its workers share, and no Hadoop.

    It submits its workers to Slurm if `conf` has `slurm.*` keys. Otherwise it uses `scheduler`, or
    the program's own Dask client, or else `threads` of this machine's cores. docs/slurm.md lists
    the keys.

    >>> engine = fastdoopy.DaskEngine(queue="short", conf={"slurm.jobs": "10"})
    >>> with engine.running():  # so that both jobs have the same workers
    ...     counts = fastdoopy.count("reads.uc", engine=engine)
    ...     fastdoopy.kmers("reads.uc", "kmers.tsv", engine=engine)

    Raises:
        UsageError: A key is wrong, or a setting means nothing where the jobs would run.
    """

    scheduler: "str | Client | None" = None
    """This is a running scheduler's address, the file that it wrote, or a client of it."""
    _cluster: "Cluster | None" = field(default=None, init=False, repr=False)
    _users: int = field(default=0, init=False, repr=False)
    _closing: ExitStack = field(default_factory=ExitStack, init=False, repr=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.priority or self.environment:
            raise UsageError("priority and environment are for the engines spark and hadoop")
        if self._keys.slurm and self.scheduler:
            raise UsageError("a running scheduler has its own workers; leave out the slurm keys")
        if self._is_local and "distributed" in sys.modules:
            with suppress(ValueError):  # the program has made no client
                self.scheduler = sys.modules["distributed"].default_client()

    @property
    def _keys(self) -> DaskKeys:
        return read_dask_keys(self.conf, self.queue, self.job_name)

    @property
    def _is_local(self) -> bool:
        return not (self._keys.slurm or self.scheduler)

    def home(self) -> None:
        return None

    def local_scratch(self) -> str:
        if self._keys.scratch:
            return self._keys.scratch
        if self._is_local:
            return Engine.local_scratch(self)
        if not os.access(os.curdir, os.W_OK):
            raise UsageError("the working folder is read-only; name a shared one as dask.scratch")
        return super().local_scratch()

    def size_of_splits(self, path: str) -> int:
        """On local cores, use smaller splits rather than leave cores idle."""
        if self.split_size:
            return parse_size(self.split_size)
        size = Engine.size_of_splits(self, path)
        if not self._is_local:
            return size
        share = (storage.size(path) or 0) // (SPLITS_PER_CORE * thread_count(self.threads)) + 1
        return min(size, max(SMALLEST_SPLIT, share))

    def cores_of_a_task(self) -> int:
        """Give a task a whole worker by default, so that a node holds one copy of an index."""
        with self.running() as cluster:
            return min(
                self.threads or sys.maxsize, cluster.cores_of_a_worker() or self.threads or 1
            )

    @contextmanager
    def running(self) -> Iterator["Cluster"]:
        with self._lock:
            if self._cluster is None:
                self._cluster = self._closing.enter_context(self._start())
                _close_by_exit(self._closing)
            self._users += 1
        try:
            yield self._cluster
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._cluster = None
                    self._closing.close()

    def _start(self) -> AbstractContextManager["Cluster"]:
        with needing("the Dask engine", "dask"):
            from fastdoopy.engines.dask import clusters

            if self._keys.slurm:
                from fastdoopy.engines.dask.slurm import slurm_cluster

                return slurm_cluster(self._keys.slurm, self.local_scratch(), self._keys.interface)
        if self.scheduler:
            return clusters.running_cluster(self.scheduler)
        return clusters.local_cluster(thread_count(self.threads))

    def _execute(
        self, plan: Plan, tasks: Sequence[Task], stack: ExitStack, progress: Progress | None
    ) -> Iterator[Any]:
        if self.zone_scratch():
            raise UsageError(
                "Dask passes data through a shared folder, outside the inputs' encryption zone; "
                "use the engine local, hadoop or spark"
            )
        cluster = stack.enter_context(self.running())
        from fastdoopy.engines.dask.scheduling import Phase, stop_processes

        _close_by_exit(stack)
        folder, work = stack.enter_context(self.shared_folder()), plan.work
        context = Context(folder, os.getcwd(), self._keys.timeout, work.cores)
        Path(folder, PLAN_FILE).write_bytes(pickling.dump_job(plan))
        sizes = [task.end - task.start for task in tasks]
        total, done = sum(sizes), 0.0
        share_of_mapping = 0.5 if plan.reducers else 1

        def advance(size: float) -> None:
            nonlocal done
            done += size
            if progress:
                progress(round(done), total)

        try:
            mapping = Phase(cluster, context, work.name, manifest(tasks))
            files = mapping.run(lambda task: advance(sizes[task] * share_of_mapping))
            if plan.reducers:
                Path(folder, MAPPED_FILE).write_bytes(pickle.dumps(files))
                reducing = Phase(cluster, context, f"{work.name}.reduce", range(plan.reducers))
                files = reducing.run(lambda _: advance(total / 2 / plan.reducers))
        finally:
            stop_processes(cluster, context)
        return (pickle.loads(result) for file in files for _, result in file.read(folder))


def _close_by_exit(stack: ExitStack) -> None:
    """Close a stack while Python still can, even if a job's results are never read to the end."""
    atexit.register(stack.close)
    stack.callback(atexit.unregister, stack.close)
