"""Single zstd frames, with a context kept for each thread."""

import threading
from collections.abc import Sequence

import zstandard

from fastdoopy.storage import Bytes


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.compressors: dict[tuple[int, bool], zstandard.ZstdCompressor] = {}
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def _compressor(level: int, checksum: bool) -> zstandard.ZstdCompressor:
    if (level, checksum) not in _contexts.compressors:
        compressor = zstandard.ZstdCompressor(level=level, write_checksum=checksum)
        _contexts.compressors[level, checksum] = compressor
    return _contexts.compressors[level, checksum]


def compress(data: Bytes, level: int, *, checksum: bool = False) -> bytes:
    return _compressor(level, checksum).compress(data)


def compress_sections(sections: Sequence[Bytes], level: int) -> bytes:
    """One frame, in which no section of some size shares its statistics with another."""
    stream = _compressor(level, False).compressobj(size=sum(map(len, sections)))
    parts = []
    for section in sections:
        is_large = len(section) >= 512
        if is_large:
            parts.append(stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
        parts.append(stream.compress(section))
        if is_large:
            parts.append(stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
    parts.append(stream.flush())
    return b"".join(parts)


def decompress(frame: Bytes, most: int) -> memoryview:
    """Raises ValueError unless this is one frame that states a size of at most `most`."""
    try:
        if not 0 <= zstandard.frame_content_size(frame) <= most:
            raise ValueError("a zstd frame has an impossible size")
        return memoryview(_contexts.decompressor.decompress(frame, allow_extra_data=False))
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from error
