"""The pieces of a long FASTA record: makes them, gives them their overlap, or joins them."""

import bisect
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fastdoopy.errors import UsageError
from fastdoopy.kernels.memory import allocate
from fastdoopy.records.batch import Batch, Column

LARGEST_COPY = 64 << 10  # bases that are copied so that their overlap can follow them


def arranged(
    batches: Iterable[Batch], overlap: int | None, following: Iterable[Batch] = ()
) -> Iterator[Batch]:
    """Whole records or, given an `overlap`, pieces."""
    if overlap is None:
        return whole_records(batches, following)
    return with_overlap(batches, overlap, following)


def with_overlap(
    batches: Iterable[Batch], overlap: int, following: Iterable[Batch] = ()
) -> Iterator[Batch]:
    """Add to each cut piece the next `overlap` bases of its record.

    `following` is drawn on, and not passed on, when the last batch is cut.
    """
    if overlap < 0:
        raise UsageError("an overlap cannot be negative")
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
            if _last_size(batch.bases) > overlap + LARGEST_COPY:
                head, batch = _tail_apart(batch, overlap)
                yield head
            parts = _leading_bases(later(), overlap)
            batch = replace(
                batch, bases=_extended(batch.column("bases"), parts), overlap=sum(map(len, parts))
            )
        yield batch


def whole_records(batches: Iterable[Batch], following: Iterable[Batch] = ()) -> Iterator[Batch]:
    """The records that start in `batches`, each in one row. `following` finishes the last."""
    head: Batch | None = None  # the first piece of the record being joined
    parts: list[memoryview] = []

    def needed() -> Iterator[Batch]:
        yield from batches
        later = iter(following)
        while head and (batch := next(later, None)):
            yield batch.slice(0, 1)

    for batch in needed():
        if batch.resumes:
            piece, batch = batch.slice(0, 1), batch.slice(1, batch.rows)
            if head and piece.bases is not None:
                parts.append(piece.bases.data)
            if head and not piece.is_cut:
                bases = None if head.bases is None else _extended(head.bases, parts)
                joined, head, parts = replace(head, bases=bases, is_cut=False), None, []
                yield joined
        if batch.is_cut:
            batch, head = batch.slice(0, batch.rows - 1), batch.slice(batch.rows - 1, batch.rows)
        if batch:
            yield batch


def divided(batch: Batch, size: int) -> Iterator[Batch]:
    """Batches of up to `size` bases. A longer row is alone and, in FASTA, cut into pieces."""
    column = batch.bases or batch.qualities
    start = 0
    while column and start < batch.rows:
        stop = max(start + 1, bisect.bisect(column.offsets, column.offsets[start] + size) - 1)
        part, start = batch.slice(start, stop), stop
        if batch.format == "fastq" or len(bases := part.column("bases").data) <= size:
            yield part
            continue
        yield from (_piece(part, at, at + size) for at in range(0, len(bases), size))
    if not column:
        yield batch


def _last_size(column: Column) -> int:
    return column.offsets[-1] - column.offsets[-2]


def _tail_apart(batch: Batch, size: int) -> tuple[Batch, Batch]:
    """The last bases become a piece of their own, and the overlap of the rest, with no copy."""
    last = batch.slice(batch.rows - 1, batch.rows)
    owned = _last_size(last.column("bases")) - size
    return replace(batch, overlap=size), _piece(last, owned, owned + size)


def _piece(row: Batch, start: int, stop: int) -> Batch:
    whole = row.column("bases").data
    bases = whole[start:stop]
    return replace(
        row,
        bases=Column(memoryview(array("q", [0, len(bases)])), bases),
        resumes=row.resumes or start > 0,
        offset=row.offset + start,
        is_cut=row.is_cut or stop < len(whole),
    )


def _leading_bases(pieces: Iterator[Batch], count: int) -> list[memoryview]:
    parts = []
    for piece in pieces:
        bases = piece.column("bases")
        parts.append(bases.data[: min(count, bases.offsets[1])])
        count -= len(parts[-1])
        if count == 0 or piece.rows > 1 or not piece.is_cut:
            break
    return parts


def _extended(column: Column, parts: Sequence[memoryview]) -> Column:
    """The column with more in its last row."""
    data = allocate(len(column.data) + sum(map(len, parts)))
    filled = 0
    for part in (column.data, *parts):
        data[filled : filled + len(part)] = part
        filled += len(part)
    offsets = array("q", column.offsets.tobytes())
    offsets[-1] = filled
    return Column(memoryview(offsets), data)
