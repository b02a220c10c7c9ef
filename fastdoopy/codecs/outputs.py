"""Compresses an output as its name asks, in pieces that threads can make independently."""

import importlib
from collections.abc import Callable
from typing import NamedTuple

from fastdoopy.codecs import bgzf, zstd
from fastdoopy.errors import UsageError
from fastdoopy.storage import Bytes


class OutputFormat(NamedTuple):
    compress: Callable[[Bytes], Bytes]
    ending: Callable[[], Bytes] = bytes


def _by_module(name: str) -> OutputFormat:
    def compress(text: Bytes) -> bytes:
        return bytes(importlib.import_module(name).compress(text))

    return OutputFormat(compress, lambda: compress(b""))  # a file of no members is not valid


def _zstd(text: Bytes) -> bytes:
    return zstd.compress(text, zstd.WHOLE_FILE)


_BGZF = OutputFormat(bgzf.compress, lambda: bgzf.END_MARKER)
_BY_EXTENSION = {
    "gz": _BGZF,
    "bgz": _BGZF,
    "zst": OutputFormat(_zstd, lambda: _zstd(b"")),
    "bz2": _by_module("bz2"),
    "xz": _by_module("lzma"),
}
_PLAIN = OutputFormat(lambda text: text)


def output_format(path: str) -> OutputFormat:
    _, dot, extension = path.lower().rpartition(".")
    if dot and extension == "uc":
        raise UsageError(
            f"{path}: this output is text, and a name that ends in .uc is for an archive"
        )
    return _BY_EXTENSION.get(extension, _PLAIN) if dot else _PLAIN
