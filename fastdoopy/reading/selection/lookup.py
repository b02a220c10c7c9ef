"""Answers a reader's requests for regions, one at a time.

The first request lists where each piece of FASTA lies. Later ones decode only the blocks that
they touch, and the most recent of those are kept.
"""

import bisect
import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from operator import attrgetter, index
from typing import NamedTuple

from fastdoopy.codecs.columnar.excerpts import BlockBases, PlainBases
from fastdoopy.containers import Archive, Container
from fastdoopy.containers.reentry import Reentry
from fastdoopy.containers.uc.excerpts import read_block_bases, read_outline
from fastdoopy.kernels.records import Record
from fastdoopy.kernels.rows import first_words
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.reading.selection.extraction import Extractor, Extracts, Letters, note_repeated
from fastdoopy.reading.selection.names import encoded
from fastdoopy.reading.selection.regions import OPEN_END, Interval, Region
from fastdoopy.reading.selection.scanning import NAMES, scan
from fastdoopy.records.batch import Column
from fastdoopy.records.block import Extent
from fastdoopy.runtime.limits import usable_memory

MOST_RECORDS = 1_000_000  # any more are reads, whose list would take more memory than it is worth
LARGEST_CACHE = 1 << 30  # which holds a human genome from an archive, at two bits a base


class _Block(NamedTuple):
    """This says which records a block has, and how to get their bases from the open file."""

    extent: Extent
    names: Column
    offsets: memoryview
    read: Callable[[Container], BlockBases]


class _Piece(NamedTuple):
    """A record's bases from `start` up to `stop` lie at `offset` in those of a block."""

    start: int
    stop: int
    block: int
    offset: int


class RegionLookup:
    """A lookup gives regions of a read set, through a cache of blocks. Threads may share it."""

    def __init__(self, reads: ReadSet, threads: int) -> None:
        self._reads, self._threads = reads, threads
        self._blocks: list[tuple[Sample, Callable[[Container], BlockBases]]] = []
        self._repeated: set[bytes] = set()
        self._cache: OrderedDict[int, BlockBases] = OrderedDict()
        self._room = min(LARGEST_CACHE, usable_memory() // 4)
        self._lock = threading.Lock()

    def records(self, text: str, start: int | None, stop: int | None) -> list[Record]:
        """Return each member's record of a region, which is given as to `Reader.region`."""
        if start is None and stop is None:
            region = Region.parse(text)
        else:
            bounds = index(start or 0), OPEN_END if stop is None else index(stop)
            region = Region.of(Interval(encoded(text), *bounds))
        name = region.label.decode(errors="surrogateescape")
        return [
            Record(name, bases.decode(), None if qualities is None else qualities.decode())
            for bases, qualities in self._letters(region)
        ]

    def _letters(self, region: Region) -> list[Letters]:
        reads = self._reads
        reads.files.check_open(reads.name)
        with self._lock:
            if self._pieces is not None:
                interval = region.resolve(self._pieces, reads.name)
                return [Letters(self._bases(self._pieces[interval.id], interval), None)]
        excerpts = scan(reads, NAMES, Extractor([region]), self._threads)
        extracts = Extracts(itertools.chain.from_iterable(excerpts), reads.name)
        return list(extracts.letters(extracts.resolve(region)))

    def _bases(self, pieces: list[_Piece], interval: Interval) -> bytes:
        if interval.id in self._repeated:
            self._repeated.remove(interval.id)
            note_repeated(self._reads.name, interval.id)
        first = bisect.bisect_right(pieces, interval.start, key=attrgetter("stop"))
        last = bisect.bisect_left(pieces, interval.stop, key=attrgetter("start"))
        parts = []
        for piece in pieces[first:last]:
            start, stop = max(piece.start, interval.start), min(piece.stop, interval.stop)
            shift = piece.offset - piece.start
            parts.append(self._block(piece.block).excerpt(start + shift, stop + shift))
        return b"".join(parts)

    def _block(self, number: int) -> BlockBases:
        if number not in self._cache:
            sample, read = self._blocks[number]
            with self._reads.open(sample, consume=False) as opened:
                self._cache[number] = read(opened.containers[0])
            self._room -= self._cache[number].size
            while self._room < 0 and len(self._cache) > 1:
                self._room += self._cache.popitem(last=False)[1].size
        self._cache.move_to_end(number)
        return self._cache[number]

    @cached_property
    def _pieces(self) -> dict[bytes, list[_Piece]] | None:
        """These are the pieces of each record, or None if each region takes a pass of its own."""
        reads = self._reads
        if reads.has_range or reads.has_pipe:
            return None
        pieces: dict[bytes, list[_Piece]] = {}
        for sample in reads.samples:
            with reads.open(sample) as opened:
                container = opened.containers[0]
                if opened.member_count > 1 or container.format != "fasta":
                    return None
                if container.is_indexed and container.count_records(1) > MOST_RECORDS:
                    return None
                own: list[_Piece] = []
                for block in _blocks_of(container, self._threads):
                    own = self._add_pieces(block, pieces, own)
                    self._blocks.append((sample, block.read))
                    if len(pieces) > MOST_RECORDS:
                        return None
        return pieces

    def _add_pieces(
        self, block: _Block, pieces: dict[bytes, list[_Piece]], own: list[_Piece]
    ) -> list[_Piece]:
        """List a block's rows. `own` are the pieces of the last record, before it and after."""
        ids = Column(*first_words(block.names.offsets, block.names.data))
        for row, id in enumerate(ids):
            if row or not block.extent.resumes:
                own = []
                if pieces.setdefault(id, own) is not own:
                    self._repeated.add(id)
            start, offset = own[-1].stop if own else 0, block.offsets[row]
            stop = start + block.offsets[row + 1] - offset
            own.append(_Piece(start, stop, len(self._blocks), offset))
        return own


def _blocks_of(container: Container, threads: int) -> Iterator[_Block]:
    if isinstance(container, Archive):
        for entry in container.index.from_offset(0):
            read = partial(read_block_bases, entry=entry)
            yield _Block(entry.extent, *read_outline(container, entry), read)
        return
    reentry = Reentry.of(container)

    def read_text(extent: Extent, reopened: Container) -> BlockBases:
        return PlainBases(reentry.bases(reopened, extent))

    for block in reentry.blocks(container, threads):
        names, bases = block.batch.column("names"), block.batch.column("bases")
        yield _Block(block.extent, names, bases.offsets, partial(read_text, block.extent))
