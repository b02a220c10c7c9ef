"""Tasks write their parts to HDFS, where they are joined into what a local run writes."""

import gzip
import logging
import os
from pathlib import Path

import oracle
import pyarrow.parquet
import pytest
import sample_jobs
import texts
from conftest import save, through

import fastdoopy
from fastdoopy.storage import joining

from .conftest import download, shell, upload
from .test_hdfs_joining import block_lengths

READS, GENOME = texts.fastq(300), texts.genome([30_000, 10, 9000])
RECORDS = oracle.parse(READS) + oracle.parse(GENOME)


@pytest.fixture(autouse=True)
def nothing_is_copied_here(monkeypatch):
    def refuse(parts, sink):
        pytest.fail("the submitter copied the parts")

    monkeypatch.setattr(joining, "TINY_OUTPUT", 0)
    monkeypatch.setattr(joining, "copy_parts", refuse)


@pytest.fixture
def inputs(hdfs):
    genome = f"{hdfs}/genome.uc"
    fastdoopy.compress(save("genome", GENOME), genome, block_size="7K", hdfs_block_size="6K")
    return [upload(READS, f"{hdfs}/reads"), genome]


def joined(path):
    """Returns the bytes of a small file, which must have kept a block for each of several parts."""
    assert len(block_lengths(path)) > 1
    return download(path)


def test_compress(quick_engine, hdfs):
    many = texts.fastq(1200)
    files = {
        "a.fq": READS,
        "b.fa": GENOME,
        "c.bgz": through(["bgzip"], many),
        "d.gz": gzip.compress(many),
    }
    for name, data in files.items():
        upload(data, f"{hdfs}/{name}", 32 << 10)
        fastdoopy.compress(save(name, data), block_size="11K")
    done = fastdoopy.compress_all(
        f"{hdfs}/*", f"{hdfs}/out", engine=quick_engine, block_size="11K", replication=1
    )
    assert [each.records for each in done] == [300, 3, 1200, 1200]
    assert len(block_lengths(done[0].output)) >= 3
    local = [Path(each.output).name for each in done]
    assert download(f"{hdfs}/out/*") == b"".join(Path(name).read_bytes() for name in local)
    assert shell("hdfs", "dfs", "-stat", "%r", f"{hdfs}/out/*").split() == ["1"] * 4


def test_a_failed_compression_resumes(quick_engine, hdfs, tmp_path, monkeypatch, caplog):
    script = f"""
        text=$(mktemp -p {tmp_path} block.XXXXXX) && cat >$text
        [ -e {tmp_path}/fail ] && grep -q '^@last' $text && kill -9 $PPID && exit
        gzip -n <$text
    """
    command = f"sh {save('frail.sh', script).absolute()}"
    io = "{stdin: true, stdout: true}"
    save("frail.yaml", f"compress.cmd: {command}\ndecompress.cmd: gzip -d\nio: {io}")
    monkeypatch.setenv("FASTDOOPY_CODECS", os.getcwd())
    reads = upload(READS + b"@last\nA\n+\nI\n", f"{hdfs}/reads", 28 << 10)

    def count_compressed_blocks(output, **options):
        earlier = len(list(Path().glob("block.*")))
        fastdoopy.compress(reads, output, codec="frail", block_size="11K", **options)
        return len(list(Path().glob("block.*"))) - earlier

    blocks = count_compressed_blocks("here.uc")
    save("fail", "")
    with pytest.raises(fastdoopy.JobError):
        count_compressed_blocks(f"{hdfs}/out.uc", engine=quick_engine)
    assert "the same command will resume" in caplog.text
    assert not fastdoopy.storage.status(f"{hdfs}/out.uc")
    os.unlink("fail")
    caplog.set_level(logging.INFO, "fastdoopy")
    assert 0 < count_compressed_blocks(f"{hdfs}/out.uc", engine=quick_engine) < blocks
    assert "resuming: " in caplog.text
    assert joined(f"{hdfs}/out.uc") == Path("here.uc").read_bytes()


def test_samples_are_stored_read_in_step_and_transformed(quick_engine, hdfs):
    os.mkdir("run")
    mates = texts.reads(900), texts.reads(900, seed=7)
    mates = mates[0], [(name, *mate[1:]) for (name, _, _), mate in zip(*mates, strict=True)]
    files = [
        save(f"run/s_R{number}.fq", oracle.clean_text(records))
        for number, records in enumerate(mates, start=1)
    ]
    options = {"block_size": "20K", "hdfs_block_size": "32K", "md5": True, "pair": True}
    (done,) = fastdoopy.compress_all("run", f"{hdfs}/out", engine=quick_engine, **options)
    assert len(fastdoopy.splits(done.output)) > 2
    fastdoopy.decompress(f"{hdfs}/out", "back")
    assert all(Path("back", file.name).read_bytes() == file.read_bytes() for file in files)

    job = sample_jobs.PairLengths()
    lengths = fastdoopy.run(job, done.output, engine=quick_engine)
    assert list(lengths) == list(fastdoopy.run(job, fastdoopy.open(*files)))
    change = sample_jobs.trim_and_filter
    fastdoopy.transform(change, done.output, f"{hdfs}/t.uc", engine=quick_engine)
    fastdoopy.transform(change, done.output, "here.uc")
    there = save("there.uc", joined(f"{hdfs}/t.uc"))
    assert list(fastdoopy.open(there)) == list(fastdoopy.open("here.uc")) != []


def test_kmers_as_parquet(engine, inputs, hdfs):
    engine.conf = {"mapreduce.job.reduces": "2"}
    fastdoopy.kmers(inputs, f"{hdfs}/kmers.parquet", k=33, engine=engine)
    fastdoopy.kmers(inputs, "here.parquet", k=33)
    there = pyarrow.parquet.ParquetFile(save("there.parquet", joined(f"{hdfs}/kmers.parquet")))
    assert there.num_row_groups > 1
    assert there.read() == pyarrow.parquet.read_table("here.parquet")
    rows = [tuple(row.values()) for row in there.read().to_pylist()]
    digits = bytes.maketrans(b"ACGT", b"0123")
    assert rows == [
        (*divmod(int(kmer.translate(digits), 4), 1 << 64), count)
        for kmer, count in sorted(oracle.kmers(RECORDS, 33, "canonical").items())
    ]


def test_search(quick_engine, inputs, hdfs):
    patterns = {b"short": b"GAATC", b"across blocks": oracle.parse(GENOME)[0][1][6000:15_000]}
    save("patterns", b"".join(b">%s\n%s\n" % pair for pair in patterns.items()))
    fastdoopy.search(inputs, f"{hdfs}/hits.tsv", patterns="patterns", engine=quick_engine)
    fastdoopy.search(inputs, "here.tsv", patterns="patterns")
    table = joined(f"{hdfs}/hits.tsv")
    assert table == Path("here.tsv").read_bytes()
    hits = oracle.hits(RECORDS, {name.split()[0]: each for name, each in patterns.items()}, "both")
    assert table.splitlines()[1:] == [b"%s\t%s\t%s\t%d\t%d" % hit for hit in hits]
