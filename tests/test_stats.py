"""The table of `stats`, against plain Python and seqkit."""

import csv
import gzip
import io
import json
import math
import random
import subprocess
from collections import Counter
from pathlib import Path

import oracle
import pyarrow.parquet
import pytest
import texts
from conftest import COMMAND, save, through
from quality_reads import KINDS, InSplits, as_text, reads

import fastdoopy
from fastdoopy.codecs.columnar import ColumnarCodec, lengths
from fastdoopy.kernels.histograms import count_bytes


def expected(records, offset):
    lengths = sorted((len(bases) for bases, _ in records), reverse=True)
    bases = "".join(bases for bases, _ in records).upper()
    figures = [
        len(records),
        len(bases),
        lengths[-1],
        len(bases) / len(records),
        lengths[0],
        next(each for at, each in enumerate(lengths) if sum(lengths[: at + 1]) >= len(bases) / 2),
        100 * (bases.count("G") + bases.count("C")) / len(bases),
        bases.count("N") + bases.count("."),
    ]
    if offset is None:
        return [*figures, None, None, None, None]
    scores = [ord(letter) - offset for _, qualities in records for letter in qualities]
    return [
        *figures,
        100 * sum(score >= 20 for score in scores) / len(scores),
        100 * sum(score >= 30 for score in scores) / len(scores),
        -10 * math.log10(sum(10 ** (-score / 10) for score in scores) / len(scores)),
        offset,
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_the_figures_are_right_however_the_file_is_stored_and_read(kind, batch_size):
    records = reads(kind)
    text = as_text(records)
    (whole,) = fastdoopy.stats(save("text", text))
    assert list(whole[2:]) == pytest.approx(expected(records, KINDS[kind]))
    batch_size(5000)
    fastdoopy.compress("text", "small.uc", block_size="6K")
    fastdoopy.compress("text", "zstd.uc", codec="zstd", block_size="50K")
    paths = ["text", "small.uc", "zstd.uc", str(save("text.gz", gzip.compress(text, 1)))]
    for options in ({"threads": 1}, {"threads": 3}, {"engine": InSplits(2, memory=1000)}):
        for path in paths:
            assert fastdoopy.stats(path, **options) == [whole._replace(file=path)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("codec", ["columnar", "columnar-max"])
def test_stored_counts_give_the_table_with_no_block_decoded(kind, codec, monkeypatch):
    monkeypatch.setattr(lengths, "SMALLEST_COUNTED", 0)
    (whole,) = fastdoopy.stats(save("text", as_text(reads(kind))))
    fastdoopy.compress("text", "counted.uc", codec=codec, block_size="20K")
    part = fastdoopy.stats(fastdoopy.open("text")[1:-1])[0]
    assert fastdoopy.stats(fastdoopy.open("counted.uc")[1:-1])[0][1:] == part[1:]
    assert fastdoopy.stats("counted.uc", engine=InSplits(2))[0][1:] == whole[1:]
    monkeypatch.delattr(ColumnarCodec, "read")
    assert fastdoopy.stats("counted.uc") == [whole._replace(file="counted.uc")]


@pytest.mark.parametrize(
    "text",
    [texts.fastq(300), b">a\n" + b"ACgtnNRu" * 9000 + b"\n>b\n\n>c\nGa\n"],
    ids=["reads", "a record in pieces"],
)
def test_count_adds_up_the_stored_counts_but_benchmark_reads_the_bases(text, monkeypatch):
    monkeypatch.setattr(lengths, "SMALLEST_COUNTED", 0)
    fastdoopy.compress(save("text", text), "counted.uc", block_size="20K")
    records = oracle.parse(text)
    assert fastdoopy.count(fastdoopy.open("counted.uc")[1:-1]) == oracle.count(records[1:-1])
    monkeypatch.delattr(ColumnarCodec, "read")
    for engine in ("local", InSplits(2)):
        assert fastdoopy.count("counted.uc", engine=engine) == oracle.count(records)
    with pytest.raises(AttributeError, match="read"):
        fastdoopy.benchmark("counted.uc", "out", bench="map")


def test_each_member_of_a_large_block_has_its_counts_by_default(monkeypatch):
    mates = [
        save(f"R{n}.fq", texts.fastq(3000, scores=scores))
        for n, scores in enumerate([b"#F", b"5?I"])
    ]
    expected = [row[2:] for row in fastdoopy.stats(mates)]
    fastdoopy.compress(mates[0], "pair.uc", mates=mates[1])
    monkeypatch.delattr(ColumnarCodec, "read")
    assert [row[2:] for row in fastdoopy.stats("pair.uc")] == expected
    assert fastdoopy.count("pair.uc") == fastdoopy.count(mates)


def run_with_bad_files():
    """Two good files, and three that fail: when opened, at a late line, and at their end."""
    text = as_text(reads("binned")[:300])
    Path("run").mkdir()
    fastdoopy.compress(save("run/a.fq", text), "whole.uc")
    save("run/b.uc", Path("whole.uc").read_bytes()[:-50])
    save("run/c.fq", text + b"@short\nACGT\n+\nFF\n@next\nA\n+\nF\n")
    save("run/d.fq.gz", gzip.compress(text)[:-20])
    return fastdoopy.stats(["run/a.fq", save("run/e.fa", ">x\nACG\n")])


@pytest.mark.parametrize("options", [{}, {"engine": InSplits(2)}, {"report": "report"}])
def test_bad_files_do_not_cost_the_others_their_rows(options):
    good = run_with_bad_files()
    with pytest.raises(fastdoopy.IncompleteError, match="2 measured, 3 failed") as caught:
        fastdoopy.stats("run", "table.json", **options)
    first, *failed, last = caught.value.outcomes
    assert first.result + last.result == good
    assert [each.path for each in failed] == ["run/b.uc", "run/c.fq", "run/d.fq.gz"]
    table = json.loads(Path("table.json").read_text())
    assert [row["file"] for row in table] == ["run/a.fq", "run/e.fa"]
    assert Path("report/report.html").exists() == ("report" in options)


def test_the_command_names_each_bad_file_and_fails(cli):
    run_with_bad_files()
    status, out, err = cli("stats", "-q", "run")
    assert (status, len(out.splitlines())) == (1, 3)
    assert all(f"no row for run/{name}" in err for name in ("b.uc", "c.fq, line", "d.fq.gz"))
    assert cli("stats", "run/b.uc", "run/c.fq", "-o", "none.tsv").status == 1
    assert not Path("none.tsv").exists()
    with pytest.raises(fastdoopy.FormatError):
        fastdoopy.stats("run/c.fq")


@pytest.mark.parametrize("kind", KINDS)
def test_seqkit_agrees(kind, cli):
    text = as_text(reads(kind))
    encoding = "illumina-1.5+" if KINDS[kind] == 64 else "sanger"
    outputs = (
        cli("stats", save("in", text)).out,
        through(["seqkit", "stats", "-aT", "-E", encoding], text),
    )
    ours, theirs = (next(csv.DictReader(io.StringIO(o.decode()), delimiter="\t")) for o in outputs)
    columns = {
        "records": "num_seqs",
        "bases": "sum_len",
        "min_length": "min_len",
        "mean_length": "avg_len",
        "max_length": "max_len",
        "n50": "N50",
        "gc_percent": "GC(%)",
        "q20_percent": "Q20(%)",
        "q30_percent": "Q30(%)",
    }
    for name, their_name in columns.items():
        rounding = 0.056 if name == "mean_length" else 0.011
        assert float(ours[name] or 0) == pytest.approx(float(theirs[their_name]), abs=rounding)


def test_a_run_has_a_row_for_each_file_and_member():
    Path("run").mkdir()
    first, second = (as_text(reads(kind)[:200]) for kind in ("binned", "phred64"))
    alone = fastdoopy.stats([save("s_R1.fq", first), save("s_R2.fq", second)])
    fastdoopy.compress("s_R1.fq", "run/b.uc", mates="s_R2.fq")
    save("run/a.fq", b""), save("run/c.fa", ">x\nACGN.\n>y\n"), save("run/notes.txt", "no reads")
    empty, one, other, fasta = fastdoopy.stats("run")
    assert empty == ("run/a.fq", "", 0, 0, None, None, None, None, None, 0, None, None, None, None)
    assert [one, other] == [row._replace(file="run/b.uc", member=row.file) for row in alone]
    assert fasta[:10] == ("run/c.fa", "", 2, 5, 0, 2.5, 5, 5, 40, 1)
    assert fastdoopy.stats(fastdoopy.open("s_R1.fq", "s_R2.fq")) == alone
    assert [row.records for row in fastdoopy.stats(fastdoopy.open("run/b.uc")[5:12])] == [7, 7]
    stored = Path("run/b.uc").read_bytes()
    piped = subprocess.run([*COMMAND, "stats", "-"], input=stored, capture_output=True, check=True)
    assert [line.split(b"\t")[2] for line in piped.stdout.splitlines()[1:]] == [b"200", b"200"]


def test_missing_figures_in_each_format(cli):
    inputs = save("=a.fa", ">x\nACG\n"), save("b.fq", "@x\nAC\n+\n+I\n")
    for name in ("t.json", "t.csv", "t.parquet"):
        assert cli("stats", *inputs, "-o", name).status == 0
    rows = json.loads(Path("t.json").read_text())
    assert [row["mean_quality"] for row in rows] == [None, 13.01]
    assert pyarrow.parquet.read_table("t.parquet").to_pylist() == rows
    assert Path("t.csv").read_text().splitlines()[1] == "'=a.fa,,1,3,3,3.0,3,3,66.67,0,,,,"


def test_the_offset_is_told_from_the_whole_file_or_given(cli, batch_size):
    batch_size(100)
    good = "@r\nAC\n+\n`h\n" * 50
    assert fastdoopy.stats(save("old", good))[0].phred == 64
    assert fastdoopy.stats(save("late", good + "@r\nA\n+\n#\n"))[0].phred == 33
    assert fastdoopy.stats(save("hifi", "@r\nAC\n+\n`~\n"))[0].phred == 33
    assert fastdoopy.stats(save("poor", "@r\nAC\n+\nBT\n"), phred=64)[0].q20_percent == 50
    assert cli("stats", "old", "--phred", 40).status == 2


def test_bytes_are_counted_however_late_a_new_one_comes():
    chance = random.Random(1)
    for kinds in (1, 4, 6, 15, 16, 256):
        data = bytearray(chance.choices(chance.sample(range(256), kinds), k=40_000))
        data[20_000], data[30_000] = 0, 255
        for size in (0, 31, 512, 513, 8672, 40_000):
            assert count_bytes(memoryview(data)[:size]) == Counter(data[:size])
