"""Reads files of compressed frames that can be decoded alone, but that may end in mid-record."""

import bisect
import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fastdoopy.containers.base import Container, stream_of_frames
from fastdoopy.errors import blaming
from fastdoopy.records.window import TextStream
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File


class Frame(NamedTuple):
    """A frame is a range of a file that can be decoded alone."""

    offset: int
    size: int
    number: int = 0


class FramedContainer(Container):
    """A framed container is a file of frames.

    A split's text begins with the first frame that starts in it.
    """

    is_splittable = True
    is_quick = True

    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.file = file

    @abstractmethod
    def frames(self, start: int, end: int) -> Iterator[Frame]:
        """Yield the frames from `start` to the end of the file, for a split that ends at `end`."""

    @abstractmethod
    def decode(self, frame: Frame) -> Iterable[Bytes]:
        """Return the text of a frame, in chunks."""

    def text(self, threads: int = 1) -> Iterator[Bytes]:
        decoded = ordered_map(
            lambda frame: (frame.offset, self.decode(frame)),
            self.frames(0, self.file.size),
            threads,
        )
        for self.position, chunks in decoded:
            yield from chunks

    def split_stream(self, start: int, end: int) -> TextStream | None:
        def decode(frame: Frame) -> Iterable[Bytes]:
            self.position = frame.offset
            return self.decode(frame)

        return stream_of_frames(self.name, self.frames(start, end), decode, start, end)


class ListedFrames(FramedContainer):
    """This container is a file whose frames are blocks, which its footer lists."""

    def __init__(self, file: File, first_offset: int, sizes: Sequence[int]) -> None:
        super().__init__(file)
        self._offsets = list(itertools.accumulate(sizes, initial=first_offset))
        self.block_count, self.blocks_end = len(sizes), self._offsets[-1]

    @abstractmethod
    def decode_block(self, data: memoryview) -> Bytes:
        """Return the text of a block. Raises ValueError if it is damaged."""

    def frames(self, start: int, end: int) -> Iterator[Frame]:
        for number in range(bisect.bisect_left(self._offsets, start), self.block_count):
            offset, following = self._offsets[number : number + 2]
            yield Frame(offset, following - offset, number)

    def decode(self, frame: Frame) -> Iterable[Bytes]:
        with blaming(self.name, f"block {frame.number}"):
            return [self.decode_block(self.file.read(frame.offset, frame.size))]
