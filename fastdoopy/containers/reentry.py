"""Reads FASTA that has no index once, so that any small block of it can be read again alone."""

import bisect
from collections.abc import Iterator

from fastdoopy.containers.base import Container
from fastdoopy.containers.framed import Frame, FramedContainer
from fastdoopy.containers.plain import PlainFile
from fastdoopy.errors import blaming
from fastdoopy.records.batch import Batch
from fastdoopy.records.block import Block, Extent, parse_block
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import ChunkStream
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes

PLAIN_BLOCK_SIZE = 128 << 10
FRAMED_BLOCK_SIZE = 1 << 20  # a whole frame has to be decoded anyway
_COLUMNS = frozenset({"names", "bases"})


class Reentry:
    """It remembers where the text of each frame starts. It keeps no file open."""

    def __init__(self) -> None:
        self._frames: list[Frame] = []
        self._starts: list[int] = []

    @staticmethod
    def suits(container: Container) -> bool:
        """Tell whether a file's text can be entered in the middle."""
        return isinstance(container, PlainFile | FramedContainer)

    def blocks(self, container: Container, threads: int) -> Iterator[Block]:
        """Go through the whole file, and give the names and bases of each block."""
        if isinstance(container, FramedContainer):
            stream = ChunkStream(container.name, self._noted_text(container, threads))
            return iter(Cutter(stream, _COLUMNS, FRAMED_BLOCK_SIZE))
        return iter(Cutter(container.stream(), _COLUMNS, PLAIN_BLOCK_SIZE))

    def batch(self, container: Container, extent: Extent) -> Batch:
        """Read one of those blocks again."""
        if isinstance(container, FramedContainer):
            text = memoryview(b"".join(self._text_of(container, extent)))
        else:
            assert isinstance(container, PlainFile)
            text = container.file.read(extent.start, extent.size)
        with blaming(container.name, f"the text from byte {extent.start:,}"):
            return parse_block(text, extent, _COLUMNS).batch

    def _noted_text(self, container: FramedContainer, threads: int) -> Iterator[Bytes]:
        size, frames = 0, container.frames(0, container.file.size)
        for frame, chunks in ordered_map(lambda f: (f, container.decode(f)), frames, threads):
            self._frames.append(frame)
            self._starts.append(size)
            for chunk in chunks:
                size += len(chunk)
                yield chunk

    def _text_of(self, container: FramedContainer, extent: Extent) -> Iterator[Bytes]:
        first = bisect.bisect_right(self._starts, extent.start) - 1
        position, end = self._starts[first], extent.start + extent.size
        for frame in self._frames[first:]:
            for chunk in container.decode(frame):
                yield chunk[max(0, extent.start - position) : end - position]
                position += len(chunk)
                if position >= end:
                    return
