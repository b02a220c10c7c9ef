"""Search with mismatches and edits."""

import csv
import json
import random
import subprocess
from collections import Counter
from pathlib import Path

import oracle
import oracle_distances
import pyarrow.parquet
import pytest
import texts
from conftest import require, save
from oracle_distances import mutated

import fastdoopy
from fastdoopy.jobs.search import approximate, matcher
from fastdoopy.kernels.lanes import LaneFilter
from fastdoopy.kernels.pigeonholes import PigeonholeFilter, Speller
from fastdoopy.records.batch import Column

GUIDE = "GACGCATAAAGATGAGACGC"


def found(path, **options):
    columns = fastdoopy.search_batches(path, **options).read_all().to_pydict().values()
    return [
        tuple(cell.encode() if isinstance(cell, str) else cell for cell in row)
        for row in zip(*columns, strict=True)
    ]


def places(text, pattern, **options):
    path = save("in.fa", f">r\n{text}\n")
    return [row[3:] for row in found(path, sequences=pattern, strand="forward", **options)]


def named(patterns):
    return {name.decode(): letters.decode() for name, letters in patterns.items()}


def planning(allowance, q):
    """Stands in for the estimate of costs, to force one filter. Without `q` that is the scan."""

    def plans(patterns, codes, tolerance):
        speller = q and Speller(patterns.letters, patterns.offsets, *tolerance, allowance, q)
        return [approximate.Plan(0, speller, 3000)]

    return plans


def random_case(rng):
    """Records that hold altered copies of some patterns, and a distance."""
    length, most = rng.choice([(6, 2), (20, 3), (24, 7), (33, 3), (64, 4), (70, 9), (140, 70)])
    distance = rng.randint(1, most)
    unit = texts.letters(rng, rng.choice([b"ACGT", b"AC"]), rng.choice([1, 2, 5, 17, 500, 500]))
    genome = unit * (500 // len(unit))
    patterns, parts = {}, []
    for number in range(rng.choice([1, 3])):
        pattern = bytearray(genome[rng.randrange(300) :][: length + rng.randrange(3)])
        for _ in range(4):
            copy = mutated(rng, bytes(pattern), rng.randint(0, distance + 1))
            parts += [rng.choice([copy, oracle.other_strand(copy), copy.lower()])]
            parts += [
                texts.letters(rng, rng.choice([b"ACGT", b"ACGUNRY-", b"N"]), rng.randrange(9))
            ]
        for _ in range(rng.choice([0, 1, 4])):
            pattern[rng.randrange(len(pattern))] = rng.choice(b"ACGUNNRYKB")
        patterns[b"p%d" % number] = bytes(pattern)
    text = b"".join(parts)[:700] + genome[:200]
    cuts = [0, *sorted(rng.choices(range(len(text)), k=rng.choice([0, 4]))), len(text)]
    records = [(b"r%d" % n, text[cuts[n] : cuts[n + 1]], None) for n in range(len(cuts) - 1)]
    return records, patterns, distance


@pytest.mark.parametrize("kind", ["mismatches", "edits"])
@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_equal_to_a_dynamic_program(seed, kind, batch_size, monkeypatch):
    rng = random.Random(seed)
    records, patterns, distance = random_case(rng)
    options = {"strand": rng.choice(["both", "both", "forward"]), "literal": rng.random() < 0.2}
    options[kind] = distance
    expected = oracle_distances.hits(records, patterns, **options)
    path = save("in.fa", oracle.clean_text(records))
    assert found(path, sequences=named(patterns), **options) == expected

    size = rng.choice([5, 40, 300])
    batch_size(size)
    fastdoopy.compress(path, "in.uc", block_size=size)
    monkeypatch.setattr(matcher, "HITS_AT_ONCE", rng.choice([7, 1000]))
    monkeypatch.setattr(matcher, "FIRST_SPAN", rng.choice([3, 1000]))
    monkeypatch.setattr(approximate, "CANDIDATES_AT_ONCE", rng.choice([0, 1000]))
    for allowance, q in [(0, None), (0, rng.randint(1, 5)), (1, rng.randint(3, 11)), (2, 6)]:
        monkeypatch.setattr(approximate, "_plans", planning(allowance, q))
        source, threads = rng.choice([path, "in.uc"]), rng.choice([1, 3])
        assert found(source, sequences=named(patterns), threads=threads, **options) == expected


@pytest.mark.parametrize("q", [None, 9, 11])
def test_every_copy_in_a_long_text_is_found(q, monkeypatch):
    """The copies fall in all of the scan's lanes, and on the borders of the filters' steps."""
    rng, text, starts = random.Random(1), bytearray(), []
    while len(text) < 300_000:
        text += texts.letters(rng, b"ACGT", rng.randrange(30, 90))
        starts.append(len(text) + 1)
        text += mutated(rng, GUIDE.encode(), 3)
    monkeypatch.setattr(approximate, "_plans", planning(1, q))
    hits = {start for start, _, _ in places(text.decode(), GUIDE, edits=3)}
    assert all(hits.intersection(range(start - 6, start + 7)) for start in starts)
    assert len(hits) < 1.01 * len(starts)


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        (GUIDE, (6, 25, 0)),
        ("C" + GUIDE[1:], (6, 25, 1)),
        (GUIDE[:-1] + "A", (6, 25, 1)),
        ("C" + GUIDE[1:-1] + "A", (6, 25, 2)),
        (GUIDE[:10] + GUIDE[11:], (6, 24, 1)),
        (GUIDE[:10] + "CC" + GUIDE[10:], (6, 27, 2)),
        (GUIDE[:10] + "N" + GUIDE[11:], (6, 25, 1)),
    ],
)
def test_a_site_is_one_row(site, expected):
    assert places(f"TTTTT{site}TTTTT", GUIDE, edits=3) == [expected]


