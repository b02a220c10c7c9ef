"""Feeds damage to the parser and the decoders, behind checksums that have been made to match.

`make fuzz` runs this under AddressSanitizer. Anything but one of our own errors is a failure.
Usage: fuzz.py ROUNDS [FIRST_SEED]
"""

import functools
import io
import random
import struct
import sys
import tempfile
from collections import Counter
from pathlib import Path

import oracle
import texts
import xxhash
import zstandard

import fastdoopy
from fastdoopy.codecs import Codecs
from fastdoopy.containers.uc import Provenance
from fastdoopy.containers.uc.entry import BlockEntry, MemberEntry
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, StoredBlock, encode_block
from fastdoopy.errors import blaming
from fastdoopy.kernels import matches
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import ChunkStream

RECIPE = BlockSettings.of("columnar", "1M", Codecs())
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
        return stream[:end] + mutate(rng, stream[end:]) if stream[end:] else mutate(rng, stream)
    frame = zstandard.compress(mutate(rng, zstandard.decompress(stream[4:end])))
    return struct.pack("<I", len(frame)) + frame + stream[end:]


@functools.cache
def sample(number):
    """A block and its streams. Negative numbers are for the methods of columnar-max."""
    makers = OVERLAPPING if number < 0 else TIDY
    text = makers[number]() if number < len(TIDY) else texts.messy(number)[0]
    size = RECIPE.block_size * 2 if number % 2 or number < len(TIDY) else len(text) // 2 + 1
    *_, block = Cutter(ChunkStream("sample", [text]), RECIPE.codec.columns, size)
    return block, encode_block([block], THOROUGH if number < 0 else RECIPE).streams


def archive(extent, text, streams):
    file = io.BytesIO()
    writer = ArchiveWriter(file, RECIPE)
    entry = BlockEntry((MemberEntry.describe(extent, text, streams),), 0, True)
    writer.add(StoredBlock(entry, streams, len(text)))
    writer.finish("fuzz", extent.format, [Provenance()])
    return file.getvalue()


def mutate_index(rng, data):
    (root_size,) = struct.unpack_from("<I", data, len(data) - 26)
    root_start, pages_start = len(data) - 34 - root_size, int.from_bytes(data[-8:]) + 6
    page, root = data[pages_start:root_start], bytearray(data[root_start:-34])
    if rng.random() < 0.5:
        page = zstandard.compress(mutate(rng, zstandard.decompress(page)))
        struct.pack_into("<Q", root, 25 + 32, xxhash.xxh3_64_intdigest(page))
        struct.pack_into("<Q", root, 25 + 40 + 24, len(page))
    else:
        root = mutate(rng, root)
    trailer = struct.pack("<QI", xxhash.xxh3_64_intdigest(root, seed=2), len(root))
    return data[:pages_start] + page + root + trailer + data[-22:]


def fuzz_decoders(rng, path):
    block, streams = sample(rng.randrange(-len(OVERLAPPING), rng.choice([0, len(TIDY), 120])))
    streams, extent = list(streams), block.extent
    kind = rng.random()
    if kind < 0.8:
        place = rng.randrange(len(streams))
        streams[place] = mutate_stream(rng, streams[place])
    elif kind < 0.87:
        place = rng.randrange(len(streams))
        streams[place] = rng.choice(sample(rng.randrange(120))[1])
    elif kind < 0.9:
        extent = extent._replace(
            size=rng.randint(0, 2 * extent.size), resumed_name=rng.choice([None, b"x"])
        )
    data = archive(extent, block.text, streams)
    path.write_bytes(mutate_index(rng, data) if kind >= 0.9 else data)
    output = path.with_name("out")
    yield lambda: list(fastdoopy.open(path, threads=1))
    yield lambda: fastdoopy.cat(path, output=output, force=True, threads=1)
    yield lambda: fastdoopy.decompress(path, output, salvage=True, force=True, threads=1)

    def restore():
        fastdoopy.decompress(path, output, force=True, threads=1)
        assert output.read_bytes() == block.text

    yield restore


def fuzz_matches(rng, _):
    """Past the arithmetic code, in which any change spoils all that follows."""
    column = sample(-rng.randint(1, len(OVERLAPPING)))[0].batch.bases.slice(0, 40)
    bases = memoryview(mutate(rng, column.data).ljust(len(column.data), b"A")[: len(column.data)])
    script, literals, cells = matches.parse(bases, column.offsets)
    for _ in range(rng.randint(1, 3)):
        if values := rng.choice(script):
            at = rng.randrange(len(values))
            values[at] = rng.choice([*EXTREMES, values[at] ^ 1, values[at] + 2, rng.randrange(8)])

    def replay():
        with blaming("fuzz", "a script"):
            matches.replay(
                script, literals, rng.choice([cells, cells - 1]), column.offsets, ord("T")
            )

    yield replay


def fuzz_parser(rng, path):
    text = mutate(rng, texts.messy(rng.randrange(1000))[0][:20_000])
    path.write_bytes(text)
    output, size = path.with_name("out"), max(rng.choice([5, 300, 1 << 20]), len(text) // 20)
    yield lambda: [list(split) for split in fastdoopy.splits(path, size=size)]
    yield lambda: list(fastdoopy.open(path, interleaved=True, threads=1))

    def round_trip():
        options = {"codec": rng.choice([RECIPE, THOROUGH]).codec, "block_size": size, "threads": 1}
        fastdoopy.compress(path, path.with_name("a.uc"), force=True, verify=False, **options)
        try:
            fastdoopy.decompress(path.with_name("a.uc"), output, force=True, threads=1)
        except fastdoopy.FastdoopyError as error:
            raise AssertionError("text that was accepted cannot be restored") from error
        assert output.read_bytes() == text

    yield round_trip


def fuzz(rounds, first_seed=0):
    """How many attempts were accepted, and how many refused."""
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + rounds):
            target = (fuzz_parser, fuzz_matches, *[fuzz_decoders] * 3)[seed % 5]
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
    print(f"fuzzed {Path(fastdoopy.__file__).parent}:", dict(fuzz(*map(int, sys.argv[1:]))))
