"""Says what one task of a cluster does, on whichever framework it runs."""

import base64
import bisect
import functools
import itertools
import os
import pickle
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from fastdoopy import storage
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.pickling import dump_value
from fastdoopy.engines.shuffle import Combiner
from fastdoopy.engines.work import Task, Work
from fastdoopy.errors import JobError
from fastdoopy.storage import hadoop_conf

NO_VALUE = b""  # sent to every partition, so that even an empty one is reduced


@dataclass(frozen=True)
class Plan:
    """A plan is all that a task needs besides its line of the manifest."""

    work: Work
    memory: int
    """A map task holds this much of its values, to combine them."""
    reducers: int = 0
    """With a shuffle, this many tasks each reduce a run of its partitions."""
    user: str = field(default_factory=lambda: hadoop_conf.user(hadoop_conf.load({})))
    hadoop_keys: dict[str, str] = field(default_factory=hadoop_conf.keys_for_tasks)
    job_keys: dict[str, str] = field(default_factory=hadoop_conf.job_keys)

    def reducer_of(self, partition: int) -> int:
        """Return the number of the reduce task that takes a partition."""
        return bisect.bisect_right(self._first_partitions, partition) - 1

    def partitions_of(self, reducer: int) -> range:
        """Return the partitions that a reduce task takes."""
        assert self.work.shuffle
        bounds = [*self._first_partitions, self.work.shuffle.partitions]
        return range(bounds[reducer], bounds[reducer + 1])

    @functools.cached_property
    def _first_partitions(self) -> list[int]:
        """Start each reducer where the job expects its share to, but give each a partition."""
        job, firsts = self.work.shuffle, [0]
        assert job
        for reducer in range(1, self.reducers):
            latest = job.partitions - (self.reducers - reducer)
            share = reducer / self.reducers
            firsts.append(
                bisect.bisect_left(
                    range(job.partitions), share, firsts[-1] + 1, latest, key=job.share_before
                )
            )
        return firsts

    def act_for_user(self) -> None:
        """Use the submitter's name. Without Kerberos, a container runs as YARN's own user."""
        os.environ.setdefault("HADOOP_USER_NAME", self.user)
        hadoop_conf.enter_task(self.hadoop_keys)
        hadoop_conf.use_job_keys(self.job_keys)

    def map(self, line: str) -> Iterator[tuple[int, bytes]]:
        """Yield pickles, each with its partition or, with no shuffle, with the task's number."""
        *_, number, argument = line.split()
        with self._running():
            outputs = self.work.function(pickle.loads(base64.b64decode(argument)))
            if self.work.shuffle is None:
                yield from ((int(number), dump_value(result)) for result in outputs)
                return
            if int(number) == 0:
                yield from ((each, NO_VALUE) for each in range(self.work.shuffle.partitions))
            combiner = Combiner(self.work.shuffle, self.memory)
            for pair in outputs:
                combiner.add([pair])
                if combiner.is_full:
                    yield from _pickled(combiner.drain())
            yield from _pickled(combiner.drain())

    def reduce(self, pairs: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
        """Turn one reducer's pickled values, in the order of their partitions, into results.

        Each result is pickled, and comes with a partition that gives its place in the order.
        """
        with self._running():
            pairs = iter(pairs)
            if (first := next(pairs, None)) is None:
                return
            results = self._reduced(itertools.chain([first], pairs))
            if finish := self.work.finish:
                yield first[0], dump_value(finish(result for _, result in results))
            else:
                yield from _pickled(results)

    def _reduced(self, pairs: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, Any]]:
        assert self.work.shuffle
        previous = None
        for partition, group in itertools.groupby(pairs, itemgetter(0)):
            if self.work.finish and previous not in (None, partition - 1):
                raise JobError("the shuffle did not give a reducer one run of partitions")
            previous = partition
            values = (pickle.loads(value) for _, value in group if value != NO_VALUE)
            for result in self.work.shuffle.reduce(partition, values):
                yield partition, result

    @contextmanager
    def _running(self) -> Iterator[None]:
        self.act_for_user()
        try:
            yield
        except Exception as error:
            raise TaskError.of(error) from None


def _pickled(pairs: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, bytes]]:
    return ((partition, dump_value(value)) for partition, value in pairs)


def manifest(tasks: Sequence[Task]) -> list[str]:
    """Write a line for each task. LocalityInputFormat reads its first three fields."""
    uris = {path: _hdfs_uri(path) for path in {task.path for task in tasks}}
    return [
        f"{uris[path]} {start} {end} {number} {base64.b64encode(pickle.dumps(argument)).decode()}"
        for number, (argument, path, start, end) in enumerate(tasks)
    ]


def write_manifest(tasks: Sequence[Task], folder: str) -> str:
    """Store the manifest in a folder, and return its path."""
    path = f"{folder}/manifest"
    with storage.create(path, force=False) as out:
        out.write("".join(f"{line}\n" for line in manifest(tasks)).encode())
    return path


def _hdfs_uri(path: str) -> str:
    root = storage.root(path)
    return root + urllib.parse.quote(path[len(root) :]) if storage.is_on_hdfs(path) else "-"
