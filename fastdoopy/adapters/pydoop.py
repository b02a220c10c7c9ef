"""Record readers for pydoop jobs. Submit with `--do-not-use-java-record-reader`."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from pydoop.mapreduce import api

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.containers import Archive, Container, open_container
from fastdoopy.errors import FastdoopyError
from fastdoopy.kernels.records import Record
from fastdoopy.records.batch import COLUMNS, Batch, column_set
from fastdoopy.records.pieces import arranged


class _SplitReader(api.RecordReader):  # type: ignore[misc]
    codecs: Iterable[BlockCodec] = ()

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
            print(f"fastdoopy: {error}", file=sys.stderr, flush=True)
            raise

    def get_progress(self) -> float:
        return self._progress

    def close(self) -> None:
        self._pairs.close()

    def _read(self) -> Generator[tuple[str, Any], None, None]:
        raise NotImplementedError

    def _batches(self, columns: Iterable[str], overlap: int | None) -> Iterator[Batch]:
        """As `Split.batches`, which hides the container that knows the progress."""
        with open_container(self._path, Codecs(self.codecs)) as container:
            own, following = container.split(
                self._start, self._end, column_set(columns), container.format
            )
            for batch in arranged(own, overlap, following):
                self._progress = max(self._progress, self._share_read(container, batch))
                yield batch
        self._progress = 1.0

    def _share_read(self, container: Container, batch: Batch) -> float:
        start, end, reached = self._start, self._end, container.position
        if isinstance(container, Archive):
            start, end = container.first_record_from(start), container.first_record_from(end)
            reached = (batch.first_record or 0) + batch.rows - batch.is_cut
        elif not container.is_splittable:  # the first split reads it all
            end = container.size or end
        return min(1.0, (reached - start) / max(1, end - start))


class RecordReader(_SplitReader):
    """The key is a record's name, and the value is the `Record`. A subclass may set `codecs`."""

    def _read(self) -> Generator[tuple[str, Record], None, None]:
        for batch in self._batches(COLUMNS, None):
            for record in batch:
                yield record.name, record


class BatchReader(_SplitReader):
    """The key is the file's path, and the value is a `Batch`.

    A subclass may set `codecs`, and `columns` and `overlap` as for `Reader.batches`.
    """

    columns: Iterable[str] = COLUMNS
    overlap: int | None = None

    def _read(self) -> Generator[tuple[str, Batch], None, None]:
        for batch in self._batches(self.columns, self.overlap):
            yield self._path, batch
