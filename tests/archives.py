"""Writes and opens archives of several members, below the level of the commands."""

from pathlib import Path

import oracle
import texts

from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_container
from fastdoopy.containers.uc import Provenance
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, encode_block
from fastdoopy.records.block import WITH_LAYOUT
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import ChunkStream


def block_of(text):
    (block,) = Cutter(ChunkStream("block", [text]), WITH_LAYOUT, len(text) + 1)
    return block


def sample(count, members=2, length=100):
    """The records of two mates, and then of index reads."""
    lengths = [length, length - 1, 8, 10]
    return [texts.reads(count, mate=1 + n, length=lengths[n]) for n in range(members)]


def texts_by_block(members, rows):
    """For each block of so many rows, the text of each member."""
    return [
        tuple(oracle.clean_text(records[first : first + rows]) for records in members)
        for first in range(0, len(members[0]), rows)
    ]


def write(path, blocks, codec="columnar", members=None, **options):
    """Store some tuples of texts, one tuple in each block."""
    settings = BlockSettings.of(codec, None, Codecs(), **options)
    format = "fasta" if blocks and blocks[0][0].startswith(b">") else "fastq"
    with Path(path).open("wb") as file:
        writer = ArchiveWriter(file, settings)
        for block in blocks:
            writer.add(encode_block([block_of(text) for text in block], settings))
        return writer.finish(str(path), format, members or [Provenance()] * len(blocks[0]))


def opened(path, codecs=()):
    return open_container(str(path), Codecs(codecs))


def restored(path, codecs=()):
    """The tuple of texts in each block."""
    with opened(path, codecs) as archive:
        return list(archive.map_texts(lambda block: tuple(map(bytes, block)), 1))
