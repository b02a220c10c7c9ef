"""Reads gzip, bzip2, xz, zstd and lz4 streams of any number of members, read strictly.

The libraries' own file readers variously pass over a truncated member or what follows the last
one, and either would lose records.
"""

import functools
import itertools
import struct
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol, cast

from fastdoopy.codecs import bgzf
from fastdoopy.records.detection import ends_with_fastq_record
from fastdoopy.storage import Bytes

CHUNK_SIZE = 120 << 10  # from 128 KiB, malloc would map fresh pages for each chunk
LARGE_CHUNK_SIZE = 1 << 20  # which a thread decodes without waiting for the GIL in between
HEAD_SIZE = 32  # enough of a member to recognise it
_MEMBERS_KEPT = 64  # of BGZF, in which to look for a last record
_RAZF_CELLS_PER_BIN = 1 << 17
_RAZF_END = struct.Struct(">QQ")  # the size of the text, and that of the member


class TrailingBytesError(ValueError):
    """All members so far were whole, but what follows them is not one."""


class Decompressor(Protocol):
    """A decompressor has the standard library's interface to one member."""

    @property
    def eof(self) -> bool:
        """The end of the member has been reached."""

    @property
    def needs_input(self) -> bool:
        """No more text can be given without more data."""

    @property
    def unused_data(self) -> bytes | None:
        """These bytes followed the end of the member."""

    def decompress(self, data: Bytes, max_length: int, /) -> bytes:
        """Take more data, and return up to `max_length` bytes of text."""


def _gzip() -> Decompressor:
    from isal.igzip_lib import DECOMP_GZIP, IgzipDecompressor

    return cast(Decompressor, IgzipDecompressor(flag=DECOMP_GZIP))


def _bzip2() -> Decompressor:
    import bz2

    return bz2.BZ2Decompressor()


def _xz() -> Decompressor:
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ)


def _zstd() -> Decompressor:
    # The zstandard package cannot limit its output, and a few kilobytes may hold a gigabyte.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31})


def _lz4() -> Decompressor:
    import lz4.frame

    return cast(Decompressor, lz4.frame.LZ4FrameDecompressor())


class StreamFormat(NamedTuple):
    """This is a kind of compressed stream, which is known by how its members start."""

    name: str
    magics: tuple[bytes, ...]
    decompressor: Callable[[], Decompressor]

    def decode(
        self,
        chunks: Iterable[Bytes],
        on_unmarked_end: Callable[[], object] | None = None,
        chunk_size: int = CHUNK_SIZE,
    ) -> Iterator[bytes]:
        """Yield the text of all members. Raises ValueError unless the input is whole members.

        BGZF must end with its marker. If `on_unmarked_end` is given, a whole FASTQ record will do
        instead, and it is then called.
        """
        source = iter(chunks)
        rest: Bytes = b""
        unmarked: deque[bytes] = deque(maxlen=_MEMBERS_KEPT)  # BGZF's text since its last marker
        while rest := _member_start(rest, source):
            head = bytes(rest[:HEAD_SIZE])
            if not head.startswith(self.magics):
                raise TrailingBytesError(f"what follows a member is not {self.name}: {head[:16]!r}")
            if not (is_bgzf := bgzf.is_member(head)):
                _end_bgzf(unmarked, on_unmarked_end)
            member, size = self.decompressor(), 0
            for text in _member_text(member, itertools.chain([rest], source), chunk_size):
                size += len(text)
                if is_bgzf:
                    unmarked.append(text)
                yield text
            rest = member.unused_data or b""
            if size == 0:
                unmarked.clear()
            if head.startswith(bgzf.MAGIC) and head[12:16] == b"RAZF":
                rest = _after_razf_index(rest, source, size)
        _end_bgzf(unmarked, on_unmarked_end)

    def first_member(self, chunks: Iterable[Bytes], most: int) -> tuple[bytes, int]:
        """Return the text of one member, of at most `most` bytes, and its stored size."""
        taken = 0

        def counted() -> Iterator[Bytes]:
            nonlocal taken
            for chunk in chunks:
                taken += len(chunk)
                yield chunk

        member = self.decompressor()
        text = join_at_most(_member_text(member, counted()), most)
        return text, taken - len(member.unused_data or b"")


