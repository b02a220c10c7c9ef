"""Writes a job's table in the format that the name of its output promises."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from fastdoopy import storage
from fastdoopy.codecs.extensions import TABLE_FORMATS, choose_format
from fastdoopy.codecs.outputs import Compressor, compressor
from fastdoopy.storage import Bytes, Path, Writable
from fastdoopy.writing.table_text import JSON_SEPARATOR, TextTable, as_unicode

if TYPE_CHECKING:
    from fastdoopy.writing.parquet import Encoder, PageWriter, Rows


class TableWriter:
    """A table writer writes one table, in a `with` block.

    A small table is given whole to `write_table`. A long one is `start_text` and then `write_part`
    or, if `is_parquet`, `start_parquet` and then `write_batch`.
    """

    def __init__(self, sink: Writable, format: str, compressor: Compressor) -> None:
        self.format = format
        self.is_parquet = format == "parquet"
        self._sink = sink
        self._compress, self._ending = compressor
        self.has_rows = False
        self._parquet: PageWriter | None = None

    def write_table(
        self, columns: Mapping[str, Sequence[object]], types: Sequence[type], *, header: bool
    ) -> None:
        """Write a whole table. `header` is as in `start_text`.

        `types` has `str`, `int` or `float` for each column, since an empty one cannot show its own.
        """
        fields = dict(zip(columns, types, strict=True))
        if self.is_parquet:
            import pyarrow

            from fastdoopy.writing.parquet import encode_arrow

            in_arrow = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64()}
            schema = pyarrow.schema([(name, in_arrow[kind]) for name, kind in fields.items()])
            cells = [list(map(_for_arrow, column)) for column in columns.values()]
            self.start_parquet(functools.partial(encode_arrow, schema, {}))
            self.write_batch(pyarrow.record_batch(cells, schema=schema))
        else:
            table = self.start_text(fields, header=header)
            self.write_part(table.part_of_rows(zip(*columns.values(), strict=True)))

    def start_text(self, fields: Mapping[str, type], *, header: bool) -> TextTable:
        """Begin a table of text, and return what makes its parts.

        `header` says whether TSV starts with the names of the fields. CSV always does.
        """
        table = TextTable(self.format, fields, self._compress)
        if self.format == "csv" or (self.format == "tsv" and header):
            self._sink.write(table.part_of_rows([list(fields)]))
        elif self.format == "json":
            self._sink.write(self._compress(b"[\n"))
        return table

    def write_part(self, part: Bytes) -> None:
        """Add the next rows, as the `TextTable` made them."""
        if part:
            self._begin_rows()
            self._sink.write(part)

    def _begin_rows(self) -> None:
        if self.format == "json" and self.has_rows:
            self._sink.write(self._compress(JSON_SEPARATOR))
        self.has_rows = True

    def start_parquet(self, encode: "Encoder", threads: int = 1) -> None:
        """Begin a Parquet table, whose row groups some threads will `encode`."""
        from fastdoopy.writing import parquet

        self._sink.write(parquet.MAGIC)
        self._parquet = parquet.PageWriter(self._sink, self._sink, encode, threads)

    def write_batch(self, batch: "Rows") -> None:
        """Add the next rows of a Parquet table."""
        assert self._parquet
        self._parquet.write(batch)
        self.has_rows |= batch.num_rows > 0

    def finish(self) -> None:
        """Write what ends the file."""
        if self._parquet:
            self._parquet.finish()
        elif self.format == "json":
            self._sink.write(self._compress(b"\n]\n"))
        self._sink.write(self._ending())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """Finish the table or, after a failure, stop without making the file look whole."""
        try:
            if not failure:
                self.finish()
        finally:
            if self._parquet:
                self._parquet.abandon()


def _for_arrow(cell: object) -> object:
    """Arrow's strings must be UTF-8, which the name of a file need not be."""
    return as_unicode(cell.encode(errors="surrogateescape")) if isinstance(cell, str) else cell


@contextmanager
def table_output(
    output: Path, *, force: bool, inputs: Sequence[str], formats: Sequence[str] = TABLE_FORMATS
) -> Iterator[TableWriter]:
    """Open a table in one of `formats`, by default the first. It appears when the block ends.

    An output that cannot be written, or whose name promises another format, fails at once.
    """
    format = choose_format(output, formats)
    with (
        storage.create(output, force=force, inputs=inputs) as sink,
        TableWriter(sink, format, compressor(output, fast=True)) as writer,
    ):
        yield writer
