"""Defines what the index and a block's label record about the block (docs/format.md)."""

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from xxhash import xxh3_64_intdigest as checksum

from fastdoopy.records.block import LARGEST_TEXT, LONGEST_RECORD, Extent
from fastdoopy.records.mates import MOST_MEMBERS
from fastdoopy.storage import Bytes

__all__ = [
    "LABEL_MAGIC",
    "BlockEntry",
    "MemberEntry",
    "StreamEntry",
    "are_in_step",
    "checksum",
    "read_entry",
]

LABEL_MAGIC = b"\x89FDPYBLK"

# codec, flags, streams; the text's start, size, rows and checksum; resumed offset, size of its name
_FIXED = struct.Struct("<BBBQIIQQI")
_STREAM = struct.Struct("<IQ")
_CHECKSUM = struct.Struct("<Q")
_FASTQ, _RESUMES, _CUT, _LAST, _LABELLED, _MEMBER_FOLLOWS, _FLOATING = 1, 2, 4, 8, 16, 32, 64


class StreamEntry(NamedTuple):
    """A stream entry gives the size and the checksum of a stored stream."""

    size: int
    checksum: int


class MemberEntry(NamedTuple):
    """A member entry describes what a block holds of one member."""

    extent: Extent
    text_checksum: int
    streams: tuple[StreamEntry, ...]

    @classmethod
    def describe(cls, extent: Extent, text: Bytes, streams: Iterable[Bytes]) -> "MemberEntry":
        """Make the entry for a text and the streams that it was encoded as."""
        entries = tuple(StreamEntry(len(stream), checksum(stream)) for stream in streams)
        return cls(extent, checksum(text), entries)

    @property
    def packed_size(self) -> int:
        """The entry itself takes this many bytes."""
        name = self.extent.resumed_name or b""
        return _FIXED.size + len(name) + len(self.streams) * _STREAM.size

    @property
    def stored_size(self) -> int:
        """The member's streams take this many bytes."""
        return sum(stream.size for stream in self.streams)

    def pack(self, codec: int, flags: int) -> bytes:
        """Return the entry's bytes, with the codec and the flags that come from its block."""
        extent = self.extent
        name = extent.resumed_name or b""
        flags |= (
            _FASTQ * (extent.format == "fastq")
            | _RESUMES * extent.resumes
            | _CUT * extent.is_cut
            | _LAST * extent.is_last
        )
        fixed = _FIXED.pack(
            codec,
            flags,
            len(self.streams),
            extent.start,
            extent.size,
            extent.rows,
            self.text_checksum,
            extent.resumed_offset,
            len(name),
        )
        return b"".join([fixed, name, *(_STREAM.pack(*stream) for stream in self.streams)])


class BlockEntry(NamedTuple):
    """A block entry describes a block, which is its label and then the streams of each member."""

    members: tuple[MemberEntry, ...]
    codec: int  # its place in the archive's list
    is_labelled: bool
    number: int = 0
    offset: int = 0  # of its stored bytes in the file
    is_floating: bool = False
    """It was stored before its place in the text was known, so its label does not give that."""

    @property
    def extent(self) -> Extent:
        """This is the first member's extent. The others have the same records."""
        return self.members[0].extent

    @property
    def first_record(self) -> int:
        """The first row's record has this number, if the entry is from the index."""
        return self.extent.first_record or 0

    @property
    def label_size(self) -> int:
        """The label takes this many bytes, which is 0 if the block has none."""
        if not self.is_labelled:
            return 0
        entries_size = sum(member.packed_size for member in self.members)
        return len(LABEL_MAGIC) + entries_size + _CHECKSUM.size

    @property
    def stored_size(self) -> int:
        """The block takes this many bytes of the file."""
        return self.label_size + sum(member.stored_size for member in self.members)

    @property
    def end(self) -> int:
        """The block ends just before this offset of the file."""
        return self.offset + self.stored_size

    def at(self, starts: Sequence[int], is_last: bool) -> "BlockEntry":
        """Return the entry for the block when each member's text starts at the given offset."""
        members = tuple(
            member._replace(extent=member.extent._replace(start=start, is_last=is_last))
            for member, start in zip(self.members, starts, strict=False)
        )
        return self._replace(members=members)

    def label(self) -> bytes:
        """Return the bytes that the block starts with, which let it be found without the index."""
        if not self.is_labelled:
            return b""
        shown = self.at([0] * len(self.members), is_last=False) if self.is_floating else self
        label = LABEL_MAGIC + shown.pack()
        return label + _CHECKSUM.pack(checksum(label))

    def pack(self) -> bytes:
        """Return the entry's bytes."""
        flags = _LABELLED * self.is_labelled | _FLOATING * self.is_floating
        *earlier, last = self.members
        packed = [member.pack(self.codec, flags | _MEMBER_FOLLOWS) for member in earlier]
        return b"".join([*packed, last.pack(self.codec, flags)])


def read_entry(
    read: Callable[[int], Bytes], number: int, offset: int, first_record: int | None
) -> BlockEntry:
    """Read a block's entry through `read`, which gives the next so many bytes.

    The other arguments say where the block lies. Raises ValueError if the entry is impossible.
    """
    members = []
    for _ in range(MOST_MEMBERS):
        member, codec, flags = _read_member(read, first_record)
        members.append(member)
        if not flags & _MEMBER_FOLLOWS:
            break
    else:
        raise ValueError("an entry has too many members")
    if len(members) > 1 and not are_in_step(member.extent for member in members):
        raise ValueError("the members of a block do not hold the same records")
    is_labelled, is_floating = bool(flags & _LABELLED), bool(flags & _FLOATING)
    return BlockEntry(tuple(members), codec, is_labelled, number, offset, is_floating)


def are_in_step(extents: Iterable[Extent]) -> bool:
    """Tell whether some extents hold equal numbers of whole records, in one format."""
    first, *others = extents
    is_whole = not any(extent.resumes or extent.is_cut for extent in (first, *others))
    return is_whole and all(
        (each.format, each.rows) == (first.format, first.rows) for each in others
    )


def _read_member(
    read: Callable[[int], Bytes], first_record: int | None
) -> tuple[MemberEntry, int, int]:
    """Read one member's entry, and return it with its codec and flags."""
    codec, flags, stream_count, start, size, rows, text_checksum, resumed_offset, name_size = (
        _FIXED.unpack(_exactly(read, _FIXED.size))
    )
    least_rows = 1 if flags & (_RESUMES | _CUT) else 0
    longest_name = LARGEST_TEXT if flags & _RESUMES else 0
    if not least_rows <= rows <= size // 2 + 1 or size > LARGEST_TEXT or name_size > longest_name:
        raise ValueError("an entry states an impossible size")
    extent = Extent(
        "fastq" if flags & _FASTQ else "fasta",
        start,
        size,
        rows,
        first_record,
        bytes(_exactly(read, name_size)) if flags & _RESUMES else None,
        resumed_offset,
        bool(flags & _CUT),
        bool(flags & _LAST),
    )
    streams = _STREAM.iter_unpack(_exactly(read, stream_count * _STREAM.size))
    member = MemberEntry(extent, text_checksum, tuple(map(StreamEntry._make, streams)))
    if member.stored_size > LARGEST_TEXT + LONGEST_RECORD:
        raise ValueError("an entry states an impossible size")
    return member, codec, flags


def _exactly(read: Callable[[int], Bytes], size: int) -> Bytes:
    data = read(size)
    if len(data) < size:
        raise ValueError("an entry is cut short")
    return data
