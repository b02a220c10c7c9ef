"""Search that writes or counts reads."""

import gzip
import json
import random
from pathlib import Path

import oracle
import oracle_distances
import pytest
import texts
from conftest import rows, save
from rehearsal import Rehearsal

import fastdoopy

PATTERNS = {"one": "GATTACAGG", "two": "CCRTGGTTAAC", "absent": "ACGTACGTACGTACGTTTTTT"}


def member(seed, count=120):
    """Reads of which some hold a pattern or two, as they are or with an edit."""
    rng, records = random.Random(seed), []
    for number in range(count):
        sites = rng.choices([b"GATTACAGG", b"GTTAACCACGG"], k=rng.choice([0, 0, 0, 1, 3]))
        parts = [oracle_distances.mutated(rng, site, rng.randrange(2)) for site in sites]
        bases = texts.letters(rng, b"ACGT", rng.randrange(20)).join([b"", *parts, b""])
        records.append((b"r%d" % number, bases, b"I" * len(bases)))
    return records


def write(name, records):
    return save(name, oracle.clean_text(records))


def matching(members, patterns=PATTERNS, edits=0):
    """The names of the reads that have a hit in any member."""
    encoded = {name.encode(): letters.encode() for name, letters in patterns.items()}
    return {hit[0] for each in members for hit in oracle_distances.hits(each, encoded, edits=edits)}


def kept(records, names, invert=False):
    return [record for record in records if (record[0] in names) != invert]


def parsed(name):
    return oracle.parse(Path(name).read_bytes())


def by_input(inputs, **options):
    fastdoopy.search(inputs, "n.json", counts=True, by_input=True, force=True, **options)
    table = json.loads(Path("n.json").read_text())
    return {key: [row[key] for row in table] for key in table[0]}


def counts(members, edits=0):
    return [len(matching(members, {name: PATTERNS[name]}, edits)) for name in PATTERNS]


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("output", ["out.fq", "out.fq.gz", "out.uc"])
def test_reads(output, invert, batch_size):
    batch_size(700)
    records = member(1)
    path = write("in.fq", records)
    fastdoopy.search(path, reads=output, invert=invert, sequences=PATTERNS, edits=1)
    expected = kept(records, matching([records], edits=1), invert)
    assert 20 < len(expected) < 100
    assert rows(fastdoopy.open(output)) == expected


@pytest.mark.parametrize("invert", [[], ["--invert"]])
@pytest.mark.parametrize(
    "inputs",
    [
        ["s_R1.fq", "s_R2.fq"],
        ["s_R2.fq", "s_R1.fq"],
        ["forward.fq", "--mates", "back.fq"],
        ["s.uc"],
        ["both.fq"],
        ["both.fq", "--interleaved"],
    ],
)
@pytest.mark.slow
def test_pairs_stay_together(cli, inputs, invert, batch_size):
    batch_size(700)
    members = member(1), member(2)
    for names in (("s_R1.fq", "s_R2.fq"), ("forward.fq", "back.fq")):
        for name, records in zip(names, members, strict=True):
            write(name, records)
    write("both.fq", [record for pair in zip(*members, strict=True) for record in pair])
    assert cli("compress", "s_R1.fq", "--mates=s_R2.fq", "--block-size=2K").status == 0
    search = ["search", *inputs, "-p", ",".join(PATTERNS.values())]
    assert cli(*search, *invert, "--reads", "1.fq", "--reads", "2.fq").status == 0
    expected = [kept(records, matching(members), bool(invert)) for records in members]
    assert [parsed("1.fq"), parsed("2.fq")] == expected
    interleaved = oracle.parse(cli(*search, *invert, "--reads", "-").out)
    assert [interleaved[::2], interleaved[1::2]] == expected
    table = cli(*search, "--counts", "--by-input").out.splitlines()[1:]
    assert [int(line.split(b"\t", 1)[1]) for line in table] == counts(members)


@pytest.mark.parametrize("inputs", ["s_*.fq", "s.uc"])
def test_index_reads_are_carried_along_but_not_searched(cli, inputs):
    members, names = [member(seed) for seed in range(3)], ["s_R1.fq", "s_R2.fq", "s_I1.fq"]
    assert cli("compress", "--pair", *map(write, names, members)).status == 0
    fastdoopy.search(inputs, reads=["1.fq", "2.fq", "3.fq"], sequences=PATTERNS)
    names = matching(members[:2])
    assert names < matching(members)
    assert [parsed(f"{n}.fq") for n in (1, 2, 3)] == [kept(each, names) for each in members]
    assert list(by_input(inputs, sequences=PATTERNS).values())[1:] == [counts(members[:2])]
    assert by_input("s_I1.fq", sequences=PATTERNS)["s_I1.fq"] == counts(members[2:])


