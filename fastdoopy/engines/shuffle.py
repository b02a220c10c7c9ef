"""Gathers a job's mapped values by partition, within a budget of memory."""

import os
import threading
from collections.abc import Iterable, Iterator
from typing import IO, Any, Generic

from fastdoopy.engines.job import Job, Value
from fastdoopy.engines.sizes import size_of
from fastdoopy.errors import UsageError
from fastdoopy.runtime.parallel import ordered_map

COMBINE_AT = 64  # values for each partition, on average
LARGE_VALUE = 32 << 10
TRIAL_STEP = 101  # combining is tried on one partition in this many
WORTHWHILE_RATIO = 0.5  # of the size after combining to the size before


class Combiner(Generic[Value]):
    """A combiner holds values, and combines them as they pile up.

    All partitions are combined together, since their values may be views of the same buffers.
    """

    def __init__(self, job: Job[Value, Any], budget: int, threads: int = 1) -> None:
        self._job, self._budget, self._threads = job, budget, min(threads, job.partitions)
        self._values: list[list[Value]] = [[] for _ in range(job.partitions)]
        self._count = self._size = 0
        self._combine_at = COMBINE_AT * job.partitions

    @property
    def is_full(self) -> bool:
        """The combiner is full when its values take more than the budget."""
        return self._size > self._budget

    def add(self, pairs: Iterable[tuple[int, Value]]) -> None:
        """Take pairs of a partition and a value, and combine them all if that is due."""
        for partition, value in pairs:
            if not 0 <= partition < self._job.partitions:
                raise UsageError(
                    f"map gave partition {partition}, but the job has {self._job.partitions}"
                )
            self._values[partition].append(value)
            self._count += 1
            self._size += size_of(value)
        # Large values can wait until memory runs short, but while they are combined, the old
        # values and the new are both held.
        are_small = self._size < LARGE_VALUE * self._count
        is_memory_short = self._size > 0.25 * self._budget
        has_room = self._size < 0.4 * self._budget
        if self._count >= self._combine_at and (are_small or is_memory_short) and has_room:
            if not self._would_shrink():
                self._combine_at = 2 * self._count
                return
            combined = list(self.drain())
            self._combine_at = max(self._combine_at, 2 * len(combined) + 1)
            self.add(combined)

    def _would_shrink(self) -> bool:
        """Tell whether combining is worthwhile, by trying a few partitions if there are many."""
        before = after = 0
        for partition in range(TRIAL_STEP - 1, self._job.partitions, TRIAL_STEP):
            if values := self._values[partition]:
                before += sum(map(size_of, values))
                self._values[partition] = self._job.combine(partition, values)
                after += sum(map(size_of, self._values[partition]))
        return after <= WORTHWHILE_RATIO * before

    def take(self, partition: int) -> list[Value]:
        """Remove and return a partition's values."""
        values, self._values[partition] = self._values[partition], []
        return values

    def drain(self) -> Iterator[tuple[int, Value]]:
        """Remove all of the values, and yield them combined."""

        def combine(partition: int) -> list[Value]:
            values = self.take(partition)
            return self._job.combine(partition, values) if values else values

        for partition, values in enumerate(
            ordered_map(combine, range(self._job.partitions), self._threads)
        ):
            yield from ((partition, value) for value in values)
        self._count = self._size = 0


class Shuffle(Generic[Value]):
    """A shuffle is a combiner that any thread may use, and that spills to a file in $TMPDIR."""

    def __init__(self, job: Job[Value, Any], budget: int, threads: int = 1) -> None:
        self._combiner = Combiner(job, budget, threads)
        self._spill: IO[bytes] | None = None
        self._spilled: list[list[tuple[int, int]]] = [[] for _ in range(job.partitions)]
        self._lock = threading.Lock()

    def close(self) -> None:
        """Give back the room that spilled values took."""
        if self._spill:
            self._spill.close()

    def add(self, pairs: Iterable[tuple[int, Value]]) -> None:
        """Take pairs of a partition and a value, and spill all values if they pass the budget."""
        with self._lock:
            self._combiner.add(pairs)
            if self._combiner.is_full:
                self._write_spill()

    def take(self, partition: int) -> Iterator[Value]:
        """Yield a partition's values, and forget each once it is passed on."""
        with self._lock:
            values = self._combiner.take(partition)[::-1]
        while values:
            yield values.pop()
        for offset, size in self._spilled[partition]:
            import pickle

            yield pickle.loads(self._read_spill(offset, size))

    def _read_spill(self, offset: int, size: int) -> bytes:
        assert self._spill
        data = b""
        # Linux reads less than 2 GiB in one call.
        while chunk := os.pread(self._spill.fileno(), size - len(data), offset + len(data)):
            data += chunk
            if len(data) == size:
                break
        return data

    def _write_spill(self) -> None:
        import tempfile

        from fastdoopy.engines.pickling import dump_value

        try:
            spill = self._spill = self._spill or tempfile.TemporaryFile()  # noqa: SIM115
            for partition, value in self._combiner.drain():
                self._spilled[partition].append((spill.tell(), spill.write(dump_value(value))))
            spill.flush()
        except OSError as error:
            error.filename = error.filename or tempfile.gettempdir()
            raise
