"""Writes what is missing of the archives in data/version2, and of the dashboard's data folders.

It never replaces one, since users hold files like them. Usage: python tests/make_fixtures.py
"""

import hashlib
import json
import lzma
import random
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import archives
import dashboard
import format_reader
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


def one_file(text, codec, block_size, path, genome=None):
    with tempfile.TemporaryDirectory() as folder:
        source, reference = Path(folder, path.stem), genome and Path(folder, "genome.fa")
        source.write_bytes(text)
        if genome:
            reference.write_bytes(b">a\n" + genome)
        options = {"codec": codec, "block_size": block_size, "reference": reference}
        done = fastdoopy.compress(source, path, **options)
    return [text], done.members


def placed_reads(path):
    """Mates in one file, so that a read is placed by the row before, and some that fit nowhere."""
    rng = random.Random(4)
    genome = placing.random_bases(rng, 3000)
    fragments = [genome[rng.randrange(2700) :][:300] for _ in range(300)]
    fragments += [placing.random_bases(rng, 300)] * 40
    strands = [strand for each in fragments for strand in (each, oracle.other_strand(each))]
    reads = [placing.noisy(rng, strand[:100], 0.01) for strand in strands]
    records = [(b"r%d" % (n // 2), read, b"F" * len(read)) for n, read in enumerate(reads)]
    return one_file(oracle.clean_text(records), "columnar-max", None, path, genome)


def placed_assembly(path):
    """Strains of a small genome, each of which is cut between blocks."""
    rng = random.Random(5)
    genome = placing.random_bases(rng, 8000)
    records = [(b"strain%d" % n, placing.noisy(rng, genome, 0.01, 0.2), None) for n in range(4)]
    return one_file(oracle.clean_text(records), "columnar", 6000, path, genome)


def fading(scores, count):
    """Copies of one read, whose qualities get worse towards the end."""
    rng, records = random.Random(6), []
    for _ in range(count):
        line = bytes(rng.choice(scores) if rng.random() < at**3 / 4e6 else 70 for at in range(100))
        records.append((b"r", b"ACGT" * 25, line))
    return oracle.clean_text(records)


def text_of_version_1(name):
    return format_reader.read_archive((FOLDER.parent / f"version1/{name}.uc").read_bytes(), set())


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
    "placed_reads.fastq": (placed_reads,),
    "placed_assembly.fasta": (placed_assembly,),
    "history.fastq": (one_file, text_of_version_1("max.fastq"), "columnar-max", None),
    "untidy.fastq": (one_file, text_of_version_1("untidy.fastq"), "columnar", None),
    "protein.fasta": (one_file, text_of_version_1("protein.fasta"), "columnar", None),
    "counted.fasta": (one_file, (b">r\n%b\n" % LONG_READ[0]) * 300, "columnar", None),
    "width2.fastq": (one_file, fading(b"#,:", 3000), "columnar", None),
    "width4.fastq": (one_file, fading(b"#", 3000), "columnar", None),
}


def write_data_folder(target):
    """Keep a data folder with a sample and a run, and its database as SQL. It has no secret key."""
    with tempfile.TemporaryDirectory() as folder:
        with dashboard.Server(folder) as server:
            user = server.set_up()
            (reads,) = user.upload(
                dict(zip(["a_R1.fq", "a_R2.fq"], dashboard.mates(5), strict=True))
            )
            user.run("search", reads, product=0, patterns="ACG")
        left_out = shutil.ignore_patterns("dashboard.sqlite3*", "secret-key", "report")
        shutil.copytree(server.data, target, ignore=left_out)
        with closing(sqlite3.connect(server.data / "dashboard.sqlite3")) as database:
            database.execute("delete from django_session")
            (target / "dashboard.sql").write_text("\n".join(database.iterdump()) + "\n")


def main():
    if not (data_folder := FOLDER.parent / "dashboard" / fastdoopy.__version__).exists():
        write_data_folder(data_folder)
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
