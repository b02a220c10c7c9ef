"""Reads an archive through its index."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator

from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.containers.base import Container, Result, SplitBatches, stream_of_frames
from fastdoopy.containers.uc.blocks import read_batch, read_text
from fastdoopy.containers.uc.entry import Entry
from fastdoopy.containers.uc.index import Index
from fastdoopy.errors import blaming
from fastdoopy.records.batch import Batch, Format
from fastdoopy.records.window import TextStream
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File


class Archive(Container):
    """A split owns the blocks that start in it."""

    kind = "archive"
    is_splittable = True

    def __init__(self, file: File, codecs: Codecs) -> None:
        super().__init__(file)
        self.file, self._codecs = file, codecs
        self.index = Index(file)
        self.blocks_end = self.index.blocks_end

    @functools.cached_property
    def format(self) -> Format:
        return self.index.summary.format

    def text(self, threads: int = 1) -> Iterator[Bytes]:
        return self.map_text(lambda text: text, threads)

    def map_text(self, function: Callable[[Bytes], Result], threads: int) -> Iterator[Result]:
        self.index.check_frame()
        entries = self._tracked(self.index.from_offset(0))
        return ordered_map(lambda entry: function(self.block_text(entry)), entries, threads)

    def split_stream(self, start: int, end: int) -> TextStream | None:
        entries = self.index.from_offset(start)
        return stream_of_frames(
            self.name, entries, lambda entry: [self.block_text(entry)], start, end
        )

    def split(self, start: int, end: int, columns: frozenset[str], format: Format) -> SplitBatches:
        own = itertools.takewhile(lambda entry: entry.offset < end, self.index.from_offset(start))
        return SplitBatches(
            (self.batch(entry, columns) for entry in own),
            (self.batch(entry, columns) for entry in self.index.from_offset(end)),
        )

    def map(
        self, function: Callable[[Batch], Result], columns: frozenset[str], threads: int
    ) -> Iterator[Result]:
        entries = self._tracked(self.index.from_offset(0))
        threads = min(threads, max(1, self.index.summary.blocks))
        return ordered_map(lambda entry: function(self.batch(entry, columns)), entries, threads)

    def batches(self, columns: frozenset[str], threads: int = 1) -> Iterator[Batch]:
        return self.map(lambda batch: batch, columns, threads)

    def count_records(self, threads: int) -> int:
        return self.index.summary.records

    def select(
        self, first: int, stop: int | None, columns: frozenset[str], threads: int
    ) -> Iterator[Batch]:
        entries = itertools.takewhile(
            lambda entry: stop is None or (entry.extent.first_record or 0) < stop,
            self._tracked(self.index.from_record(first)),
        )
        batches = ordered_map(
            lambda entry: self.batch(entry, columns).select(first, stop), entries, threads
        )
        return (batch for batch in batches if batch)

    def first_record_from(self, offset: int) -> int:
        """The number of the first record that starts in a block from `offset` on."""
        for entry in self.index.from_offset(offset):
            return (entry.extent.first_record or 0) + entry.extent.resumes
        return self.index.summary.records

    def batch(self, entry: Entry, columns: frozenset[str]) -> Batch:
        return read_batch(self.file, entry, self.codec(entry), columns)

    def block_text(self, entry: Entry) -> memoryview:
        return read_text(self.file, entry, self.codec(entry))

    def codec(self, entry: Entry) -> BlockCodec:
        with blaming(self.name, f"block {entry.number}"):
            return self._codecs.for_reading(self.index.summary.codecs[entry.codec].name)

    def _tracked(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            self.position = entry.offset
            yield entry
