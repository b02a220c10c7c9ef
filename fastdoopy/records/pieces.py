"""Cuts a long FASTA record into pieces, gives the pieces their overlap, or joins them."""

import bisect
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fastdoopy.errors import UsageError
from fastdoopy.kernels.memory import allocate
from fastdoopy.records.batch import Batch, Batches, Column
from fastdoopy.records.text import LINE_MARKERS

LARGEST_COPY = 64 << 10  # bases that are copied so that their overlap can follow them


def as_requested(
    batches: Iterable[Batch], overlap: int | None, following: Iterable[Batch] = ()
) -> Iterator[Batch]:
    """Give whole records if `overlap` is None, and otherwise pieces with that overlap."""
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
    ahead: deque[Batch] = deque()  # taken early from `source`, and still to be passed on
    beyond: list[Batch] = []  # taken from `following`

    def later() -> Iterator[Batch]:
        """Look at the batches to come, without losing them."""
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
    """Put each record that starts in `batches` in one row. `following` finishes the last."""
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


def divided(batches: Batches, size: int, overlap: int | None) -> Iterator[Batches]:
    """Divide batches in step into ones of up to `size` bases.

    A longer row is alone. In FASTA without mates it is cut into pieces, unless `overlap` is None.
    """
    first = batches[0]
    if not (column := first.bases or first.qualities):
        yield batches
        return
    start = 0
    while start < first.rows:
        stop = max(start + 1, bisect.bisect(column.offsets, column.offsets[start] + size) - 1)
        slices = tuple(batch.slice(start, stop) for batch in batches)
        is_long = column.offsets[stop] - column.offsets[start] > size
        if is_long and overlap is not None and first.format == "fasta" and len(batches) == 1:
            yield from zip(_pieces(slices[0], size, overlap))
        else:
            yield slices
        start = stop


def _pieces(row: Batch, size: int, overlap: int) -> Iterator[Batch]:
    """Cut a batch of one long row into pieces of about `size` bases."""
    bases = row.column("bases").data
    start, owned = 0, len(bases) - row.overlap
    while start < owned:
        stop = min(start + size, owned)
        while stop < owned and bases[stop] in LINE_MARKERS:  # a piece may start a block
            stop += 1
        yield _piece(row, start, stop, overlap)
        start = stop


def _last_size(column: Column) -> int:
    return column.offsets[-1] - column.offsets[-2]


def _tail_apart(batch: Batch, size: int) -> tuple[Batch, Batch]:
    """Make the last bases a piece of their own, and the overlap of the rest, with no copy."""
    last = batch.slice(batch.rows - 1, batch.rows)
    owned = _last_size(last.column("bases")) - size
    return replace(batch, overlap=size), _piece(last, owned, owned + size, 0)


def _piece(row: Batch, start: int, stop: int, overlap: int) -> Batch:
    """Return the piece of a row from `start` up to `stop`, with its overlap."""
    whole = row.column("bases").data
    bases = whole[start : stop + overlap]
    return replace(
        row,
        bases=Column(memoryview(array("q", [0, len(bases)])), bases),
        resumes=row.resumes or start > 0,
        offset=row.offset + start,
        is_cut=row.is_cut or stop < len(whole),
        overlap=len(bases) - (stop - start),
    )


def _leading_bases(pieces: Iterator[Batch], count: int) -> list[memoryview]:
    """Return the next `count` bases of a cut record, or as many as it has left."""
    parts = []
    for piece in pieces:
        bases = piece.column("bases")
        parts.append(bases.data[: min(count, bases.offsets[1])])
        count -= len(parts[-1])
        if count == 0 or piece.rows > 1 or not piece.is_cut:
            break
    return parts


def _extended(column: Column, parts: Sequence[memoryview]) -> Column:
    """Return the column with more bytes in its last row."""
    data = allocate(len(column.data) + sum(map(len, parts)))
    filled = 0
    for part in (column.data, *parts):
        data[filled : filled + len(part)] = part
        filled += len(part)
    offsets = array("q", column.offsets.tobytes())
    offsets[-1] = filled
    return Column(memoryview(offsets), data)
