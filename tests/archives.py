"""Writes and opens archives of several members, below the level of the commands."""

import random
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

# With the mate's number, the read's number and length, a place on the flow cell and a barcode.
NAMINGS = {
    "slash": "HWI-ST12:4:1101:{place}#{barcode}/{mate}",
    "Casava": "A01:7:HXX:1:1101:{place} {mate}:N:0:{barcode}",
    "Casava with a UMI": "A01:7:HXX:1:1101:{place}:{barcode} {mate}:N:0:1",
    "SRA": "SRR1.{number} A01:7:HXX:1:1101:{place} length={length}",
    "SRA with read IDs": "SRR1.{number}.{mate} A01:7:HXX:1:1101:{place} length={length}",
    "SRA without places": "SRR1.{number}.{mate} {number} length={length}",
    "ENA": "ERR1.{number} A01:7:HXX:1:1101:{place}/{mate}",
    "MGI": "V300012345L1C001R001{padded}/{mate}",
    "UMI-tools": "A01:7:HXX:1:1101:{place}/{mate}_{barcode}",
    "KneadData": "M1:2:FC:1:1101:{place}.{mate}:N:0:{barcode}#0/{mate}",
    "SAM tags": "A01:7:HXX:1:1101:{place}/{mate}\tRX:Z:{barcode}\tXP:Z:{place}",
    "the same": "A01:7:HXX:1:1101:{place}",
}


def named(naming, count, members=4):
    """Two mates of varying lengths, and two index reads."""
    rng = random.Random(1)
    sample = [[] for _ in range(members)]
    for number in range(1, count + 1):
        facts = {
            "number": number,
            "padded": f"{number * 50 + rng.randrange(50):07}",
            "place": f"{rng.randrange(30000)}:{number // 7}",
            "barcode": rng.choice(["ACGTACGT"] * 5 + ["ACGTNCGT", "TCGTACGA"]),
        }
        for member, records in enumerate(sample):
            length = rng.choice([101, 101, rng.randrange(102)]) if member < 2 else 8
            name = naming.format(mate=member + 1, length=length, **facts)
            records.append((name.encode(), b"A" * length, b"F" * length))
    return sample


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
