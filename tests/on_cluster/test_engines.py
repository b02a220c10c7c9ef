"""One job gives one result on every engine, whatever goes wrong on the way."""

import gzip
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import communities
import oracle
import pytest
import sample_jobs
import texts
from conftest import ROOT, save, through
from sample_jobs import Failing, Fivemers, Names, Troubled

import fastdoopy
from fastdoopy.reading.read_set import ReadSet

from .conftest import download, shell, upload

READS, GENOME = texts.fastq(300), texts.genome([30_000, 10, 9000])
OTHER_READS = texts.fastq(300, seed=2)
RECORDS = [oracle.parse(text) for text in (READS, GENOME, OTHER_READS)]


@pytest.fixture
def inputs(hdfs):
    """Our blocks, and the plain file's records, straddle HDFS blocks."""
    fastdoopy.compress(
        save("reads", READS), f"{hdfs}/reads, #1.uc", block_size="9K", hdfs_block_size="6K"
    )
    fastdoopy.compress(
        save("genome", GENOME), f"{hdfs}/genome.uc", block_size="7K", hdfs_block_size="6K"
    )
    return [
        f"{hdfs}/reads, #1.uc",
        f"{hdfs}/genome.uc",
        upload(OTHER_READS, f"{hdfs}/reads.fq", 40 << 10),
    ]


def test_the_same_results_as_on_local_threads(engine, inputs):
    def both(job):
        results = list(fastdoopy.run(job, inputs, engine=engine))
        assert results == list(fastdoopy.run(job, inputs))
        return results

    records = [record for each in RECORDS for record in each]
    assert len(fastdoopy.splits(inputs)) >= 7
    assert (
        fastdoopy.count(inputs, engine=engine) == fastdoopy.count(inputs) == oracle.count(records)
    )
    assert both(Fivemers()) == Fivemers.expected(RECORDS)
    assert both(Names()) == [name for name, _, _ in records]
    assert dict(both(sample_jobs.by_first_bases())) == sample_jobs.expected_by_first_bases(records)


class Lopsided(fastdoopy.Job):
    """Its first partitions have most of the work, and its results are the partitions' numbers."""

    partitions = 1024

    def map(self, batch):
        return []

    def share_before(self, partition):
        return (partition / self.partitions) ** 0.5

    def reduce(self, partition, values):
        yield partition


