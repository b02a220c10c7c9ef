"""The overlap between the pieces of a long FASTA record."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from fastdoopy.kernels.memory import allocate
from fastdoopy.records.batch import Batch, Column


def with_overlap(
    batches: Iterable[Batch], overlap: int, following: Iterable[Batch] = ()
) -> Iterator[Batch]:
    """Add to each cut piece the next `overlap` bases of its record.

    `following` is drawn on, and not passed on, when the last batch is cut.
    """
    source, following = iter(batches), iter(following)
    ahead: deque[Batch] = deque()
    beyond: list[Batch] = []

    def later() -> Iterator[Batch]:
        yield from list(ahead)
        for batch in source:
            ahead.append(batch)
            yield batch
        yield from list(beyond)
        for batch in following:
            beyond.append(batch)
            yield batch

    while (batch := ahead.popleft() if ahead else next(source, None)) is not None:
        if overlap and batch.is_cut and batch.bases is not None:
            batch = _extended(batch, _leading_bases(later(), overlap))
        yield batch


def _leading_bases(pieces: Iterator[Batch], count: int) -> list[memoryview]:
    parts = []
    for piece in pieces:
        bases = piece.column("bases")
        parts.append(bases.data[: min(count, bases.offsets[1])])
        count -= len(parts[-1])
        if count == 0 or piece.rows > 1 or not piece.is_cut:
            break
    return parts


def _extended(batch: Batch, parts: list[memoryview]) -> Batch:
    own = batch.column("bases")
    overlap = sum(map(len, parts))
    data = allocate(len(own.data) + overlap)
    filled = 0
    for part in chain([own.data], parts):
        data[filled : filled + len(part)] = part
        filled += len(part)
    offsets = memoryview(bytearray(own.offsets)).cast("q")
    offsets[-1] = filled
    return replace(batch, bases=Column(offsets, data), overlap=overlap)
