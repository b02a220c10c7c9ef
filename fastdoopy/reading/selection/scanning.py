"""Goes through a read set so that an archive's blocks are decoded only when they are asked for."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from fastdoopy.codecs import ColumnarCodec
from fastdoopy.containers import Archive
from fastdoopy.containers.uc.entry import BlockEntry
from fastdoopy.kernels.selection import bounds_of
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import OpenSample, Request
from fastdoopy.records import mates
from fastdoopy.records.batch import COLUMNS, Batch, Batches, Column
from fastdoopy.runtime.progress import NO_GAUGE, Gauge

Result = TypeVar("Result")

NAMES = frozenset({"names"})
_EVERY_COLUMN = frozenset(COLUMNS)


class Preview(NamedTuple):
    """A preview is the batches of a sample's members, with enough columns to choose rows by."""

    batches: Batches
    complete: Callable[[], Batches]
    """It returns the same rows with every column."""
    most_bases: int | None = None
    """No row has more bases than this, if that is known."""


def scan(
    reads: ReadSet,
    columns: frozenset[str],
    function: Callable[[Preview], Result],
    threads: int,
    gauge: Gauge = NO_GAUGE,
) -> Generator[Result, None, None]:
    """Apply a function to previews that have at least `columns`, in order.

    A long FASTA record comes in pieces, with no overlap.
    """

    def on_decoded(batches: Batches) -> Result:
        return function(Preview(batches, lambda: batches))

    if reads.has_pipe or not reads.is_indexed():
        yield from reads.map(on_decoded, Request(_EVERY_COLUMN, 0, threads), gauge)
        return
    for sample in reads.parts():
        with reads.open(sample) as opened:
            archives = [each for each in opened.containers if isinstance(each, Archive)]
            if len(archives) == 1 and not sample.is_interleaved:
                results = _scan_archive(opened, archives[0], columns, function, threads)
            elif all(map(_is_columnar, archives)):
                results = _scan_mates(opened, function, threads)
            else:
                results = opened.map(on_decoded, Request(_EVERY_COLUMN, 0, threads))
            yield from gauge.following(results, archives)


def _is_columnar(archive: Archive) -> bool:
    entry = next(archive.index.from_offset(0), None)
    return entry is not None and isinstance(archive.codec(entry), ColumnarCodec)


def _scan_archive(
    opened: OpenSample,
    archive: Archive,
    columns: frozenset[str],
    function: Callable[[Preview], Result],
    threads: int,
) -> Iterator[Result]:
    """Scan one archive that holds every member, a block at a time."""
    first, stop = opened.record_range()

    def in_range(batches: Batches) -> Batches:
        return opened.labelled(tuple(batch.select(first, stop) for batch in batches))

    def on_block(entry: BlockEntry) -> Result:
        known = _preview_of_block(archive, entry, columns)

        def complete() -> Batches:
            if known[0].bases is not None:
                return in_range(known)
            rest = archive.block_batches(entry, _EVERY_COLUMN.difference(known[0].columns()))
            both = zip(known, rest, strict=True)
            return in_range(
                tuple(replace(late, names=late.names or own.names) for own, late in both)
            )

        most_bases = max(member.extent.size for member in entry.members)
        return function(Preview(in_range(known), complete, most_bases))

    return archive.map_entries(on_block, threads, first, stop)


def _preview_of_block(archive: Archive, entry: BlockEntry, columns: frozenset[str]) -> Batches:
    """Return a block's batches with at least `columns`, from the index alone if it says enough."""
    extent = entry.extent
    if not columns:
        return (extent.batch(None, None, None),) * archive.member_count
    if columns == NAMES and extent.rows == 1 and extent.resumed_name is not None:
        return (extent.batch(Column.of([extent.resumed_name]), None, None),)
    is_columnar = isinstance(archive.codec(entry), ColumnarCodec)
    return archive.block_batches(entry, columns if is_columnar else _EVERY_COLUMN)


def _scan_mates(
    opened: OpenSample, function: Callable[[Preview], Result], threads: int
) -> Iterator[Result]:
    """Scan mates that are interleaved or in archives of their own, whose names must be checked."""

    def on_names(batches: Batches) -> Result:
        def complete() -> Batches:
            first = batches[0].first_record or 0
            part = opened.sample._replace(span=None, first=first, stop=first + batches[0].rows)
            groups = OpenSample(part, opened.containers).map(None, Request(_EVERY_COLUMN))
            return tuple(map(mates.concatenated, zip(*groups, strict=True)))

        return function(Preview(batches, complete))

    return opened.map(on_names, Request(NAMES, 0, threads))


def take_rows(batch: Batch, rows: memoryview) -> Batch:
    """Return some rows, given as rising 64-bit numbers. Unlike `Batch.take`, it takes pieces."""
    if len(rows) == batch.rows:
        return batch

    def of_column(name: str) -> Column:
        column = batch.column(name)
        return column.gather(*bounds_of(column.offsets, rows))

    resumes = batch.resumes and rows[0] == 0
    return batch.with_columns(
        of_column,
        len(rows),
        first_record=None,
        resumes=resumes,
        offset=batch.offset if resumes else 0,
        is_cut=batch.is_cut and rows[-1] == batch.rows - 1,
    )
