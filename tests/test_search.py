import gzip
import random
import subprocess
from collections import Counter
from pathlib import Path

import oracle
import pyarrow.parquet
import pytest
import texts
from conftest import require, save

import fastdoopy
from fastdoopy.jobs.search import matcher

HEADER = b"record\tpattern\tstrand\tstart\tend\n"


def as_tsv(hits):
    return HEADER + b"".join(b"%s\t%s\t%s\t%d\t%d\n" % hit for hit in hits)


def found(path, **options):
    fastdoopy.search(path, "out.tsv", force=True, **options)
    return Path("out.tsv").read_bytes()


def patterns_from(rng, records, count):
    """Some that occur, on either strand, some that nearly do, and some that begin others."""
    lengths = rng.choice(
        [[1, 2, 3, 5, 9, 17, 40], [36], [20, 33, 64, 65, 130], [255, 256, 300, 700, 1500]]
    )
    sequences = [bases for _, bases, _ in records if bases] or [b"ACGT"]
    patterns = []
    while len(patterns) < count:
        sequence, length = rng.choice(sequences), rng.choice(lengths)
        start = rng.randrange(max(1, len(sequence) - length + 1))
        pattern = sequence[start : start + length]
        cut = rng.randrange(len(pattern))
        patterns += rng.choice(
            [
                [pattern],
                [pattern.swapcase(), pattern],
                [oracle.other_strand(pattern.upper()) or pattern],
                [pattern[:cut] + rng.choice([b"A", b"N", b"g"]) + pattern[cut + 1 :]],
                [pattern, pattern[: cut + 1]],
            ]
        )
    return {b"p%d" % number: pattern for number, pattern in enumerate(patterns)}


