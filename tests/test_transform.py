"""Batches can be changed, and a job writes the changed reads in order."""

import gzip
import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import oracle
import polars
import pyarrow
import pytest
import texts
from conftest import ROOT, rows, save
from sample_jobs import expected_trimmed, trim_and_filter

import fastdoopy
from fastdoopy import Batch, Column, Record

READS, MATES = texts.reads(500), texts.reads(500, mate=2, length=60)
TEXT = oracle.clean_text(READS)


@pytest.fixture
def batch():
    (whole,) = fastdoopy.open(save("in", TEXT)).batches()
    return whole


def test_filter_and_take(batch):
    mask = [b"N" in bases for _, bases, _ in READS]
    for form in (mask, np.array(mask), pyarrow.array(mask), polars.Series(mask)):
        assert rows(batch.filter(form)) == [read for read in READS if b"N" in read[1]]
    assert rows(batch.take([7, -1, 7, 0])) == [READS[7], READS[-1], READS[7], READS[0]]
    assert rows(batch.take([])) == rows(batch.take([]).filter([]).trim(3)) == []
    assert rows(batch.take(np.arange(500, dtype=np.uint16)[::-2])) == READS[::-2]


@pytest.mark.parametrize("seed", range(10))
def test_trim_does_what_slices_do(seed, batch):
    rng = random.Random(seed)
    starts, stops = ([rng.randint(-130, 130) for _ in READS] for _ in range(2))
    expected = [
        (name, bases[start:stop], qualities[start:stop])
        for (name, bases, qualities), start, stop in zip(READS, starts, stops, strict=True)
    ]
    assert rows(batch.trim(starts, np.array(stops, np.int16))) == expected
    assert list(batch.trim(starts[0], stops[0])) == [each[starts[0] : stops[0]] for each in batch]
    assert list(batch.trim(starts[0])) == [each[starts[0] :] for each in batch]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda batch: batch.filter([True]),
        lambda batch: batch.filter(np.ones(500, int)),
        lambda batch: batch.take([500]),
        lambda batch: batch.take([-501]),
        lambda batch: batch.take(np.ones(500, bool)),
        lambda batch: batch.trim([1, 2]),
        lambda batch: batch.trim(0.5),
        lambda batch: replace(batch, bases=batch.trim(1).bases),
        lambda batch: replace(batch, names=batch.names.slice(0, 3)),
        lambda batch: replace(batch, rows=501),
        lambda batch: replace(batch, format="fasta"),
        lambda batch: replace(batch, bases=list(batch.bases)),
        lambda batch: replace(batch, format="fasta", qualities=None, is_cut=True).trim(1),
        lambda batch: Column(np.array([0, 9, 4]), b"ACGT"),
        lambda batch: Column(np.array([0, -(2**63), -1, 2**62, 4]), b"ACGT"),
        lambda batch: Column(np.array([0, 4], np.int32), b"ACGT"),
        lambda batch: Column(np.array([0.0, 4.0]), b"ACGT"),
        lambda batch: Column(np.array([], np.int64), b""),
        lambda batch: Column(np.array([0, 8]), np.array([1], np.int64)),
    ],
)
def test_a_batch_that_would_not_hold_together_is_refused(misuse, batch):
    with pytest.raises(fastdoopy.UsageError):
        misuse(batch)


def test_a_column_keeps_its_own_offsets_and_takes_any_view():
    offsets = np.array([0, 0, 1, 0, 4])
    column = Column(offsets[::2], np.frombuffer(b"ACGT", np.uint8)[::-1].data)
    offsets[2] = 10**9
    assert list(column) == [b"T", b"GCA"]
    assert not np.asarray(column.offsets).flags.writeable
    with pytest.raises(fastdoopy.FormatError, match="ASCII"):
        list(Batch("fasta", 1, Column.of([b"a"]), Column.of([b"\xff"])))


def test_tables_can_be_written_back():
    reads = fastdoopy.open(save("1", TEXT), save("2", oracle.clean_text(MATES)))
    expected = [pair for pair in zip(READS, MATES, strict=True) if b"N" not in pair[0][1]][1:]
    for table in (
        duckdb.sql("select * from reads where bases not like '%N%' offset 1").to_arrow_table(),
        polars.DataFrame(reads).filter(~polars.col("bases").str.contains("N"))[1:],
    ):
        with fastdoopy.Writer("out.uc", force=True) as writer:
            writer.write_batch((Batch.from_arrow(table), Batch.from_arrow(table, member=1)))
        assert [tuple(rows(pair)) for pair in fastdoopy.open("out.uc")] == expected
    assert list(Batch.from_arrow(duckdb.sql("select 'a' as names, 'AC' as bases"))) == [
        Record("a", "AC")
    ]
    assert len(Batch.from_arrow(duckdb.sql("select * from reads limit 0"))) == 0
    for table in (
        {"names": ["a"]},
        {"names": ["a"], "bases": [None]},
        {"names": ["a"], "bases": [[1]]},
    ):
        with pytest.raises(fastdoopy.UsageError, match="bases"):
            Batch.from_arrow(table)
    for member in (-1, 4):
        with pytest.raises(fastdoopy.UsageError, match="the member must be from 0 to 3"):
            Batch.from_arrow({"names": ["a"], "bases": ["AC"]}, member)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("source", ["files", "archive"])
