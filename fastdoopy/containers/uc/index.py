"""Reads and writes the index, between FASTdoopC's footer and its tail (docs/format.md)."""

import bisect
import functools
import io
import struct
import weakref
from array import array
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple

from xxhash import xxh3_64

from fastdoopy.codecs import zstd
from fastdoopy.containers.uc import frame, provenance
from fastdoopy.containers.uc.entry import BlockEntry, checksum, read_entry
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.containers.uc.reference import NOTE_SECTION, PACKED_SECTION, ReferenceNote
from fastdoopy.errors import DamageError, VersionError, blaming
from fastdoopy.records.batch import Format
from fastdoopy.records.block import LARGEST_TEXT
from fastdoopy.records.mates import MOST_MEMBERS
from fastdoopy.storage import Bytes, File

VERSION = 2
"""This version is written. Every earlier one is read too."""
MAGIC = b"FDPYINDX"
BLOCKS_PER_PAGE = 1024
FULL_PAGE = 4 << 20  # reached early only by blocks that resume records with huge names
LARGEST_ROOT = 256 << 20

_TRAILER = struct.Struct("<QIH8s")  # the root's checksum and size, the version, the magic
# flags, block size, text size, the footer's checksum, rows in the page table
_ROOT = struct.Struct("<BIQQI")
_PAGE_ROW = struct.Struct("<QQQQQ")
_COUNTS = struct.Struct("<BB")  # of members, and of sections
_TEXT_SIZE = struct.Struct("<Q")
SECTION_ROW = struct.Struct("<4sQQ")  # name, size, checksum
_FASTQ, _HAS_CUTS, _LOSSY = 1, 2, 4
_END_SIZE = _TRAILER.size + frame.TAIL.size


class CodecUse(NamedTuple):
    """This names a codec that an archive uses, with the settings that it had."""

    name: str
    parameters: Mapping[str, object]


class PageRow(NamedTuple):
    """This row says where a page and its blocks start.

    A last row, for no page, holds the totals.
    """

    first_block: int
    block_offset: int
    first_record: int
    offset: int  # from the end of the footer
    checksum: int


class Section(NamedTuple):
    """This says where a named section lies in the file."""

    name: bytes
    offset: int
    size: int
    checksum: int

    @property
    def title(self) -> str:
        """Messages call the section this."""
        if self.name == PACKED_SECTION:
            return "the copy of its reference"
        return f"section {self.name.decode('ascii', 'backslashreplace')} of the index"


class Summary(NamedTuple):
    """This is what the root says of the whole archive."""

    version: int
    format: Format
    block_size: int
    codecs: tuple[CodecUse, ...]  # the first is the one in the header
    is_lossy: bool
    blocks: int
    records: int  # in each member
    text_sizes: tuple[int, ...]  # of each member


class IndexBuilder:
    """A builder collects the entries of blocks, and gives all that follows the last block."""

    def __init__(self, codecs: tuple[CodecUse, ...], block_size: int) -> None:
        self._codecs, self._block_size = codecs, block_size
        self._block_sizes = array("i")
        self._rows: list[PageRow] = []
        self._full_pages: IO[bytes] | None = None  # on disk, so that memory stays flat
        self._open_page = bytearray()
        self._page_start = self._totals = PageRow(0, frame.HEADER_SIZE, 0, 0, 0)
        self._has_cuts = self._has_fallbacks = False
        self.text_sizes = [0] * MOST_MEMBERS
        """Each member has this much text so far."""

    @property
    def blocks(self) -> int:
        """This many blocks have been added."""
        return self._totals.first_block

    @property
    def records(self) -> int:
        """Each member has this many records so far."""
        return self._totals.first_record

    def add(self, entry: BlockEntry) -> None:
        """Record the next block."""
        stored_size = entry.stored_size
        self._block_sizes.append(stored_size)
        self._open_page += entry.pack()
        self._has_cuts |= entry.extent.is_cut
        self._has_fallbacks |= entry.codec != 0
        for number, member in enumerate(entry.members):
            self.text_sizes[number] += member.extent.size
        self._totals = self._totals._replace(
            first_block=self.blocks + 1,
            block_offset=self._totals.block_offset + stored_size,
            first_record=self.records + entry.extent.records_ended,
        )
        blocks_in_page = self.blocks - self._page_start.first_block
        if blocks_in_page == BLOCKS_PER_PAGE or len(self._open_page) >= FULL_PAGE:
            import tempfile

            if self._full_pages is None:
                self._full_pages = tempfile.SpooledTemporaryFile(FULL_PAGE)  # noqa: SIM115
                weakref.finalize(self, self._full_pages.close)
            self._full_pages.write(self._close_page())

    def finish(
        self, format: Format, is_lossy: bool, member_count: int, sections: Mapping[bytes, Bytes]
    ) -> Iterator[Bytes]:
        """Yield the parts of the footer, of the index with its `sections`, and of the tail."""
        import json

        last_page = self._close_page() if self._open_page else b""
        fastdoopc_would_misread = self._has_cuts or self._has_fallbacks or member_count > 1
        footer = frame.footer(self._block_sizes, guarded=fastdoopc_would_misread)
        flags = _FASTQ * (format == "fastq") | _HAS_CUTS * self._has_cuts | _LOSSY * is_lossy
        rows, text_sizes = [*self._rows, self._totals], self.text_sizes[:member_count]
        codecs = self._codecs if self._has_fallbacks else self._codecs[:1]
        root = b"".join(
            [
                _ROOT.pack(flags, self._block_size, sum(text_sizes), checksum(footer), len(rows)),
                *(_PAGE_ROW.pack(*row) for row in rows),
                _COUNTS.pack(member_count, len(sections)),
                *map(_TEXT_SIZE.pack, text_sizes),
                *(
                    SECTION_ROW.pack(name, len(data), checksum(data))
                    for name, data in sections.items()
                ),
                json.dumps([use._asdict() for use in codecs], sort_keys=True).encode(),
            ]
        )
        trailer = _TRAILER.pack(checksum(root, seed=VERSION), len(root), VERSION, MAGIC)
        tail = frame.TAIL.pack(self.blocks, self._totals.block_offset)
        yield footer
        if self._full_pages:
            self._full_pages.seek(0)
            yield from iter(functools.partial(self._full_pages.read, FULL_PAGE), b"")
        yield from (last_page, *sections.values(), root, trailer, tail)

    def _close_page(self) -> bytes:
        page = zstd.compress(bytes(self._open_page))
        self._rows.append(self._page_start._replace(checksum=checksum(page)))
        self._totals = self._totals._replace(offset=self._totals.offset + len(page))
        self._page_start = self._totals
        self._open_page.clear()
        return page


