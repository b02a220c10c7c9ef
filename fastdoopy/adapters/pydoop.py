"""Provides record readers for pydoop jobs. Submit with `--do-not-use-java-record-reader`."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from pydoop.mapreduce import api

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec
from fastdoopy.errors import FastdoopyError, describe
from fastdoopy.kernels.records import Record
from fastdoopy.reading.samples import Request
from fastdoopy.reading.splits import split_at
from fastdoopy.records.batch import COLUMNS, Batch, column_set
from fastdoopy.runtime.progress import Gauge


class _SplitReader(api.RecordReader):  # type: ignore[misc]
    """A split reader gives pydoop the pairs of a key and a value that `_read` yields."""

    codecs: Iterable[BlockCodec] = ()
    reference: str | None = None

    def __init__(self, context: api.Context) -> None:
        super().__init__(context)
        # Without Kerberos, a container runs as YARN's own user, who may not read the data.
        if user := context.job_conf.get("mapreduce.job.user.name"):
            os.environ.setdefault("HADOOP_USER_NAME", user)
        path, self._start, length = context.input_split
        self._path, self._end = storage.as_text(path), self._start + length
        self._progress = 0.0
        self._pairs = self._read()

    def next(self) -> tuple[str, Any]:
        try:
            return next(self._pairs)
        except (FastdoopyError, OSError) as error:
            # Hadoop may kill a failed task before its traceback has been printed.
            print(f"fastdoopy: {describe(error)}", file=sys.stderr, flush=True)
            raise

    def get_progress(self) -> float:
        return self._progress

    def close(self) -> None:
        self._pairs.close()

    def _read(self) -> Generator[tuple[str, Any], None, None]:
        raise NotImplementedError

    def _batches(self, columns: Iterable[str], overlap: int | None) -> Iterator[Batch]:
        reads = split_at(
            self._path, self._start, self._end, codecs=self.codecs, reference=self.reference
        ).read_set.by_member()

        def note(position: int, _: int | None) -> None:
            share = (position - self._start) / max(1, self._end - self._start)
            self._progress = min(1.0, max(self._progress, share))

        for (batch,) in reads.map(None, Request(column_set(columns), overlap), Gauge(note)):
            yield batch
        self._progress = 1.0


class RecordReader(_SplitReader):
    """The key is a record's name, and the value is the `Record`.

    A subclass may set `codecs` and `reference`, as for `fastdoopy.open`.
    """

    def _read(self) -> Generator[tuple[str, Record], None, None]:
        for batch in self._batches(COLUMNS, None):
            for record in batch:
                yield record.name, record


class BatchReader(_SplitReader):
    """The key is the file's path, and the value is a `Batch`.

    A subclass may set `codecs` and `reference`, and `columns` and `overlap` as for
    `Reader.batches`.
    """

    columns: Iterable[str] = COLUMNS
    overlap: int | None = None

    def _read(self) -> Generator[tuple[str, Batch], None, None]:
        for batch in self._batches(self.columns, self.overlap):
            yield self._path, batch
