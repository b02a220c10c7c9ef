"""Small genomes, reads of them, and their bases' streams, for the tests of placed bases."""

import itertools
from array import array

import format_reader
import oracle

from fastdoopy.codecs.base import EncodedBlock
from fastdoopy.codecs.columnar import placed
from fastdoopy.codecs.columnar.bases import encode_bases, read_bases
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleWriter, Method
from fastdoopy.kernels import packing
from fastdoopy.records.batch import Column
from fastdoopy.records.block import Extent


def random_bases(rng, length):
    return bytes(rng.choices(b"ACGT", k=length))


def noisy(rng, bases, errors, indels=0.0):
    """A share of the bases are `errors`, and a share of those are `indels`."""
    out = bytearray()
    for base in bases:
        if rng.random() >= errors:
            out.append(base)
        elif rng.random() >= indels:
            out.append(rng.choice(b"ACGT".replace(bytes([base]), b"")))
        elif rng.random() < 0.5:
            out += bytes([base, rng.choice(b"ACGT")])
    return bytes(out)


def pack(text):
    padded = bytes(64) + packing.pack(memoryview(text)) + bytes(64)
    return placed.Genome(memoryview(padded), len(text))


def indexed(text, threads=1):
    genome, index = pack(text), memoryview(bytearray(placed.index_size(len(text))))
    placed.build_index(genome, index, threads)
    return genome._replace(index=index)


def column(rows):
    offsets = array("q", itertools.accumulate(map(len, rows), initial=0))
    return Column(memoryview(offsets), memoryview(b"".join(rows)))


def encoded(members, genome, is_thorough=False):
    """Each member is a list of its rows' bases."""
    return encode_bases(list(map(column, members)), True, is_thorough, genome)


def restored(members, streams, genome_source, wanted=None):
    """The joined bases of each member, or of those `wanted`. Only the members' lengths are used."""
    extents, all_streams = [], []
    for rows, stream in zip(members, streams, strict=True):
        lengths = BundleWriter()
        lengths.number(Method.LENGTHS)
        lengths.offsets(column(rows).offsets)
        extents.append(Extent("fasta", 0, sum(len(row) + 3 for row in rows), len(rows)))
        all_streams.append({"lengths": lengths.finish(), "bases": stream})
    block = ColumnarBlock(EncodedBlock(extents, all_streams))
    return list(map(bytes, read_bases(block, wanted or range(len(members)), genome_source)))


class Codes:
    """A genome as the sequence of its codes, which may be too many for a list."""

    def __init__(self, genome):
        self.genome = genome

    def __len__(self):
        return self.genome.size

    def __getitem__(self, at):
        return self.genome.bases[64 + at // 4] >> 2 * (at % 4) & 3


def restored_by_document(members, streams, genome, methods_seen=None):
    seen = set() if methods_seen is None else methods_seen
    bundles = [format_reader.Bundle(stream, seen) for stream in streams]
    lengths = [list(map(len, rows)) for rows in members]
    bases = format_reader.read_bases(bundles, lengths, Codes(genome))
    return [bases[member] for member in range(len(members))]


def awkward_text(rng):
    """Contigs of any size, with simple repeats, and copies on both strands."""
    contigs = [random_bases(rng, rng.choice([1, 30, 400, 3000]))]
    for _ in range(rng.randrange(8)):
        unit = random_bases(rng, rng.choice([1, 2, 7, 40]))
        copy = noisy(rng, rng.choice(contigs), 0.03, 0.3)
        fresh = random_bases(rng, rng.randrange(2000))
        contigs.append(rng.choice([unit * 60, copy, oracle.other_strand(copy), fresh, fresh]))
    return b"".join(contigs)


def awkward_fragment(rng, text):
    """It may run off either end of the genome, skip about in it, or not be from it at all."""
    margin = rng.choice([0, 3, 60])
    padded = random_bases(rng, margin) + text + random_bases(rng, margin)
    length = rng.choice([0, 9, 24, 40, 100, 200, 300, 300, 900])
    start = rng.choice([0, max(0, len(padded) - length), *rng.choices(range(len(padded)), k=4)])
    bases = padded[start : start + length]
    if rng.random() < 0.3:
        start = max(0, start + length + rng.choice([-30, -1, 1, 200, -2000, 2000]))
        bases += random_bases(rng, rng.choice([0, 1, 50])) + padded[start : start + 60]
    if rng.random() < 0.1:
        bases = rng.choice([random_bases(rng, length), bases + oracle.other_strand(bases)])
    return oracle.other_strand(bases) if rng.random() < 0.5 else bases


def awkward_read(rng, template, length):
    bases = bytearray(noisy(rng, template[:length], rng.choice([0, 0, 0.01, 0.1]), 0.4))
    if rng.random() < 0.2:
        start, end = rng.choice([(0, None), sorted(rng.choices(range(len(bases) + 1), k=2))])
        run = bases[start:end]
        bases[start:end] = rng.choice([run.lower(), *(each * len(run) for each in (b"N", b"y"))])
    return bytes(bases)


def awkward_case(rng):
    """A genome, and one to three members."""
    text, adapter = awkward_text(rng), random_bases(rng, rng.choice([0, 12, 60, 300]))
    fragments = [awkward_fragment(rng, text) for _ in range(rng.choice([1, 20, 80, 150]))]
    strands = [fragments, list(map(oracle.other_strand, fragments))]
    members = []
    for member in range(rng.choice([1, 2, 2, 3])):
        length = rng.choice([50, 150, 150, 2000])
        members.append([awkward_read(rng, each + adapter, length) for each in strands[member % 2]])
    return indexed(text), members
