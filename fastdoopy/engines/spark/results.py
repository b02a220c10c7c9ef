"""Brings the results of Spark's tasks to the driver, which holds only a few of them at a time.

Spark batches and buffers items by their number, whatever their size. So a task's results travel as
one stream, which is cut into small chunks. The executors keep those until they are fetched.
"""

import functools
import itertools
import pickle
import zlib
from collections.abc import Iterable, Iterator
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
FAILURE_PREFIX = "Spark failed"


class Chunk(NamedTuple):
    """A chunk is part of the stream of one task's results."""

    task: int
    offset: int
    checksum: int
    """This is the CRC-32 of all that comes before it in the stream."""
    data: bytes
    is_last: bool = False


class _Summary(NamedTuple):
    """A summary describes one task's stream, and holds it if it is small."""

    size: int
    whole: bytes | None


class Results:
    """Making the results runs every task, and the executors then keep them for `fetch`."""

    def __init__(self, pairs: "RDD[Pair]", stack: ExitStack) -> None:
        from pyspark import StorageLevel

        self._chunks = pairs.mapPartitionsWithIndex(cut_stream).persist(StorageLevel.DISK_ONLY)
        stack.callback(lambda: calls.start(self._chunks.unpersist).exception())
        summarise = functools.partial(_summarise, FETCH_SIZE // pairs.getNumPartitions())
        self._summaries = self._chunks.mapPartitions(summarise).collect()

    def fetch(self, actions: calls.Actions) -> Iterator[Any]:
        """Yield the results, in order."""
        wholes = [each.whole for each in self._summaries if each.whole is not None]
        tasks = len(self._summaries)
        chunks = wholes if len(wholes) == tasks else join_streams(self._fetched(actions), tasks)
        return map(pickle.loads, pickling.split_frames(chunks))

    def _fetched(self, actions: calls.Actions) -> Iterator[Chunk]:
        """Regroup the chunks into partitions of FETCH_SIZE, and fetch each with a job."""
        starts = list(itertools.accumulate((each.size for each in self._summaries), initial=0))
        size, count = FETCH_SIZE, starts[-1] // FETCH_SIZE + 1

        def group_of(chunk: Chunk) -> int:
            # Another attempt's stream may be longer than the one that was summarised.
            return min(starts[chunk.task] + chunk.offset, starts[chunk.task + 1]) // size

        def regroup() -> "RDD[Chunk]":
            if count == 1:
                return self._chunks
            return self._chunks.keyBy(group_of).partitionBy(count, int).values()

        grouped = calls.wait(actions.start(regroup), FAILURE_PREFIX)

        def collect(number: int) -> list[Chunk]:
            return sorted(grouped.context.runJob(grouped, iter, None if count == 1 else [number]))

        coming = actions.start(functools.partial(collect, 0))
        for number in range(1, count + 1):
            chunks = calls.wait(coming, FAILURE_PREFIX)
            if number < count:
                coming = actions.start(functools.partial(collect, number))
            yield from chunks


def cut_stream(task: int, pairs: Iterable[Pair]) -> Iterator[Chunk]:
    """Cut the stream of a task's results into chunks, the last of which may be empty."""
    held, offset, checksum = bytearray(), 0, 0
    for part in (part for _, result in pairs for part in pickling.frame(result)):
        for start in range(0, len(part), CHUNK_SIZE):
            held += part[start : start + CHUNK_SIZE]
            if len(held) >= CHUNK_SIZE:
                yield Chunk(task, offset, checksum, bytes(held))
                held, offset, checksum = bytearray(), offset + len(held), zlib.crc32(held, checksum)
    yield Chunk(task, offset, checksum, bytes(held), is_last=True)


def join_streams(chunks: Iterable[Chunk], tasks: int) -> Iterator[bytes]:
    """Yield the data of the chunks, which for each task may be from any one of its attempts.

    Raises JobError if they are from two attempts whose results differ.
    """
    mixed = JobError("an executor was lost, and its tasks gave other results when run again")
    task = offset = checksum = 0
    for chunk in chunks:
        if (chunk.task, chunk.offset, chunk.checksum) != (task, offset, checksum):
            raise mixed
        yield chunk.data
        if chunk.is_last:
            task, offset, checksum = task + 1, 0, 0
        else:
            offset, checksum = offset + len(chunk.data), zlib.crc32(chunk.data, checksum)
    if task != tasks:
        raise mixed


def _summarise(largest_whole: int, chunks: Iterable[Chunk]) -> list[_Summary]:
    size, kept = 0, []
    for chunk in chunks:
        size += len(chunk.data)
        if size <= largest_whole:
            kept.append(chunk.data)
    return [_Summary(size, b"".join(kept) if size <= largest_whole else None)]
