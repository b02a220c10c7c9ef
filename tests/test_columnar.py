"""Each of the codec's methods is used where it should be, and pays."""

import os
import random
import subprocess
from pathlib import Path

import oracle
import pytest
import texts
from conftest import COMMAND, require, save

import fastdoopy
from fastdoopy.storage.descriptors import LocalFile

MAX = "columnar-max"


def column_sizes(text, **options):
    fastdoopy.compress(save("in", text), verify=False, force=True, **options)
    fastdoopy.decompress("in.uc", "out", force=True)
    assert Path("out").read_bytes() == text
    return fastdoopy.info("in.uc").column_sizes


@pytest.mark.parametrize(("letters", "bits"), [(1, 0), (2, 1), (4, 2), (8, 3), (16, 4), (64, 6)])
@pytest.mark.parametrize("length", [151, 40_003])
def test_qualities_cost_their_entropy(letters, bits, length):
    count = 1_200_000 // length
    sizes = column_sizes(texts.fastq(count, length=length, scores=texts.PRINTABLE[:letters]))
    assert sizes["qualities"] < count * length * (bits + 0.07) / 8


def test_qualities_that_follow_their_position_cost_little():
    rng = random.Random(1)
    by_position = [b"AB", b"BC", b"AE", b"CD"]
    records = [
        (b"r", b"A" * size, bytes(rng.choice(by_position[at // 25]) for at in range(size)))
        for size in rng.choices([100, 100, 100, 97], k=30_000)
    ]
    assert column_sizes(oracle.clean_text(records))["qualities"] < 3_000_000 * 1.15 / 8


@pytest.mark.parametrize("thymine", [b"T", b"U"])
def test_bases_take_two_bits_despite_case_and_gaps(thymine):
    text = texts.genome([400_000]).replace(b"T", thymine).replace(b"t", thymine.lower())
    sizes = column_sizes(text)
    assert sizes["bases"] < 400_000 * 2.03 / 8
    assert sizes["layout"] < 200


def test_repeated_reads_are_stored_once():
    records = texts.reads(500) * 20
    sizes = column_sizes(oracle.clean_text(records))
    assert sizes["bases"] < 3 * 500 * 100 / 4


def test_protein_takes_a_general_method():
    sequence = texts.letters(random.Random(1), b"ACDEFGHIKLMNPQRSTVWY", 300_000)
    assert column_sizes(b">p\n%s\n" % sequence)["bases"] < 300_000 * 4.4 / 8


def test_counting_names_and_repeated_names_cost_nothing():
    records = (
        b"@SRR1.%d length=4\nACGT\n+SRR1.%d length=4\nIIII\n" % (n, n) for n in range(50_000)
    )
    sizes = column_sizes(b"".join(records))
    assert sizes["names"] + sizes["layout"] + sizes["lengths"] < 500


@pytest.mark.parametrize("codec", ["columnar", MAX])
def test_counting_fetches_only_the_bases(monkeypatch, codec):
    sizes = column_sizes(texts.fastq(5000, scores=texts.PRINTABLE), block_size="200K", codec=codec)
    fetched = []
    read = LocalFile.read_into
    monkeypatch.setattr(
        LocalFile, "read_into", lambda *call: fetched.append(len(call[2])) or read(*call)
    )
    fastdoopy.count("in.uc")
    assert sizes["bases"] < sum(fetched) < sizes["bases"] + 2000


@pytest.mark.parametrize("codec", ["columnar", MAX])
def test_the_portable_build_writes_the_same_archive(codec):
    text = texts.fastq(4000) + texts.fastq(50, length=30_000, scores=texts.PRINTABLE[:14])
    save("in", oracle.clean_text(texts.overlapping(4000)) + text)
    fastdoopy.compress("in", block_size="1M", codec=codec)
    command = [*COMMAND, "compress", "in", "-o", "b.uc", "--block-size=1M", "--codec", codec]
    subprocess.run(command, env=os.environ | {"FASTDOOPY_BASELINE": "1"}, check=True)
    assert Path("b.uc").read_bytes() == Path("in.uc").read_bytes()


@pytest.mark.parametrize("codec", ["zstd", "gzip"])
def test_library_blocks_are_files_of_the_real_program(codec):
    require(codec)
    text = texts.fastq(300)
    fastdoopy.compress(save("in", text), codec=codec, block_size="10K")
    archive = Path("in.uc").read_bytes()
    blocks = archive[17 : int.from_bytes(archive[-8:])]
    assert subprocess.run([codec, "-d"], input=blocks, capture_output=True).stdout == text


def test_overlapping_reads_cost_a_pointer_each():
    records = texts.overlapping(10_000, size=30_000, errors=0)
    genome, pointers = 30_000 * 2, 10_000 * 17  # bits
    assert (
        column_sizes(oracle.clean_text(records), codec=MAX)["bases"]
        < 1.25 * (genome + pointers) / 8
    )


def test_long_noisy_reads_are_matched_through_their_gaps():
    records = texts.overlapping(100, length=10_000, size=30_000, errors=0.05)
    size = sum(len(bases) for _, bases, _ in records)
    assert column_sizes(oracle.clean_text(records), codec=MAX)["bases"] < size * 1.1 / 8


def test_an_inverted_repeat_and_a_long_gap_cost_little():
    arm = texts.letters(random.Random(1), b"ACGT", 200_000)
    text = b">chr\n%s\n" % (arm + b"N" * 500_001 + oracle.other_strand(arm))
    assert column_sizes(text, codec=MAX)["bases"] < 200_000 * 2.06 / 8


def test_a_longer_history_shrinks_qualities_and_coding_shrinks_names():
    text = oracle.clean_text(texts.overlapping(10_000))
    usual, thorough = column_sizes(text), column_sizes(text, codec=MAX)
    assert thorough["qualities"] < 0.95 * usual["qualities"]
    assert thorough["names"] < usual["names"]


@pytest.mark.parametrize("seed", range(60))
def test_the_slow_methods_restore_anything_and_never_cost_more(seed):
    rng = random.Random(seed)
    length = rng.choice([1, 14, 30, 151, 2047, 2048, 2100, 9000])
    size, errors = rng.choice([0, 500, 20_000]), rng.choice([0, 0.01, 0.2])
    records = texts.overlapping(min(1500, 150_000 // length), seed, length, size, errors)
    text = oracle.clean_text(records if seed % 4 else texts.messy(seed)[1] * 3)
    usual, thorough = column_sizes(text), column_sizes(text, codec=MAX)
    assert all(thorough[column] <= usual[column] for column in usual)
