"""Our index, which lies between FASTdoopC's footer and its tail (docs/format.md)."""

import bisect
import functools
import json
import struct
from array import array
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fastdoopy.codecs import zstd
from fastdoopy.containers.uc import frame
from fastdoopy.containers.uc.entry import Entry, checksum, entry_size, read_entry
from fastdoopy.errors import DamageError, VersionError
from fastdoopy.records.batch import Format
from fastdoopy.records.block import LARGEST_TEXT
from fastdoopy.storage import File

VERSION = 1
MAGIC = b"FDPYINDX"
BLOCKS_PER_PAGE = 1024
FULL_PAGE = 4 << 20  # reached early only by blocks that resume records with huge names
LARGEST_ROOT = 256 << 20

_TRAILER = struct.Struct("<QIH8s")  # the root's checksum and size, the version, the magic
# flags, block size, text size, the footer's checksum, rows in the page table
_ROOT = struct.Struct("<BIQQI")
_PAGE = struct.Struct("<QQQQQ")
_FASTQ, _HAS_CUTS, _LOSSY = 1, 2, 4
_END_SIZE = _TRAILER.size + frame.TAIL.size


class CodecUse(NamedTuple):
    name: str
    parameters: Mapping[str, object]


class _Page(NamedTuple):
    """Where a page starts. A last row, for no page, holds the totals."""

    first_block: int
    block_offset: int
    first_record: int
    offset: int  # from the end of the footer
    checksum: int


class Summary(NamedTuple):
    format: Format
    block_size: int
    codecs: tuple[CodecUse, ...]  # the first is the one in the header
    is_lossy: bool = False
    blocks: int = 0
    records: int = 0
    text_size: int = 0


class IndexBuilder:
    """Collects entries, and gives all that follows the last block."""

    def __init__(self, codecs: tuple[CodecUse, ...], block_size: int) -> None:
        self._codecs, self._block_size = codecs, block_size
        self._block_sizes = array("i")
        self._rows: list[_Page] = []
        self._pages: list[bytes] = []
        self._open_page = bytearray()
        self._page_start = self._end = _Page(0, frame.HEADER_SIZE, 0, 0, 0)
        self._has_cuts = self._is_mixed = False
        self.text_size = 0

    @property
    def blocks(self) -> int:
        return self._end.first_block

    @property
    def records(self) -> int:
        return self._end.first_record

    def add(self, entry: Entry) -> None:
        self._block_sizes.append(entry.stored_size)
        self._open_page += entry.pack()
        self._has_cuts |= entry.extent.is_cut
        self._is_mixed |= entry.codec != 0
        self.text_size += entry.extent.size
        self._end = self._end._replace(
            first_block=self.blocks + 1,
            block_offset=self._end.block_offset + entry.stored_size,
            first_record=self.records + entry.extent.rows - entry.extent.is_cut,
        )
        if (
            self.blocks - self._page_start.first_block == BLOCKS_PER_PAGE
            or len(self._open_page) >= FULL_PAGE
        ):
            self._close_page()

    def finish(self, format: Format, is_lossy: bool) -> bytes:
        if self._open_page:
            self._close_page()
        footer = frame.footer(self._block_sizes, guarded=self._has_cuts or self._is_mixed)
        flags = _FASTQ * (format == "fastq") | _HAS_CUTS * self._has_cuts | _LOSSY * is_lossy
        rows = [*self._rows, self._end]
        codecs = [use._asdict() for use in self._codecs[: 1 + self._is_mixed]]
        root = b"".join(
            [
                _ROOT.pack(flags, self._block_size, self.text_size, checksum(footer), len(rows)),
                *(_PAGE.pack(*row) for row in rows),
                json.dumps(codecs, sort_keys=True).encode(),
            ]
        )
        trailer = _TRAILER.pack(_root_checksum(root, VERSION), len(root), VERSION, MAGIC)
        tail = frame.TAIL.pack(self.blocks, self._end.block_offset)
        return b"".join([footer, *self._pages, root, trailer, tail])

    def _close_page(self) -> None:
        page = zstd.compress(bytes(self._open_page))
        self._pages.append(page)
        self._rows.append(self._page_start._replace(checksum=checksum(page)))
        self._page_start = self._end = self._end._replace(offset=self._end.offset + len(page))
        self._open_page.clear()


def _root_checksum(root: bytes | memoryview, version: int) -> int:
    return checksum(root, seed=version)


def has_index(file: File) -> bool:
    signature = b"\0" + MAGIC  # with the version's high byte, it cannot be a part of a text
    offset = file.size - frame.TAIL.size - len(signature)
    return file.size >= _END_SIZE and file.read(offset, len(signature)) == signature


