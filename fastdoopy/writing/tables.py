"""Writes a job's table as TSV or, if the output's name says so, as Parquet."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fastdoopy import storage
from fastdoopy.codecs.outputs import output_format
from fastdoopy.storage import Bytes, Path, Sink
from fastdoopy.writing.background import Background

if TYPE_CHECKING:
    import pyarrow

ROWS_PER_GROUP = 1 << 19
_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})


def is_parquet(output: Path) -> bool:
    return storage.as_text(output).lower().endswith(".parquet")


class TableWriter:
    """Takes a small table whole, or a long one as text or as Arrow batches, by its name."""

    def __init__(self, name: str, sink: Sink) -> None:
        self.is_parquet, self._sink = is_parquet(name), sink
        self.compress, self._ending = output_format(name)
        self._groups: Background[pyarrow.Table] | None = None
        self._batches: list[pyarrow.RecordBatch] = []
        self._rows = 0

    def write_table(self, columns: Mapping[str, Sequence[object]], *, header: bool) -> None:
        if self.is_parquet:
            import pyarrow

            batch = pyarrow.record_batch(dict(columns))
            self.start(batch.schema)
            self.write_batch(batch)
            return
        rows = itertools.chain([tuple(columns)] * header, zip(*columns.values(), strict=True))
        text = "".join(
            "\t".join(str(cell).translate(_ESCAPES) for cell in row) + "\n" for row in rows
        )
        self.write_compressed(self.compress(text.encode(errors="surrogateescape")))

    def write_compressed(self, data: Bytes) -> None:
        """Lines that have been through `compress`, which any thread may call."""
        self._sink.write(data)

    def start(self, schema: "pyarrow.Schema", **options: object) -> None:
        """Before the first batch. `options` are for pyarrow's ParquetWriter."""
        from pyarrow.parquet import ParquetWriter

        def encode(groups: Iterator["pyarrow.Table"]) -> None:
            file = _AsFile(self._sink)
            with ParquetWriter(file, schema, **options) as parquet:
                try:
                    for group in groups:
                        parquet.write_table(group, len(group) or 1)
                except BaseException:
                    file.sink = None  # closing writes a footer, which would make it look whole
                    raise

        self._groups = Background(encode, 1)

    def write_batch(self, batch: "pyarrow.RecordBatch") -> None:
        self._batches.append(batch)
        self._rows += len(batch)
        if self._rows >= ROWS_PER_GROUP:
            self._write_group()

    def finish(self) -> None:
        if self._groups:
            self._write_group()
            self._groups.finish()
        self._sink.write(self._ending())

    def abandon(self) -> None:
        if self._groups:
            self._groups.abandon()

    def _write_group(self) -> None:
        import pyarrow

        if self._groups and self._batches:
            self._groups.put(pyarrow.Table.from_batches(self._batches))
        self._batches, self._rows = [], 0


class _AsFile:
    closed = False

    def __init__(self, sink: Sink) -> None:
        self.sink: Sink | None = sink

    def write(self, data: bytes) -> None:
        if self.sink:
            self.sink.write(data)


@contextmanager
def table_output(output: Path, *, force: bool, inputs: Sequence[str]) -> Iterator[TableWriter]:
    """An unusable output fails now, before the job runs."""
    with storage.create(output, force=force, inputs=inputs) as sink:
        writer = TableWriter(storage.as_text(output), sink)
        try:
            yield writer
            writer.finish()
        except BaseException:
            writer.abandon()
            raise
