"""gzip, bzip2, xz and zstd streams of any number of members, read strictly.

The libraries' own file readers variously pass over a truncated member or what follows the last
one, and either would lose records.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol, cast

from fastdoopy.codecs import bgzf
from fastdoopy.storage import Bytes

CHUNK_SIZE = 120 << 10  # from 128 KiB, malloc would map fresh pages for each chunk
HEAD_SIZE = 32  # enough of a member to recognise it


class Decompressor(Protocol):
    """The standard library's interface to one member."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: Bytes, max_length: int, /) -> bytes: ...


class _ZstdDecompressor:
    _FEED = 16 << 10  # zstandard cannot limit its output, so its input is rationed

    def __init__(self) -> None:
        import zstandard

        self._member = zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj()
        self._input = memoryview(b"")

    @property
    def eof(self) -> bool:
        return self._member.eof

    @property
    def needs_input(self) -> bool:
        return not self._input

    @property
    def unused_data(self) -> bytes:
        return self._member.unused_data + self._input

    def decompress(self, data: Bytes, max_length: int) -> bytes:
        rest = self._input or memoryview(data)
        self._input = rest[self._FEED :]
        return self._member.decompress(rest[: self._FEED])


def _gzip() -> Decompressor:
    from isal.igzip_lib import DECOMP_GZIP, IgzipDecompressor

    return cast(Decompressor, IgzipDecompressor(flag=DECOMP_GZIP))


def _bzip2() -> Decompressor:
    import bz2

    return bz2.BZ2Decompressor()


def _xz() -> Decompressor:
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ)


class StreamFormat(NamedTuple):
    name: str
    magics: tuple[bytes, ...]
    decompressor: Callable[[], Decompressor]

    def decode(self, chunks: Iterable[Bytes]) -> Iterator[bytes]:
        """The text of all members. Raises ValueError unless the input is whole members."""
        source = iter(chunks)
        rest: Bytes = b""
        lacks_end_marker = False
        while rest := _member_start(rest, source):
            head = bytes(rest[:HEAD_SIZE])
            if not head.startswith(self.magics):
                raise ValueError(f"what follows a member is not {self.name}")
            if lacks_end_marker and not bgzf.is_member(head):
                break
            member, size = self.decompressor(), 0
            for text in _member_text(member, itertools.chain([rest], source)):
                size += len(text)
                yield text
            rest = member.unused_data
            lacks_end_marker = bgzf.is_member(head) and size > 0
        if lacks_end_marker:
            raise ValueError("it is truncated: BGZF's end marker is missing")

    def first_member(self, chunks: Iterable[Bytes], most: int) -> tuple[bytes, int]:
        """The text of one member, and its stored size."""
        taken = 0

        def counted() -> Iterator[Bytes]:
            nonlocal taken
            for chunk in chunks:
                taken += len(chunk)
                yield chunk

        member = self.decompressor()
        text = join_at_most(_member_text(member, counted()), most)
        return text, taken - len(member.unused_data)


def join_at_most(chunks: Iterable[Bytes], most: int) -> bytes:
    parts = []
    for chunk in chunks:
        parts.append(chunk)
        most -= len(chunk)
        if most < 0:
            raise ValueError("its text is larger than any block")
    return b"".join(parts)


def _member_start(rest: Bytes, source: Iterator[Bytes]) -> Bytes:
    """The input from the next member on, past any padding. Empty at the end."""
    while True:
        if rest and rest[0] == 0:
            rest = bytes(rest).lstrip(b"\0")
        if len(rest) >= HEAD_SIZE or (chunk := next(source, None)) is None:
            return rest
        rest = bytes(rest) + chunk if rest else chunk


def _member_text(member: Decompressor, source: Iterator[Bytes]) -> Iterator[bytes]:
    while not member.eof:
        data = next(source, None) if member.needs_input else b""
        try:
            text = member.decompress(data or b"", CHUNK_SIZE)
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
ZSTD = StreamFormat("zstd", (b"\x28\xb5\x2f\xfd", *_SKIPPABLE_FRAMES), _ZstdDecompressor)
STREAM_FORMATS = (GZIP, BZIP2, XZ, ZSTD)


def stream_format(head: bytes) -> StreamFormat | None:
    """Return the format of a stream that starts with `head`, or None if it is not compressed."""
    return next((each for each in STREAM_FORMATS if head.startswith(each.magics)), None)
