"""Uncompressed files."""

import functools
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

from fastdoopy.containers import base
from fastdoopy.containers.base import Container, Result
from fastdoopy.containers.fai import FastaIndex
from fastdoopy.errors import FormatError, SplitError
from fastdoopy.records.batch import Batch
from fastdoopy.records.window import TextStream
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File


class PlainFile(Container):
    kind = "plain text"
    is_splittable = True

    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.file = file

    def text(self, threads: int = 1) -> Iterator[Bytes]:
        self.position = 0
        for chunk in self.file.chunks(base.BATCH_SIZE):
            self.position += len(chunk)
            yield chunk

    def stream(self, threads: int = 1) -> TextStream:
        return _PlainStream(self, 0, self.file.size)

    def split_stream(self, start: int, end: int) -> TextStream:
        stream = _PlainStream(self, start, end)
        if self.format == "fasta":
            stream.handover = self._fasta_index.resumption(end)
            stream.resumption = self._fasta_index.resumption(start)
            if stream.resumption:
                stream.origin = stream.offset = stream.resumption.start
        return stream

    def map(
        self, function: Callable[[Batch], Result], columns: frozenset[str], threads: int
    ) -> Iterator[Result]:
        # A split of FASTA may own a whole chromosome, which threads could not share.
        if threads == 1 or self.file.size <= base.BATCH_SIZE or self.format == "fasta":
            return super().map(function, columns, threads)
        return self._map_splits(function, columns, threads)

    def _map_splits(
        self, function: Callable[[Batch], Result], columns: frozenset[str], threads: int
    ) -> Iterator[Result]:
        def run(start: int) -> tuple[int, list[Result]] | None:
            try:
                batches = list(self.split(start, start + base.BATCH_SIZE, columns, self.format).own)
            except (SplitError, FormatError):
                return None
            numberless = (replace(batch, first_record=None) for batch in batches)
            return sum(batch.records for batch in batches), [
                function(batch) for batch in numberless
            ]

        # Each split has checked the next one's guess by the time that its results are passed on.
        done = 0
        with closing(
            ordered_map(run, range(0, self.file.size, base.BATCH_SIZE), threads)
        ) as splits:
            for outcome in splits:
                if outcome is None:
                    break
                done += outcome[0]
                yield from outcome[1]
            else:
                return
        # As one split there is no guess, and a real fault is found with its line.
        rest = (batch.select(done, None) for batch in self.batches(columns))
        yield from ordered_map(function, filter(None, rest), threads)

    @functools.cached_property
    def _fasta_index(self) -> FastaIndex:
        return FastaIndex(self.file, base.BATCH_SIZE)


class _PlainStream(TextStream):
    def __init__(self, container: PlainFile, start: int, end: int) -> None:
        self.name, self._container = container.name, container
        # Starting a byte early shows whether `start` begins a line.
        self.is_first, self.origin = start == 0, max(0, start - 1)
        self.boundary = end - 1 if end < container.file.size else None
        self.offset = self.origin

    def read_some(self, buffer: memoryview) -> int:
        file = self._container.file
        buffer = buffer[: max(0, file.size - self.offset)]
        file.read_into(self.offset, buffer)
        self.offset += len(buffer)
        self._container.position = self.offset
        return len(buffer)