@pytest.mark.parametrize("seed", range(150))
def test_equal_to_a_naive_search(seed, batch_size, monkeypatch):
    rng = random.Random(seed)
    repeats = b">r\n" + b"".join(
        texts.letters(rng, b"AC", rng.randint(1, 3)) * rng.randint(1, 400) for _ in range(8)
    )
    text = [texts.messy(seed)[0], texts.genome([6000, 0, 900], seed), repeats][seed % 3]
    records = oracle.parse(text)
    patterns = patterns_from(rng, records, rng.choice([1, 4, 40]) if len(text) < 20_000 else 2)
    size = max(rng.choice([5, 300, 1 << 20]), len(text) // 100)
    batch_size(size)
    monkeypatch.setattr(matcher, "HITS_AT_ONCE", rng.choice([7, 1000]))
    fastdoopy.compress(save("in", text), block_size=size)
    strand = rng.choice(["both", "both", "forward"])
    save("patterns", b"".join(b">%s\n%s\n" % pair for pair in patterns.items()))
    expected = as_tsv(oracle.hits(records, patterns, strand))
    for path, algorithm in (("in", "auto"), ("in.uc", "auto"), ("in.uc", "bxs")):
        options = {"strand": strand, "algorithm": algorithm, "threads": rng.choice([1, 3])}
        assert found(path, patterns="patterns", **options) == expected


def test_equal_to_seqkit():
    require("seqkit")
    text = texts.genome([200_000, 5000])
    patterns = patterns_from(random.Random(3), oracle.parse(text), 60) | {b"palindrome": b"GAATTC"}
    save("p.fa", b"".join(b">%s\n%s\n" % pair for pair in patterns.items()))
    done = subprocess.run(
        ["seqkit", "locate", "-i", "-f", "p.fa", save("in.fa", text)],
        capture_output=True,
        check=True,
    )
    theirs = [line.split(b"\t") for line in done.stdout.splitlines()[1:]]
    ours = found("in.fa", patterns="p.fa").splitlines()[1:]
    assert len(ours) > 100
    assert sorted(ours) == sorted(b"\t".join(row[:2] + row[3:6]) for row in theirs)


def test_repeats_are_neither_wrong_nor_quadratic():
    """Comparing each pattern at each place would take some 10**12 steps."""
    rng, size = random.Random(1), 4_000_000
    save("in", b">a\n%s\n>at\n%s\n" % (b"A" * size, b"AT" * (size // 2)))
    patterns = ["A" * 200_000, "A" * 200_000 + "C", "AT" * 100_000]
    patterns += ["A" * 40 + "C" + texts.letters(rng, b"ACGT", 12).decode() for _ in range(50_000)]
    fastdoopy.search(
        "in", "out", sequences={f"p{n}": each for n, each in enumerate(patterns)}, counts=True
    )
    counts = [int(line.split()[1]) for line in Path("out").read_text().splitlines()[1:]]
    assert counts == [size - 199_999, 0, 2 * ((size - 200_000) // 2 + 1)] + [0] * 50_000


def test_other_letters_match_only_themselves(cli):
    save("in", ">x y\nACGTNNRYUUacgu\n>protein\nMKVLBMK\n")
    out = cli(
        "search", "in", "-p", "tnnr,GGGG", "-p", "RYNNA", "-p", "AARY", "-p", "ACGU", "-p", "MKVL"
    ).out
    assert out == as_tsv(
        [
            (b"x", b"tnnr", b"+", 4, 7),
            (b"x", b"RYNNA", b"-", 4, 8),
            (b"x", b"ACGU", b"+", 11, 14),
            (b"x", b"ACGU", b"-", 11, 14),
            (b"protein", b"MKVL", b"+", 1, 4),
        ]
    )


def test_every_kind_of_output(cli):
    text, patterns = texts.genome([20_000, 900]), {b"ACGTA": b"ACGTA", b"NNA": b"NNA", b"X": b"X"}
    hits = oracle.hits(oracle.parse(text), patterns, "both")
    arguments = "search", save("in", text), "-p", "ACGTA,NNA,X"
    for name in ("hits.bed", "hits.bed.gz", "hits.parquet"):
        assert cli(*arguments, "-o", name) == (0, b"", "")
    bed = b"".join(
        b"%s\t%d\t%d\t%s\t0\t%s\n" % (r, start - 1, end, p, s) for r, p, s, start, end in hits
    )
    assert Path("hits.bed").read_bytes() == gzip.decompress(Path("hits.bed.gz").read_bytes()) == bed
    table = pyarrow.parquet.read_table("hits.parquet")
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        (*map(bytes.decode, h[:3]), *h[3:]) for h in hits
    ]
    assert fastdoopy.search_batches("in", sequences=["ACGTA", "NNA", "X"]).read_all().equals(table)
    totals = Counter(hit[1] for hit in hits)
    assert cli(*arguments, "--counts").out == b"pattern\tcount\n" + b"".join(
        b"%s\t%d\n" % (p, totals[p]) for p in patterns
    )

    assert (
        cli(
            save("uc.conf", "task=benchmark\nbench=bxs\npattern=ACGTA,NNA,X\ninput=in\noutput=out")
        ).status
        == 0
    )
    assert Path("out/part-r-00000").read_bytes() == as_tsv(hits)


@pytest.mark.parametrize(
    "text",
    [
        b">one first\nACG\nTA\n>two\nggg\n",
        b"@one\nACGTA\n+\nIIIII\n@two\nGGG\n+\nIII\n",
        b"\xef\xbb\xbf# primers\r\none\tACGTA \r\n\r\ntwo\tggg",
        gzip.compress(b"My primers\n>one\nACGTA\n>two\nGGG\n"),
    ],
)
def test_pattern_files(text):
    save("in", ">r\nACGTAGGG\n")
    expected = as_tsv([(b"r", b"one", b"+", 1, 5), (b"r", b"two", b"+", 6, 8)])
    assert found("in", patterns=save("patterns", text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"ACGT\nprimer,ACGT\n", "patterns, line 2: expected a sequence"),
        (b"ACGT\nmy primer ACGT\n", "line 2"),
        (b">a\nAC\n>b\n>c\nA\n", "pattern 2 ('b') must be one or more letters"),
        (b"GAATTC\tEcoRI\n", "line 1: the name must come before the sequence"),
        (b"\n", "there are no patterns"),
    ],
)
def test_bad_patterns(text, message, cli):
    status, out, err = cli("search", save("in", ">r\nA\n"), "--patterns", save("patterns", text))
    assert (status, out) == (1, b"")
    assert message in err


def test_a_list_from_a_spreadsheet(cli):
    patterns = save("patterns", '"Name"\t"Sequence"\r\n"EcoRI"\t"GAATTC"\r\n')
    out = cli("search", save("in", ">r\nGAATTC\n"), "--patterns", patterns, "--counts").out
    assert out.splitlines()[1:] == [b"EcoRI\t2"]
