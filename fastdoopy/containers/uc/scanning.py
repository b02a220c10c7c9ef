"""Finds blocks without the index: by their labels, or as files that delimit themselves."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from fastdoopy.codecs import BlockCodec, Codecs, ColumnarCodec
from fastdoopy.codecs.streams import HEAD_SIZE, STREAM_FORMATS, StreamFormat
from fastdoopy.containers.uc import frame
from fastdoopy.containers.uc.blocks import read_texts
from fastdoopy.containers.uc.entry import LABEL_MAGIC, BlockEntry, read_entry
from fastdoopy.containers.uc.index import Summary
from fastdoopy.errors import DamageError
from fastdoopy.records.block import LARGEST_TEXT, Extent
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File

_FIRST_LOOK, _LATER_LOOKS = 4 << 10, 256 << 10  # bytes searched at once
# Frames of these formats have a checksum only if bit 2 of their fifth byte is set.
_OPTIONALLY_CHECKED = ("zstd", "lz4")


class IntactBlock(NamedTuple):
    """The text of each member of a block, and where the block was stored."""

    texts: tuple[Bytes, ...]
    offset: int
    end: int
    extent: Extent | None
    """The first member's extent, if a label or the index gives it."""


class Scanner:
    """Searches an archive for intact blocks. `summary` is the index's, if its root survives."""

    def __init__(self, file: File, codecs: Codecs, summary: Summary | None = None) -> None:
        self._file, self._codecs = file, codecs
        if summary:
            self._codec_name: str | None = summary.codecs[0].name.lower()
            self.member_count = len(summary.text_sizes)
        else:
            self._codec_name = frame.codec_name(file.read(0, frame.HEADER_SIZE), codecs.names())
            self.member_count = self._members_in_first_label()

    def blocks(self, start: int, end: int, threads: int) -> Iterator[IntactBlock]:
        """Yield the intact blocks that start in a range of the file, in order."""
        return filter(None, ordered_map(self._decoded, self._candidates(start, end), threads))

    def _members_in_first_label(self) -> int:
        offset = 0
        while found := self._find([LABEL_MAGIC], offset, self._file.size):
            if entry := self._label_at(found[0]):
                return len(entry.members)
            offset = found[0] + 1
        return 1

    def _candidates(self, offset: int, end: int) -> Iterator[BlockEntry | IntactBlock]:
        """Yield the entries in labels, and the blocks that have no label but decode."""
        formats = {
            magic: each
            for each in STREAM_FORMATS
            if self.member_count == 1 and self._codec_name in (None, each.name)
            for magic in each.magics
        }
        while found := self._find([LABEL_MAGIC, *formats], offset, end):
            start, magic = found
            # A label is not trusted for the block's end: bytes may have been lost from the block.
            offset = start + 1
            if magic == LABEL_MAGIC:
                entry = self._label_at(start)
                if entry and len(entry.members) == self.member_count:
                    yield entry
            elif block := self._bare_block_at(start, formats[magic]):
                offset = block.end
                yield block

    def _find(self, magics: Sequence[bytes], offset: int, end: int) -> tuple[int, bytes] | None:
        """Return the first of `magics` that starts in a range of the file, after its offset."""
        pattern = re.compile(b"|".join(map(re.escape, magics)))
        size, overlap = _FIRST_LOOK, max(map(len, magics))
        while offset < min(end, self._file.size):
            size = min(size, end - offset)
            match = pattern.search(self._file.read(offset, size + overlap))
            if match and match.start() < size:
                return offset + match.start(), match.group()
            offset, size = offset + size, _LATER_LOOKS
        return None

    def _label_at(self, offset: int) -> BlockEntry | None:
        position = offset + len(LABEL_MAGIC)

        def read(size: int) -> Bytes:
            nonlocal position
            position += size
            return self._file.read(position - size, size)

        with suppress(ValueError):
            entry = read_entry(read, 0, offset, None)
            if entry.is_labelled and self._file.read(offset, entry.label_size) == entry.label():
                return entry
        return None

    def _bare_block_at(self, offset: int, format: StreamFormat) -> IntactBlock | None:
        # The zstd frames in the index and in columnar streams have no checksum, and hold no text.
        flags = int.from_bytes(self._file.read(offset + 4, 1))
        if format.name in _OPTIONALLY_CHECKED and not flags & 4:
            return None
        with suppress(ValueError):
            text, size = format.first_member(self._file.chunks(1 << 16, offset), LARGEST_TEXT)
            if text:
                return IntactBlock((text,), offset, offset + size, None)
        return None

    def _decoded(self, found: BlockEntry | IntactBlock) -> IntactBlock | None:
        if isinstance(found, IntactBlock):
            return found
        if codec := self._codec_of(found):
            with suppress(DamageError):
                texts = read_texts(self._file, found, codec, range(self.member_count))
                return IntactBlock(texts, found.offset, found.end, found.extent)
        return None

    def _codec_of(self, entry: BlockEntry) -> BlockCodec | None:
        if len(entry.members[0].streams) == len(ColumnarCodec.stream_names):
            return ColumnarCodec()
        if self._codec_name:
            return self._codecs.for_reading(self._codec_name)
        head = bytes(self._file.read(entry.offset + entry.label_size, HEAD_SIZE))
        for format in STREAM_FORMATS:
            if head.startswith(format.magics):
                return self._codecs.get(format.name)
        return None
