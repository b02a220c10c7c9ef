"""Writes a job's table in the format that the name of its output promises."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from fastdoopy import storage
from fastdoopy.codecs.extensions import TABLE_FORMATS, choose_format
from fastdoopy.codecs.outputs import Compressor, compressor
from fastdoopy.storage import Bytes, Path, Sink
from fastdoopy.writing.background import Background
from fastdoopy.writing.table_text import JSON_SEPARATOR, TextTable, as_unicode

if TYPE_CHECKING:
    import pyarrow

# A row group of Parquet ends at whichever comes first.
ROWS_PER_GROUP = 1 << 19
BYTES_PER_GROUP = 32 << 20


class TableWriter:
    """Writes one table, in a `with` block.

    A small table is given whole to `write_table`. A long one is `start_text` and then `write_part`
    or, if `is_parquet`, `start_parquet` and then `write_batch`.
    """

    def __init__(self, sink: Sink, format: str, compressor: Compressor) -> None:
        self.format = format
        self.is_parquet = format == "parquet"
        self._sink = sink
        self._compress, self._ending = compressor
        self._ending_sink = sink  # for what pyarrow writes as it closes
        self.has_rows = False
        self._parquet: _ParquetWriter | None = None

    def write_table(self, columns: Mapping[str, Sequence[object]], *, header: bool) -> None:
        """Write a whole table of strings and numbers. `header` is as in `start_text`."""
        if self.is_parquet:
            import pyarrow

            batch = pyarrow.record_batch(
                {name: [_for_arrow(cell) for cell in cells] for name, cells in columns.items()}
            )
            self.start_parquet(batch.schema)
            self.write_batch(batch)
        else:
            fields = {name: type(cells[0]) if cells else str for name, cells in columns.items()}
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

    def start_parquet(self, schema: "pyarrow.Schema", **options: object) -> None:
        """Begin a Parquet table. `options` are for pyarrow's ParquetWriter."""
        self._parquet = _ParquetWriter(self._sink, schema, options, self._ending_sink)

    def write_batch(self, batch: "pyarrow.RecordBatch") -> None:
        """Add the next rows of a Parquet table."""
        assert self._parquet
        self._parquet.write(batch)
        self.has_rows |= len(batch) > 0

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


class _ParquetWriter:
    """Gathers batches into row groups, and encodes those on a thread of its own."""

    def __init__(
        self, sink: Sink, schema: "pyarrow.Schema", options: Mapping[str, object], ending: Sink
    ) -> None:
        from pyarrow.parquet import ParquetWriter

        def encode(groups: Iterator["pyarrow.Table"]) -> None:
            file = _SinkAsFile(sink)
            with ParquetWriter(file, schema, **options) as parquet:
                try:
                    for group in groups:
                        parquet.write_table(group, len(group) or 1)
                except BaseException:
                    file.sink = None  # closing writes a footer, which would make it look whole
                    raise
                file.sink = ending

        self._groups = Background(encode, 1)
        self._batches: list[pyarrow.RecordBatch] = []
        self._rows = self._size = 0

    def write(self, batch: "pyarrow.RecordBatch") -> None:
        self._batches.append(batch)
        self._rows += len(batch)
        self._size += batch.get_total_buffer_size()
        if self._rows >= ROWS_PER_GROUP or self._size >= BYTES_PER_GROUP:
            self._end_group()

    def finish(self) -> None:
        self._end_group()
        self._groups.finish()

    def abandon(self) -> None:
        self._groups.abandon()

    def _end_group(self) -> None:
        import pyarrow

        if self._batches:
            self._groups.put(pyarrow.Table.from_batches(self._batches))
        self._batches = []
        self._rows = self._size = 0


class _SinkAsFile:
    """As much of a file as pyarrow needs. Without its sink, it drops what it is given."""

    closed = False

    def __init__(self, sink: Sink) -> None:
        self.sink: Sink | None = sink

    def write(self, data: bytes) -> None:
        if self.sink:
            self.sink.write(data)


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