@pytest.mark.parametrize("engine", ["local", Rehearsal()], ids=["local", "cluster"])
def test_an_archive_of_some_reads_keeps_the_roles_of_its_members(engine):
    members, labels = [member(seed) for seed in range(3)], ["R1", "R2", "I1"]
    first, *others = map(write, (f"s_{label}_001.fq" for label in labels), members)
    fastdoopy.compress(first, "s.uc", mates=others)
    fastdoopy.search("s.uc", reads="hits.uc", sequences=PATTERNS, engine=engine)
    assert [row.member for row in fastdoopy.stats("hits.uc")] == [f"hits_{x}.fastq" for x in labels]
    assert list(by_input("hits.uc", sequences=PATTERNS).values())[1:] == [counts(members[:2])]

    fastdoopy.cat("s.uc", output="all.fq.uc", engine=engine)
    Path("all.fq.uc").rename("renamed.uc")
    fastdoopy.decompress("renamed.uc", "out")
    assert [parsed(f"out/renamed_{label}.fastq") for label in labels] == members


def test_a_table_of_patterns_by_samples():
    Path("run").mkdir()
    names = ["a_R1.fq", "a_R2.fq", "b.fq"]
    members = [member(seed) for seed in range(3)]
    for name, records in zip(names, members, strict=True):
        write(f"run/{name}", records)
    save("empty.fq", "")
    write("pattern", members[0])
    table = by_input(["run", "empty.fq", "pattern"], sequences=PATTERNS, edits=1)
    assert {Path(name).name: column for name, column in table.items()} == {
        "pattern": list(PATTERNS),
        "a": counts(members[:2], 1),
        "b.fq": counts(members[2:], 1),
        "empty.fq": [0, 0, 0],
        "pattern'": counts(members[:1], 1),
    }


def test_numbered_files_that_are_not_mates_are_samples_of_their_own():
    second = [(b"other" + name, *rest) for name, *rest in member(2)]
    table = by_input([write("s_1.fq", member(1)), write("s_2.fq", second)], sequences=PATTERNS)
    assert list(table.values())[1:] == [counts([member(1)]), counts([second])]


@pytest.mark.parametrize("edits", [0, 1])
@pytest.mark.parametrize("size", [7, 60, 1000])
def test_a_record_in_pieces_counts_once_and_is_written_whole(size, edits, batch_size):
    batch_size(size)
    records = [
        (b"r%d" % seed, b"".join(bases for _, bases, _ in member(seed, seed % 4 * 5)), None)
        for seed in range(12)
    ]
    fastdoopy.compress(write("in.fa", records), "in.uc", block_size=size)
    options = {"sequences": PATTERNS, "edits": edits}
    for name in ("in.fa", "in.uc"):
        assert by_input(name, **options)[name] == counts([records], edits)
    fastdoopy.search("in.uc", reads="out.fa", **options)
    assert parsed("out.fa") == kept(records, matching([records], edits=edits))


def test_no_match_still_makes_the_outputs():
    reader = fastdoopy.open(write("a.fq", member(1)), write("b.fq", member(2)))
    fastdoopy.search(reader, reads="none.uc", sequences=PATTERNS["absent"])
    fastdoopy.cat("none.uc", output=["1.fq.gz", "2.fq.gz"])
    assert gzip.decompress(Path("2.fq.gz").read_bytes()) == b""


def test_a_job_file_writes_reads(cli):
    records = member(1)
    write("in.fq", records)
    save("job.yaml", "task: search\ninput: in.fq\npattern: GATTACAGG\nreads: a.uc\ncodec: zstd\n")
    assert cli("job.yaml").status == 0
    assert rows(fastdoopy.open("a.uc")) == kept(records, matching([records], {"p": "GATTACAGG"}))
    assert b"zstd" in cli("info", "a.uc").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--reads", "out.fq", "-o", "out.tsv"], "writes no table"),
        (["--reads", "out.fq", "-o", "-"], "writes no table"),
        (["--reads", "out.fq", "--counts"], "writes no table"),
        (["--invert"], "--invert needs --reads"),
        (["--block-size", "1M"], "--block-size needs --reads"),
        (["--by-input"], "needs --counts"),
        (["--reads", "out1.fq", "--reads", "out2.fq"], "2 outputs"),
        (["--reads", "patterns.fq", "--force"], "input"),
    ],
)
def test_refusals(cli, arguments, message):
    patterns = save("patterns.fq", "@p\nGATTACAGG\n+\nIIIIIIIII\n")
    outcome = cli("search", write("in.fq", member(1)), "--patterns", patterns, *arguments)
    assert (outcome.status, list(Path().glob("out*"))) == (2, [])
    assert message in outcome.err


@pytest.mark.parametrize(
    ("mates", "written"), [("11", "11"), ("1212", "1212"), ("1122", "1212"), ("112", "112")]
)
def test_a_file_that_is_named_twice_is_not_its_own_mate(mates, written):
    for mate in "12":
        save(f"s_R{mate}.fa", b">read/%b\nGATTACAGG\n" % mate.encode())
    fastdoopy.search([f"s_R{mate}.fa" for mate in mates], sequences=["GATTACAGG"], reads="out.fa")
    assert "".join(record.id[-1] for record in fastdoopy.open("out.fa")) == written