def test_a_pattern_may_hang_over_the_ends_of_a_read_only_by_edits():
    assert places(GUIDE[1:-1], GUIDE, edits=2) == [(1, 18, 2)]
    assert places(GUIDE[1:-1], GUIDE, mismatches=2) == []


def test_every_exact_hit_in_a_repeat_is_kept():
    assert places("AC" * 6, "ACACACAC", edits=2) == [(1, 8, 0), (3, 10, 0), (5, 12, 0)]


def test_proteins_match_letter_for_letter():
    records = [(b"protein", b"MEFILPQAGDLLRGDWWRGELLHCPEPTLDE", None), (b"dna", b"TTAGTTT", None)]
    patterns = {b"motif": b"RGD", b"peptide": b"PEPTIDE"}
    path = save("in.fa", oracle.clean_text(records))
    for options in ({"edits": 1}, {"mismatches": 1}):
        rows = found(path, sequences=named(patterns), **options)
        assert rows == oracle_distances.hits(records, patterns, **options)
        assert {(b"protein", b"motif", b"+", 8, 10, 1), (b"dna", b"motif", b"+", 3, 5, 0)} < {*rows}


def test_mismatches_equal_seqkit():
    require("seqkit")
    path = save("in.fa", b">r\n" + texts.letters(random.Random(1), b"ACGT", 100_000) + b"\n")
    command = ["seqkit", "locate", "-m2", "-p", "GACGCATAAA", path]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[1:]
    theirs = [(cells[3], int(cells[4]), int(cells[5])) for cells in map(bytes.split, lines)]
    ours = [row[2:5] for row in found(path, sequences="GACGCATAAA", mismatches=2)]
    assert len(ours) > 30
    assert sorted(ours) == sorted(theirs)


def test_every_format_has_the_distance(cli):
    save("in.fa", f">r\nTT{GUIDE[:10]}{GUIDE[11:]}TT\n")
    for name in ("a.tsv", "a.csv", "a.json", "a.parquet", "a.bed"):
        assert cli("search", "in.fa", "-p", GUIDE, "--edits", 2, "-o", name).status == 0
    row = {"record": "r", "pattern": GUIDE, "strand": "+", "start": 3, "end": 21, "distance": 1}
    assert json.loads(Path("a.json").read_text()) == [row]
    assert pyarrow.parquet.read_table("a.parquet").to_pylist() == [row]
    for name, delimiter in (("a.tsv", "\t"), ("a.csv", ",")):
        lines = csv.reader(Path(name).read_text().splitlines(), delimiter=delimiter)
        assert list(lines) == [list(row), list(map(str, row.values()))]
    assert Path("a.bed").read_text() == f"r\t2\t21\t{GUIDE}\t1\t+\n"