@functools.cache
def reuse_large_chunks() -> None:
    """Keep glibc from mapping fresh pages for each large chunk that a library returns.

    Once it has freed a block this large, it keeps the memory of smaller ones.
    """
    bytes(8 * LARGE_CHUNK_SIZE)


def join_at_most(chunks: Iterable[Bytes], most: int) -> bytes:
    """Join chunks of text. Raises ValueError as soon as they are more than `most` bytes."""
    parts = []
    for chunk in chunks:
        parts.append(chunk)
        most -= len(chunk)
        if most < 0:
            raise ValueError("its text is larger than any block")
    return b"".join(parts)


def _member_start(rest: Bytes, source: Iterator[Bytes]) -> Bytes:
    """Return the input from the next member on, past any padding, or nothing at the end."""
    while True:
        if rest and rest[0] == 0:
            rest = bytes(rest).lstrip(b"\0")
        if len(rest) >= HEAD_SIZE or (chunk := next(source, None)) is None:
            return rest
        rest = bytes(rest) + chunk if rest else chunk


def _end_bgzf(unmarked: deque[bytes], on_unmarked_end: Callable[[], object] | None) -> None:
    if unmarked:
        if not on_unmarked_end or not ends_with_fastq_record(b"".join(unmarked)):
            raise ValueError("it is truncated: BGZF's end marker is missing")
        on_unmarked_end()
        unmarked.clear()


def _after_razf_index(rest: Bytes, source: Iterator[Bytes], text_size: int) -> Bytes:
    """Return the input that follows the index which razip puts after its member."""
    data = bytearray(rest)

    def has(size: int) -> bool:
        while len(data) < size and (chunk := next(source, None)) is not None:
            data.extend(chunk)
        return len(data) >= size

    if not has(1) or (has(2) and data.startswith(GZIP.magics)):
        return bytes(data)
    has(4)
    cells = int.from_bytes(data[:4], "big")  # there is one for each 32 KiB of text
    end = 4 + 8 * (cells // _RAZF_CELLS_PER_BIN + 1) + 4 * cells
    is_whole = cells <= text_size // 1024 and has(end + _RAZF_END.size)
    if not is_whole or _RAZF_END.unpack_from(data, end)[0] != text_size:
        raise TrailingBytesError("what follows a member is not its RAZF index")
    return bytes(data[end + _RAZF_END.size :])


def _member_text(
    member: Decompressor, source: Iterator[Bytes], chunk_size: int = CHUNK_SIZE
) -> Iterator[bytes]:
    while not member.eof:
        data = next(source, None) if member.needs_input else b""
        try:
            text = member.decompress(data or b"", chunk_size)
        except MemoryError:
            raise
        except Exception as error:  # each library has its own class
            raise ValueError(str(error)) from error
        if text:
            yield text
        elif data is None and not member.eof:
            raise ValueError("it is truncated")


GZIP = StreamFormat("gzip", (b"\x1f\x8b",), _gzip)
BZIP2 = StreamFormat("bzip2", tuple(b"BZh%d" % level for level in range(1, 10)), _bzip2)
XZ = StreamFormat("xz", (b"\xfd7zXZ\x00",), _xz)
_SKIPPABLE_FRAMES = tuple(bytes([0x50 + kind]) + b"\x2a\x4d\x18" for kind in range(16))
ZSTD = StreamFormat("zstd", (b"\x28\xb5\x2f\xfd", *_SKIPPABLE_FRAMES), _zstd)
LZ4 = StreamFormat("lz4", (b"\x04\x22\x4d\x18",), _lz4)
STREAM_FORMATS = (GZIP, BZIP2, XZ, ZSTD, LZ4)


def stream_format(head: bytes) -> StreamFormat | None:
    """Return the format of a stream that starts with `head`, or None if it is not compressed."""
    return next((each for each in STREAM_FORMATS if head.startswith(each.magics)), None)
