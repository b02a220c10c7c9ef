"""Defines the general compressors that are built in. A block is a whole file of their format."""

from collections.abc import Mapping
from contextlib import suppress

from fastdoopy.codecs import streams, zstd
from fastdoopy.codecs.base import Codec
from fastdoopy.records.block import LARGEST_TEXT
from fastdoopy.storage import Bytes


class LibraryCodec(Codec):
    """A library codec runs in this process, and reads whatever its program would write."""

    is_built_in = True
    level: int
    stream_format: streams.StreamFormat

    @property
    def parameters(self) -> Mapping[str, object]:
        return {"level": self.level}

    def decompress(self, data: memoryview) -> Bytes:
        step = streams.CHUNK_SIZE
        chunks = (data[at : at + step] for at in range(0, len(data), step))
        return streams.join_at_most(self.stream_format.decode(chunks), LARGEST_TEXT)


class ZstdCodec(LibraryCodec):
    """The zstd codec stores a block as one zstd frame with a checksum."""

    name = "zstd"
    level = zstd.USUAL_LEVEL
    stream_format = streams.ZSTD

    def compress(self, text: memoryview) -> bytes:
        return zstd.compress(text, zstd.WHOLE_FILE)

    def decompress(self, data: memoryview) -> Bytes:
        with suppress(ValueError):  # the zstd program states no size when it reads a pipe
            return zstd.decompress(data, LARGEST_TEXT)
        return super().decompress(data)


class GzipCodec(LibraryCodec):
    """The gzip codec stores a block as one gzip member."""

    name = "gzip"
    level = 3  # at 1 and 2, ISA-L does not always give the same bytes for the same text
    stream_format = streams.GZIP

    def compress(self, text: memoryview) -> bytes:
        from isal import igzip_lib

        return igzip_lib.compress(text, self.level, flag=igzip_lib.COMP_GZIP)
