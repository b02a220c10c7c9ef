"""Reads FASTA that has no index once, so that any small block of it can be read again alone."""

import bisect
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from fastdoopy.containers.base import Container
from fastdoopy.containers.framed import Frame, FramedContainer
from fastdoopy.containers.plain import PlainFile
from fastdoopy.errors import blaming
from fastdoopy.records.block import Block, Extent, parse_block
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import ChunkStream
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes

BLOCK_SIZE = 128 << 10
FRAMED_BLOCK_SIZE = 1 << 20  # a whole frame has to be decoded anyway
_COLUMNS = frozenset({"names", "bases"})


class Reentry(ABC):
    """A reentry remembers enough of one pass over a file to get the bases of any block again."""

    @staticmethod
    def of(container: Container) -> "Reentry":
        """Return the kind of reentry that suits a container."""
        if isinstance(container, PlainFile):
            return _ByOffset()
        return _ByFrame() if isinstance(container, FramedContainer) else _ByCopy()

    @abstractmethod
    def blocks(self, container: Container, threads: int) -> Iterable[Block]:
        """Go through the whole file, and give the names and bases of each block."""

    @abstractmethod
    def bases(self, container: Container, extent: Extent) -> Bytes:
        """Return the joined bases of one of those blocks. The file may have been opened anew."""


class _ByOffset(Reentry):
    """This reentry reads a range of plain text again."""

    def blocks(self, container: Container, threads: int) -> Iterable[Block]:
        return Cutter(container.stream(), _COLUMNS, BLOCK_SIZE)

    def bases(self, container: Container, extent: Extent) -> Bytes:
        assert isinstance(container, PlainFile)
        return _parsed(container, container.file.read(extent.start, extent.size), extent)


class _ByFrame(Reentry):
    """This reentry notes where the text of each compressed frame starts."""

    def __init__(self) -> None:
        self._frames: list[Frame] = []
        self._starts: list[int] = []

    def blocks(self, container: Container, threads: int) -> Iterable[Block]:
        assert isinstance(container, FramedContainer)
        stream = ChunkStream(container.name, self._noted_text(container, threads))
        return Cutter(stream, _COLUMNS, FRAMED_BLOCK_SIZE)

    def bases(self, container: Container, extent: Extent) -> Bytes:
        assert isinstance(container, FramedContainer)
        return _parsed(container, memoryview(b"".join(self._text_of(container, extent))), extent)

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


class _ByCopy(Reentry):
    """A stream cannot be entered, so its bases are copied to a temporary file without a name."""

    def __init__(self) -> None:
        import tempfile

        self._copy = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._copy.close)
        self._places: dict[int, tuple[int, int]] = {}

    def blocks(self, container: Container, threads: int) -> Iterable[Block]:
        for block in Cutter(container.stream(threads), _COLUMNS, BLOCK_SIZE):
            bases = block.batch.column("bases").data
            self._places[block.extent.start] = len(bases), self._copy.tell()
            self._copy.write(bases)
            yield block
        self._copy.flush()

    def bases(self, container: Container, extent: Extent) -> Bytes:
        return os.pread(self._copy.fileno(), *self._places[extent.start])


def _parsed(container: Container, text: memoryview, extent: Extent) -> memoryview:
    with blaming(container.name, f"the text from byte {extent.start:,}"):
        return parse_block(text, extent, _COLUMNS).batch.column("bases").data
