"""What one task of a cluster does, on whichever framework it runs."""

import getpass
import itertools
import os
import pickle
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from fastdoopy import storage
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.job import Job, MapJob, SplitJob, Stage
from fastdoopy.engines.pickling import dump_value
from fastdoopy.engines.shuffle import Combiner
from fastdoopy.reading.splits import Split

MAP_BUFFER = 256 << 20
NO_VALUE = b""  # sent to every partition, so that even an empty one is reduced


def map_split(job: Stage[Any], split: Split) -> Iterator[Any]:
    if isinstance(job, SplitJob):
        yield from job.map(split)
        return
    assert isinstance(job, Job | MapJob)
    for batch in split.batches(job.columns, overlap=job.overlap):
        yield from job.map(batch)


@dataclass(frozen=True)
class Plan:
    """All that a task needs besides its line of the manifest. Its size follows only the files'."""

    job: Stage[Any]
    files: dict[int, Split]
    user: str = field(
        default_factory=lambda: os.environ.get("HADOOP_USER_NAME") or getpass.getuser()
    )

    @classmethod
    def of(cls, job: Stage[Any], splits: Sequence[Split]) -> "Plan":
        return cls(job, {split.source: split for split in splits})

    def act_for_user(self) -> None:
        """Without Kerberos, a container runs as YARN's own user, who may not read the data."""
        os.environ.setdefault("HADOOP_USER_NAME", self.user)

    def map(self, line: str) -> Iterator[tuple[int, bytes]]:
        """Pickles, each with its partition or, if there is no shuffle, with the task's number."""
        start, end, number, source = map(int, line.split()[1:])
        split = replace(self.files[source], start=start, end=end)
        with self._running(source):
            outcomes = map_split(self.job, split)
            if not isinstance(self.job, Job):
                yield from ((number, dump_value(result)) for result in outcomes)
                return
            if number == 0:
                yield from ((partition, NO_VALUE) for partition in range(self.job.partitions))
            combiner = Combiner(self.job, MAP_BUFFER)
            for pair in itertools.chain(outcomes, [None]):
                combiner.add([pair] if pair else [])
                if combiner.is_full or not pair:
                    yield from (
                        (partition, dump_value(value)) for partition, value in combiner.drain()
                    )

    def reduce(self, pairs: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
        """Pickled results by partition, from pickled values in the order of their partitions."""
        assert isinstance(self.job, Job)
        with self._running(None):
            for partition, group in itertools.groupby(pairs, itemgetter(0)):
                values = (pickle.loads(value) for _, value in group if value != NO_VALUE)
                for result in self.job.reduce(partition, values):
                    yield partition, dump_value(result)

    @contextmanager
    def _running(self, source: int | None) -> Iterator[None]:
        self.act_for_user()
        try:
            yield
        except Exception as error:
            raise TaskError.of(error, source) from None


def manifest(splits: Sequence[Split]) -> list[str]:
    """A line for each task. LocalityInputFormat reads its first three fields."""
    uris = {path: _hdfs_uri(path) for path in {split.path for split in splits}}
    return [
        f"{uris[s.path]} {s.start} {s.end} {number} {s.source}" for number, s in enumerate(splits)
    ]


def _hdfs_uri(path: str) -> str:
    root = storage.root(path)
    return root + urllib.parse.quote(path[len(root) :]) if storage.is_on_hdfs(path) else "-"
