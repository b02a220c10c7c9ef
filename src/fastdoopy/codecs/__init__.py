"""Codecs by name."""

from fastdoopy.codecs.base import BlockCodec, Codec
from fastdoopy.codecs.columnar import ColumnarCodec
from fastdoopy.codecs.library import GzipCodec, ZstdCodec
from fastdoopy.errors import UsageError

__all__ = ["BlockCodec", "Codec", "ColumnarCodec", "find_codec"]

_BUILT_IN = {codec.name: codec for codec in (ColumnarCodec(), ZstdCodec(), GzipCodec())}


def find_codec(name: str) -> BlockCodec:
    if name.lower() not in _BUILT_IN:
        raise UsageError(f"no codec is called {name!r}; there are {', '.join(_BUILT_IN)}")
    return _BUILT_IN[name.lower()]
