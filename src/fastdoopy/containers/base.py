"""What every kind of file offers to readers."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from operator import attrgetter
from typing import Self, TypeVar

from fastdoopy.errors import FormatError, SplitError
from fastdoopy.parallel import ordered_map
from fastdoopy.records.batch import Batch, Format
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.detection import detect_format
from fastdoopy.records.pieces import with_overlap
from fastdoopy.records.window import ChunkStream, TextStream, Window
from fastdoopy.storage import Bytes, File, Pipe

BATCH_SIZE = 4 << 20  # of text, where the file has no blocks of its own
Result = TypeVar("Result")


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

    def split_stream(self, start: int, end: int) -> TextStream:
        """The text for a split. A container that is not splittable has only one."""
        return self.stream()

    def split(self, start: int, end: int, columns: frozenset[str], overlap: int) -> Iterator[Batch]:
        """The batches that a split owns."""
        format = self.format if start else None
        blocks = Cutter(self.split_stream(start, end), columns, BATCH_SIZE, format)
        return with_overlap(map(attrgetter("batch"), blocks), overlap)

    def map(
        self, function: Callable[[Batch], Result], columns: frozenset[str], threads: int
    ) -> Iterator[Result]:
        """`function` of every batch, in order."""
        blocks = Cutter(self.stream(threads), columns, BATCH_SIZE)
        return ordered_map(function, map(attrgetter("batch"), blocks), threads)


class GuessingContainer(Container):
    """A container whose splits are cheap to enter, but must guess where their records start."""

    is_splittable = True
    size: int
    stored_per_batch = BATCH_SIZE

    def map(
        self, function: Callable[[Batch], Result], columns: frozenset[str], threads: int
    ) -> Iterator[Result]:
        # A split of FASTA may own a whole chromosome, which threads could not share.
        if threads == 1 or self.size <= self.stored_per_batch or self.format == "fasta":
            yield from super().map(function, columns, threads)
            return

        def run(start: int) -> tuple[int, list[Result]] | None:
            try:
                batches = list(self.split(start, start + self.stored_per_batch, columns, 0))
            except (SplitError, FormatError):
                return None
            numberless = (replace(batch, first_record=None) for batch in batches)
            return sum(batch.records for batch in batches), list(map(function, numberless))

        # Each split has checked the next one's guess by the time that its results are passed on.
        done = 0
        starts = range(0, self.size, self.stored_per_batch)
        with closing(ordered_map(run, starts, threads)) as outcomes:
            for outcome in outcomes:
                if outcome is None:
                    break
                done += outcome[0]
                yield from outcome[1]
            else:
                return
        # As one split there is no guess, and a real fault is found with its line.
        batches = super().map(lambda batch: batch, columns, 1)
        rest = (batch.select(done, None) for batch in batches)
        yield from ordered_map(
            function, itertools.dropwhile(lambda batch: not batch, rest), threads
        )