def test_each_reducer_takes_its_run_of_partitions(engine, hdfs):
    reads = ReadSet.of(upload(READS, f"{hdfs}/reads", len(READS) // 1024 * 512 + 512))
    runs = list(engine.run_finishing(Lopsided(), reads, None, finish=list))
    assert runs == [list(range(256)), list(range(256, 1024))]


def test_local_files_and_the_users_own_codecs_reach_the_nodes(engine, monkeypatch):
    save(
        "mine.yaml", "compress.cmd: gzip\ndecompress.cmd: gzip -d\nio: {stdin: true, stdout: true}"
    )
    monkeypatch.setenv("FASTDOOPY_CODECS", os.getcwd())
    fastdoopy.compress(save("in", READS), codec="mine")
    paths = ["in.uc", save("empty", b""), save("other.gz", gzip.compress(OTHER_READS))]
    assert fastdoopy.count(paths, engine=engine) == oracle.count(RECORDS[0] + RECORDS[2])


def test_tasks_that_are_killed_count_nothing_twice(engine, inputs, tmp_path):
    results = list(fastdoopy.run(Troubled(tmp_path, "die"), inputs[:1], engine=engine))
    assert results == Fivemers.expected(RECORDS[:1])
    assert {"map", "reduce"} <= set(os.listdir())
    if isinstance(engine, fastdoopy.HadoopEngine):
        assert engine.counters["Failed map tasks"] == engine.counters["Failed reduce tasks"] == 1


@contextmanager
def stalled_run(engine, inputs):
    """Runs a job whose first map task waits until the block ends."""
    with ThreadPoolExecutor(1) as pool:
        job = Troubled(os.getcwd(), "stall")
        running = pool.submit(lambda: list(fastdoopy.run(job, inputs, engine=engine)))
        try:
            while not Path("map").exists() and not running.done():
                time.sleep(0.05)
            yield running
        finally:
            Path("go on").touch()
        assert running.result() == Fivemers.expected(RECORDS[: len(inputs)])


def test_a_datanode_that_stops_changes_nothing(engine, inputs):
    try:
        with stalled_run(engine, inputs):
            shell(ROOT / "cluster/datanode", "stop", 0)
    finally:
        shell(ROOT / "cluster/datanode", "start", 0)


def test_a_speculative_attempt_counts_once(inputs):
    keys = {
        "mapreduce.map.speculative": "true",
        "mapreduce.job.speculative.retry-after-no-speculate": "200",
    }
    engine = fastdoopy.HadoopEngine(conf=keys)
    with stalled_run(engine, inputs[:1]) as running:
        running.result()
        assert not Path("went on").exists()  # another attempt won
    assert engine.counters["Killed map tasks"] >= 1


def test_a_jobs_own_error_is_shown(engine, inputs):
    engine.conf = {"mapreduce.map.maxattempts": "2"}
    with pytest.raises(fastdoopy.JobError, match="ZeroDivisionError: my own mistake") as caught:
        list(fastdoopy.run(Failing(), inputs[1], engine=engine))
    assert "in map" in caught.value.__notes__[0]


def test_a_bad_record_is_reported_with_its_line(engine, hdfs):
    path = upload(READS + b"@b\nAC\n+\nIII\n" + READS[:2000], f"{hdfs}/bad", 40 << 10)
    with pytest.raises(fastdoopy.FormatError, match=f"{path}, line 1204: the quality has 3"):
        fastdoopy.count(path, engine=engine)


def test_a_wrong_guess_is_rerun(engine, hdfs):
    text = b"@real\n%s\n+\n%s" % (b"C" * 7 * 3000, b"@x\nAA\n+\nII\n" * 3000)
    counts = fastdoopy.count(upload(text, f"{hdfs}/tricky", 30 << 10), engine=engine)
    assert counts == oracle.count(oracle.parse(text))


def test_compressing_on_the_cluster_gives_the_local_archives(engine, hdfs):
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
        f"{hdfs}/*", f"{hdfs}/out", engine=engine, block_size="11K", replication=1
    )
    assert [each.records for each in done] == [300, 3, 1200, 1200]
    local = [Path(each.output).name for each in done]
    assert download(f"{hdfs}/out/*") == b"".join(Path(name).read_bytes() for name in local)
    assert shell("hdfs", "dfs", "-stat", "%r", f"{hdfs}/out/*").split() == ["1"] * 4


def test_samples_are_stored_read_in_step_and_transformed(engine, hdfs):
    os.mkdir("run")
    mates = texts.reads(900), texts.reads(900, seed=7)
    mates = mates[0], [(name, *mate[1:]) for (name, _, _), mate in zip(*mates, strict=True)]
    files = [
        save(f"run/s_R{number}.fq", oracle.clean_text(records))
        for number, records in enumerate(mates, start=1)
    ]
    options = {"block_size": "20K", "hdfs_block_size": "16K", "md5": True, "pair": True}
    (done,) = fastdoopy.compress_all("run", f"{hdfs}/out", engine=engine, **options)
    assert len(fastdoopy.splits(done.output)) > 3
    fastdoopy.decompress(f"{hdfs}/out", "back")
    assert all(Path("back", file.name).read_bytes() == file.read_bytes() for file in files)

    job = sample_jobs.PairLengths()
    assert list(fastdoopy.run(job, done.output, engine=engine)) == list(
        fastdoopy.run(job, fastdoopy.open(*files))
    )
    fastdoopy.transform(sample_jobs.trim_and_filter, done.output, f"{hdfs}/t.uc", engine=engine)
    fastdoopy.transform(sample_jobs.trim_and_filter, done.output, "here.uc")
    assert list(fastdoopy.open(f"{hdfs}/t.uc")) == list(fastdoopy.open("here.uc")) != []


def test_kmers_and_search(engine, inputs):
    records = [record for each in RECORDS[:2] for record in each]
    fastdoopy.kmers(inputs[:2], "kmers.tsv", k=33, engine=engine)
    counts = sorted(oracle.kmers(records, 33, "canonical").items())
    assert Path("kmers.tsv").read_bytes() == b"".join(b"%s\t%d\n" % pair for pair in counts)

    patterns = {b"short": b"GAATC", b"across blocks": RECORDS[1][0][1][6000:15_000]}
    hits = oracle.hits(records, {name.split()[0]: each for name, each in patterns.items()}, "both")
    save("patterns", b"".join(b">%s\n%s\n" % pair for pair in patterns.items()))
    fastdoopy.search(inputs[:2], "hits.tsv", patterns="patterns", engine=engine)
    assert Path("hits.tsv").read_bytes().splitlines()[1:] == [
        b"%s\t%s\t%s\t%d\t%d" % hit for hit in hits
    ]


@pytest.mark.parametrize(
    "outputs",
    [
        {"output": "out.tsv"},
        {"output": "out.tsv", "counts": True, "by_input": True},
        {"reads": "out.fq", "invert": True},
    ],
)
def test_search_with_edits_gives_the_local_files(engine, inputs, outputs):
    patterns = ["GAATCGTA", RECORDS[1][0][1][6000:15_000].decode()]
    sources, written = inputs[:1] if "reads" in outputs else inputs[:2], []
    for each in (engine, "local"):
        fastdoopy.search(sources, sequences=patterns, edits=1, engine=each, force=True, **outputs)
        written.append(next(Path().glob("out.*")).read_bytes())
    assert written[0] == written[1]
    assert written[0].count(b"\n") > 2


def test_binning_gives_the_local_files(engine, hdfs):
    (reads, mates), truth = communities.sequence(communities.species(2), 4000, paired=True)
    options = {"truth": truth, "write_reads": True}
    local = fastdoopy.bin(reads, mates, output="bins", **options)
    fastdoopy.compress(reads, f"{hdfs}/1.uc", block_size="50K")
    assert (
        fastdoopy.bin(f"{hdfs}/1.uc", mates, output=f"{hdfs}/bins", engine=engine, **options)
        == local
    )
    for name in ("bins.tsv", "bin-1_2.fasta", "bin-2_1.fasta"):
        assert download(f"{hdfs}/bins/{name}") == Path("bins", name).read_bytes()


@pytest.mark.parametrize("metric", ["cosine", "jensen-shannon"])
def test_comparing_gives_the_local_scores(engine, inputs, metric):
    options = {"k": 7, "metric": metric}
    found = fastdoopy.compare(inputs, engine=engine, **options).similarities
    assert (found == fastdoopy.compare(inputs, **options).similarities).all()
    assert 0 < found[0, 1] < 1


def test_stats_and_their_report(engine, inputs):
    rows = fastdoopy.stats(inputs, report="there", engine=engine)
    assert rows == fastdoopy.stats(inputs, report="here")
    assert [row.records for row in rows] == [len(records) for records in RECORDS]
    for file in Path("here").iterdir():
        assert Path("there", file.name).read_bytes() == file.read_bytes()
