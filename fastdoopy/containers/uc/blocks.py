"""Fetches, checks and decodes one block."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fastdoopy.codecs import BlockCodec, ColumnarCodec
from fastdoopy.codecs.base import EncodedBlock
from fastdoopy.containers.uc.entry import BlockEntry, checksum
from fastdoopy.containers.uc.reference import ReferenceFinder
from fastdoopy.errors import blaming
from fastdoopy.records.batch import Batch
from fastdoopy.records.block import parse_block
from fastdoopy.records.residues import refuse_digits
from fastdoopy.storage import Bytes, File

if TYPE_CHECKING:
    from fastdoopy.records.counts import Counts


def read_texts(
    file: File,
    entry: BlockEntry,
    codec: BlockCodec,
    members: Sequence[int],
    finder: ReferenceFinder,
    *,
    recounts: bool = False,
) -> tuple[memoryview, ...]:
    """Return the text of some members of a block. Raises DamageError unless it is as stored.

    With `recounts`, any stored counts of letters must also be right.
    """
    with blaming(file.name, f"block {entry.number}"):
        block = BlockInFile(file, entry, codec)
        block.recounts = recounts
        if len(members) == len(entry.members):
            block.fetch_whole()
        else:
            block.prefetch(members, codec.stream_names)
        texts = finder.decoding(block, lambda: codec.decode(block, members))
        for member, text in zip(members, texts, strict=True):
            expected = entry.members[member]
            if len(text) != expected.extent.size or checksum(text) != expected.text_checksum:
                raise ValueError(f"its text{_of_member(entry, member)} does not match its checksum")
        return tuple(texts)


def read_batches(
    file: File,
    entry: BlockEntry,
    codec: BlockCodec,
    members: Sequence[int],
    columns: frozenset[str],
    finder: ReferenceFinder,
) -> tuple[Batch, ...]:
    """Return some columns of some members of a block, fetching no more than the codec needs."""
    if isinstance(codec, ColumnarCodec):
        with blaming(file.name, f"block {entry.number}"):
            block = BlockInFile(file, entry, codec)
            batches = finder.decoding(block, lambda: codec.read(block, members, columns))
        if not block.has_digits:
            return tuple(batches)
    else:
        texts = read_texts(file, entry, codec, members, finder)
        with blaming(file.name, f"block {entry.number}"):
            batches = [
                parse_block(text, entry.members[member].extent, columns).batch
                for member, text in zip(members, texts, strict=True)
            ]
    for batch in batches:
        refuse_digits(file.name, batch)
    return tuple(batches)


def read_stored_counts(
    file: File, entry: BlockEntry, codec: BlockCodec, members: Sequence[int]
) -> "list[Counts] | None":
    """Return the counts that a block holds for some members, or None unless they all have them."""
    if not isinstance(codec, ColumnarCodec):
        return None
    with blaming(file.name, f"block {entry.number}"):
        block = BlockInFile(file, entry, codec)
        found = [counts for member in members if (counts := codec.counts(block, member))]
    # It takes the decoded bases to say which record has a digit.
    return found if len(found) == len(members) and not block.has_digits else None


class _StreamPlace(NamedTuple):
    """This says where a stream lies in the file, and the checksum that it should have."""

    member: int
    name: str
    offset: int
    end: int
    checksum: int


class BlockInFile(EncodedBlock):
    """This block fetches and checks its streams when the codec first asks for them."""

    def __init__(self, file: File, entry: BlockEntry, codec: BlockCodec) -> None:
        self._file, self._entry = file, entry
        self._fetched: list[dict[str, Bytes]] = [{} for _ in entry.members]
        super().__init__([member.extent for member in entry.members], self._fetched)
        self._places = []
        end = entry.offset + entry.label_size
        for number, member in enumerate(entry.members):
            if len(member.streams) != len(codec.stream_names):
                raise ValueError("it has the wrong number of streams")
            for name, stream in zip(codec.stream_names, member.streams, strict=True):
                offset, end = end, end + stream.size
                self._places.append(_StreamPlace(number, name, offset, end, stream.checksum))

    def stream(self, member: int, name: str) -> memoryview:
        if name not in self._fetched[member]:
            self.prefetch([member], [name])
        return super().stream(member, name)

    def prefetch(self, members: Iterable[int], names: Iterable[str]) -> None:
        wanted = set(itertools.product(members, names))

        def is_needed(place: _StreamPlace) -> bool:
            is_fetched = place.name in self._fetched[place.member]
            return (place.member, place.name) in wanted and not is_fetched

        # Neighbouring streams share a read, which on a cluster is a round trip.
        for are_needed, run in itertools.groupby(self._places, is_needed):
            if are_needed:
                places = list(run)
                start, end = places[0].offset, places[-1].end
                self._keep(places, self._file.read(start, end - start), start)

    def fetch_whole(self) -> None:
        """Fetch every stream in one read, and check the label too."""
        entry = self._entry
        data = self._file.read(entry.offset, entry.stored_size)
        if data[: entry.label_size] != entry.label():
            raise ValueError("its label does not agree with the index")
        self._keep(self._places, data, entry.offset)

    def _keep(self, places: Iterable[_StreamPlace], data: memoryview, start: int) -> None:
        """Check and keep the streams in `data`, which was read from offset `start`."""
        for place in places:
            stream = data[place.offset - start : place.end - start]
            if checksum(stream) != place.checksum:
                what = place.name + _of_member(self._entry, place.member)
                raise ValueError(f"the checksum of its {what} does not match")
            self._fetched[place.member][place.name] = stream


def _of_member(entry: BlockEntry, member: int) -> str:
    return f" for file {member + 1}" if len(entry.members) > 1 else ""
