"""Compresses text as the name of its output asks, in parts that threads can make independently."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.codecs import bgzf, zstd
from fastdoopy.codecs.extensions import SEQUENCE_FORMATS, choose_format, promise_of
from fastdoopy.config.values import check_range
from fastdoopy.errors import UsageError
from fastdoopy.storage import Bytes, Path


class Compressor(NamedTuple):
    """A file is what `compress` gives for each part of its text, followed by `ending()`.

    Any thread may call `compress`, and it can be pickled.
    """

    compress: Callable[[Bytes], Bytes]
    ending: Callable[[], Bytes]


class _Method(NamedTuple):
    compress: Callable[[int, Bytes], Bytes]
    usual_level: int
    fast_level: int
    highest_level: int


def sequence_compressor(
    name: Path, format: str | None = None, *, level: int | None = None, fast: bool = False
) -> Compressor:
    """Return the compressor for a file of sequences, as `compressor` does, and check its name.

    `format` is "fasta" or "fastq", or None while it is not known. Raises UsageError if the name
    promises something else.
    """
    choose_format(name, [format] if format else SEQUENCE_FORMATS)
    return compressor(name, level=level, fast=fast)


def compressor(name: Path, *, level: int | None = None, fast: bool = False) -> Compressor:
    """Return the compressor that a name asks for, which may be one that changes nothing.

    `level` counts from 1. Without it, files are about as small as the format's own program makes
    them or, with `fast`, gzip is written at its fastest level. Raises UsageError for a level that
    the compression does not have.
    """
    compression, name = promise_of(name).compression, storage.as_text(name)
    if compression is None:
        if level is not None:
            raise UsageError(f"{name}: a level needs a compressed output, such as a .gz file")
        return Compressor(_unchanged, bytes)
    method = _METHODS[compression]
    if level is None:
        level = method.fast_level if fast else method.usual_level
    check_range(f"the level of a .{compression} file", level, 1, method.highest_level)
    compress = functools.partial(method.compress, level)
    # An empty member ends BGZF, and keeps a file of no text valid in the other formats.
    ending = _end_marker if compression == "gz" else functools.partial(compress, b"")
    return Compressor(compress, ending)


def _unchanged(text: Bytes) -> Bytes:
    return text


def _end_marker() -> bytes:
    return bgzf.END_MARKER


def _bgzf(level: int, text: Bytes) -> bytes:
    return bgzf.compress(text, level)


@functools.cache
def _zstd_settings(level: int) -> zstd.Settings:
    return zstd.Settings(compression_level=level, write_checksum=True)


def _zstd(level: int, text: Bytes) -> bytes:
    return zstd.compress(text, _zstd_settings(level))


def _bzip2(level: int, text: Bytes) -> bytes:
    import bz2

    return bz2.compress(text, level)


def _xz(level: int, text: Bytes) -> bytes:
    import lzma

    return lzma.compress(text, preset=level)


def _lz4(level: int, text: Bytes) -> bytes:
    import lz4.frame

    frame: bytes = lz4.frame.compress(text, compression_level=level, content_checksum=True)
    return frame


_METHODS = {
    # bgzip uses level 7, which takes about twice as long to save up to 3%.
    "gz": _Method(_bgzf, usual_level=6, fast_level=1, highest_level=12),
    "zst": _Method(_zstd, usual_level=3, fast_level=3, highest_level=19),
    "bz2": _Method(_bzip2, usual_level=9, fast_level=9, highest_level=9),
    "xz": _Method(_xz, usual_level=6, fast_level=6, highest_level=9),
    "lz4": _Method(_lz4, usual_level=1, fast_level=1, highest_level=12),
}
