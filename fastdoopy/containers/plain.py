"""Reads uncompressed files."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from queue import SimpleQueue

from fastdoopy.containers import base
from fastdoopy.containers.base import Container, Result
from fastdoopy.containers.fai import FastaIndex
from fastdoopy.errors import FormatError, SplitError
from fastdoopy.records.batch import Batches
from fastdoopy.records.block import Block, Extent
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import TextStream
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File

_Mailbox = SimpleQueue[int | None]
"""It takes the number of records so far, or None after a failure, to the next split's thread."""


class PlainFile(Container):
    """A plain file is uncompressed text. A split of it owns the records that start in it."""

    kind = "plain text"
    is_splittable = True

    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.file, self.is_quick = file, not file.is_remote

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
            stream.next_resumption = self._fasta_index.resumption(end)
            stream.resumption = self._fasta_index.resumption(start)
            if stream.resumption:
                stream.origin = stream.offset = stream.resumption.start
        return stream

    def map_records(
        self,
        function: Callable[[Batches], Result],
        columns: frozenset[str],
        threads: int,
        first: int = 0,
        stop: int | None = None,
    ) -> Iterator[Result]:
        self.records_passed = 0
        # A split of FASTA may own a whole chromosome, which threads could not share.
        if threads > 1 and self.file.size > base.BATCH_SIZE and self.format == "fastq":
            with closing(self._map_splits(function, columns, threads, first, stop)) as outcomes:
                for passed, results in outcomes:
                    if passed is None:
                        break
                    self.records_passed = passed
                    yield from results
                    if stop is not None and passed >= stop:
                        return
                else:
                    return
        # As one split there is no guess, and a real fault is found with its line.
        first = max(first, self.records_passed)
        yield from super().map_records(function, columns, threads, first, stop)

    def _map_splits(
        self,
        function: Callable[[Batches], Result],
        columns: frozenset[str],
        threads: int,
        first: int,
        stop: int | None,
    ) -> Generator[tuple[int | None, list[Result]], None, None]:
        """Give the records up to the end of each split, or None after a failure, and its results.

        A thread parses its split, and then waits for the thread before it to say how many records
        came earlier. That thread has by then also checked this split's guess.
        """

        def run(task: tuple[int, tuple[_Mailbox, _Mailbox]]) -> tuple[int | None, list[Result]]:
            start, (before, after) = task
            passed, batches = None, []
            try:
                own = list(self.split(start, start + base.BATCH_SIZE, columns, "fastq").own)
                if (passed := before.get()) is not None:
                    for batch in own:
                        batches.append(replace(batch, first_record=passed).select(first, stop))
                        passed += batch.rows
            except (SplitError, FormatError):
                pass  # `map_records` reads the rest again as one split
            finally:
                after.put(passed)
            return passed, [function((batch,)) for batch in batches if batch]

        none_before = _Mailbox()
        none_before.put(0)
        mailboxes = itertools.chain([none_before], (_Mailbox() for _ in itertools.count()))
        starts = range(0, self.file.size, base.BATCH_SIZE)
        return ordered_map(run, zip(starts, itertools.pairwise(mailboxes), strict=False), threads)

    def map_blocks(
        self,
        function: Callable[[Block], Result],
        columns: frozenset[str],
        block_size: int,
        threads: int,
    ) -> Iterator[Result]:
        """Apply a function to each block that a `Cutter` gives for the whole text, in order.

        A block ends at the first record from a multiple of its size on, as a split does. So each
        thread can cut its own, whose records are then not numbered.
        """

        def run(start: int) -> tuple[list[Extent], list[Result]] | None:
            try:
                stream = self.split_stream(start, start + block_size)
                blocks = list(Cutter(stream, columns, block_size, "fastq"))
            except (SplitError, FormatError):
                return None
            return [block.extent for block in blocks], list(map(function, blocks))

        done = 0
        if threads > 1 and self.file.size > block_size and self.format == "fastq":
            starts = range(0, self.file.size, block_size)
            with closing(ordered_map(run, starts, threads)) as outcomes:
                # A split that succeeds has checked the guess of the next.
                for outcome in outcomes:
                    if outcome is None:
                        break
                    for extent, result in zip(*outcome, strict=True):
                        done = extent.start + extent.size
                        yield result
                else:
                    return
        # As one split there is no guess, and a real fault is found with its line.
        blocks = Cutter(self.stream(), columns, block_size)
        yield from ordered_map(function, (b for b in blocks if b.extent.start >= done), threads)

    def _batch_size_for_loop(self) -> int:
        return base.BATCH_SIZE  # no other thread is waiting for the GIL

    @functools.cached_property
    def _fasta_index(self) -> FastaIndex:
        return FastaIndex(self.file, base.BATCH_SIZE)


class _PlainStream(TextStream):
    """The stream reads a split's text straight into the buffer that is to be parsed."""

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
