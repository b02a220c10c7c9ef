"""A name that promises a format gets it or is refused, and names survive in every table."""

import csv
import gzip
import json
import os
import pickle
from pathlib import Path

import pyarrow.parquet
import pytest
import texts
from conftest import require, save, through

import fastdoopy
from fastdoopy.codecs import extensions
from fastdoopy.codecs.outputs import compressor, sequence_compressor
from fastdoopy.errors import UsageError
from fastdoopy.writing.tables import table_output

NAMES = ['"open', 'a"b', "a,b;c", "back\\slash", "=1+1", "@SUM(A1)", "-x", "+", "naïve", "plain"]


def read_table(name):
    """Return the rows of a table as Python's own readers see them, with every cell as text."""
    data = Path(name).read_bytes()
    if name.endswith(".gz"):
        name, data = name.removesuffix(".gz"), gzip.decompress(data)
    if name.endswith(".parquet"):
        rows = pyarrow.parquet.read_table(name).to_pylist()
    elif name.endswith(".json"):
        rows = json.loads(data)
    elif name.endswith(".jsonl"):
        rows = map(json.loads, data.splitlines())
    else:
        lines = data.decode().splitlines(keepends=True)
        rows = csv.DictReader(lines, delimiter="," if name.endswith(".csv") else "\t")
    return [{field: str(cell) for field, cell in row.items()} for row in rows]


@pytest.mark.parametrize(
    ("name", "promise"),
    [
        ("out", (None, None)),
        ("csv", (None, None)),
        ("a.bam/out.v2", (None, None)),
        ("reads.fq.counts", (None, None)),
        ("out.gz", (None, "gz")),
        ("s3://bucket/Reads.FQ.bgz", ("fastq", "gz")),
        ("reads.fq.gz.uc", ("uc", None)),
        ("reads.tar.gz", ("tar", "gz")),
        ("-", (None, None)),
    ],
)
def test_what_a_name_promises(name, promise):
    assert extensions.promise_of(name) == promise


@pytest.mark.parametrize("command", [["count"], ["kmers"], ["search", "-p", "A"]])
@pytest.mark.parametrize(
    "name", ["x.xlsx", "x.bam", "x.png", "x.fastq", "x.parquet.gz", "x.zip", "x.uc", "x.gz.gz"]
)
def test_a_table_is_not_written_under_another_formats_name(command, name, cli):
    status, _, err = cli(*command, save("in", ">r\nACGT\n"), "-o", name)
    assert (status, os.listdir()) == (2, ["in"])
    assert "end its name in .tsv" in err


def test_names_of_archives_and_of_sequences():
    for name in ("a.uc", "a.fq.gz.UC", "a", "a.v2", "-"):
        extensions.check_archive_name(name)
    for name in ("a.gz", "a.fq", "a.uc.gz", "a.txt", "a.zip"):
        with pytest.raises(UsageError, match=r"end its name in \.uc$"):
            extensions.check_archive_name(name)
    for name in ("a.fq", "a.fastq.gz", "s_1_sequence.txt", "a"):
        sequence_compressor(name, "fastq")
    for name in ("a.fasta", "a.fna.gz", "a.bam", "a.tsv", "a.fq.zip"):
        with pytest.raises(UsageError, match=r"end its name in \.fastq"):
            sequence_compressor(name, "fastq")


@pytest.mark.parametrize(
    ("extension", "program"),
    [("gz", "gzip"), ("zst", "zstd"), ("bz2", "bzip2"), ("xz", "xz"), ("lz4", "lz4")],
)
def test_each_compression_is_read_by_its_own_program(extension, program):
    text = texts.fastq(500)
    for options in ({}, {"fast": True}, {"level": 1}, {"level": 9}):
        compress, ending = pickle.loads(pickle.dumps(compressor(f"x.{extension}", **options)))
        assert (
            through([program, "-dc"], compress(text) + compress(b"end") + ending()) == text + b"end"
        )
        assert through([program, "-dc"], ending()) == b""
    with pytest.raises(UsageError, match="must be from 1 to"):
        compressor(f"x.{extension}", level=99)


def test_a_level_is_not_ignored():
    with pytest.raises(UsageError, match="needs a compressed output"):
        compressor("x.fq", level=3)


def test_gzip_is_as_small_as_bgzips():
    require("bgzip")
    text = texts.fastq(5000)
    assert len(compressor("x.gz").compress(text)) <= 1.03 * len(through(["bgzip"], text))


@pytest.mark.parametrize("format", ["tsv", "csv", "csv.gz", "json", "json.gz", "jsonl", "parquet"])
def test_names_survive_in_every_table(format, batch_size):
    batch_size(30)
    save("in", "".join(f"> {name} more\nCCAAG\n>none\nG\n" for name in NAMES))
    shown = NAMES
    if format.startswith("csv"):  # where they would be formulas
        shown = [f"'{name}" if name in ("=1+1", "@SUM(A1)", "-x") else name for name in NAMES]
    fastdoopy.search("in", f"hits.{format}", sequences={NAMES[0]: "TTGG"})
    assert read_table(f"hits.{format}") == [
        {"record": name, "pattern": NAMES[0], "strand": "-", "start": "1", "end": "4"}
        for name in shown
    ]
    fastdoopy.search("in", f"counts.{format}", sequences=dict.fromkeys(NAMES, "AA"), counts=True)
    assert read_table(f"counts.{format}") == [{"pattern": name, "count": "10"} for name in shown]
    fastdoopy.search("in", f"none.{format}", sequences="ACGT")
    assert read_table(f"none.{format}") == []


@pytest.mark.parametrize("format", ["csv", "json", "jsonl.gz"])
def test_kmers_in_every_format(format):
    fastdoopy.kmers(save("in", ">r\nAAAAAAAAACCCCCCCC\n"), f"out.{format}", k=8)
    expected = [{"kmer": "A" * (8 - n) + "C" * n, "count": "1" if n else "2"} for n in range(9)]
    assert read_table(f"out.{format}") == expected


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_names_that_are_not_utf8(format):
    with table_output(f"small.{format}", force=False, inputs=[]) as writer:
        writer.write_table(
            {"sample": [os.fsdecode(b"caf\xe9\n")], "score": [-0.5]}, (str, float), header=True
        )
    assert read_table(f"small.{format}") == [{"sample": "caf\\xe9\n", "score": "-0.5"}]
    fastdoopy.search(save("in", b">caf\xe9\nAAC\n"), f"hits.{format}", sequences="AAC")
    assert read_table(f"hits.{format}")[0]["record"] == "caf\\xe9"
