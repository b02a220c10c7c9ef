"""Finds blocks without the index.

A block is found by its label if it has one. Otherwise it is a whole file of its codec, which either
delimits itself, as a zstd frame does, or can be found only through the footer.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from fastdoopy.codecs import BlockCodec, Codec, Codecs, ColumnarCodec
from fastdoopy.codecs.streams import HEAD_SIZE, STREAM_FORMATS, StreamFormat
from fastdoopy.containers.uc import frame
from fastdoopy.containers.uc.archive import Archive
from fastdoopy.containers.uc.blocks import read_texts
from fastdoopy.containers.uc.entry import LABEL_MAGIC, BlockEntry, read_entry
from fastdoopy.containers.uc.reference import ReferenceFinder
from fastdoopy.errors import CodecError, CodecMissingError, DamageError
from fastdoopy.records.block import LARGEST_TEXT, Extent
from fastdoopy.references import packed
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File

_FIRST_LOOK, _LATER_LOOKS = 4 << 10, 256 << 10  # bytes searched at once
_FOOTER_REACH = 64 << 20  # from the end of the file; enough for the index of a million blocks
# Frames of these formats have a checksum only if bit 2 of their fifth byte is set.
_OPTIONALLY_CHECKED = ("zstd", "lz4")


class IntactBlock(NamedTuple):
    """This holds the text of each member of a block, and where the block was stored."""

    texts: tuple[Bytes, ...]
    offset: int
    end: int
    extent: Extent | None
    """This is the first member's extent, if a label or the index gives it."""
    is_floating: bool = False
    """The extent is from a label that does not say where the text starts."""


class Scanner:
    """A scanner searches a file for intact blocks.

    `archive` is that file, if its index's root survives.
    """

    def __init__(self, file: File, codecs: Codecs, archive: Archive | None = None) -> None:
        self._file, self._codecs = file, codecs
        if archive:
            summary, self.finder = archive.index.summary, archive.finder
            name: str | None = summary.codecs[0].name
            self.member_count = len(summary.text_sizes)
        else:
            self.finder = ReferenceFinder(file, codecs, None, self._packed_references())
            name = frame.codec_name(file.read(0, frame.HEADER_SIZE), codecs.names())
            self.member_count = self._members_in_first_label()
        self._codec = codecs.for_reading(name) if name else None
        self._named_formats = [
            each for each in STREAM_FORMATS if name and each.name == name.lower()
        ]
        self.unchecked_blocks = 0
        """This many of the blocks so far have been checked by nothing but their codec."""

    def blocks(self, start: int, end: int, threads: int) -> Iterator[IntactBlock]:
        """Yield the intact blocks that start in a range of the file, in order."""
        if self.member_count > 1 or isinstance(self._codec, ColumnarCodec):
            candidates = self._search(start, end, [])
        elif self._codec and not self._named_formats and (sizes := _sizes_in_footer(self._file)):
            candidates = self._listed(start, end, sizes)
        else:
            candidates = self._search(start, end, self._named_formats or STREAM_FORMATS)
        return filter(None, ordered_map(self._decoded, candidates, threads))

    def _packed_references(self) -> Iterator[tuple[int, int]]:
        """Yield the offset and the size of whatever starts as a packed reference does."""
        offset = 0
        while found := self._find([packed.MAGIC], offset, self._file.size):
            if identity := packed.Identity.in_header(self._file, found[0]):
                yield found[0], identity.packed_size
            offset = found[0] + 1

    def _members_in_first_label(self) -> int:
        offset = 0
        while found := self._find([LABEL_MAGIC], offset, self._file.size):
            if entry := self._label_at(found[0]):
                return len(entry.members)
            offset = found[0] + 1
        return 1

    def _listed(
        self, start: int, end: int, sizes: Sequence[int]
    ) -> Iterator[BlockEntry | IntactBlock]:
        """Yield the entry in each listed block's label, or the block if it has none but decodes."""
        offsets = itertools.accumulate(sizes, initial=frame.HEADER_SIZE)
        for offset, size in zip(offsets, sizes, strict=False):
            if not start <= offset < end:
                continue
            if entry := self._label_at(offset):
                yield entry
            elif text := self._restored(offset, size):
                self.unchecked_blocks += 1
                yield IntactBlock((text,), offset, offset + size, None)

    def _search(
        self, offset: int, end: int, formats: Sequence[StreamFormat]
    ) -> Iterator[BlockEntry | IntactBlock]:
        """Yield the entries in labels, and the blocks in one of `formats` that decode."""
        by_magic = {magic: format for format in formats for magic in format.magics}
        while found := self._find([LABEL_MAGIC, *by_magic], offset, end):
            start, magic = found
            # A label is not trusted for the block's end: bytes may have been lost from the block.
            offset = start + 1
            if magic == LABEL_MAGIC:
                if entry := self._label_at(start):
                    yield entry
            elif block := self._bare_block_at(start, by_magic[magic]):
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
            text: Bytes
            text, size = format.first_member(self._file.chunks(1 << 16, offset), LARGEST_TEXT)
            if self._codec and not self._named_formats:  # it may do more than the format does
                text = self._restored(offset, size)
            if text:
                return IntactBlock((text,), offset, offset + size, None)
        return None

    def _restored(self, offset: int, size: int) -> Bytes:
        """Return what the archive's codec makes of some bytes, or nothing if it fails."""
        assert isinstance(self._codec, Codec)
        try:
            return self._codec.restore(self._file.read(offset, size))
        except CodecMissingError:
            raise
        except (CodecError, ValueError):
            return b""

    def _decoded(self, found: BlockEntry | IntactBlock) -> IntactBlock | None:
        if isinstance(found, IntactBlock):
            return found
        if len(found.members) == self.member_count and (codec := self._codec_of(found)):
            with suppress(DamageError):
                members = range(self.member_count)
                texts = read_texts(self._file, found, codec, members, self.finder)
                return IntactBlock(texts, found.offset, found.end, found.extent, found.is_floating)
        return None

    def _codec_of(self, entry: BlockEntry) -> BlockCodec | None:
        """Return the codec of a labelled block, going by its content if the header is lost."""
        if len(entry.members[0].streams) == len(ColumnarCodec.stream_names):
            return ColumnarCodec()
        if self._codec:
            return self._codec
        head = bytes(self._file.read(entry.offset + entry.label_size, HEAD_SIZE))
        for format in STREAM_FORMATS:
            if head.startswith(format.magics):
                return self._codecs.get(format.name)
        return None


def _sizes_in_footer(file: File) -> list[int]:
    """Find the footer, as a marker before sizes that add up to its offset, and return those."""
    origin = max(0, file.size - _FOOTER_REACH)
    data = file.read(origin, _FOOTER_REACH)
    markers = frame.FOOTER_MARKER + b"|" + frame.GUARDED_FOOTER_MARKER
    for marker in re.finditer(markers, data):
        sizes, at = [], marker.end()
        left = origin + marker.start() - frame.HEADER_SIZE
        while 0 < (size := int.from_bytes(data[at : at + 4], "big", signed=True)) <= left:
            sizes.append(size)
            at, left = at + 4, left - size
        if sizes and left == 0 and data[at : at + 1] == frame.FOOTER_END:
            return sizes
    return []
