"""Reads an archive through its index."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.containers.base import Container, Result, SplitBatches, stream_of_frames
from fastdoopy.containers.uc.blocks import read_batches, read_stored_counts, read_texts
from fastdoopy.containers.uc.entry import BlockEntry
from fastdoopy.containers.uc.index import Index
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.containers.uc.reference import PACKED_SECTION, ReferenceFinder
from fastdoopy.errors import DamageError, UsageError, blaming
from fastdoopy.records.batch import Batch, Format
from fastdoopy.records.window import TextStream
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File

if TYPE_CHECKING:
    from fastdoopy.records.counts import Counts


class Archive(Container):
    """An archive holds one to four files, its members, whose records are in step.

    A split owns the blocks that start in it. The methods that give one text, or one batch at a
    time, raise UsageError if there are several members: call them on a `member`.
    """

    kind = "archive"
    is_splittable = True
    is_indexed = True

    def __init__(self, file: File, codecs: Codecs) -> None:
        super().__init__(file)
        self.file, self._codecs = file, codecs
        self.index = Index(file)
        self.block_size = self.index.summary.block_size
        self._member_numbers = tuple(range(self.index.member_count))
        self.finder = _finder_for(file, codecs, self.index)

    def close(self) -> None:
        self.finder.close()
        super().close()

    @functools.cached_property
    def format(self) -> Format:
        return self.index.summary.format

    @property
    def member_count(self) -> int:
        """The archive holds this many files."""
        return len(self._member_numbers)

    @property
    def members(self) -> tuple[Provenance, ...]:
        """This says where each member came from. A damaged part of the index raises DamageError."""
        return tuple(self.index.members[number] for number in self._member_numbers)

    @property
    def text_sizes(self) -> tuple[int, ...]:
        """The members' texts have these sizes."""
        return tuple(self.index.summary.text_sizes[number] for number in self._member_numbers)

    @property
    def fingerprint(self) -> str:
        """This short text changes with the stored records, but not with any file's name."""
        return f"{self.index.blocks_checksum:016x}-" + "".join(map(str, self._member_numbers))

    def member(self, number: int) -> "Archive":
        """Return a view of one member, from 0. The file is shared, so closing either closes it."""
        if not 0 <= number < self.member_count:
            raise UsageError(f"{self.name} has no member {number}: it has {self.member_count}")
        view = copy.copy(self)
        view._member_numbers = (self._member_numbers[number],)
        return view

    def map_records(
        self,
        function: Callable[[tuple[Batch, ...]], Result],
        columns: frozenset[str],
        threads: int,
        first: int = 0,
        stop: int | None = None,
    ) -> Iterator[Result]:
        """Yield `function` of the members' batches, for the records from `first` up to `stop`.

        Each block is fetched, decoded and mapped on one thread, and the results come in order.
        """

        def apply(entry: BlockEntry) -> Result:
            batches = self.block_batches(entry, columns)
            return function(tuple(batch.select(first, stop) for batch in batches))

        return self._map_blocks(apply, self._entries_holding(first, stop), threads)

    def map_entries(
        self, function: Callable[[BlockEntry], Result], threads: int, first: int, stop: int | None
    ) -> Iterator[Result]:
        """Yield `function` of the entry of each block that holds some of a range of records."""
        return self._map_blocks(function, self._entries_holding(first, stop), threads)

    def map_texts(
        self, function: Callable[[tuple[Bytes, ...]], Result], threads: int
    ) -> Iterator[Result]:
        """Yield `function` of the members' texts for each block, in order."""
        # Whoever restores an archive may go on to delete it, so any damage is worth an error.
        self.index.check_frame()
        _ = self.members, self.index.reference
        if self._codecs.is_strict:
            self.check_reference()
        entries = self.index.from_offset(0)
        return self._map_blocks(lambda entry: function(self.block_texts(entry)), entries, threads)

    def text(self, threads: int = 1) -> Iterator[Bytes]:
        self._require_one_member()
        return self.map_texts(lambda texts: texts[0], threads)

    def split_stream(self, start: int, end: int) -> TextStream | None:
        self._require_one_member()
        entries = self.index.from_offset(start)
        return stream_of_frames(self.name, entries, self.block_texts, start, end)

    def split(self, start: int, end: int, columns: frozenset[str], format: Format) -> SplitBatches:
        self._require_one_member()
        own = itertools.takewhile(lambda entry: entry.offset < end, self.index.from_offset(start))
        return SplitBatches(
            (self.block_batches(entry, columns)[0] for entry in self._tracked(own)),
            (self.block_batches(entry, columns)[0] for entry in self.index.from_offset(end)),
        )

    def count_records(self, threads: int) -> int:
        return self.index.summary.records

    def first_record_from(self, offset: int) -> int:
        """Return the number of the first record that starts in a block from `offset` on."""
        for entry in self.index.from_offset(offset):
            return entry.first_record + entry.extent.resumes
        return self.index.summary.records

    def stored_range(self, first: int, stop: int | None) -> tuple[int, int]:
        """Return the start and end of the blocks that hold the records from `first` up to `stop`.

        The two are equal if there are no such records.
        """
        records = self.index.summary.records
        stop = records if stop is None else min(stop, records)
        if first >= stop:
            return self.index.blocks_end, self.index.blocks_end
        *_, last_block = self._entries_holding(stop - 1, stop)
        return next(self._entries_holding(first, stop)).offset, last_block.end

    @property
    def carries_reference(self) -> bool:
        """A copy of its reference is inside it."""
        return self.index.section(PACKED_SECTION) is not None

    def check_reference(self) -> None:
        """Check every byte of the reference, if there is one.

        Raises DamageError if the archive's own copy is damaged. If it has none, the errors are
        those of `ReferenceFinder.intact_copy`.
        """
        if section := self.index.section(PACKED_SECTION):
            self.index.check_section(section)
        elif self.index.reference:
            self.finder.intact_copy()

    def block_batches(self, entry: BlockEntry, columns: frozenset[str]) -> tuple[Batch, ...]:
        """Return each member's batch for one block."""
        codec, members = self.codec(entry), self._member_numbers
        return read_batches(self.file, entry, codec, members, columns, self.finder)

    def block_counts(self, entry: BlockEntry) -> "list[Counts] | None":
        """Return each member's counts for one block, or None if they are not stored."""
        return read_stored_counts(self.file, entry, self.codec(entry), self._member_numbers)

    def block_texts(self, entry: BlockEntry) -> tuple[memoryview, ...]:
        """Return each member's text for one block.

        Wrong counts of letters are damage only when verifying, since the text does not need them.
        """
        codec, members = self.codec(entry), self._member_numbers
        recounts = self._codecs.is_strict
        return read_texts(self.file, entry, codec, members, self.finder, recounts=recounts)

    def codec(self, entry: BlockEntry) -> BlockCodec:
        """Return a block's codec. Raises CodecMissingError if it is not defined here."""
        with blaming(self.name, f"block {entry.number}"):
            return self._codecs.for_reading(self.index.summary.codecs[entry.codec].name)

    def _entries_holding(self, first: int, stop: int | None) -> Iterator[BlockEntry]:
        if stop is not None and stop <= first:
            return
        for entry in self.index.from_record(first):
            if stop is not None and entry.first_record >= stop:
                return
            if entry.extent.rows:
                yield entry

    def _map_blocks(
        self, function: Callable[[BlockEntry], Result], entries: Iterable[BlockEntry], threads: int
    ) -> Iterator[Result]:
        threads = min(threads, max(1, self.index.summary.blocks))
        return ordered_map(function, self._tracked(entries), threads)

    def _tracked(self, entries: Iterable[BlockEntry]) -> Iterator[BlockEntry]:
        for entry in entries:
            self.position = entry.end
            yield entry

    def _require_one_member(self) -> None:
        if self.member_count > 1:
            raise UsageError(
                f"{self.name}: this archive holds several files ({self.member_count}), "
                "and cannot be read as one text"
            )


def _finder_for(file: File, codecs: Codecs, index: Index) -> ReferenceFinder:
    try:
        note = index.reference
    except DamageError:  # the blocks can still tell which reference is theirs
        note = None
    section = index.section(PACKED_SECTION)
    return ReferenceFinder(file, codecs, note, [(section.offset, section.size)] if section else [])
