"""Writes Parquet on several threads.

Each row group is encoded as a file of its own, by pyarrow or by parquet_numbers.py, and those are
joined under one footer.
"""

import functools
import io
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, Writable
from fastdoopy.writing import thrift
from fastdoopy.writing.background import Background

if TYPE_CHECKING:
    import pyarrow

MAGIC = b"PAR1"
# A row group ends at whichever comes first.
ROWS_PER_GROUP = 1 << 19
BYTES_PER_GROUP = 8 << 20  # the last group is encoded while other threads idle

_END_SIZE = 8  # the footer's size, and the magic
_HELD_IN_MEMORY = 4 << 20
# These are the IDs of fields in parquet.thrift.
_ROWS, _ROW_GROUPS = 3, 4  # in FileMetaData
_COLUMNS, _GROUP_OFFSETS, _ORDINAL = 1, (5,), 7  # in RowGroup
_METADATA, _CHUNK_OFFSETS = 3, (2,)  # in ColumnChunk
_PAGE_OFFSETS = (9, 10, 11, 14)  # in ColumnMetaData


class Rows(Protocol):
    """These are consecutive rows of a table, such as an Arrow batch."""

    @property
    def num_rows(self) -> int:
        """There are this many."""

    @property
    def nbytes(self) -> int:
        """They take this much memory."""


class Encoded(NamedTuple):
    """This is a Parquet file without its magic. Its footer is a FileMetaData."""

    pages: list[Bytes]
    footer: thrift.Struct


Encoder = Callable[[list[Any]], Encoded]
"""It makes a file with one row group of some `Rows` or, if the list is empty, with none."""


class Footer:
    """A footer gathers the row groups of several tables, whose pages follow one another."""

    def __init__(self, encode: Encoder) -> None:
        self._fields = encode([]).footer
        self._row_groups = tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115
        self._group_count = self._rows = self._pages_size = 0

    def close(self) -> None:
        """Give back the room that it took."""
        self._row_groups.close()

    def add(self, footer: thrift.Struct, pages_size: int) -> None:
        """Take the footer of the next table, whose pages take so many bytes."""
        _, (_, groups) = footer[_ROW_GROUPS]
        for group in groups:
            _move(group, self._pages_size)
            self._row_groups.write(thrift.pack_struct(group))
        self._group_count += len(groups)
        self._rows += footer[_ROWS][1]
        self._pages_size += pages_size

    def write(self, sink: Writable) -> None:
        """Write all that follows the pages in a file."""
        size = 0
        for chunk in self._chunks():
            sink.write(chunk)
            size += len(chunk)
        sink.write(size.to_bytes(4, "little") + MAGIC)

    def _chunks(self) -> Iterator[bytes]:
        fields = self._fields | {_ROWS: (thrift.I64, self._rows)}
        before = {field: value for field, value in fields.items() if field < _ROW_GROUPS}
        after = {field: value for field, value in fields.items() if field > _ROW_GROUPS}
        yield thrift.pack_fields(before)
        yield thrift.field_header(_ROW_GROUPS, thrift.LIST, previous=_ROWS)
        yield thrift.list_header(thrift.STRUCT, self._group_count)
        self._row_groups.seek(0)
        yield from iter(functools.partial(self._row_groups.read, _HELD_IN_MEMORY), b"")
        yield thrift.pack_fields(after, previous=_ROW_GROUPS) + b"\0"


class PageWriter:
    """A page writer gathers batches into row groups, and writes their pages in the background.

    Those go to `sink`, after any magic, and their footer to `ending`.
    """

    def __init__(self, sink: Writable, ending: Writable, encode: Encoder, threads: int) -> None:
        def store(groups: Iterator[list[Rows]]) -> None:
            with closing(Footer(encode)) as footer:
                for pages, own_footer in ordered_map(encode, groups, threads):
                    for part in pages:
                        sink.write(part)
                    footer.add(own_footer, sum(map(len, pages)))
                footer.write(ending)

        self._groups = Background(store, 1)
        self._batches: list[Rows] = []
        self._rows = self._size = 0

    def write(self, batch: Rows) -> None:
        """Add the next rows."""
        if batch.num_rows:
            self._batches.append(batch)
            self._rows += batch.num_rows
            self._size += batch.nbytes
        if self._rows >= ROWS_PER_GROUP or self._size >= BYTES_PER_GROUP:
            self._end_group()

    def finish(self) -> None:
        """Wait until all rows and the footer have been written."""
        self._end_group()
        self._groups.finish()

    def abandon(self) -> None:
        """Stop without a footer, which would make the file look whole."""
        self._groups.abandon()

    def _end_group(self) -> None:
        if self._rows:
            self._groups.put(self._batches)
        self._batches = []
        self._rows = self._size = 0


def split_footer(ending: Bytes) -> Encoded:
    """Return what precedes the footer in the last bytes of a Parquet file, and the footer."""
    start = len(ending) - _END_SIZE - int.from_bytes(ending[-_END_SIZE : -len(MAGIC)], "little")
    return Encoded([ending[:start]], thrift.read_struct(io.BytesIO(ending[start:])))


def encode_arrow(
    schema: "pyarrow.Schema", options: Mapping[str, object], batches: list["pyarrow.RecordBatch"]
) -> Encoded:
    """Encode Arrow batches as an `Encoder` does. `options` are for pyarrow's ParquetWriter."""
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    file, group = pyarrow.BufferOutputStream(), pyarrow.Table.from_batches(batches, schema)
    # An index of pages would hold offsets, which cannot be moved.
    with ParquetWriter(file, schema, write_page_index=False, **options) as writer:
        if batches:
            writer.write_table(group, len(group))
    return split_footer(memoryview(file.getvalue()).cast("B")[len(MAGIC) :])


def _move(group: thrift.Struct, distance: int) -> None:
    """Make a row group's description fit a place further on in a file."""

    def shift(struct: thrift.Struct, fields: tuple[int, ...]) -> None:
        for field in fields:
            if field in struct and struct[field][1]:  # 0 stands for none
                struct[field] = thrift.I64, struct[field][1] + distance

    group.pop(_ORDINAL, None)  # only encryption needs it, and it has just 16 bits
    shift(group, _GROUP_OFFSETS)
    _, (_, chunks) = group[_COLUMNS]
    for chunk in chunks:
        shift(chunk, _CHUNK_OFFSETS)
        shift(chunk[_METADATA][1], _PAGE_OFFSETS)
