"""Encodes blocks and writes them as an archive."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastdoopy.codecs import BlockCodec, ColumnarCodec
from fastdoopy.containers.uc import frame
from fastdoopy.containers.uc.entry import Entry
from fastdoopy.containers.uc.index import CodecUse, IndexBuilder
from fastdoopy.errors import CodecError
from fastdoopy.kernels.layout import same
from fastdoopy.records.batch import Format
from fastdoopy.records.block import Block
from fastdoopy.storage import Bytes, Sink


@dataclass(frozen=True)
class StoredBlock:
    entry: Entry
    streams: Sequence[Bytes]


@dataclass(frozen=True)
class Compression:
    """What `compress` did."""

    output: str
    format: Format
    records: int
    blocks: int
    text_size: int
    stored_size: int


def encode_block(block: Block, codec: BlockCodec, verify: bool) -> StoredBlock:
    streams = codec.encode(block)
    if verify:
        text = codec.decode([memoryview(stream) for stream in streams], block.extent)
        if not same(text, block.text):
            raise CodecError(f"{codec.name} did not restore a block exactly")
    is_labelled = isinstance(codec, ColumnarCodec)
    return StoredBlock(Entry.describe(block.extent, 0, block.text, streams, is_labelled), streams)


class ArchiveWriter:
    def __init__(self, sink: Sink, codec: BlockCodec, block_size: int) -> None:
        self._sink, self._size = sink, 0
        self._index = IndexBuilder((CodecUse(codec.name, codec.parameters),), block_size)
        self._write(frame.header(codec.name))

    def add(self, block: StoredBlock) -> None:
        for part in (block.entry.label(), *block.streams):
            self._write(part)
        self._index.add(block.entry)

    def finish(self, output: str, format: Format) -> Compression:
        index = self._index
        self._write(index.finish(format, is_lossy=False))
        return Compression(output, format, index.records, index.blocks, index.text_size, self._size)

    def _write(self, data: Bytes) -> None:
        self._sink.write(data)
        self._size += len(data)
