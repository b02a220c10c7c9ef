"""Finds the intact blocks of a damaged archive."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from fastdoopy.codecs import BUILT_IN, Codecs, ColumnarCodec
from fastdoopy.codecs.library import LibraryCodec
from fastdoopy.codecs.streams import HEAD_SIZE
from fastdoopy.containers.framed import Frame
from fastdoopy.containers.uc import frame, open_archive
from fastdoopy.containers.uc.archive import Archive
from fastdoopy.containers.uc.blocks import read_text
from fastdoopy.containers.uc.entry import FIXED, LABEL_MAGIC, Entry, entry_size, read_entry
from fastdoopy.containers.uc.original import OriginalArchive
from fastdoopy.errors import CodecError, CodecMissingError, DamageError, FastdoopyError
from fastdoopy.records.block import LARGEST_TEXT, Extent
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File

_SCAN_SIZE = 1 << 20


@dataclass(frozen=True)
class _Found:
    """An intact block. Without its entry, all that is known is where it was stored."""

    text: Bytes
    offset: int
    end: int
    extent: Extent | None


def salvage(
    file: File, codecs: Codecs, write: Callable[[Bytes], object], threads: int
) -> list[str]:
    """Write the text of every intact block, and return what is damaged or missing."""
    problems: list[str] = []
    text_size: int | None = None
    blocks_end: int | None = None
    try:
        archive = open_archive(file, codecs)
        entries = list(archive.index.from_offset(0)) if isinstance(archive, Archive) else []
    except DamageError as error:
        problems.append(str(error))
        found = _scan(file, threads)
    else:
        blocks_end = archive.blocks_end
        if isinstance(archive, Archive):
            found, text_size = (
                _indexed(archive, entries, problems, threads),
                archive.index.summary.text_size,
            )
        else:
            found = _listed(archive, problems, threads)

    text_end, stored_end, is_complete, ends_line = 0, frame.HEADER_SIZE, False, True
    for block in found:
        skips_text = blocks_end is None and block.extent and block.extent.start != text_end
        if block.offset != stored_end or skips_text:
            lost = _text_range(text_end, block.extent.start) if block.extent else "a block"
            problems.append(f"{file.name}: lost {lost}")
            write(_bridge(block, ends_line))
        write(block.text)
        stored_end, ends_line = block.end, block.text[-1:] in (b"\n", b"\r")
        if block.extent:
            text_end, is_complete = block.extent.start + block.extent.size, block.extent.is_last
    if problems and stored_end == frame.HEADER_SIZE and blocks_end != frame.HEADER_SIZE:
        raise FastdoopyError(f"{problems[0]}; no block is intact")
    if blocks_end is None and not is_complete:
        problems.append(f"{file.name}: lost any text after the last block that was recovered")
    elif blocks_end is not None and stored_end != blocks_end:
        lost = "the end of the text" if text_size is None else _text_range(text_end, text_size)
        problems.append(f"{file.name}: lost {lost}")
    return problems


def _text_range(start: int, end: int) -> str:
    return f"bytes {start:,} to {end:,} of the text"


def _bridge(block: _Found, ends_line: bool) -> bytes:
    """What keeps the text after a hole from passing for a part of the record before the hole."""
    header = b""
    if block.extent and block.extent.resumed_name is not None:
        place = block.extent.resumed_offset + 1
        header = b">%s [salvaged from base %d]\n" % (block.extent.resumed_name, place)
    elif not block.extent and block.text[:1] not in (b">", b"@"):
        header = b">[salvaged from an unknown record]\n"
    return header if ends_line else b"\n" + header


def _indexed(
    archive: Archive, entries: list[Entry], problems: list[str], threads: int
) -> Iterator[_Found]:
    def attempt(entry: Entry) -> _Found | str:
        try:
            # A damaged label costs nothing, since the index says the same.
            bare = entry._replace(offset=entry.offset + entry.label_size, is_labelled=False)
            text = archive.block_text(bare)
        except DamageError as error:
            return str(error)
        if archive.file.read(entry.offset, entry.label_size) != entry.label():
            problems.append(f"{archive.name}: the label of block {entry.number} is damaged")
        return _Found(text, entry.offset, entry.offset + entry.stored_size, entry.extent)

    try:
        archive.index.check_frame()
    except DamageError as error:
        problems.append(str(error))
    return _intact(ordered_map(attempt, entries, threads), problems)


def _listed(archive: OriginalArchive, problems: list[str], threads: int) -> Iterator[_Found]:
    def attempt(block: Frame) -> _Found | str:
        try:
            (text,) = archive.decode(block)
        except CodecMissingError:
            raise
        except (DamageError, CodecError) as error:
            return str(error)
        return _Found(text, block.offset, block.offset + block.size, None)

    return _intact(ordered_map(attempt, archive.frames(0, archive.file.size), threads), problems)


def _intact(outcomes: Iterator[_Found | str], problems: list[str]) -> Iterator[_Found]:
    for outcome in outcomes:
        if isinstance(outcome, str):
            problems.append(outcome)
        else:
            yield outcome


def _scan(file: File, threads: int) -> Iterator[_Found]:
    header = file.read(0, frame.HEADER_SIZE)
    for codec in BUILT_IN.values():
        if isinstance(codec, LibraryCodec) and header == frame.header(codec.name):
            return _members(file, codec)

    def attempt(entry: Entry) -> _Found | None:
        with suppress(DamageError):
            text = read_text(file, entry, ColumnarCodec())
            return _Found(text, entry.offset, entry.offset + entry.stored_size, entry.extent)
        return None

    return filter(None, ordered_map(attempt, _labels(file), threads))


def _find(file: File, magic: bytes, offset: int) -> int | None:
    size = 4096
    while offset < file.size:
        place = bytes(file.read(offset, size + len(magic))).find(magic)
        if place >= 0:
            return offset + place
        offset, size = offset + size, _SCAN_SIZE
    return None


def _labels(file: File) -> Iterator[Entry]:
    offset = _find(file, LABEL_MAGIC, 0)
    while offset is not None:
        start = offset + len(LABEL_MAGIC)
        with suppress(ValueError):
            size = entry_size(file.read(start, FIXED.size))
            entry = read_entry(file.read(start, size), 0, offset, None)
            if entry.is_labelled and file.read(offset, entry.label_size) == entry.label():
                yield entry
        # Not on from the block's end: if bytes were lost from it, the next one starts sooner.
        offset = _find(file, LABEL_MAGIC, start)


def _members(file: File, codec: LibraryCodec) -> Iterator[_Found]:
    """zstd and gzip blocks delimit themselves too, and carry their own checksums."""
    magic = codec.stream_format.magics[0]
    offset = _find(file, magic, frame.HEADER_SIZE)
    while offset is not None:
        end = offset + 1
        with suppress(ValueError):
            text, size = codec.stream_format.first_member(
                file.chunks(1 << 16, offset), LARGEST_TEXT
            )
            if codec.has_checksum(file.read(offset, HEAD_SIZE)):  # pages of the index have none
                end = offset + size
                yield _Found(text, offset, end, None)
        offset = _find(file, magic, end)
