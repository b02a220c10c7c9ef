"""Defines what every kind of file offers to readers."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple, Protocol, Self, TypeVar

from fastdoopy.records.batch import Batch, Batches, Format
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.detection import detect_format
from fastdoopy.records.window import ChunkStream, TextStream, Window
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File, Pipe

BATCH_SIZE = 4 << 20  # of text, where the file has no blocks of its own
SMALL_BATCH_SIZE = 1 << 20
Result = TypeVar("Result")


class _HasOffset(Protocol):
    """A frame of any kind knows where it lies in its file."""

    @property
    def offset(self) -> int:
        """The frame starts at this offset of the stored bytes."""


AnyFrame = TypeVar("AnyFrame", bound=_HasOffset)


class SplitBatches(NamedTuple):
    """The batches of a split are its own, and those that finish its last record."""

    own: Iterator[Batch]
    following: Iterator[Batch]
    """These belong to the next split, and are needed if `own` has ended inside a record."""


class Container(ABC):
    """A container is an open input. A split of it is a range of its stored bytes."""

    kind: str
    is_splittable = False
    is_indexed = False
    """It can be entered at a record's number, and it knows how many records it has."""
    is_quick = False
    """A loop over its records should take `batches_for_loop`, and so do its own parsing.

    Parsing a batch takes less time than fetching one from another core's cache.
    """
    block_size = 0
    """Its batches have this much text each, if it has blocks that end between records."""

    def __init__(self, source: File | Pipe) -> None:
        self._source = source
        self.name = source.name
        self.size = source.size if isinstance(source, File) else None
        self.position = 0
        """Reading has got this far into the stored bytes."""
        self.records_passed = 0
        """Reading has got past this many records."""

    @property
    def member_count(self) -> int:
        """It holds this many files, whose records are in step."""
        return 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file or the pipe."""
        self._source.close()

    @functools.cached_property
    def format(self) -> Format:
        """The text is in this format, as its start shows."""
        return detect_format(Window(self.stream()))

    @abstractmethod
    def text(self, threads: int = 1) -> Iterator[Bytes]:
        """Yield all the text, in chunks that may end anywhere."""

    def map_texts(
        self, function: Callable[[tuple[Bytes, ...]], Result], threads: int
    ) -> Iterator[Result]:
        """Yield `function` of each tuple of chunks, which has the next text of every member."""
        return ordered_map(function, zip(self.text(threads)), threads)

    def stream(self, threads: int = 1) -> TextStream:
        """Return the whole text as a stream."""
        return ChunkStream(self.name, self.text(threads))

    def split_stream(self, start: int, end: int) -> TextStream | None:
        """Return the text for a split, or None if it surely owns nothing."""
        return None if start else self.stream()

    def split(self, start: int, end: int, columns: frozenset[str], format: Format) -> SplitBatches:
        """Parse the records that belong to the stored bytes from `start` up to `end`."""
        if (stream := self.split_stream(start, end)) is None:
            return SplitBatches(iter(()), iter(()))
        cutter = Cutter(stream, columns, BATCH_SIZE, format)
        batch_of = attrgetter("batch")
        return SplitBatches(map(batch_of, cutter), map(batch_of, cutter.following()))

    def map_records(
        self,
        function: Callable[[Batches], Result],
        columns: frozenset[str],
        threads: int,
        first: int = 0,
        stop: int | None = None,
    ) -> Iterator[Result]:
        """Apply a function to each batch of the records from `first` up to `stop`, in order.

        It gets a batch for each member, and the batches know their numbers.
        """
        batches = self._selected(columns, threads, first, stop, BATCH_SIZE)
        return ordered_map(function, batches, threads)

    def batches_for_loop(
        self, columns: frozenset[str], threads: int, first: int, stop: int | None
    ) -> Iterator[Batches]:
        """Parse a range of records on the caller's thread, while any others only decompress."""
        yield from self._selected(columns, threads, first, stop, self._batch_size_for_loop())

    def _batch_size_for_loop(self) -> int:
        """Return a small size, since a loop in Python holds the GIL through each batch.

        The threads that decompress need the GIL to go on to their next chunk.
        """
        # The pieces of a chromosome are held until it is whole, and small ones waste memory.
        return BATCH_SIZE if self.format == "fasta" else min(BATCH_SIZE, SMALL_BATCH_SIZE)

    def _selected(
        self, columns: frozenset[str], threads: int, first: int, stop: int | None, batch_size: int
    ) -> Iterator[Batches]:
        for block in Cutter(self.stream(threads), columns, batch_size):
            self.records_passed = (block.extent.first_record or 0) + block.extent.records_ended
            if selected := block.batch.select(first, stop):
                yield (selected,)
            if stop is not None and self.records_passed >= stop:
                return

    def count_records(self, threads: int) -> int:
        """Count the records of a member. Without an index, that reads the whole file."""
        return sum(self.map_records(lambda batches: batches[0].records, frozenset(), threads))

    def member(self, number: int) -> "Container":
        """Return a view of one of the files that this one holds."""
        return self


def stream_of_frames(
    name: str,
    frames: Iterator[AnyFrame],
    decode: Callable[[AnyFrame], Iterable[Bytes]],
    start: int,
    end: int,
) -> TextStream | None:
    """Return a split's text, from the first frame that starts in it."""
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
