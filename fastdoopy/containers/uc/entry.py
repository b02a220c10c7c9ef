"""What is recorded about one block: in the index, and in the label of a columnar block."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from xxhash import xxh3_64_intdigest as checksum

from fastdoopy.records.block import LARGEST_TEXT, LONGEST_RECORD, Extent
from fastdoopy.storage import Bytes

__all__ = ["FIXED", "LABEL_MAGIC", "Entry", "Stream", "checksum", "entry_size", "read_entry"]

LABEL_MAGIC = b"\x89FDPYBLK"
# codec, flags, streams; the text's start, size, rows and checksum; resumed offset, size of its name
FIXED = struct.Struct("<BBBQIIQQI")
_STREAM = struct.Struct("<IQ")
_CHECKSUM = struct.Struct("<Q")
_FASTQ, _RESUMES, _CUT, _LAST, _LABELLED = (1 << bit for bit in range(5))


class Stream(NamedTuple):
    size: int
    checksum: int


class Entry(NamedTuple):
    extent: Extent
    codec: int  # its place in the archive's list
    text_checksum: int
    streams: tuple[Stream, ...]
    is_labelled: bool
    number: int = 0
    offset: int = 0  # of its stored bytes in the file

    @classmethod
    def describe(
        cls, extent: Extent, codec: int, text: Bytes, streams: Sequence[Bytes], is_labelled: bool
    ) -> "Entry":
        facts = tuple(Stream(len(stream), checksum(stream)) for stream in streams)
        return cls(extent, codec, checksum(text), facts, is_labelled)

    @property
    def label_size(self) -> int:
        if not self.is_labelled:
            return 0
        size = _size(len(self.streams), len(self.extent.resumed_name or b""))
        return len(LABEL_MAGIC) + size + _CHECKSUM.size

    @property
    def stored_size(self) -> int:
        return self.label_size + sum(stream.size for stream in self.streams)

    def label(self) -> bytes:
        if not self.is_labelled:
            return b""
        label = LABEL_MAGIC + self.pack()
        return label + _CHECKSUM.pack(checksum(label))

    def pack(self) -> bytes:
        extent = self.extent
        name = extent.resumed_name or b""
        flags = (
            _FASTQ * (extent.format == "fastq")
            | _RESUMES * extent.resumes
            | _CUT * extent.is_cut
            | _LAST * extent.is_last
            | _LABELLED * self.is_labelled
        )
        fixed = FIXED.pack(
            self.codec,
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


def _size(stream_count: int, name_size: int) -> int:
    return FIXED.size + name_size + stream_count * _STREAM.size


def entry_size(data: Bytes) -> int:
    """The size of the entry that `data` starts with. Raises ValueError if it can have none."""
    if len(data) < FIXED.size:
        raise ValueError("an entry is cut short")
    fields = FIXED.unpack_from(data)
    stream_count, name_size = fields[2], fields[-1]
    if name_size > LARGEST_TEXT:
        raise ValueError("an entry states an impossible size")
    return _size(stream_count, name_size)


def read_entry(data: memoryview, number: int, offset: int, first_record: int | None) -> Entry:
    """The entry that `data` starts with. Raises ValueError if it is impossible."""
    end = entry_size(data)
    if len(data) < end:
        raise ValueError("an entry is cut short")
    codec, flags, _, start, size, rows, text_checksum, resumed_offset, name_size = (
        FIXED.unpack_from(data)
    )
    name_end = FIXED.size + name_size
    extent = Extent(
        "fastq" if flags & _FASTQ else "fasta",
        start,
        size,
        rows,
        first_record,
        bytes(data[FIXED.size : name_end]) if flags & _RESUMES else None,
        resumed_offset,
        bool(flags & _CUT),
        bool(flags & _LAST),
    )
    streams = tuple(map(Stream._make, _STREAM.iter_unpack(data[name_end:end])))
    entry = Entry(extent, codec, text_checksum, streams, bool(flags & _LABELLED), number, offset)
    least_rows = 1 if flags & (_RESUMES | _CUT) else 0
    if (
        not least_rows <= rows <= size // 2 + 1
        or size > LARGEST_TEXT
        or entry.stored_size > LARGEST_TEXT + LONGEST_RECORD
        or (name_size and not extent.resumes)
    ):
        raise ValueError("an entry states an impossible size")
    return entry
