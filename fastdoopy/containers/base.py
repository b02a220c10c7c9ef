"""What every kind of file offers to readers."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple, Protocol, Self, TypeVar

from fastdoopy.records.batch import Batch, Format
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.detection import detect_format
from fastdoopy.records.window import ChunkStream, TextStream, Window
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File, Pipe

BATCH_SIZE = 4 << 20  # of text, where the file has no blocks of its own
Result = TypeVar("Result")


class Placed(Protocol):
    @property
    def offset(self) -> int: ...


AnyFrame = TypeVar("AnyFrame", bound=Placed)


class SplitBatches(NamedTuple):
    own: Iterator[Batch]
    following: Iterator[Batch]
    """The next split's, for when `own` has ended inside a record."""


class Container(ABC):
    """An open input. A split of it is a range of its stored bytes."""

    kind: str
    is_splittable = False

    def __init__(self, source: File | Pipe) -> None:
        self._source = source
        self.name = source.name
        self.size = source.size if isinstance(source, File) else None
        self.position = 0
        """How far into the stored bytes reading has got."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._source.close()

    @functools.cached_property
    def format(self) -> Format:
        return detect_format(Window(self.stream()))

    @abstractmethod
    def text(self, threads: int = 1) -> Iterator[Bytes]:
        """All the text, in chunks that may end anywhere."""

    def map_text(self, function: Callable[[Bytes], Result], threads: int) -> Iterator[Result]:
        """`function` of every chunk of text, in order."""
        return ordered_map(function, self.text(threads), threads)

    def stream(self, threads: int = 1) -> TextStream:
        return ChunkStream(self.name, self.text(threads))

    def split_stream(self, start: int, end: int) -> TextStream | None:
        """The text for a split, or None if it surely owns nothing."""
        return None if start else self.stream()

    def split(self, start: int, end: int, columns: frozenset[str], format: Format) -> SplitBatches:
        if (stream := self.split_stream(start, end)) is None:
            return SplitBatches(iter(()), iter(()))
        cutter = Cutter(stream, columns, BATCH_SIZE, format)
        return SplitBatches(
            *(map(attrgetter("batch"), part) for part in (cutter, cutter.following()))
        )

    def map(
        self, function: Callable[[Batch], Result], columns: frozenset[str], threads: int
    ) -> Iterator[Result]:
        """`function` of every batch, in order. The batches need not know their record numbers."""
        return ordered_map(function, self.batches(columns, threads), threads)

    def batches(self, columns: frozenset[str], threads: int = 1) -> Iterator[Batch]:
        """Every batch, with its record number."""
        return map(attrgetter("batch"), Cutter(self.stream(threads), columns, BATCH_SIZE))

    def count_records(self, threads: int) -> int:
        return sum(self.map(attrgetter("records"), frozenset(), threads))


def stream_of_frames(
    name: str,
    frames: Iterator[AnyFrame],
    decode: Callable[[AnyFrame], Iterable[Bytes]],
    start: int,
    end: int,
) -> TextStream | None:
    """A split's text, from the first frame that starts in it."""
    first = next(frames, None)
    if first is None or (start and first.offset >= end):
        return None

    def chunks() -> Iterator[Bytes]:
        size = 0
        for frame in itertools.chain([first], frames):
            if stream.boundary is None and frame.offset >= end:
                stream.boundary = size
            for chunk in decode(frame):
                size += len(chunk)
                yield chunk

    stream = ChunkStream(name, chunks())
    stream.is_first = start == 0
    return stream
