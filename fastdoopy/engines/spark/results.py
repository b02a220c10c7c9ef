"""Brings the results of Spark's tasks to the driver, which holds only a few of them at a time.

Spark batches and buffers items by their number, whatever their size. So a task's results travel as
one stream, which is cut into small chunks. The executors keep those until they are fetched.
"""

import functools
import itertools
import pickle
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

from fastdoopy.engines import pickling
from fastdoopy.engines.spark import calls
from fastdoopy.engines.spark.tasks import Pair
from fastdoopy.errors import JobError

if TYPE_CHECKING:
    from pyspark import RDD

FETCH_SIZE = 32 << 20
CHUNK_SIZE = 64 << 10
FAILING = "Spark failed"


class _Chunk(NamedTuple):
    """A chunk is part of the stream of one task's results."""

    task: int
    offset: int
    data: bytes


class _Summary(NamedTuple):
    """A summary describes one task's stream, and holds it if it is small."""

    size: int
    checksum: int
    whole: bytes | None


class Results:
    """Making the results runs every task. Iterating over them then fetches and unpickles each."""

    def __init__(self, pairs: "RDD[Pair]", stack: ExitStack) -> None:
        from pyspark import StorageLevel

        self._chunks = pairs.mapPartitionsWithIndex(_cut).persist(StorageLevel.DISK_ONLY)
        stack.callback(lambda: calls.start(self._chunks.unpersist).exception())
        summarise = functools.partial(_summarise, FETCH_SIZE // pairs.getNumPartitions())
        self._summaries = self._chunks.mapPartitions(summarise).collect()

    def fetch(self, actions: calls.Actions) -> Iterator[Any]:
        """Yield the results, in order."""
        wholes = [each.whole for each in self._summaries if each.whole is not None]
        is_all_here = len(wholes) == len(self._summaries)
        chunks = wholes if is_all_here else _checked(self._fetched(actions), self._summaries)
        return map(pickle.loads, pickling.split_frames(chunks))

    def _fetched(self, actions: calls.Actions) -> Iterator[_Chunk]:
        """Regroup the chunks into partitions of FETCH_SIZE, and fetch each with a job."""
        *starts, total = itertools.accumulate((each.size for each in self._summaries), initial=0)
        size, count = FETCH_SIZE, -(-total // FETCH_SIZE)

        def regroup() -> "RDD[_Chunk]":
            if count == 1:
                return self._chunks
            keyed = self._chunks.keyBy(lambda chunk: (starts[chunk.task] + chunk.offset) // size)
            return keyed.partitionBy(count, int).values()

        grouped = calls.wait(actions.start(regroup), FAILING)

        def collect(number: int) -> list[_Chunk]:
            return sorted(grouped.context.runJob(grouped, iter, None if count == 1 else [number]))

        coming = actions.start(functools.partial(collect, 0))
        for number in range(1, count + 1):
            chunks = calls.wait(coming, FAILING)
            if number < count:
                coming = actions.start(functools.partial(collect, number))
            yield from chunks


def _cut(task: int, pairs: Iterable[Pair]) -> Iterator[_Chunk]:
    """Cut the stream of a task's results into chunks."""
    held, offset = bytearray(), 0
    for part in (part for _, result in pairs for part in pickling.frame(result)):
        for start in range(0, len(part), CHUNK_SIZE):
            held += part[start : start + CHUNK_SIZE]
            if len(held) >= CHUNK_SIZE:
                yield _Chunk(task, offset, bytes(held))
                held, offset = bytearray(), offset + len(held)
    if held:
        yield _Chunk(task, offset, bytes(held))


def _summarise(largest_whole: int, chunks: Iterable[_Chunk]) -> list[_Summary]:
    size, checksum, kept = 0, 0, []
    for chunk in chunks:
        size, checksum = size + len(chunk.data), zlib.crc32(chunk.data, checksum)
        if size <= largest_whole:
            kept.append(chunk.data)
    return [_Summary(size, checksum, b"".join(kept) if size <= largest_whole else None)]


def _checked(chunks: Iterator[_Chunk], summaries: Sequence[_Summary]) -> Iterator[bytes]:
    """Yield the data of the chunks. If an executor is lost, they may be from a second attempt."""
    changed = JobError("an executor was lost, and its tasks gave other results when run again")
    for task, summary in enumerate(summaries):
        size = checksum = 0
        while size < summary.size:
            chunk = next(chunks, None)
            if chunk is None or (chunk.task, chunk.offset) != (task, size):
                raise changed
            size, checksum = size + len(chunk.data), zlib.crc32(chunk.data, checksum)
            if size >= summary.size and (size, checksum) != summary[:2]:
                raise changed
            yield chunk.data
    if next(chunks, None):
        raise changed
