"""Reads what regions need of a block that has one member."""

from fastdoopy.codecs import ColumnarCodec
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.excerpts import BlockBases, PackedBases, PlainBases
from fastdoopy.codecs.columnar.names import read_names
from fastdoopy.containers.base import Container
from fastdoopy.containers.uc.archive import Archive
from fastdoopy.containers.uc.blocks import BlockInFile
from fastdoopy.containers.uc.entry import BlockEntry
from fastdoopy.errors import blaming
from fastdoopy.records.batch import Column


def read_outline(archive: Archive, entry: BlockEntry) -> tuple[Column, memoryview]:
    """Return the names of a block's rows and the offsets of their bases."""
    codec = archive.codec(entry)
    if not isinstance(codec, ColumnarCodec):
        (batch,) = archive.block_batches(entry, frozenset({"names", "bases"}))
        return batch.column("names"), batch.column("bases").offsets
    with blaming(archive.name, f"block {entry.number}"):
        encoded = BlockInFile(archive.file, entry, codec)
        encoded.prefetch([0], ["names", "lengths"])
        block = ColumnarBlock(encoded)
        return read_names(block, [0])[0], block.offsets(0)


def read_block_bases(archive: Container, entry: BlockEntry) -> BlockBases:
    """Return a block's bases, which stay packed if they are."""
    assert isinstance(archive, Archive)
    codec = archive.codec(entry)
    if isinstance(codec, ColumnarCodec):
        with blaming(archive.name, f"block {entry.number}"):
            encoded = BlockInFile(archive.file, entry, codec)
            encoded.prefetch([0], ["lengths", "bases"])
            packed = PackedBases.read(ColumnarBlock(encoded))
        if packed and not encoded.has_digits:
            return packed
    return PlainBases(archive.block_batches(entry, frozenset({"bases"}))[0].column("bases").data)
