"""Writes the archives of data/version2 that are missing, and records what each should hold.

It never replaces one, since users hold archives like them. Usage: python tests/make_fixtures.py
"""

import hashlib
import json
import lzma
import random
import tempfile
from pathlib import Path

import archives
import oracle
import placing
import texts

import fastdoopy
from fastdoopy.containers.uc import Provenance

FOLDER = Path(__file__).parent / "data/version2"
SOURCES = [
    Provenance("S1_R1_001.fastq.gz", "BGZF", 5_000_000_000, "0123456789abcdef" * 2, "ab" * 16),
    Provenance("caf\udce9_R2.fq", "plain text", 0),
    Provenance(),
    Provenance("é I2.fq.zst", "zstd"),
]
LONG_READ = b"ACGTTGCAAC" * 99 + b"Nacgt", b"F" * 990 + b"#,,::"


class PickyXz(fastdoopy.Codec):
    """Fails on lower case, so that such a block falls back."""

    name = "xz"

    def compress(self, text):
        assert b"acgt" not in bytes(text)
        return lzma.compress(text)

    def decompress(self, data):
        return lzma.decompress(data)


class LossyXz(PickyXz):
    """Also drops the Ns from the start of a name, which moves the text of every later block."""

    def compress(self, text):
        return super().compress(bytes(text).replace(b"@NN", b"@"))


def lossy(path):
    """An altered block, and then one that falls back, and so is floating."""
    blocks = [(b"@NNa\nACGT\n+\nFFFF\n",), (b"@b\nacgt\n+\nFFFF\n",)]
    done = archives.write(path, blocks, LossyXz(), allow_lossy=True)
    return [b"@a\nACGT\n+\nFFFF\n@b\nacgt\n+\nFFFF\n"], done.members


def sample(members, rows, codec, path):
    archives.write(path, archives.texts_by_block(members, rows), codec, SOURCES[: len(members)])
    return [oracle.clean_text(records) for records in members], SOURCES[: len(members)]


def one_file(text, codec, block_size, path):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, path.stem)
        source.write_bytes(text)
        done = fastdoopy.compress(source, path, codec=codec, block_size=block_size)
    return [text], done.members


def resequenced(pairs, options, path):
    """Awkward mates of a small genome, and copies of a few, compressed against that genome."""
    rng = random.Random(3)
    genome, adapter = placing.random_bases(rng, 6000), placing.random_bases(rng, 40)
    fragments = [placing.awkward_fragment(rng, genome) for _ in range(pairs)]
    fragments += [placing.random_bases(rng, 250)] * 20  # literals that are worth matching
    both = []
    for mate, strands in enumerate([fragments, map(oracle.other_strand, fragments)], 1):
        reads = [placing.awkward_read(rng, strand + adapter, 150) for strand in strands]
        reads += [genome[:70] + b"N" + genome[71:150]] * pairs
        records = [(b"r%d/%d" % (n, mate), read, b"F" * len(read)) for n, read in enumerate(reads)]
        both.append(oracle.clean_text(records))
    with tempfile.TemporaryDirectory() as folder:
        first, second, reference = (Path(folder, name) for name in ("1.fq", "2.fq", "genome.fa"))
        for file, text in zip((first, second, reference), (*both, b">a\n" + genome), strict=True):
            file.write_bytes(text)
        done = fastdoopy.compress(first, path, mates=[second], reference=reference, **options)
    return both, done.members


def overlapping_mates(count):
    """Both ends of fragments of a small genome. The shorter fragments' mates overlap."""
    rng = random.Random(2)
    genome, members = texts.letters(rng, b"ACGT", 4000), [[], []]
    for number, (_, _, scores) in enumerate(texts.overlapping(count, errors=0)):
        start = rng.randrange(len(genome) - 300)
        fragment = genome[start : start + rng.randrange(100, 300)]
        strands = rng.sample([fragment, oracle.other_strand(fragment)], 2)
        for mate, (records, strand) in enumerate(zip(members, strands, strict=True), 1):
            bases = bytearray(strand[: len(scores)])
            if rng.random() < 0.3:
                bases[rng.randrange(len(bases))] = rng.choice(b"ACGTN")
            records.append((b"r%d/%d" % (number, mate), bytes(bases), scores))
    return members


def named(naming, count):
    return archives.named(archives.NAMINGS[naming], 60, count)


def with_a_lower_case_read(members):
    members[-1][-1] = (members[-1][-1][0], b"acgt", b"FFFF")
    return members


def as_fasta(members):
    return [[(name, bases, None) for name, bases, _ in records] for records in members]


FIXTURES = {
    "empty_pair.fastq": (sample, [[], []], 1, "columnar"),
    "casava_with_indexes.fastq": (sample, archives.sample(60, 4), 25, "columnar"),
    "sra_pair.fastq": (sample, named("SRA with read IDs", 2), 40, "columnar"),
    "kneaddata_pair.fasta": (sample, as_fasta(named("KneadData", 2)), 40, "columnar"),
    "unrelated_names.fastq": (sample, named("MGI", 1) + named("ENA", 1), 60, "columnar"),
    "max_pair.fastq": (sample, overlapping_mates(700), 700, "columnar-max"),
    "zstd_three.fastq": (sample, archives.sample(12, 3), 5, "zstd"),
    "mixed_pair.fastq": (sample, with_a_lower_case_read(archives.sample(8)), 4, PickyXz()),
    "genome.fasta": (one_file, texts.genome([5000, 300]), "columnar", 2000),
    "max.fastq": (one_file, oracle.clean_text(texts.overlapping(700)), "columnar-max", None),
    "counted.fastq": (one_file, (b"@r\n%b\n+\n%b\n" % LONG_READ) * 300, "columnar", None),
    "gzip.fastq": (one_file, texts.fastq(12), "gzip", 1000),
    "lossy.fastq": (lossy,),
    "pages.fasta": (one_file, b">r\nACGT\n" * 1030, "zstd", 8),
    "placed_pair.fastq": (resequenced, 300, {}),
    "placed_max_pair.fastq": (resequenced, 300, {"codec": "columnar-max", "no_embed": True}),
}


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, (write, *arguments) in FIXTURES.items():
        path = FOLDER / f"{name}.uc"
        if not path.exists():
            members = [
                {"sha256": hashlib.sha256(text).hexdigest(), "provenance": source}
                for text, source in zip(*write(*arguments, path), strict=True)
            ]
            path.with_suffix(".json").write_text(json.dumps(members) + "\n")


if __name__ == "__main__":
    main()
