"""Holds what the Dask, Hadoop and Spark engines share."""

import os
import sys
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastdoopy import storage
from fastdoopy.config.units import parse_size
from fastdoopy.engines.base import Engine
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.plan import Plan
from fastdoopy.engines.work import Task, Work
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import hadoop_conf

LOCALITY_JAR = os.path.join(os.path.dirname(__file__), "locality", "locality.jar")
LOCALITY_FORMAT = "fastdoopy.LocalityInputFormat"
ENVIRONMENT_LINK = "fastdoopy-environment"
TASK_MEMORY = 256 << 20


@dataclass(kw_only=True)
class ClusterEngine(Engine):
    """A cluster engine runs its tasks on other machines, as docs/clusters.md describes."""

    queue: str | None = None
    """Jobs wait in this queue of YARN, or in this partition of Slurm."""
    priority: str | None = None
    """YARN gives jobs this priority."""
    job_name: str | None = None
    """The cluster shows jobs under this name."""
    environment: str | None = None
    """This is a packed Python environment with bin/python, for nodes that lack ours."""
    split_size: int | str | None = None
    """A task reads this many stored bytes, such as "256M". On HDFS the default is one block."""
    threads: int | None = None
    memory: int | str | None = None
    """A map task holds no more of its values than this, and never over 256 MiB."""
    conf: Mapping[str, str] = field(default_factory=dict)
    """These keys are for Hadoop, Spark, Dask and Slurm, as in a job file."""

    @abstractmethod
    def _execute(
        self, plan: Plan, tasks: Sequence[Task], stack: ExitStack, progress: Progress | None
    ) -> Iterator[Any]:
        """Run every task, and only then return the results, which `stack` keeps readable."""

    def run_tasks(
        self, work: Work, tasks: Sequence[Task], progress: Progress | None = None
    ) -> Iterator[Any]:
        if not tasks:
            return
        with ExitStack() as stack:
            stack.enter_context(self.running())
            memory = min(parse_size(self.memory or TASK_MEMORY), TASK_MEMORY)
            plan = Plan(work, memory, self._count_reducers(work, len(tasks)))
            try:
                results = self._execute(plan, tasks, stack, progress)
            except TaskError as failure:
                raise failure.cause from None
            yield from results

    def _count_reducers(self, work: Work, tasks: int) -> int:
        """Return the number of reduce tasks, which is 0 without a shuffle."""
        if work.shuffle is None:
            return 0
        wanted = min(self._wanted_reducers(tasks), work.most_reducers or sys.maxsize)
        return max(1, min(work.shuffle.most_reducers, wanted))

    def _wanted_reducers(self, tasks: int) -> int:
        """Return how many reduce tasks suit some number of map tasks."""
        return tasks

    def size_of_splits(self, path: str) -> int:
        if self.split_size:
            return parse_size(self.split_size)
        conf = hadoop_conf.load(self.conf)
        size = super().size_of_splits(path)
        least = parse_size(conf.get("mapreduce.input.fileinputformat.split.minsize", 1))
        most = parse_size(conf.get("mapreduce.input.fileinputformat.split.maxsize", size))
        return max(least, min(most, size))

    def home(self) -> str | None:
        home = hadoop_conf.on_default(".", hadoop_conf.load(self.conf))
        return home if storage.root(home) else None

    def local_scratch(self) -> str:
        return os.curdir  # which the nodes share, unlike $TMPDIR

    def _environment_uri(self) -> str:
        """Return the URI of the packed Python, with the name that it has in a task's folder."""
        assert self.environment
        path = storage.absolute(storage.expand_one(self.environment))
        return f"{path if storage.root(path) else Path(path).as_uri()}#{ENVIRONMENT_LINK}"

    def _side_archives(self, work: Work) -> list[str]:
        """Upload the side folders, unless the tasks see local files, and return their URIs."""
        home = self.home() if work.side_folders else None
        return [folder.upload(home) for folder in work.side_folders] if home else []
