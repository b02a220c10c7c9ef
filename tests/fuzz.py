"""Feeds damage to the parser and the decoders, behind checksums that have been made to match.

`make fuzz` runs this under AddressSanitizer. Anything but one of our own errors is a failure.
Usage: fuzz.py ROUNDS [FIRST_SEED]
"""

import functools
import io
import logging
import os
import random
import struct
import sys
import tempfile
from array import array
from collections import Counter
from contextlib import closing
from pathlib import Path
from unittest import mock

import archives
import genomes
import oracle
import placing
import texts
import zstandard
from xxhash import xxh3_64_intdigest as checksum

import fastdoopy
from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.columnar import placed
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.containers.uc import Provenance
from fastdoopy.containers.uc.entry import BlockEntry, MemberEntry
from fastdoopy.containers.uc.reference import packer
from fastdoopy.containers.uc.salvage import Salvage
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, StoredBlock, encode_block
from fastdoopy.errors import blaming
from fastdoopy.kernels import matches, mate_names, packing
from fastdoopy.kernels.replay import replay
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import ChunkStream

USUAL = BlockSettings.of("columnar", "1M", Codecs())
THOROUGH = BlockSettings.of("columnar-max", "1M", Codecs())
EXTREMES = [0, 1, 2, 3, 7, 8, 12, 31, 32, 33, 255, 256, 65535, 2**24, 2**31 - 1, 2**32 - 1]
TIDY = [
    lambda: texts.fastq(400),
    lambda: texts.fastq(5600),
    lambda: texts.fastq(3000, scores=b"ABCDEFG"),
    lambda: texts.fastq(9000, length=70, scores=texts.PRINTABLE[:17]),
    lambda: texts.genome([20_000, 100]),
]
OVERLAPPING = [
    lambda: oracle.clean_text(texts.overlapping(1500)),
    lambda: oracle.clean_text(texts.overlapping(60, size=200, errors=0.03)),
    lambda: oracle.clean_text(texts.overlapping(40, length=4000, errors=0.08)),
]
WITH_MATES = [
    *(
        (USUAL, functools.partial(archives.named, naming, 30, 2 + number % 3))
        for number, naming in enumerate(archives.NAMINGS.values())
    ),
    (USUAL, lambda: archives.sample(400)),
    (THOROUGH, lambda: [texts.overlapping(700)] * 2),
    (THOROUGH, lambda: texts.pairs(200)),
]
SOURCE = Provenance("..a", "gzip", 100, "ab" * 16)


