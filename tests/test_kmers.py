import gzip
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import oracle
import pyarrow.parquet
import pytest
import texts
import zstandard
from conftest import ROOT, require, save
from memory import peak_memory

import fastdoopy
from fastdoopy.engines import shuffle
from fastdoopy.jobs.kmers import job, table
from fastdoopy.jobs.kmers.job import KmerJob
from fastdoopy.reading import samples

SAMPLE = ROOT / "examples/sample.fastq.gz"


def as_tsv(counts):
    return b"".join(b"%s\t%d\n" % pair for pair in sorted(counts.items()))


def counted(path, **options):
    fastdoopy.kmers(path, "out.tsv", force=True, **options)
    return Path("out.tsv").read_bytes()


@pytest.mark.parametrize("seed", range(128))
@pytest.mark.slow
def test_equal_to_a_naive_counter(seed, batch_size, monkeypatch):
    rng = random.Random(seed)
    k, strand = seed // 2 + 1, rng.choice(["canonical", "forward", "both"])
    text = texts.messy(seed)[0] if seed % 2 else texts.genome([2000, 64, 0, 700], seed) * 2
    size = max(rng.choice([5, 300, 1 << 20]), len(text) // 100)
    batch_size(size)
    monkeypatch.setattr(shuffle, "COMBINE_AT", rng.choice([0, 64]))
    monkeypatch.setattr(job, "STORED_PER_LOCAL_PARTITION", rng.choice([1, 1000]))
    fastdoopy.compress(save("in", text), block_size=size)
    expected = as_tsv(oracle.kmers(oracle.parse(text), k, strand))
    for path in ("in", "in.uc"):
        assert counted(path, k=k, strand=strand, threads=rng.choice([1, 3])) == expected


@pytest.mark.parametrize("k", [3, 9, 25, 32, 33, 64])
@pytest.mark.parametrize("memory", [1, 20_000])
@pytest.mark.slow
def test_spilling_and_dividing_change_nothing(k, memory, batch_size):
    """Most of these k-mers start alike, so that one partition has to be divided."""
    rng = random.Random(k)
    reads = [
        (b"r", b"A" * rng.randrange(70) + texts.letters(rng, b"AAAACGT", 70), None)
        for _ in range(300)
    ]
    batch_size(3000)
    counting = job.KmerJob(k, "forward")
    counting.memory = memory
    results = fastdoopy.run(counting, save("in", oracle.clean_text(reads * 2)), memory=10 * memory)
    assert b"".join(table.as_text(found, k, [b"", b"\t", b"\n"]) for found in results) == as_tsv(
        oracle.kmers(reads * 2, k, "forward")
    )


@pytest.mark.parametrize(
    ("k", "strand", "memory"),
    [(1, "canonical", 1), (4, "both", 1 << 30), (7, "forward", 1), (7, "canonical", 1 << 30)],
)
def test_short_kmers_in_counters_that_wrap(k, strand, memory, batch_size):
    """A small memory spills the counters of every batch."""
    rng = random.Random(k)
    letters = [texts.letters(rng, b"ACGTacgu" * 20 + b"N", 9000) + b"GA" * 900 for _ in range(5)]
    reads = [(b"r", each, None) for each in (*letters, b"", b"ACGTACG")]
    batch_size(20_000)
    counting = KmerJob(k, strand)
    results = fastdoopy.run(counting, save("in", oracle.clean_text(reads)), memory=memory)
    found = b"".join(table.as_text(each, k, [b"", b"\t", b"\n"]) for each in results)
    assert found == as_tsv(oracle.kmers(reads, k, strand))


@pytest.mark.parametrize("k", [5, 9, 25, 55])
def test_equal_to_kmc(k):
    require("kmc", "kmc_tools")
    save("in.fq", texts.fastq(3000) * 2 + texts.fastq(500, seed=2))
    subprocess.run(["kmc", f"-k{k}", "-ci1", "-cs1000000", "-m2", "in.fq", "db", "."], check=True)
    subprocess.run(["kmc_tools", "transform", "db", "dump", "-s", "kmc.tsv"], check=True)
    assert counted("in.fq", k=k) == Path("kmc.tsv").read_bytes()


def test_repeats_do_not_saturate_or_overload():
    save("in", b">a\n%s\n>b\n%s\n" % (b"A" * 30_000_000, b"AT" * 10_000_000))
    expected = {b"A" * 25: 30_000_000 - 24, b"AT" * 12 + b"A": 20_000_000 - 24}
    assert counted("in", k=25) == as_tsv(expected)


def test_memory_is_a_cap():
    bases = random.Random(1).randbytes(60_000_000).translate(b"ACGT" * 64)
    fastdoopy.compress(save("in", b">a\n%s\n" % bases))
    arguments = "--min-count=2", "-o", os.devnull, "--histogram=h.tsv", "-f", "--memory=220M"
    assert peak_memory("kmers", "in.uc", *arguments) <= 220 << 20  # the keys alone are 286 MiB
    spectrum = [line.split() for line in Path("h.tsv").read_text().splitlines()[1:]]
    assert sum(int(count) * int(kmers) for count, kmers in spectrum) == len(bases) - 24


@pytest.mark.parametrize("k", [1, 21, 32, 33, 64])
def test_parquet_holds_packed_kmers(k):
    expected = sorted(oracle.kmers(texts.reads(50), k, "canonical").items())
    fastdoopy.kmers(save("in", texts.fastq(50)), "out.parquet", k=k)
    found = pyarrow.parquet.read_table("out.parquet")
    assert found.schema.metadata[b"k"] == b"%d" % k
    assert found.equals(fastdoopy.kmer_batches("in", k=k).read_all())
    spelt = [kmer.encode() for kmer in fastdoopy.spell_kmers(found).to_pylist()]
    assert list(zip(spelt, found["count"].to_pylist(), strict=True)) == expected
    first = int(expected[-1][0].translate(bytes.maketrans(b"ACGT", b"0123")), 4)
    assert found["kmer" if k <= 32 else "kmer_low"][-1].as_py() == first % 2**64


def test_parquet_needs_no_heavy_import():
    arguments = "kmers", save("in", texts.fastq(5)), "-o", "out.parquet"
    command = [sys.executable, "-X", "importtime", "-m", "fastdoopy", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "parquet_numbers" in log
    assert "pyarrow" not in log
    assert "numpy" not in log


def test_limits_and_the_histogram(cli):
    counts = oracle.kmers(texts.reads(200), 6, "canonical")
    status, out, _ = cli(
        "kmers",
        save("in", texts.fastq(200)),
        "-k6",
        "--min-count=8",
        "--max-count=11",
        "--histogram=h.tsv",
        "-o-",
    )
    assert (status, out) == (0, as_tsv({kmer: n for kmer, n in counts.items() if 8 <= n <= 11}))
    spectrum = sorted(Counter(counts.values()).items())
    assert Path("h.tsv").read_text() == "count\tkmers\n" + "".join(
        f"{n}\t{kmers}\n" for n, kmers in spectrum
    )
    for path in ("in", save("empty", b"")):
        assert cli("kmers", path, "-o", "k.parquet", "--histogram", "h.png", "-f").status == 0
        assert Path("h.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "start"),
    [("h.tsv", b"count\tkmers\n1\t1\n3\t1\n"), ("h.csv", b"count,kmers"), ("h.pdf", b"%PDF")],
)
def test_the_histogram_alone(name, start, capfd):
    summary = fastdoopy.kmers(save("in", ">r\nAAAAC\n"), k=2, histogram=name)
    assert (summary.written, summary.distinct, capfd.readouterr().out) == (0, 2, "")
    assert Path(name).read_bytes().startswith(start)
    with pytest.raises(fastdoopy.UsageError, match="give it an output"):
        fastdoopy.kmers("in", k=2, histogram="other.tsv", min_count=2)


def test_a_read_that_does_not_fit_is_refused():
    save("in", b"@r\n%s\n+\n%s\n" % (b"A" * 9_000_000, b"I" * 9_000_000))
    with pytest.raises(fastdoopy.UsageError, match="a read has 9,000,000 bases"):
        fastdoopy.kmers("in", "out", k=25, memory="200M")
    assert counted("in", k=25, memory="400M") == as_tsv({b"A" * 25: 9_000_000 - 24})


@pytest.mark.parametrize("compress", [zstandard.compress, gzip.compress], ids=["zstd", "gzip"])
def test_memory_is_a_cap_on_a_file_that_expands(compress):
    save("in", compress(b">a\n" + b"A" * 150_000_000))
    assert peak_memory("kmers", "in", "-o", "out", "--memory=200M") <= 200 << 20
    assert Path("out").read_bytes() == as_tsv({b"A" * 25: 150_000_000 - 24})


def test_as_a_benchmark_of_a_job_file(cli):
    save("in", texts.fastq(20))
    assert cli(save("uc.conf", "task=benchmark\nbench=kmer\nk=9\ninput=in\noutput=out")).status == 0
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-r-00000"]
    assert Path("out/part-r-00000").read_bytes() == as_tsv(
        oracle.kmers(texts.reads(20), 9, "canonical")
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-k65"], "from 1 to 64"),
        (["-k0"], "from 1 to 64"),
        (["--min-count=3", "--max-count=2"], "above the greatest"),
        (["--memory=10M"], "at least"),
        (["-o", "x", "--histogram", "x"], "same name"),
    ],
)
def test_mistakes(arguments, message, cli):
    status, out, err = cli("kmers", SAMPLE, *arguments)
    assert (status, out, os.listdir()) == (2, b"", [])
    assert message in err


def test_results_do_not_hold_the_buffers_that_they_were_sorted_in():
    save("in", ">r\n" + "ACGGT" * 200_000)
    found = list(fastdoopy.run(KmerJob(25), "in"))
    assert sum(len(each.counts) // 8 for each in found) == 5
    assert sum(memoryview(memoryview(each.words).obj).nbytes for each in found) <= 80


@pytest.mark.parametrize(
    "text",
    [texts.genome([9000, 0, 30, 700, 701, 5]), texts.fastq(90) + texts.fastq(2, length=999)],
    ids=["fasta", "fastq"],
)
def test_large_blocks_reach_a_job_in_parts(text, monkeypatch):
    monkeypatch.setattr(samples, "MOST_BASES", 700)
    fastdoopy.compress(save("in", text), block_size=5000)
    records = oracle.parse(text)
    assert counted("in.uc", k=21) == as_tsv(oracle.kmers(records, 21, "canonical"))

    class Sizes(fastdoopy.MapJob):
        def map(self, batch):
            yield len(batch.bases.data), batch.records

    sizes, starts = zip(*fastdoopy.run(Sizes(), "in.uc"), strict=True)
    assert max(set(sizes) - {999}) == 700
    assert sum(starts) == len(records)


@pytest.mark.parametrize(
    ("kmers", "metadata", "k", "message"),
    [
        ([1], {"k": "5"}, 6, "holds 5-mers, not 6-mers"),
        ([1], None, 65, "from 1 to 64"),
        ([1], None, -1, "from 1 to 64"),
        ([1], None, 40, "needs a column 'kmer_low'"),
        ([1, None], None, 5, "without nulls"),
    ],
)
def test_spelling_refuses_a_table_that_does_not_fit_k(kmers, metadata, k, message):
    found = pyarrow.table({"kmer": pyarrow.array(kmers, pyarrow.uint64())}, metadata=metadata)
    with pytest.raises(fastdoopy.UsageError, match=message):
        fastdoopy.spell_kmers(found, k)