@pytest.mark.parametrize("output", ["out.uc", "out.fq.gz", ["a.fq", "b.fq.zst"]])
def test_pairs_keep_their_order(source, output, threads, batch_size):
    batch_size(4000)
    files = save("1", TEXT), save("2", gzip.compress(oracle.clean_text(MATES)))
    fastdoopy.compress(files[0], "s.uc", mates=files[1], block_size=7000)
    reads = "s.uc" if source == "archive" else fastdoopy.open(*files)
    written = fastdoopy.transform(trim_and_filter, reads, output, threads=threads)
    outputs = [output] if isinstance(output, str) else output
    found = fastdoopy.open(*outputs, interleaved=output == "out.fq.gz")
    assert [rows(pair) for pair in found] == expected_trimmed([READS, MATES])
    assert written == found.count()


def test_an_archive_gets_full_blocks_however_few_reads_are_kept(batch_size):
    batch_size(2000)
    save("in", TEXT)
    for threads in (1, 2):
        options = {"block_size": 20_000, "threads": threads}
        fastdoopy.transform(lambda batch: batch.take([0]), "in", f"{threads}.uc", **options)
    assert Path("1.uc").read_bytes() == Path("2.uc").read_bytes()
    assert fastdoopy.info("1.uc").blocks == 1


@pytest.mark.parametrize("codec", ["columnar", "zstd"])
def test_a_long_sequence_is_stored_in_pieces(codec):
    records = [(b"a", b"AC", None), (b"b", b"ACGT#!;A" * 3000, None), (b"c", b"", None)]
    save("in", oracle.clean_text(records))
    fastdoopy.transform(lambda batch: batch, "in", "out.uc", codec=codec, block_size=1004)
    assert rows(fastdoopy.open("out.uc")) == records
    assert fastdoopy.info("out.uc").blocks > 20
    fastdoopy.decompress("out.uc")
    assert Path("out").read_bytes() == oracle.clean_text(records)


def test_python_code_runs_in_processes():
    def signed(batch):
        return replace(batch, names=Column.of([b"%d" % os.getpid()] * len(batch)))

    fastdoopy.transform(signed, save("in", TEXT), "out", holds_gil=True, threads=2)
    assert fastdoopy.open("out")[0].name != str(os.getpid())


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda reads, mates: (reads.take([0]), mates), "must be in step"),
        (lambda reads, mates: (reads.take([0]), mates.take([1])), "differ in name"),
        (lambda reads, mates: None, "must return a Batch"),
        (lambda reads, mates: replace(reads, qualities=None), "without qualities"),
        (lambda reads, mates: replace(reads.take([0]), names=Column.of([b"a\nb"])), "its names"),
    ],
)
def test_a_function_that_would_spoil_the_output_is_refused(function, message):
    reads = fastdoopy.open(save("1", TEXT), save("2", oracle.clean_text(MATES)))
    with pytest.raises(fastdoopy.FastdoopyError, match=message):
        fastdoopy.transform(function, reads, "out.uc")
    assert sorted(os.listdir()) == ["1", "2"]


def test_the_example_trims_pairs():
    def trimmed(read):
        size = len(read[2].rstrip(bytes(range(33, 53))))
        return read[0], read[1][:size], read[2][:size]

    rng = random.Random(1)
    members = [
        [
            (name, bases, bytes(rng.choices(b"#5I", k=keep)).ljust(len(bases), b"4"))
            for name, bases, _ in reads
            for keep in [rng.randint(0, len(bases))]
        ]
        for reads in (READS, MATES)
    ]
    members[0][0] = (READS[0][0], b"", b"")
    fastdoopy.compress(
        save("1", oracle.clean_text(members[0])),
        "s.uc",
        mates=save("2", oracle.clean_text(members[1])),
    )
    script = ROOT / "examples/trim_pairs.py"
    subprocess.run([sys.executable, script, "s.uc", "out.uc"], check=True)
    pairs = [list(map(trimmed, pair)) for pair in zip(*members, strict=True)]
    expected = [pair for pair in pairs if min(len(read[1]) for read in pair) >= 30]
    assert [rows(pair) for pair in fastdoopy.open("out.uc")] == expected
    assert 0 < len(expected) < 400
    assert len(script.read_text().splitlines()) < 40
