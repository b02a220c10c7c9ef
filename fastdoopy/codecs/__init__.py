"""Holds the codec contract, and the codecs."""

from fastdoopy.codecs.base import BlockCodec, Codec
from fastdoopy.codecs.columnar import ColumnarCodec
from fastdoopy.codecs.registry import BUILT_IN, Codecs

__all__ = ["BUILT_IN", "BlockCodec", "Codec", "Codecs", "ColumnarCodec"]
