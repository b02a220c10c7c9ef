"""Reads an archive through its index."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator

from fastdoopy.codecs import BlockCodec, find_codec
from fastdoopy.containers.base import Container, Result
from fastdoopy.containers.uc.blocks import read_batch, read_text
from fastdoopy.containers.uc.entry import Entry
from fastdoopy.containers.uc.index import Index
from fastdoopy.parallel import ordered_map
from fastdoopy.records.batch import Batch, Format
from fastdoopy.records.pieces import with_overlap
from fastdoopy.storage import Bytes, File


class Archive(Container):
    """A split owns the blocks that start in it."""

    kind = "archive"
    is_splittable = True

    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.file = file
        self.index = Index(file)

    @functools.cached_property
    def format(self) -> Format:
        return self.index.summary.format

    def text(self, threads: int = 1) -> Iterator[Bytes]:
        return self.map_text(lambda text: text, threads)

    def map_text(self, function: Callable[[Bytes], Result], threads: int) -> Iterator[Result]:
        self.index.check_frame()
        entries = self._tracked(self.index.from_offset(0))
        return ordered_map(lambda entry: function(self.block_text(entry)), entries, threads)

    def split(self, start: int, end: int, columns: frozenset[str], overlap: int) -> Iterator[Batch]:
        own = itertools.takewhile(lambda entry: entry.offset < end, self.index.from_offset(start))
        return with_overlap(
            (self.batch(entry, columns) for entry in own),
            overlap,
            (self.batch(entry, frozenset({"bases"})) for entry in self.index.from_offset(end)),
        )

    def map(
        self, function: Callable[[Batch], Result], columns: frozenset[str], threads: int
    ) -> Iterator[Result]:
        entries = self._tracked(self.index.from_offset(0))
        return ordered_map(lambda entry: function(self.batch(entry, columns)), entries, threads)

    def batch(self, entry: Entry, columns: frozenset[str]) -> Batch:
        return read_batch(self.file, entry, self.codec(entry), columns)

    def block_text(self, entry: Entry) -> memoryview:
        return read_text(self.file, entry, self.codec(entry))

    def codec(self, entry: Entry) -> BlockCodec:
        return find_codec(self.index.summary.codecs[entry.codec].name)

    def _tracked(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            self.position = entry.offset
            yield entry