class Index:
    """Reads the root at once, and each page when its blocks are asked for."""

    def __init__(self, file: File) -> None:
        self._file = file
        end = file.read(file.size - _END_SIZE, _END_SIZE)
        expected, size, version, _ = _TRAILER.unpack_from(end)
        self.checksum: int = expected  # stands for every byte of the blocks
        self._tail = end[_TRAILER.size :]
        start = file.size - _END_SIZE - size
        if start < 0 or size > LARGEST_ROOT:
            raise self._damage("the index", "its root has an impossible size")
        root = file.read(start, size)
        if _root_checksum(root, version) != expected:
            raise self._damage("the index", "the checksum of its root does not match")
        if version != VERSION:
            raise VersionError(
                f"{file.name}: this archive has format version {version}; "
                f"upgrade fastdoopy, which here reads version {VERSION}"
            )
        try:
            self._read_root(root, start)
        except (ValueError, TypeError, KeyError, RecursionError, struct.error) as error:
            raise self._damage("the index", f"its root is malformed ({error})") from None
        self.page = functools.lru_cache(2)(self._read_page)

    def _read_root(self, root: memoryview, root_offset: int) -> None:
        flags, block_size, text_size, self._footer_checksum, count = _ROOT.unpack_from(root)
        table_end = _ROOT.size + count * _PAGE.size
        self._rows = list(map(_Page._make, _PAGE.iter_unpack(root[_ROOT.size : table_end])))
        codecs = tuple(
            CodecUse(use["name"], dict(use["parameters"]))
            for use in json.loads(bytes(root[table_end:]))
        )
        if not self._rows or not codecs or not all(isinstance(use.name, str) for use in codecs):
            raise ValueError("a table is empty")
        totals = self._rows[-1]
        self.blocks_end = totals.block_offset
        self._pages_offset = totals.block_offset + frame.footer_size(totals.first_block)
        if self._rows[0][:4] != (0, frame.HEADER_SIZE, 0, 0):
            raise ValueError("its first page is not at the start")
        if self._pages_offset + totals.offset != root_offset:
            raise ValueError("bytes were added to the file or taken from it")
        self.summary = Summary(
            "fastq" if flags & _FASTQ else "fasta",
            block_size,
            codecs,
            bool(flags & _LOSSY),
            totals.first_block,
            totals.first_record,
            text_size,
        )

    @property
    def page_count(self) -> int:
        return len(self._rows) - 1

    def check_frame(self) -> None:
        """Check the parts that only FASTdoopC needs."""
        totals = self._rows[-1]
        if self._file.read(0, frame.HEADER_SIZE) != frame.header(self.summary.codecs[0].name):
            raise self._damage("the header", "it does not name the archive's codec")
        if frame.TAIL.unpack(self._tail) != (totals.first_block, totals.block_offset):
            raise self._damage("the tail", "it does not agree with the index")
        footer = self._file.read(totals.block_offset, frame.footer_size(totals.first_block))
        if checksum(footer) != self._footer_checksum:
            raise self._damage("the footer", "its checksum does not match")

    def from_offset(self, offset: int) -> Iterator[Entry]:
        """The entries of the blocks that start at `offset` or later."""
        first = bisect.bisect_right(self._rows, offset, key=lambda row: row.block_offset) - 1
        return (entry for entry in self._from_page(first) if entry.offset >= offset)

    def from_record(self, number: int) -> Iterator[Entry]:
        """The entries from that of the block in which a record starts."""
        first = bisect.bisect_left(self._rows, number, key=lambda row: row.first_record) - 1
        return (
            entry
            for entry in self._from_page(first)
            if (entry.extent.first_record or 0) + entry.extent.rows > number
        )

    def _from_page(self, first: int) -> Iterator[Entry]:
        for number in range(max(first, 0), self.page_count):
            yield from self.page(number)

    def _read_page(self, number: int) -> list[Entry]:
        row, following = self._rows[number : number + 2]
        try:
            stored = self._file.read(self._pages_offset + row.offset, following.offset - row.offset)
            if checksum(stored) != row.checksum:
                raise ValueError("its checksum does not match")
            data = zstd.decompress(stored, FULL_PAGE + LARGEST_TEXT)
            entries = []
            block, offset, record = row[:3]
            while data:
                entry = read_entry(data, block, offset, record)
                if (
                    entry.codec >= len(self.summary.codecs)
                    or entry.extent.format != self.summary.format
                ):
                    raise ValueError("an entry does not agree with the root")
                entries.append(entry)
                data = data[entry_size(data) :]
                block, offset = block + 1, offset + entry.stored_size
                record += entry.extent.rows - entry.extent.is_cut
            if (block, offset, record) != following[:3]:
                raise ValueError("its entries do not add up")
        except ValueError as error:
            raise self._damage(f"page {number} of the index", str(error)) from None
        return entries

    def _damage(self, part: str, cause: str) -> DamageError:
        return DamageError(self._file.name, part, cause)
