"""Runs a plan's tasks in Spark's Python workers."""

import itertools
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fastdoopy.engines import liveness
from fastdoopy.engines.plan import Plan

Pair = tuple[int, bytes]


@dataclass(frozen=True)
class TaskFunctions:
    """These are the functions that Spark applies to its partitions."""

    pickled_plan: bytes
    timeout: float
    """A task may be idle for this many seconds. Spark itself would wait for ever."""

    def map(self, lines: Iterable[str]) -> Iterator[Pair]:
        """Run the task of each line of the manifest."""
        for line in lines:
            with self._running() as plan:
                yield from liveness.counting_steps(plan.map(line))

    def reduce(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Reduce one run of partitions."""
        pairs = iter(pairs)
        head = list(itertools.islice(pairs, 1))  # a wait for Spark's shuffle is not a hang of ours
        with self._running() as plan:
            values = liveness.counting_steps(itertools.chain(head, pairs))
            yield from liveness.counting_steps(plan.reduce(values))

    @contextmanager
    def _running(self) -> Iterator[Plan]:
        """Watch a task, and put its temporary files on the disks that Spark has for them."""
        folders, usual = os.environ["SPARK_LOCAL_DIRS"].split(","), tempfile.tempdir
        tempfile.tempdir = folders[os.getpid() % len(folders)]
        try:
            with liveness.watched(self.timeout):
                yield pickle.loads(self.pickled_plan)
        finally:
            tempfile.tempdir = usual  # the worker goes on to serve other jobs