@pytest.mark.parametrize("edits", [0, 2])
def test_counts_are_also_by_distance(edits, batch_size):
    batch_size(500)
    path = save("in.fa", texts.genome([20_000, 300]))
    options = {"sequences": ["GAATTC", "ACGTTGCA", "GAATTC", GUIDE], "edits": edits}
    fastdoopy.search(path, "counts.json", counts=True, **options)
    listed = found(path, sequences=sorted(set(options["sequences"])), edits=edits)
    hits = Counter((row[1].decode(), row[5]) for row in listed)
    assert len(hits) > edits
    for pattern, row in zip(
        options["sequences"], json.loads(Path("counts.json").read_text()), strict=True
    ):
        each = {f"distance_{n}": hits[pattern, n] for n in range(edits + 1)}
        assert row == {"pattern": pattern, "count": sum(each.values()), **each}


def test_a_job_file_takes_a_distance(cli):
    save("in.fa", ">r\nTTGAATTGTT\n")
    save("job.yaml", "task: search\ninput: in.fa\npattern: GAATTC\nmismatches: 1\noutput: a.bed\n")
    assert cli("job.yaml").status == 0
    assert Path("a.bed").read_text() == "r\t2\t8\tGAATTC\t1\t+\nr\t2\t8\tGAATTC\t1\t-\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "ACGTACGT,ACG", "--edits", 3], "pattern 2 ('ACG') has 3 letters"),
        (["-p", "A" * 10_001, "--mismatches", 1], "up to 10,000"),
        (["-p", "A" * 1000, "--edits", 256], "up to 255"),
        (["-p", GUIDE, "--edits", -1], "whole number from 0"),
        (["-p", GUIDE, "--edits", 1, "--mismatches", 0], "not both"),
        (["-p", GUIDE, "--edits", 1, "--algorithm", "bxs"], "only exact"),
    ],
)
def test_refusals(cli, arguments, message):
    outcome = cli("search", save("in.fa", ">r\nACGT\n"), "-o", "out.tsv", *arguments)
    assert (outcome.status, Path("out.tsv").exists()) == (2, False)
    assert message in outcome.err


def test_the_longest_pattern_at_the_largest_distance():
    rng = random.Random(1)
    pattern = texts.letters(rng, b"ACG", 10_000).decode()
    site = "".join("T" if at % 39 == 20 and at < 39 * 255 else x for at, x in enumerate(pattern))
    for kind in ("edits", "mismatches"):
        assert places(f"TTT{site}TTT", pattern, **{kind: 255}) == [(4, 10_003, 255)]
        assert places(f"TTT{site}TTT", pattern, **{kind: 254}) == []


def filters(patterns, edits):
    tolerance = matcher.Tolerance(edits, has_indels=True)
    return approximate.ApproximateMatcher(Column.of(patterns), True, False, tolerance)._filters


def test_seeds_are_used_where_they_are_selective():
    rng = random.Random(1)
    patterns = [texts.letters(rng, b"ACGT", 24) for _ in range(100)]
    assert [type(each) for each in filters(patterns, 3)] == [PigeonholeFilter]
    assert [type(each) for each in filters([each[:9] for each in patterns], 3)] == [LaneFilter]


@pytest.mark.parametrize("unit", [b"A", b"ACG", b"ACGTTGCATGGATCCGATTAGCA"])
def test_in_a_repeat_no_start_is_verified_twice(unit):
    text, found = memoryview(unit * 2000), memoryview(bytearray(1 << 20))
    (index,) = filters([bytes(text[:400]) + b"T" * 30], 8)
    count = index.find(approximate.packing.pack(text, 8), len(text), 0, len(text), found)
    cells = found.cast("q")[: 3 * count]
    forward = [range(*cells[at + 1 : at + 3]) for at in range(0, len(cells), 3) if cells[at] == 0]
    assert len(text) // 2 < sum(map(len, forward)) <= len(text)
    assert len(forward) < len(text) / 200


def test_a_common_flank_gets_a_warning(caplog):
    rng = random.Random(1)
    filters([b"ACGTTGCATGGATC" + texts.letters(rng, b"ACGT", 10) for _ in range(30_000)], 1)
    assert "flank" in caplog.text
