"""Reads 4mc and 4mz files, which are blocks of LZ4 or zstd from Hadoop's 4mc library."""

import struct

import zstandard
from xxhash import xxh32_intdigest as checksum

from fastdoopy.containers.framed import ListedFrames
from fastdoopy.errors import blaming
from fastdoopy.storage import Bytes, File

_LZ4_MAGIC = b"4MC\0"
_HEADER = struct.Struct(">4sII")  # magic, version, checksum
_BLOCK = struct.Struct(">III")  # text size, stored size, checksum
_FOOTER_START = struct.Struct(">II")  # size, version
_FOOTER_END = struct.Struct(">I4sI")  # size, magic, checksum
_LARGEST_BLOCK = 4 << 20


class FourMcFile(ListedFrames):
    """This container is a 4mc or 4mz file. Opening it checks its header and its footer."""

    def __init__(self, file: File) -> None:
        with blaming(file.name, "the header"):
            header = file.read(0, _HEADER.size)
            magic, version, expected = _HEADER.unpack(header)
            if version != 1 or checksum(header[:-4]) != expected:
                raise ValueError("its version or checksum is wrong")
        with blaming(file.name, "the footer"):
            sizes = _block_sizes(file, magic)
        super().__init__(file, _HEADER.size, sizes)
        self.kind = "4mc" if magic == _LZ4_MAGIC else "4mz"

    def decode_block(self, data: memoryview) -> Bytes:
        text_size, size, expected = _BLOCK.unpack_from(data)
        payload = data[_BLOCK.size :]
        if size != len(payload) or text_size > _LARGEST_BLOCK or checksum(payload) != expected:
            raise ValueError("its size or checksum does not match")
        if size == text_size:
            return payload
        text = _lz4(payload, text_size) if self.kind == "4mc" else _zstd(payload, text_size)
        if len(text) != text_size:
            raise ValueError("its text is not of the size stated")
        return text


def _block_sizes(file: File, magic: bytes) -> list[int]:
    """Return the stored size of each block. Raises ValueError if the footer is damaged."""
    size, last_magic, expected = _FOOTER_END.unpack(
        file.read(file.size - _FOOTER_END.size, _FOOTER_END.size)
    )
    blocks_end = file.size - size - _BLOCK.size  # an empty block follows the last
    if last_magic != magic or blocks_end < _HEADER.size:
        raise ValueError("it is missing, as when a file is truncated")
    footer = file.read(file.size - size, size)
    if checksum(footer[:-4]) != expected:
        raise ValueError("its checksum does not match")
    table = footer[_FOOTER_START.size : -_FOOTER_END.size]
    distances = [distance for (distance,) in struct.iter_unpack(">I", table)]
    sizes = [*distances[1:], blocks_end - sum(distances)] if distances else []
    if _HEADER.size + sum(sizes) != blocks_end or any(
        not _BLOCK.size < size <= _BLOCK.size + _LARGEST_BLOCK for size in sizes
    ):
        raise ValueError("its blocks do not add up to the file")
    return sizes


def _lz4(payload: memoryview, text_size: int) -> bytes:
    import lz4.block

    try:
        return bytes(lz4.block.decompress(payload, uncompressed_size=text_size))
    except lz4.block.LZ4BlockError as error:
        raise ValueError(str(error)) from None


def _zstd(payload: memoryview, text_size: int) -> bytes:
    try:  # its frames need not state their size
        return zstandard.ZstdDecompressor().stream_reader(payload).read(text_size + 1)
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None
