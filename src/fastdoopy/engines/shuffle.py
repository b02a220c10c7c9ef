"""Gathers a job's mapped values by partition."""

import threading
from collections.abc import Iterable, Iterator
from typing import Any, Generic

from fastdoopy.engines.job import Job, Value
from fastdoopy.errors import UsageError

COMBINE_AT = 64


class Shuffle(Generic[Value]):
    """Any thread may add to it."""

    def __init__(self, job: Job[Value, Any]) -> None:
        self._job = job
        self._values: list[list[Value]] = [[] for _ in range(job.partitions)]
        self._combine_at = [COMBINE_AT] * job.partitions
        self._lock = threading.Lock()

    def add(self, pairs: Iterable[tuple[int, Value]]) -> None:
        with self._lock:
            for partition, value in pairs:
                if not 0 <= partition < self._job.partitions:
                    raise UsageError(
                        f"map gave partition {partition}, but the job has {self._job.partitions}"
                    )
                values = self._values[partition]
                values.append(value)
                if len(values) >= self._combine_at[partition]:
                    values[:] = self._job.combine(partition, values[:])
                    self._combine_at[partition] = max(COMBINE_AT, 2 * len(values))

    def take(self, partition: int) -> Iterator[Value]:
        """A partition's values, each forgotten once it is passed on."""
        values, self._values[partition] = self._values[partition][::-1], []
        while values:
            yield values.pop()
