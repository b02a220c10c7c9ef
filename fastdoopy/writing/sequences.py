"""Writes records that a program makes."""

import atexit
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from types import TracebackType
from typing import Self

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.codecs.outputs import sequence_compressor
from fastdoopy.containers.uc.writer import BlockSettings
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.kernels.layout import same
from fastdoopy.kernels.records import Record
from fastdoopy.records.batch import COLUMNS, Batch, Column, Format
from fastdoopy.records.block import Block, Extent, run_parser
from fastdoopy.records.text import clean_text
from fastdoopy.records.window import ChunkStream
from fastdoopy.runtime.parallel import ordered_map, thread_count
from fastdoopy.storage import Bytes, Path
from fastdoopy.writing.background import Background
from fastdoopy.writing.compression import write_archive

_BASES_PER_BATCH = 1 << 20
_BASES_PER_RECORD = 64  # what a record costs besides its bases


class Writer:
    """Writes records to an archive or, unless `output` ends in .uc or a `codec` is given, as text.

    Text is compressed if the name ends in .gz, .zst, .bz2 or .xz. The first record decides between
    FASTA and FASTQ. The file appears on `close`, and not at all if the `with` block fails.
    """

    def __init__(
        self,
        output: Path,
        *,
        codec: str | BlockCodec | None = None,
        block_size: int | str | None = None,
        force: bool = False,
        threads: int | None = None,
    ) -> None:
        self._name, self._threads = storage.as_text(output), thread_count(threads)
        self._recipe = None
        if codec or self._name.lower().endswith(".uc"):
            self._recipe = BlockSettings.of(codec or "columnar", block_size, Codecs())
        self._format: Format | None = None
        self._written = self._pending_size = 0
        self._names: list[str] = []
        self._sequences: list[str] = []
        self._qualities: list[str] = []
        self._stack = ExitStack()
        self._sink = self._stack.enter_context(storage.create(output, force=force, durable=True))
        self._background: Background[Bytes] | None = Background(self._store, 4)
        atexit.register(self._discard_unclosed)
        self._stack.callback(atexit.unregister, self._discard_unclosed)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if error is None:
            self.close()
        else:
            self._discard(error)

    def write(self, record: Record) -> None:
        """Add a record. One that would not read back as itself fails this call or a later one."""
        name, sequence, qualities = record.name, record.sequence, record.qualities
        if self._format != ("fasta" if qualities is None else "fastq"):
            self._begin("fasta" if qualities is None else "fastq")
        if qualities is not None:
            if len(qualities) != len(sequence):
                raise self._refusal(
                    len(self._names), name, "its sequence and qualities differ in length"
                )
            self._qualities.append(qualities)
        self._names.append(name)
        self._sequences.append(sequence)
        self._pending_size += len(sequence) + _BASES_PER_RECORD
        if self._pending_size >= _BASES_PER_BATCH:
            self._flush()

    def write_all(self, records: Iterable[Record]) -> None:
        for record in records:
            self.write(record)

    def write_batch(self, batch: Batch) -> None:
        """Add a batch of whole records that has all of its format's columns."""
        if batch.resumes or batch.is_cut:
            raise UsageError("a batch that is to be written must hold whole records")
        if batch:
            self._begin(batch.format)
            self._flush()
            self._send(lambda: batch)

    def close(self) -> None:
        if self._background:
            self._flush()
            background, self._background, self._format = self._background, None, None
            with self._stack:
                background.finish()

    def _begin(self, format: Format) -> None:
        if not self._background:
            raise UsageError(f"{self._name}: the writer is closed")
        if self._format not in (None, format):
            raise UsageError(f"{self._name}: FASTA and FASTQ records cannot be mixed")
        self._format = format

    def _flush(self) -> None:
        if self._names:
            self._send(self._take_pending)

    def _take_pending(self) -> Batch:
        assert self._format
        names = [name.rstrip(" \t").encode(errors="surrogateescape") for name in self._names]
        bases, qualities = _letters(self._sequences), _letters(self._qualities)
        self._names, self._sequences, self._qualities, self._pending_size = [], [], [], 0
        return Batch(
            self._format,
            len(names),
            Column.of(names),
            bases,
            qualities if self._format == "fastq" else None,
        )

    def _send(self, make_batch: Callable[[], Batch]) -> None:
        assert self._background
        try:
            batch = make_batch()
            if (text := _faithful_text(batch)) is None:
                row = next(
                    row
                    for row in range(batch.rows)
                    if not _faithful_text(batch.slice(row, row + 1))
                )
                name = batch.column("names")[row].decode(errors="replace")
                raise self._refusal(
                    row, name, "it holds a line end, a blank or a marker where none may be"
                )
            self._background.put(text)
            self._written += batch.rows
        except BaseException as error:
            self._discard(error)
            raise

    def _refusal(self, row: int, name: str, cause: str) -> FormatError:
        number = self._written + row + 1
        return FormatError(
            self._name, None, f"record {number:,} ({name[:200]!r}) cannot be written: {cause}"
        )

    def _discard(self, error: BaseException) -> None:
        background, self._background, self._format = self._background, None, None
        if background:
            background.abandon()
            self._stack.__exit__(type(error), error, error.__traceback__)

    def _discard_unclosed(self) -> None:
        """Nothing says that the program had finished, so the file must not look complete."""
        self._discard(InterruptedError())
        warnings.warn(f"{self._name} was not written: its Writer was never closed", stacklevel=1)

    def _store(self, texts: Iterator[Bytes]) -> None:
        if self._recipe:
            write_archive(
                ChunkStream(self._name, texts), self._sink, self._name, self._recipe, self._threads
            )
            return
        compress, ending = sequence_compressor(self._name, fast=True)
        for data in ordered_map(compress, texts, self._threads):
            self._sink.write(data)
        self._sink.write(ending())


def _letters(rows: list[str]) -> Column:
    # One byte for each character; whatever is not ASCII becomes a byte that the parser refuses.
    text = "".join(rows)
    data = text.encode() if text.isascii() else bytes(min(ord(each), 255) for each in text)
    return Column.with_lengths(map(len, rows), data)


def _faithful_text(batch: Batch) -> memoryview | None:
    """The batch as text, if that parses to the same records."""
    text, columns = clean_text(batch), frozenset(COLUMNS)
    parser = run_parser(text, batch.format, columns)
    if parser.fault or parser.rows != batch.rows:
        return None
    parsed = Block.parsed(
        Extent(batch.format, 0, len(text), batch.rows), text, parser, columns
    ).batch
    is_same = all(
        same(column.data, batch.column(name).data) for name, column in parsed.columns().items()
    )
    return text if is_same else None
