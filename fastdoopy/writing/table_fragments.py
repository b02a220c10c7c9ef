"""Writes one table in stretches, a task each, and joins those with no copy of their rows."""

import functools
import io
import tempfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from fastdoopy.codecs.outputs import Compressor
from fastdoopy.storage import Bytes, PartFile, Sink
from fastdoopy.storage.joining import Joiner, PartWriter
from fastdoopy.writing import thrift
from fastdoopy.writing.table_text import TextTable
from fastdoopy.writing.tables import TableWriter

if TYPE_CHECKING:
    import pyarrow

_MAGIC = b"PAR1"
_END_SIZE = 8  # the footer's size, and the magic
_HELD_IN_MEMORY = 4 << 20
# These are the IDs of fields in parquet.thrift.
_ROWS, _ROW_GROUPS = 3, 4  # in FileMetaData
_COLUMNS, _GROUP_OFFSETS, _ORDINAL = 1, (5,), 7  # in RowGroup
_METADATA, _CHUNK_OFFSETS = 3, (2,)  # in ColumnChunk
_PAGE_OFFSETS = (9, 10, 11, 14)  # in ColumnMetaData


class TableFragment(NamedTuple):
    """A table fragment is a part file of rows, with its own footer if the table is Parquet."""

    file: PartFile
    footer: bytes


class TableStretch(TableWriter):
    """It writes a task's rows, without whatever starts and ends the table."""

    def __init__(self, file: PartWriter, format: str, compressor: Compressor) -> None:
        super().__init__(_WithoutMagic(file) if format == "parquet" else file, format, compressor)
        self._file, self._footer = file, b""
        self._closing = self._ending_sink = io.BytesIO()

    def start_text(self, fields: Mapping[str, type], *, header: bool) -> TextTable:
        return TextTable(self.format, fields, self._compress)

    def start_parquet(self, schema: "pyarrow.Schema", **options: object) -> None:
        super().start_parquet(schema, write_page_index=False, **options)  # it would hold offsets

    def finish(self) -> None:
        if self._parquet:
            self._parquet.finish()
            last_pages, self._footer = _split_footer(self._closing.getvalue())
            self._sink.write(last_pages)

    @property
    def fragment(self) -> TableFragment:
        """This describes the finished stretch."""
        return TableFragment(self._file.part, self._footer)


class _WithoutMagic:
    """It is a sink that drops the bytes with which a Parquet file starts."""

    def __init__(self, sink: Sink) -> None:
        self._sink, self._to_drop = sink, len(_MAGIC)

    def write(self, data: Bytes) -> None:
        self._sink.write(data[self._to_drop :])
        self._to_drop = max(0, self._to_drop - len(data))


class JoinedTable(TableWriter):
    """It is started as any table is, and is then given the fragments of its rows."""

    def __init__(self, joiner: Joiner, format: str, compressor: Compressor) -> None:
        super().__init__(joiner, format, compressor)
        self._joiner = joiner
        self._footer: thrift.Struct = {}  # of the same table with no rows
        self._row_groups = tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115
        self._group_count = self._rows = 0

    def __del__(self) -> None:
        self._row_groups.close()

    def start_parquet(self, schema: "pyarrow.Schema", **options: object) -> None:
        empty = io.BytesIO()
        with TableWriter(empty, self.format, Compressor(self._compress, self._ending)) as writer:
            writer.start_parquet(schema, **options)
        self._footer = thrift.read_struct(io.BytesIO(_split_footer(empty.getvalue())[1]))
        self._sink.write(_MAGIC)

    def add(self, fragment: TableFragment) -> None:
        """Add the next rows."""
        if not fragment.file.size:
            return
        self._begin_rows()
        if self.is_parquet:
            footer = thrift.read_struct(io.BytesIO(fragment.footer))
            self._rows += footer[_ROWS][1]
            _, (_, groups) = footer[_ROW_GROUPS]
            for group in groups:
                _move(group, self._joiner.size - len(_MAGIC))
                self._row_groups.write(thrift.pack_struct(group))
            self._group_count += len(groups)
        self._joiner.add(fragment.file)

    def finish(self) -> None:
        if not self.is_parquet:
            super().finish()
            return
        fields, start = self._footer | {_ROWS: (thrift.I64, self._rows)}, self._joiner.size
        before = {field: value for field, value in fields.items() if field < _ROW_GROUPS}
        after = {field: value for field, value in fields.items() if field > _ROW_GROUPS}
        self._sink.write(thrift.pack_fields(before))
        self._sink.write(thrift.field_header(_ROW_GROUPS, thrift.LIST, previous=_ROWS))
        self._sink.write(thrift.list_header(thrift.STRUCT, self._group_count))
        self._row_groups.seek(0)
        for chunk in iter(functools.partial(self._row_groups.read, _HELD_IN_MEMORY), b""):
            self._sink.write(chunk)
        self._sink.write(thrift.pack_fields(after, previous=_ROW_GROUPS) + b"\0")
        self._sink.write((self._joiner.size - start).to_bytes(4, "little") + _MAGIC)


def _split_footer(ending: bytes) -> tuple[bytes, bytes]:
    """Return what precedes the footer in the last bytes of a Parquet file, and the footer."""
    size = int.from_bytes(ending[-_END_SIZE : -len(_MAGIC)], "little")
    return ending[: -_END_SIZE - size], ending[-_END_SIZE - size : -_END_SIZE]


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
