"""Any valid text gives its own bytes and the oracle's records, however it is cut."""

import itertools
import random
from pathlib import Path

import oracle
import pytest
import texts
from conftest import count_decoded, rows, save

import fastdoopy

SEEDS = range(150)


def block_size_for(rng, text):
    return max(rng.choice([1, 7, 64, 1000, 1 << 20]), len(text) // 150)


def arbitrary_splits(rng, path):
    (whole,) = fastdoopy.splits(path, size="1G")
    cuts = sorted(rng.sample(range(1, whole.end), min(whole.end - 1, rng.choice([1, 5, 40]))))
    return [fastdoopy.split_at(path, *span) for span in itertools.pairwise([0, *cuts, whole.end])]


@pytest.mark.parametrize("seed", SEEDS)
def test_archives_restore_text_and_records(seed):
    text, records = texts.messy(seed)
    assert oracle.parse(text) == records
    rng = random.Random(seed)
    options = {"codec": rng.choice(["columnar"] * 3 + ["columnar-max", "zstd", "gzip"])}
    options["block_size"] = block_size_for(rng, text)
    done = fastdoopy.compress(save("in", text), "one.uc", threads=1, verify=False, **options)
    fastdoopy.compress("in", "three.uc", threads=3, **options)
    assert Path("one.uc").read_bytes() == Path("three.uc").read_bytes()
    assert (done.records, done.text_size) == (len(records), len(text))

    threads = rng.choice([1, 2, 4])
    fastdoopy.decompress("one.uc", "out", threads=threads)
    assert Path("out").read_bytes() == text
    fastdoopy.verify("one.uc", threads=threads)
    assert rows(fastdoopy.open("one.uc", threads=threads)) == records
    assert fastdoopy.count("one.uc", threads=threads) == oracle.count(records)
    assert count_decoded("one.uc", threads=threads) == oracle.count(records)
    assert rows(itertools.chain(*arbitrary_splits(rng, "one.uc"))) == records


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_text_gives_the_records_on_any_threads(seed, batch_size):
    text, records = texts.messy(seed)
    rng = random.Random(seed)
    batch_size(block_size_for(rng, text))
    for threads in (1, 3):
        assert rows(fastdoopy.open(save("in", text), threads=threads)) == records
        assert fastdoopy.count("in", threads=threads) == oracle.count(records)
    fastdoopy.cat("in", output="clean")
    assert Path("clean").read_bytes() == oracle.clean_text(records)


@pytest.mark.parametrize("seed", SEEDS)
def test_splits_of_plain_text_are_right_or_say_so(seed, batch_size):
    text, records = texts.messy(seed)
    rng = random.Random(seed)
    batch_size(block_size_for(rng, text))
    try:
        found = rows(itertools.chain(*arbitrary_splits(rng, save("in", text))))
    except fastdoopy.SplitError:
        lines = text.splitlines()
        assert sum(line.startswith(b"@") for line in lines) > len(records)
    else:
        assert found == records


@pytest.mark.parametrize(
    "text",
    [
        b"@a\nACGT\n+\n@III\n@b\r\nAC\r\n+b\r\n+@\r\n\n@\n\n+\n\n@c\nA\nC\n+\nI\nI",
        b"words\n>a x>y\nAC\n;>no\nGT\n>b\r\n\r\n>\n>c\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
    ],
)
def test_every_offset_is_a_legal_split_point(text, batch_size):
    batch_size(8)
    save("in", text)
    for cut in range(1, len(text)):
        halves = fastdoopy.split_at("in", 0, cut), fastdoopy.split_at("in", cut, len(text))
        assert rows(itertools.chain(*halves)) == oracle.parse(text)
    assert rows(itertools.chain(*fastdoopy.splits("in", size=1))) == oracle.parse(text)


def test_a_wrong_guess_is_an_error_alone_and_is_rerun_in_a_job(batch_size):
    decoys = b"@x\nAA\n+\nII\n" * 400  # as wrapped quality, these read as records
    qualities = decoys.replace(b"\n", b"")
    text = texts.fastq(30) + b"@real\n%s\n+\n%s" % (b"C" * len(qualities), decoys) + texts.fastq(30)
    batch_size(1000)
    with pytest.raises(fastdoopy.SplitError, match="one split"):
        list(itertools.chain(*fastdoopy.splits(save("in", text), size=1000)))
    assert fastdoopy.count("in", threads=2) == oracle.count(oracle.parse(text))
    assert rows(fastdoopy.open("in", threads=2)) == oracle.parse(text)


@pytest.mark.parametrize("seed", range(60))
def test_pieces_own_each_base_once_and_overlap_as_asked(seed, batch_size):
    text, records = texts.messy(seed, "fasta")
    rng = random.Random(seed)
    size, overlap = block_size_for(rng, text), rng.choice([0, 1, 24, 700])
    batch_size(size)
    fastdoopy.compress(save("in", text), block_size=size)
    for path in ("in", "in.uc"):
        pieces = fastdoopy.open(path, threads=2).pieces(overlap)
        for name, sequence, _ in records:
            offset = 0
            while True:
                piece = next(pieces)
                assert (piece.name.encode(errors="surrogateescape"), piece.offset) == (name, offset)
                assert piece.sequence.encode() == sequence[offset : offset + piece.length + overlap]
                offset += piece.length
                if offset == len(sequence):
                    break
        assert next(pieces, None) is None

        by_split = [b for s in arbitrary_splits(rng, path) for b in s.batches(overlap=overlap)]
        windows = sum(max(0, len(row) - overlap) for batch in by_split for row in batch.bases)
        assert windows == sum(max(0, len(sequence) - overlap) for _, sequence, _ in records)


def test_a_guess_gives_up_rather_than_try_every_line():
    text = b"@long\n%s\n+\n%s" % (b"A" * 40_000, b"@III\n" * 10_000)
    with pytest.raises(fastdoopy.SplitError):
        list(fastdoopy.split_at(save("in", text), 41_000, 42_000))
