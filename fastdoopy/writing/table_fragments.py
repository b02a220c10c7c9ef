"""Writes one table in stretches, a task each, and joins those with no copy of their rows."""

import io
from collections.abc import Mapping
from typing import NamedTuple

from fastdoopy.codecs.outputs import Compressor
from fastdoopy.storage import PartFile
from fastdoopy.storage.joining import Joiner, PartWriter
from fastdoopy.writing import parquet, thrift
from fastdoopy.writing.table_text import TextTable
from fastdoopy.writing.tables import TableWriter


class TableFragment(NamedTuple):
    """A table fragment is a part file of rows, with its own footer if the table is Parquet."""

    file: PartFile
    footer: thrift.Struct


class TableStretch(TableWriter):
    """This writes a task's rows, without whatever starts and ends the table."""

    def __init__(self, file: PartWriter, format: str, compressor: Compressor) -> None:
        super().__init__(file, format, compressor)
        self._file, self._ending_of_parquet = file, io.BytesIO()

    def start_text(self, fields: Mapping[str, type], *, header: bool) -> TextTable:
        return TextTable(self.format, fields, self._compress)

    def start_parquet(self, encode: parquet.Encoder, threads: int = 1) -> None:
        ending = self._ending_of_parquet
        self._parquet = parquet.PageWriter(self._sink, ending, encode, threads)

    def finish(self) -> None:
        if self._parquet:
            self._parquet.finish()

    @property
    def fragment(self) -> TableFragment:
        """This describes the finished stretch."""
        ending = self._ending_of_parquet.getvalue()
        footer = parquet.split_footer(ending).footer if self._parquet else {}
        return TableFragment(self._file.part, footer)


class JoinedTable(TableWriter):
    """A joined table is started as any other is, and is then given the fragments of its rows."""

    def __init__(self, joiner: Joiner, format: str, compressor: Compressor) -> None:
        super().__init__(joiner, format, compressor)
        self._joiner = joiner
        self._footer: parquet.Footer | None = None

    def __del__(self) -> None:
        if self._footer:
            self._footer.close()

    def start_parquet(self, encode: parquet.Encoder, threads: int = 1) -> None:
        self._footer = parquet.Footer(encode)
        self._sink.write(parquet.MAGIC)

    def add(self, fragment: TableFragment) -> None:
        """Add the next rows."""
        if not fragment.file.size:
            return
        self._begin_rows()
        if self._footer:
            self._footer.add(fragment.footer, fragment.file.size)
        self._joiner.add(fragment.file)

    def finish(self) -> None:
        if self._footer:
            self._footer.write(self._sink)
        else:
            super().finish()
