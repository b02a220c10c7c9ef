import gzip
import itertools
import random
import subprocess
from collections import Counter
from pathlib import Path

import oracle
import pyarrow.parquet
import pytest
import texts
from conftest import require, save
from memory import peak_memory

import fastdoopy
from fastdoopy.jobs.search import finders, matcher

HEADER = b"record\tpattern\tstrand\tstart\tend\n"


def as_tsv(hits):
    return HEADER + b"".join(b"%s\t%s\t%s\t%d\t%d\n" % hit for hit in hits)


def found(path, **options):
    fastdoopy.search(path, "out.tsv", force=True, **options)
    return Path("out.tsv").read_bytes()


def blurred(rng, pattern, share):
    """A pattern in which some letters have given way to IUPAC codes that cover them."""
    return "".join(
        rng.choice(
            [code for code, covered in oracle.COVERED.items() if letter in covered] or letter
        )
        if rng.random() < share
        else letter
        for letter in pattern.decode().upper()
    ).encode()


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
                [blurred(rng, pattern, rng.choice([0.05, 0.3, 1]))],
                [pattern[:cut] + b"N" * len(pattern[cut : cut + 200]) + pattern[cut + 200 :]],
            ]
        )
    return {b"p%d" % number: pattern for number, pattern in enumerate(patterns)}


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.slow
def test_equal_to_a_naive_search(seed, batch_size, monkeypatch):
    rng = random.Random(seed)
    repeats = b">r\n" + b"".join(
        texts.letters(rng, b"AC", rng.randint(1, 3)) * rng.randint(1, 400) for _ in range(8)
    )
    text = [texts.messy(seed)[0], texts.genome([6000, 0, 900], seed), repeats][seed % 3]
    records = oracle.parse(text)
    patterns = patterns_from(rng, records, rng.choice([1, 4, 40]) if len(text) < 20_000 else 2)
    size = max(rng.choice([5, 300, 1 << 20]), len(text) // 100)
    has_protein = any(set(bases.upper()) & set(b"EFILPQ") for _, bases, _ in records)
    size = 1 << 20 if has_protein else size  # no real protein is longer than a block
    batch_size(size)
    monkeypatch.setattr(matcher, "HITS_AT_ONCE", rng.choice([7, 1000]))
    monkeypatch.setattr(matcher, "FIRST_SPAN", rng.choice([3, 1000]))
    monkeypatch.setattr(finders, "FEWEST_OF_A_SHAPE", rng.choice([1, 256]))
    monkeypatch.setattr(finders, "MOST_SEEDS", rng.choice([1, 1 << 20]))
    fastdoopy.compress(save("in", text), block_size=size)
    strand = rng.choice(["both", "both", "forward"])
    save("patterns", b"".join(b">%s\n%s\n" % pair for pair in patterns.items()))
    literal = rng.random() < 0.25
    expected = as_tsv(oracle.hits(records, patterns, strand, literal))
    for path, algorithm in (("in", "auto"), ("in.uc", "auto"), ("in.uc", "bxs")):
        options = {"strand": strand, "algorithm": algorithm, "threads": rng.choice([1, 3])}
        assert found(path, patterns="patterns", literal=literal, **options) == expected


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
    ours = found("in.fa", patterns="p.fa", literal=True).splitlines()[1:]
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


def test_iupac_primers_equal_seqkits():
    require("seqkit")
    rng = random.Random(4)
    bases = texts.letters(rng, b"ACGT", 100_000)
    primers = [blurred(rng, bases[at : at + at % 19 + 6], 0.3) for at in range(0, 90_000, 3001)]
    save("p.fa", b"".join(b">p%d\n%s\n" % pair for pair in enumerate(primers)).replace(b"U", b"T"))
    command = ["seqkit", "locate", "-d", "-f", "p.fa", save("in.fa", b">r\n%s\n" % bases)]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[1:]
    theirs = [line.split(b"\t") for line in lines]
    ours = found("in.fa", patterns="p.fa").splitlines()[1:]
    assert len(ours) > 100
    assert sorted(ours) == sorted(b"\t".join(row[:2] + row[3:6]) for row in theirs)


@pytest.mark.parametrize("algorithm", ["auto", "bxs"])
@pytest.mark.parametrize(
    ("text", "pattern", "as_bases", "literally"),
    [
        ("ttGTGCCAGCAGCCGCGGTAAcc", "GTGYCAGCMGCCGCGGTAA", ["+3"], []),
        ("CCCCUUUUUUGGGGCCCC", "CCCCAAAAAA", ["-5"], []),
        ("GAAUUC", "GAATTC", ["+1", "-1"], []),
        ("GAATTC", "gaauuc", ["+1", "-1"], []),
        ("GAAUUC", "GAAUUC", ["+1", "-1"], ["+1", "-1"]),
        ("CANAC", "CAGAC", [], []),
        ("CANAC", "CARAC", [], []),
        ("CANAC", "CANAC", ["+1"], ["+1"]),
        ("CArAC", "CADAC", ["+1"], []),
        ("CA-ACCAXAC", "CANAC", [], []),
        ("MKVLPEAGARGDHCYQ", "RGD", ["+10"], ["+10"]),
        ("MKVLTMKVLUMKVL", "LU", ["+9"], ["+9"]),
        ("AAGAGCCCTTT", "KRGE", [], []),
    ],
)
def test_the_alphabet(text, pattern, as_bases, literally, algorithm):
    save("in", f">r\n{text}\n")
    for literal, expected in ((False, as_bases), (True, literally)):
        hits = fastdoopy.search_batches(
            "in", sequences=pattern, literal=literal, algorithm=algorithm
        )
        assert [f"{hit['strand']}{hit['start']}" for hit in hits.read_all().to_pylist()] == expected


def test_every_iupac_code_against_every_letter():
    letters = b"ACGTURYKMSWBDHVN"
    rng = random.Random(2)
    records = [(b"r", texts.letters(rng, letters + letters.lower() + b"-.X", 20_000), None)]
    patterns = {bytes([a, b]): bytes([a, b]) for a in letters[::3] for b in letters + b"-"}
    save("in", oracle.clean_text(records))
    aligned = save("p.fa", b"".join(b">%b\n%b\n" % (each, each) for each in patterns))
    hits = found("in", patterns=aligned)
    assert hits == as_tsv(oracle.hits(records, patterns, "both"))


def counted(path, patterns):
    table = found(path, sequences={f"p{n}": each for n, each in enumerate(patterns)}, counts=True)
    return [int(line.split()[1]) for line in table.splitlines()[1:]]


def test_runs_of_n_are_neither_wrong_nor_quadratic():
    size, run = 1_000_000, 20_000
    save("in", b">a\n%s-%s\n" % (b"A" * size, b"A" * size))
    places = 2 * (size - run + 1)
    patterns = ["N" * run, "A" + "N" * (run - 2) + "A", "N" * (run - 1) + "C"]
    assert counted("in", patterns) == [2 * places, places, 0]


@pytest.mark.parametrize(
    "layout", ["{0}{1}NGG", "{0}NNNNNNNN{1}", "CTACACGACGCTCTTCCGATCTAGATCGGAAGNNNN{0}{1}"]
)
def test_very_many_patterns_of_one_layout(layout):
    """Trying each pattern wherever its longest run of bases occurs would take minutes."""
    rng = random.Random(5)
    halves = [texts.letters(rng, b"ACGT", 10).decode() for _ in range(100_001)]
    patterns = [layout.format(*pair) for pair in itertools.pairwise(halves)]
    save("in", "".join(f">r\n{pattern.replace('N', 'T')}\n" for pattern in patterns[::2]))
    assert counted("in", patterns) == [1, 0] * 50_000


def test_patterns_that_will_be_slow_are_reported(caplog):
    rng = random.Random(6)
    patterns = [texts.letters(rng, b"RY", 30).decode() for _ in range(5000)]
    assert counted(save("in", f">r\n{patterns[7]}\n"), patterns).index(1) == 7
    assert "must be tried at every base" in caplog.text


@pytest.mark.parametrize("output", ["out.tsv.gz", "out.parquet"])
def test_memory_does_not_grow_with_long_names(output):
    save("in", b">%s\n%s\n" % (b"n" * 10_000, b"A" * 70_000))  # 700 MB of names in all
    assert peak_memory("search", "in", "-p", "A", "-o", output, "-t", "2") < 400 << 20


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


def test_a_peptide_is_found_beside_one_that_could_be_dna():
    save("in", ">p\nMDQDAWMEPLHLQHHAQDVGLNVVEEEGQWLWVTGDHHMDAAK\n")
    hits = fastdoopy.search_batches("in", sequences=["QWLWVTG", "DHHMD"], strand="forward")
    assert hits.read_all()["start"].to_pylist() == [29, 36]