def has_index(file: File) -> bool:
    """Tell whether a file ends as an archive with our index does."""
    signature = b"\0" + MAGIC  # with the version's high byte, it cannot be a part of a text
    offset = file.size - frame.TAIL.size - len(signature)
    return file.size >= _END_SIZE and file.read(offset, len(signature)) == signature


class Index:
    """An index reads the root at once, and each page or section when it is asked for.

    Every method raises DamageError if the part that it reads is damaged.
    """

    def __init__(self, file: File) -> None:
        self._file = file
        end = file.read(file.size - _END_SIZE, _END_SIZE)
        root_checksum, root_size, version, _ = _TRAILER.unpack_from(end)
        self._tail = end[_TRAILER.size :]
        root_offset = file.size - _END_SIZE - root_size
        if root_offset < 0 or root_size > LARGEST_ROOT:
            raise self._damage("the index", "its root has an impossible size")
        root = file.read(root_offset, root_size)
        if checksum(root, seed=version) != root_checksum:
            raise self._damage("the index", "the checksum of its root does not match")
        if not 1 <= version <= VERSION:
            raise VersionError(
                f"{file.name}: this archive has format version {version}; "
                f"upgrade fastdoopy, which here reads up to version {VERSION}"
            )
        try:
            self._read_root(io.BytesIO(root), root_offset, version)
        except (ValueError, TypeError, KeyError, RecursionError, struct.error) as error:
            raise self._damage("the index", f"its root is malformed ({error})") from None
        self.page = functools.lru_cache(2)(self._read_page)
        """It gives the entries in a page, by its number."""

    def _read_root(self, root: io.BytesIO, root_offset: int, version: int) -> None:
        import json

        def table(row: struct.Struct, count: int) -> list[tuple[Any, ...]]:
            data = root.read(count * row.size)
            if len(data) < count * row.size:
                raise ValueError("a table is cut short")
            return list(row.iter_unpack(data))

        ((flags, block_size, text_size, self._footer_checksum, row_count),) = table(_ROOT, 1)
        self.rows = list(map(PageRow._make, table(_PAGE_ROW, row_count)))
        text_sizes, section_rows = (text_size,), []
        if version > 1:
            ((member_count, section_count),) = table(_COUNTS, 1)
            text_sizes = tuple(size for (size,) in table(_TEXT_SIZE, member_count))
            section_rows = table(SECTION_ROW, section_count)
        codecs = tuple(CodecUse(use["name"], dict(use["parameters"])) for use in json.load(root))
        if not self.rows or not codecs or not all(isinstance(use.name, str) for use in codecs):
            raise ValueError("a table is empty")
        if not 1 <= len(text_sizes) <= MOST_MEMBERS or sum(text_sizes) != text_size:
            raise ValueError("its members do not add up")
        if self.rows[0][:4] != (0, frame.HEADER_SIZE, 0, 0):
            raise ValueError("its first page is not at the start")

        totals = self.rows[-1]
        self.blocks_end = totals.block_offset
        self._pages_offset = totals.block_offset + frame.footer_size(totals.first_block)
        self.sections: list[Section] = []
        offset = self._pages_offset + totals.offset
        for name, size, section_checksum in section_rows:
            self.sections.append(Section(name, offset, size, section_checksum))
            offset += size
        if offset != root_offset:
            raise ValueError("bytes were added to the file or taken from it")
        self.summary = Summary(
            version,
            "fastq" if flags & _FASTQ else "fasta",
            block_size,
            codecs,
            bool(flags & _LOSSY),
            totals.first_block,
            totals.first_record,
            text_sizes,
        )

    @property
    def member_count(self) -> int:
        """The archive holds this many files."""
        return len(self.summary.text_sizes)

    @property
    def page_count(self) -> int:
        """The index has this many pages."""
        return len(self.rows) - 1

    @functools.cached_property
    def blocks_checksum(self) -> int:
        """This checksum stands for every byte of the blocks, and for nothing else."""
        return checksum(b"".join(_PAGE_ROW.pack(*row) for row in self.rows))

    @functools.cached_property
    def members(self) -> tuple[Provenance, ...]:
        """This says where each member came from."""
        if section := self.section(provenance.SECTION):
            with blaming(self._file.name, section.title):
                return provenance.unpack(self._read_section(section), self.member_count)
        return (Provenance(),) * self.member_count

    @functools.cached_property
    def reference(self) -> ReferenceNote | None:
        """This notes the reference that the archive was made with, if any."""
        if section := self.section(NOTE_SECTION):
            with blaming(self._file.name, section.title):
                return ReferenceNote.unpack(self._read_section(section))
        return None

    def section(self, name: bytes) -> Section | None:
        """Return the section of some name, if there is one."""
        return next((each for each in self.sections if each.name == name), None)

    def check_frame(self) -> None:
        """Check the parts that only FASTdoopC needs."""
        totals = self.rows[-1]
        if self._file.read(0, frame.HEADER_SIZE) != frame.header(self.summary.codecs[0].name):
            raise self._damage("the header", "it does not name the archive's codec")
        if frame.TAIL.unpack(self._tail) != (totals.first_block, totals.block_offset):
            raise self._damage("the tail", "it does not agree with the index")
        footer = self._file.read(totals.block_offset, frame.footer_size(totals.first_block))
        if checksum(footer) != self._footer_checksum:
            raise self._damage("the footer", "its checksum does not match")

    def check_section(self, section: Section) -> None:
        """Check a section, even one of a kind that only a later release can use."""
        digest = xxh3_64()
        for chunk in self._file.chunks(4 << 20, section.offset, section.offset + section.size):
            digest.update(chunk)
        if digest.intdigest() != section.checksum:
            raise self._damage(section.title, "its checksum does not match")
        if section.name == provenance.SECTION:
            _ = self.members
        if section.name == NOTE_SECTION:
            _ = self.reference

    def from_offset(self, offset: int) -> Iterator[BlockEntry]:
        """Yield the entries of the blocks that start at `offset` or later."""
        first = bisect.bisect_right(self.rows, offset, key=lambda row: row.block_offset) - 1
        return (entry for entry in self._from_page(first) if entry.offset >= offset)

    def from_record(self, number: int) -> Iterator[BlockEntry]:
        """Yield the entries from that of the block in which a record starts."""
        first = bisect.bisect_left(self.rows, number, key=lambda row: row.first_record) - 1
        entries = self._from_page(first)
        return (entry for entry in entries if entry.first_record + entry.extent.rows > number)

    def _from_page(self, first: int) -> Iterator[BlockEntry]:
        for number in range(max(first, 0), self.page_count):
            yield from self.page(number)

    def _read_page(self, number: int) -> list[BlockEntry]:
        row, following = self.rows[number : number + 2]
        with blaming(self._file.name, f"page {number} of the index"):
            stored = self._file.read(self._pages_offset + row.offset, following.offset - row.offset)
            if checksum(stored) != row.checksum:
                raise ValueError("its checksum does not match")
            data = zstd.decompress(stored, FULL_PAGE + LARGEST_TEXT)
            page, entries = io.BytesIO(data), []
            block, offset, record = row[:3]
            while page.tell() < len(data):
                entry = read_entry(page.read, block, offset, record)
                if (
                    entry.codec >= len(self.summary.codecs)
                    or entry.extent.format != self.summary.format
                    or len(entry.members) != self.member_count
                ):
                    raise ValueError("an entry does not agree with the root")
                entries.append(entry)
                block, offset = block + 1, entry.end
                record += entry.extent.records_ended
            if (block, offset, record) != following[:3]:
                raise ValueError("its entries do not add up")
        return entries

    def _read_section(self, section: Section) -> memoryview:
        data = self._file.read(section.offset, section.size)
        if checksum(data) != section.checksum:
            raise self._damage(section.title, "its checksum does not match")
        return data

    def _damage(self, part: str, cause: str) -> DamageError:
        return DamageError(self._file.name, part, cause)
