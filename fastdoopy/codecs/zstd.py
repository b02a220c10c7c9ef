"""Compresses and decompresses single zstd frames, with a context kept for each thread."""

import functools
import threading
from collections.abc import Sequence

import zstandard

from fastdoopy.storage import Bytes

Settings = zstandard.ZstdCompressionParameters
USUAL_LEVEL = 3
USUAL = Settings(compression_level=USUAL_LEVEL)
THOROUGH = Settings(compression_level=9)
WHOLE_FILE = Settings(compression_level=USUAL_LEVEL, write_checksum=True)
SPARSE_REPEATS = Settings(compression_level=1, window_log=23, hash_log=17, min_match=5)
_QUICK = Settings(compression_level=1)
_LARGE_SECTION = 512  # bytes; a smaller one would not repay a table of its own


class _Contexts(threading.local):
    """A context is slow to make, and must not be used by two threads at once."""

    def __init__(self) -> None:
        self.compressor = functools.cache(
            lambda settings: zstandard.ZstdCompressor(compression_params=settings)
        )
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def compress(data: Bytes, settings: Settings = USUAL) -> bytes:
    """Return `data` as one frame, which states its size."""
    return _contexts.compressor(settings).compress(data)


def compress_sections(sections: Sequence[Bytes]) -> bytes:
    """Return one frame of all the sections, in which each large one has its own statistics."""
    stream = _contexts.compressor(_QUICK).compressobj(size=sum(map(len, sections)))
    parts = []
    for section in sections:
        is_large = len(section) >= _LARGE_SECTION
        if is_large:
            parts.append(stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
        parts.append(stream.compress(section))
        if is_large:
            parts.append(stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
    parts.append(stream.flush())
    return b"".join(parts)


def decompress(frame: Bytes, most: int) -> memoryview:
    """Decode one frame. Raises ValueError unless it is whole and states a size up to `most`."""
    try:
        if not 0 <= zstandard.frame_content_size(frame) <= most:
            raise ValueError("a zstd frame has an impossible size")
        return memoryview(_contexts.decompressor.decompress(frame, allow_extra_data=False))
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from error
