"""Writes the records that a program makes."""

import atexit
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from types import TracebackType
from typing import Self, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.config.declarations import checked
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.kernels.records import Record, RecordBuffer
from fastdoopy.records.batch import Batch, Batches, Column
from fastdoopy.records.validation import check_writable
from fastdoopy.runtime.parallel import ordered_map, thread_count
from fastdoopy.storage import Paths
from fastdoopy.writing.archive_sink import ArchiveEncoder
from fastdoopy.writing.background import Background
from fastdoopy.writing.sinks import SinkOptions, open_sink

_BATCH_SIZE = 2 << 20  # bytes of records that are gathered before they are passed on

_open_writers: set["Writer"] = set()


class Writer:
    """A writer makes an archive or text of records and batches. Threads may share one.

    >>> with fastdoopy.Writer("reads.uc") as writer:
    ...     writer.write(fastdoopy.Record("read 1", "ACGT", "IIII"))

    The first record decides between FASTA and FASTQ. The file appears on `close`, and not at all
    if the `with` block fails. A record that would not read back as itself raises FormatError, from
    its own call or a later one. If that loses other records, every later call fails too.

    Args:
        output: A name that ends in .uc gets an archive, and any other gets text, compressed as the
            name says. Mates are interleaved in text, unless there is a name for each.
        options: With a `codec`, the output is an archive whatever its name. An archive carries a
            `reference` if that pays. By default, there are as many `threads` as cores.

    Raises:
        UsageError: An option does not suit the output.
        StorageError: The output cannot be created, or it exists and `force` was not given.
    """

    @checked
    def __init__(self, output: Paths, **options: Unpack[SinkOptions]) -> None:
        names, threads = storage.as_texts(output), thread_count(options.get("threads"))
        self._name, self._written = names[0], 0
        self._buffer, self._lock = RecordBuffer(_BATCH_SIZE), threading.RLock()
        self._stopped_by: BaseException | None = None
        self._is_closed = False

        # The output lives on that thread alone, so that a forked child has nothing to clean up.
        def store(groups: Iterator[Batches]) -> None:
            with open_sink(names, options, (), Codecs()) as sink:
                is_open.set()
                # An archive's work is all in its parts, so more threads would only vie for the GIL.
                preparers = 1 if isinstance(sink.encoder, ArchiveEncoder) else threads
                prepared = ordered_map(sink.encoder.prepare, groups, preparers)
                for part in sink.encoder.parts(prepared, threads):
                    sink.add(part)

        is_open = threading.Event()
        self._background = Background(store, waiting=4, on_end=is_open.set)
        is_open.wait()
        self._background.check()
        _open_writers.add(self)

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

    def write(self, record: Record | tuple[Record, ...]) -> None:
        """Add a record, or a tuple of a read and its mates."""
        if not self._buffer.try_add(record):
            self._write_with_lock(record)

    def write_all(self, records: Iterable[Record | tuple[Record, ...]]) -> None:
        """Add records, or tuples of them. This is faster than a `write` for each."""
        self._buffer.try_all(records, self._write_with_lock)

    def write_batch(self, batch: Batch | Batches) -> None:
        """Add a batch of whole records with all of its format's columns, or batches in step."""
        with self._lock:
            self._send(self._take_buffer)
            self._send(lambda: (batch,) if isinstance(batch, Batch) else tuple(batch))

    def close(self) -> None:
        """Finish the file, or raise the error that has kept it from being written."""
        with self._lock:
            if self._is_closed:
                return
            self._send(self._take_buffer, is_last=True)
            self._is_closed = True
            _open_writers.discard(self)

    def _write_with_lock(self, record: Record | tuple[Record, ...]) -> None:
        with self._lock:
            try:
                is_full = self._buffer.add(record)
            except ValueError as error:
                number = self._written + self._buffer.rows + 1
                raise FormatError(self._name, None, f"record {number:,} {error}") from None
            if is_full or self._stopped_by:
                self._send(self._take_buffer)

    def _stop(self, cause: BaseException) -> None:
        """Make every later call raise an error."""
        self._buffer.close()
        self._stopped_by = cause

    def _take_buffer(self) -> Batches:
        return tuple(
            Batch(
                "fasta" if qualities is None else "fastq",
                len(offsets) - 1,
                Column(name_offsets, names),
                Column(offsets, bases),
                None if qualities is None else Column(offsets, qualities),
            )
            for name_offsets, names, offsets, bases, qualities in self._buffer.take()
        )

    def _send(self, make_batches: Callable[[], Batches], is_last: bool = False) -> None:
        with self._lock:
            if self._stopped_by:
                raise self._stopped_by
            if is_last:  # first, so that a write that comes too late is told so
                self._stop(UsageError(f"{self._name}: the writer is closed"))
            try:
                if (batches := make_batches()) and any(batches):
                    check_writable(batches, self._name, self._written)
                    self._background.put(batches)
                    self._written += batches[0].rows
                if is_last:
                    self._background.finish()
            except BaseException as error:
                self._discard(error)
                raise

    def _discard(self, error: BaseException) -> None:
        if self in _open_writers:
            _open_writers.discard(self)
            self._stop(error)
            self._background.abandon()


@atexit.register
def _discard_unclosed() -> None:
    """Nothing says that the program had finished, so its files must not look complete."""
    for writer in list(_open_writers):
        writer._discard(InterruptedError())
        warnings.warn(f"{writer._name} was not written: its Writer was never closed", stacklevel=1)


def _disown_after_fork() -> None:
    for writer in list(_open_writers):
        writer._lock = threading.RLock()
        writer._stop(UsageError(f"{writer._name}: a forked child cannot use this writer"))
    _open_writers.clear()


os.register_at_fork(after_in_child=_disown_after_fork)