def mutate(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randint(0, min(len(data), rng.choice([160, len(data)])))
        kind = rng.randrange(7)
        if kind == 0:
            del data[at : at + rng.choice([1, 4, len(data)])]
        elif kind == 1:
            data[at:at] = rng.choice([b"\n", b"\r", b"@", b">", b"+", b" ", texts.BOM, b"\0" * 4])
        elif kind == 2:
            data[at - at % 4 : at - at % 4 + 4] = struct.pack("<I", rng.choice(EXTREMES))
        elif at < len(data):
            data[at] = rng.choice([rng.randrange(256), data[at] ^ 1, (data[at] - 1) % 256])
    return bytes(data)


def mutate_stream(rng, stream):
    """Mostly inside its zstd frame, where a flip in the stored bytes would rarely get."""
    if not stream:
        return rng.randbytes(rng.randrange(40))
    end = 4 + int.from_bytes(stream[:4], "little")
    if rng.random() < 0.3:
        head, rest = bytes(stream[:end]), stream[end:]
        return head + mutate(rng, rest) if rest else mutate(rng, stream)
    frame = zstandard.compress(mutate(rng, zstandard.decompress(stream[4:end])))
    return struct.pack("<I", len(frame)) + frame + stream[end:]


@functools.cache
def sample(number):
    """A block of one member, and its streams. Negative numbers are for columnar-max's methods."""
    makers = OVERLAPPING if number < 0 else TIDY
    text = makers[number]() if number < len(TIDY) else texts.messy(number)[0]
    size = USUAL.block_size * 2 if number % 2 or number < len(TIDY) else len(text) // 2 + 1
    *_, block = Cutter(ChunkStream("sample", [text]), USUAL.codec.columns, size)
    return [block], encode_block([block], THOROUGH if number < 0 else USUAL).streams


@functools.cache
def sample_with_mates(number):
    """A block of several members, and the streams of all."""
    settings, make = WITH_MATES[number]
    blocks = [archives.block_of(oracle.clean_text(records)) for records in make()]
    return blocks, encode_block(blocks, settings).streams


def archive(extents, blocks, streams):
    count = len(streams) // len(blocks)
    members = tuple(
        MemberEntry.describe(extent, block.text, streams[count * number : count * (number + 1)])
        for number, (extent, block) in enumerate(zip(extents, blocks, strict=True))
    )
    file = io.BytesIO()
    writer = ArchiveWriter(file, USUAL)
    writer.add(StoredBlock(BlockEntry(members, 0, True), streams, 0))
    writer.finish("fuzz", extents[0].format, [SOURCE] * len(blocks))
    return file.getvalue()


def mutate_index(rng, data):
    """Change the one page, the one section or the root of an archive of one block."""
    (root_size,) = struct.unpack_from("<I", data, len(data) - 26)
    root_start, page_start = len(data) - 34 - root_size, int.from_bytes(data[-8:]) + 6
    root = bytearray(data[root_start:-34])
    page_checksum_at, page_size_at, members_at = 25 + 32, 25 + 40 + 24, 25 + 80
    section_start = page_start + struct.unpack_from("<Q", root, page_size_at)[0]
    page, section = data[page_start:section_start], data[section_start:root_start]
    part = rng.choice(["page", "section", "root"])
    if part == "page":
        page = zstandard.compress(mutate(rng, zstandard.decompress(page)))
        struct.pack_into("<Q", root, page_checksum_at, checksum(page))
        struct.pack_into("<Q", root, page_size_at, len(page))
    elif part == "section":
        section = mutate(rng, section)
        section_row_at = members_at + 2 + 8 * root[members_at]
        struct.pack_into("<QQ", root, section_row_at + 4, len(section), checksum(section))
    else:
        root = mutate(rng, root)
    trailer = struct.pack("<QI", checksum(root, seed=2), len(root))
    return data[:page_start] + page + section + root + trailer + data[-22:]


def damaged_archive(rng, blocks, streams):
    streams, extents = list(streams), [block.extent for block in blocks]
    kind, place = rng.random(), rng.randrange(len(streams))
    if kind < 0.72:
        streams[place] = mutate_stream(rng, streams[place])
    elif kind < 0.82:
        streams[place] = rng.choice(rng.choice([streams, sample(rng.randrange(120))[1]]))
    elif kind < 0.85:
        extents[-1] = extents[-1]._replace(
            size=rng.randint(0, 2 * extents[-1].size), resumed_name=rng.choice([None, b"x"])
        )
    data = archive(extents, blocks, streams)
    return mutate_index(rng, data) if kind >= 0.85 else data


def fuzz_decoders(rng, path):
    blocks, streams = sample(rng.randrange(-len(OVERLAPPING), rng.choice([0, len(TIDY), 120])))
    path.write_bytes(damaged_archive(rng, blocks, streams))
    output = path.with_name("out")
    yield lambda: list(fastdoopy.open(path, threads=1))
    yield lambda: fastdoopy.stats(path, threads=1)
    yield lambda: fastdoopy.cat(path, output=output, force=True, threads=1)
    yield lambda: fastdoopy.decompress(path, output, salvage=True, force=True, threads=1)

    def restore():
        fastdoopy.decompress(path, output, force=True, threads=1)
        assert output.read_bytes() == blocks[0].text

    yield restore


def fuzz_members(rng, path):
    blocks, streams = sample_with_mates(rng.randrange(len(WITH_MATES)))
    path.write_bytes(damaged_archive(rng, blocks, streams))
    intact = [tuple(block.text for block in blocks)]

    def read_one_member():
        with archives.opened(path) as container:
            member = container.member(rng.randrange(container.member_count))
            columns = frozenset(rng.sample(["names", "bases", "qualities"], rng.randint(1, 3)))
            list(member.map_records(lambda batches: batches[0].slice(1, 9), columns, 1))

    def describe():
        for member in fastdoopy.info(path).members:
            assert (
                member.name is None or Path("folder", member.name).resolve().parent.name == "folder"
            )

    def restore():
        assert archives.restored(path) == intact

    def salvage():
        with closing(storage.open_file(str(path))) as file:
            assert list(Salvage(file, Codecs(), 1)) == intact

    yield from (read_one_member, describe, restore, salvage)


def fuzz_mate_names(rng, _):
    """The script alone, which is too small a part of a block for chance to try it enough."""
    (first, mate, *_), _ = sample_with_mates(rng.randrange(len(WITH_MATES)))
    rows = rng.choice([1, 2, 20])
    first, mate = first.batch.slice(0, rows).names, mate.batch.slice(0, rows)
    # Copies, so that a byte read past a column's end is outside its allocation too.
    first_names = memoryview(bytes(first.data))
    names = memoryview(
        mutate(rng, mate.names.data).ljust(len(mate.names.data))[: len(mate.names.data)]
    )
    made = mate_names.make_script(
        first_names, first.offsets, names, mate.names.offsets, mate.bases.offsets
    )

    def follow(script, lengths, size):
        with blaming("fuzz", "a script"):
            return mate_names.follow_script(script, first_names, first.offsets, lengths, size)

    if made:
        assert follow(made[0], mate.bases.offsets, len(names)) == (names, mate.names.offsets)
        for _ in range(20):
            lengths, size = rng.choice([mate.bases.offsets, None]), rng.randint(0, 2 * len(names))
            script = memoryview(mutate(rng, made[0]))
            yield functools.partial(follow, script, lengths, rng.choice([size, len(names)]))


def fuzz_matches(rng, _):
    """Past the arithmetic code, in which any change spoils all that follows."""
    if rng.random() < 0.5:
        blocks = sample(-rng.randint(1, len(OVERLAPPING)))[0]
    else:
        members = texts.pairs(40, rng.random(), rng.choice([12, 30, 100]), 600, 0.03)
        blocks = [archives.block_of(oracle.clean_text(records)) for records in members]
    columns = [block.batch.bases.slice(0, 40) for block in blocks]
    offsets = [column.offsets for column in columns]
    bases = [
        mutate(rng, each.data).ljust(len(each.data), b"A")[: len(each.data)] for each in columns
    ]
    if not (scripts := matches.parse(list(map(memoryview, bases)), offsets)):
        return
    thymines = b"T" * len(scripts)
    for given, found in zip(bases, replay(scripts, offsets, thymines), strict=True):
        assert all(a == b for a, b in zip(given, bytes(found).upper(), strict=True) if a in b"ACGT")
    for _ in range(rng.randint(1, 3)):
        if values := rng.choice(rng.choice(scripts)[0]):
            at = rng.randrange(len(values))
            values[at] = rng.choice([*EXTREMES, values[at] ^ 1, values[at] + 2, rng.randrange(9)])
    scripts = [(*script, cells - (rng.random() < 0.3)) for *script, cells in scripts]

    def follow():
        with blaming("fuzz", "a script"):
            replay(scripts, offsets, thymines)

    yield follow


@functools.cache
def placed_sample(number):
    """A genome, some members' reads of it, and their bases' streams."""
    genome, members = placing.awkward_case(random.Random(number))
    return genome, members, [own.stream for own in placing.encoded(members, genome, number % 2)]


def fuzz_placed(rng, _):
    """A stream, the stream of literals at its end, or the genome. No wrong base may come out."""
    genome, members, streams = placed_sample(rng.randrange(200))

    def restore(streams, genome):
        with blaming("fuzz", "placed bases"):
            bases = placing.restored(members, streams, lambda: genome)
        for own, rows, stream in zip(bases, members, streams, strict=True):
            is_placed = BundleReader(memoryview(stream), 1 << 20).number() == Method.PLACED
            assert not is_placed or own == b"".join(rows)

    for _ in range(8):
        damaged, member = list(streams), rng.randrange(len(streams))
        strangers = placed_sample(rng.randrange(200))[2]
        damaged[member] = rng.choice(
            [*[mutate_stream(rng, streams[member])] * 6, rng.choice(streams), strangers[0]]
        )
        yield functools.partial(restore, damaged, genome)
    wrong = genome._replace(bases=memoryview(mutate(rng, genome.bases)))
    yield functools.partial(restore, streams, wrong)


def fuzz_placing(rng, _):
    """The placer with a damaged index, and then the script, past the codes of its columns."""
    genome, members = placing.awkward_case(rng)
    index = array("I", bytes(genome.index))
    for _ in range(rng.choice([0, len(index) // 4])):
        near_the_end = max(0, genome.size - rng.randrange(-9, 40))
        index[rng.randrange(len(index))] = rng.choice([*EXTREMES, near_the_end])
    genome = genome._replace(index=memoryview(index.tobytes()))
    streams = [own.stream for own in placing.encoded(members, genome)]
    assert placing.restored(members, streams, lambda: genome) == list(map(b"".join, members))

    def follow(placements):
        mates = None
        for own, placement in zip(reads, placements, strict=True):
            bundle = BundleWriter()
            placement.write(bundle, is_thorough=False)
            with blaming("fuzz", "a script"):
                stream = BundleReader(memoryview(bundle.finish()), 1 << 20)
                mates = placed.PlacedBases(stream, own.column.offsets, mates)
                mates.rebuild(genome, memoryview(bytes(mates.literal_offsets[-1])), ord("T"))

    reads = [
        placed.Reads(column, packing.pack(column.data, placed.SPARE), [memoryview(b"")] * 2)
        for column in map(placing.column, members[:2])
    ]
    placements = placed.place(genome, reads) or []
    for _ in range(12 if placements else 0):
        if values := rng.choice(rng.choice(placements).script):
            at = rng.randrange(len(values))
            before = values[at]
            nearby = [abs(before + rng.randint(-60, 60)), 2 * genome.size - rng.randrange(2)]
            values[at] = rng.choice([rng.choice(EXTREMES), rng.randrange(32), *nearby])
            yield functools.partial(follow, placements)
            values[at] = before


def fuzz_parser(rng, path):
    text = mutate(rng, texts.messy(rng.randrange(1000))[0][:20_000])
    path.write_bytes(text)
    output, size = path.with_name("out"), max(rng.choice([5, 300, 1 << 20]), len(text) // 20)
    yield lambda: [list(split) for split in fastdoopy.splits(path, size=size)]
    yield lambda: list(fastdoopy.open(path, interleaved=True, threads=1))

    def round_trip():
        options = {"codec": rng.choice([USUAL, THOROUGH]).codec, "block_size": size, "threads": 1}
        fastdoopy.compress(path, path.with_name("a.uc"), force=True, verify=False, **options)
        try:
            fastdoopy.decompress(path.with_name("a.uc"), output, force=True, threads=1)
        except fastdoopy.FastdoopyError as error:
            raise AssertionError("text that was accepted cannot be restored") from error
        assert output.read_bytes() == text

    yield round_trip


@functools.cache
def archive_with_reference():
    """An archive of one block that carries its reference, its text, and its sections."""
    contigs = genomes.contigs(sizes=[2000])
    text, _ = genomes.texts_of_pairs(contigs, 200)
    with tempfile.TemporaryDirectory() as folder:
        reads, genome = Path(folder, "reads"), Path(folder, "genome")
        reads.write_bytes(text)
        genome.write_bytes(genomes.fasta(contigs))
        with mock.patch.dict(os.environ, XDG_CACHE_HOME=folder):
            path = fastdoopy.compress(reads, reference=genome).output
        with archives.opened(path) as container:
            return Path(path).read_bytes(), text, container.index.sections


def fuzz_reference(rng, path):
    """The note and the packed reference, inside the archive or beside it."""
    data, text, sections = archive_with_reference()
    root_start = sections[-1].offset + sections[-1].size
    root, contents = data[root_start:-34], []
    for name, offset, size, old_checksum in sections:
        content = data[offset : offset + size]
        if name != b"PROV" and rng.random() < 0.6:
            content = mutate(rng, content)
        new_name = name
        if name == b"REFP" and rng.random() < 0.5:
            path.with_name(f"{data[offset + 16 : offset + 32].hex()}.ucref").write_bytes(content)
            new_name = b"NONE"
        row = struct.pack("<4sQQ", new_name, len(content), checksum(content))
        root = root.replace(struct.pack("<4sQQ", name, size, old_checksum), row)
        contents.append(content)
    trailer = struct.pack("<QI", checksum(root, seed=2) ^ (rng.random() < 0.2), len(root))
    path.write_bytes(b"".join([data[: sections[0].offset], *contents, root, trailer, data[-22:]]))

    def restore(salvage):
        output = path.with_name("out")
        fastdoopy.decompress(path, output, salvage=salvage, force=True, threads=1)
        assert output.read_bytes() == text

    def read_bases():
        batches = fastdoopy.open(path, threads=1).batches(["bases"])
        bases = b"".join(batch.bases.data for batch in batches)
        assert bases == b"".join(text.split(b"\n")[1::4])

    yield from (functools.partial(restore, False), functools.partial(restore, True), read_bases)
    yield from (lambda: fastdoopy.info(path), lambda: fastdoopy.verify(path, threads=1))


def fuzz_packing(rng, path):
    """Any text as the FASTA of a reference."""
    sizes = [rng.choice([0, 1, 3, 31, 32, 33, 500]) for _ in range(rng.randint(1, 9))]
    path.write_bytes(mutate(rng, genomes.fasta(genomes.contigs(rng.random(), sizes))))

    def pack():
        assert packer(Codecs())(str(path)).is_intact()

    yield pack


TARGETS = [
    fuzz_reference,
    fuzz_packing,
    fuzz_parser,
    fuzz_matches,
    fuzz_mate_names,
    *[fuzz_decoders] * 3,
    *[fuzz_members] * 2,
    fuzz_placed,
    fuzz_placing,
]


def fuzz(rounds, first_seed=0):
    """How many attempts were accepted, and how many refused."""
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + rounds):
            target = TARGETS[seed % len(TARGETS)]
            for attempt in target(random.Random(seed), Path(folder, "input")):
                try:
                    attempt()
                    outcomes["accepted"] += 1
                except fastdoopy.FastdoopyError:
                    outcomes["refused"] += 1
                except BaseException as error:
                    error.add_note(f"fuzz seed {seed}")
                    raise
    return outcomes


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # of damage that was got round, hundreds of times
    print(f"fuzzed {Path(fastdoopy.__file__).parent}:", dict(fuzz(*map(int, sys.argv[1:]))))
