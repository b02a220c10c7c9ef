"""One job gives one result on every engine, whatever goes wrong on the way."""

import gzip
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import communities
import oracle
import psutil
import pytest
import sample_jobs
import texts
from conftest import ROOT, save
from sample_jobs import Failing, Fivemers, Names, Troubled

import fastdoopy
from fastdoopy.reading.read_set import ReadSet

from .conftest import SHORT_TIMEOUT, UBER, download, shell, upload

READS, GENOME = texts.fastq(300), texts.genome([30_000, 10, 9000])
OTHER_READS = texts.fastq(300, seed=2)
RECORDS = [oracle.parse(text) for text in (READS, GENOME, OTHER_READS)]
TWO_REDUCERS = {"mapreduce.job.reduces": "2"}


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


@pytest.fixture
def reads(hdfs):
    """The reads, in two splits."""
    return upload(READS, f"{hdfs}/reads", 40 << 10)


def test_the_same_results_as_on_local_threads(engine, inputs):
    def both(job):
        results = list(fastdoopy.run(job, inputs, engine=engine))
        assert results == list(fastdoopy.run(job, inputs))
        return results

    records = [record for each in RECORDS for record in each]
    assert len(fastdoopy.splits(inputs)) >= 7
    engine.conf = TWO_REDUCERS
    assert both(Fivemers()) == Fivemers.expected(RECORDS)
    engine.conf = UBER
    assert fastdoopy.count(inputs, engine=engine) == oracle.count(records)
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


def test_each_reducer_takes_its_run_of_partitions(engine, reads):
    runs = list(engine.run_finishing(Lopsided(), ReadSet.of(reads), None, finish=list))
    assert runs == [list(range(256)), list(range(256, 1024))]


def test_local_files_and_the_users_own_codecs_reach_the_nodes(quick_engine, monkeypatch):
    save(
        "mine.yaml", "compress.cmd: gzip\ndecompress.cmd: gzip -d\nio: {stdin: true, stdout: true}"
    )
    monkeypatch.setenv("FASTDOOPY_CODECS", os.getcwd())
    fastdoopy.compress(save("in", READS), codec="mine")
    paths = ["in.uc", save("empty", b""), save("other.gz", gzip.compress(OTHER_READS))]
    assert fastdoopy.count(paths, engine=quick_engine) == oracle.count(RECORDS[0] + RECORDS[2])


def test_tasks_that_are_killed_or_hang_count_nothing_twice(engine, reads, tmp_path):
    engine.conf = SHORT_TIMEOUT
    job = Troubled(tmp_path, "die", "hang")
    assert list(fastdoopy.run(job, reads, engine=engine)) == Fivemers.expected(RECORDS[:1])
    assert {"map die", "map hang", "reduce die", "reduce hang"} <= set(os.listdir())
    assert not Path("went on").exists()
    if isinstance(engine, fastdoopy.HadoopEngine):
        assert min(engine.counters[f"Failed {phase} tasks"] for phase in ("map", "reduce")) >= 2


class Slow(fastdoopy.MapJob):
    """It outlasts the timeout: on one input by sleeping at each batch, and on the other at work."""

    def __init__(self, folder):
        self.folder = folder

    def map(self, batch):
        if batch.first_record == 0:  # a second attempt would fail here
            (self.folder / f"began {batch.source}").touch(exist_ok=False)
            if batch.source == 1:
                subprocess.run(["timeout", "16", "sh", "-c", "while :; do :; done"])
        if batch.source == 0:
            time.sleep(2)
        yield len(batch)


def test_slow_tasks_are_left_alone_and_their_progress_is_true(engine, hdfs, tmp_path):
    paths = [f"{hdfs}/{name}.uc" for name in "ab"]
    for path in paths:
        assert fastdoopy.compress(save("in", READS), path, block_size="9K").blocks == 8
    keys = {"mapreduce.task.timeout": "12000", "mapreduce.task.timeout.check-interval-ms": "500"}
    engine.conf, engine.split_size, shares = keys, 1 << 20, []  # a task for each input

    def progress(done, total):
        shares.append(done / total)

    assert sum(fastdoopy.run(Slow(tmp_path), paths, engine=engine, progress=progress)) == 600
    assert min(shares) == 0
    if isinstance(engine, fastdoopy.HadoopEngine):  # Spark counts whole tasks
        assert len({share for share in shares if 0 < share < 1} - {0.5}) >= 2


@contextmanager
def stalled_run(engine, reads, trouble="hang"):
    """Runs a job whose first map task waits until the block ends."""
    with ThreadPoolExecutor(1) as pool:
        job = Troubled(os.getcwd(), trouble, phases=["map"])
        running = pool.submit(lambda: list(fastdoopy.run(job, reads, engine=engine)))
        try:
            while not Path(f"map {trouble}").exists() and not running.done():
                time.sleep(0.05)
            yield running
        finally:
            Path("go on").touch()
        assert running.result() == Fivemers.expected(RECORDS[:1])


def test_a_datanode_that_stops_changes_nothing(quick_engine, inputs):
    """Tasks that start later are still offered the dead DataNode for their blocks."""
    try:
        with stalled_run(quick_engine, inputs[0]):
            shell(ROOT / "cluster/datanode", "stop", 0)
    finally:
        shell(ROOT / "cluster/datanode", "start", 0)


def test_speculation_replaces_a_task_that_loops_for_ever(reads):
    keys = {"mapreduce.map.speculative": "true", "mapreduce.job.reduces": "1"}
    engine = fastdoopy.HadoopEngine(conf=keys)
    with stalled_run(engine, reads, "spin") as running:
        running.result()
        assert not Path("went on").exists()  # another attempt won
    assert engine.counters["Killed map tasks"] >= 1


def test_a_job_outlives_its_client_and_errors_in_polling(reads, monkeypatch, caplog):
    engine, refused = fastdoopy.HadoopEngine(conf=UBER), []
    system = type(fastdoopy.storage.file_system(reads))
    children = system.children

    def refuse_failures(self, folder):
        if folder.endswith("/failures"):
            refused.append(folder)
            raise fastdoopy.StorageError("the NameNode is away")
        return children(self, folder)

    monkeypatch.setattr(system, "children", refuse_failures)
    with stalled_run(engine, reads):
        while not engine.job_id:
            time.sleep(0.05)
        (client,) = [each for each in psutil.Process().children() if "-mapper" in each.cmdline()]
        client.kill()
    assert refused
    assert f"lost touch with {engine.job_id}" in caplog.text
    assert engine.counters["Launched reduce tasks"] > 0


def test_a_jobs_own_error_is_shown(quick_engine, inputs):
    with pytest.raises(fastdoopy.JobError, match="ZeroDivisionError: my own mistake") as caught:
        list(fastdoopy.run(Failing(), inputs[1], engine=quick_engine))
    assert "in map" in caught.value.__notes__[0]


def test_a_bad_record_is_reported_with_its_line(quick_engine, hdfs):
    path = upload(READS + b"@b\nAC\n+\nIII\n" + READS[:2000], f"{hdfs}/bad", 40 << 10)
    with pytest.raises(fastdoopy.FormatError, match=f"{path}, line 1204: the quality has 3"):
        fastdoopy.count(path, engine=quick_engine)


def test_a_wrong_guess_is_rerun(quick_engine, hdfs):
    text = b"@real\n%s\n+\n%s" % (b"C" * 7 * 3000, b"@x\nAA\n+\nII\n" * 3000)
    counts = fastdoopy.count(upload(text, f"{hdfs}/tricky", 30 << 10), engine=quick_engine)
    assert counts == oracle.count(oracle.parse(text))


@pytest.mark.parametrize(
    "outputs",
    [
        {"output": "out.tsv"},
        {"output": "out.tsv", "counts": True, "by_input": True},
        {"reads": "out.fq", "invert": True},
    ],
)
def test_search_with_edits_gives_the_local_files(quick_engine, inputs, outputs):
    patterns = ["GAATCGTA", RECORDS[1][0][1][6000:15_000].decode()]
    sources, written = inputs[:1] if "reads" in outputs else inputs[:2], []
    for each in (quick_engine, "local"):
        fastdoopy.search(sources, sequences=patterns, edits=1, engine=each, force=True, **outputs)
        written.append(next(Path().glob("out.*")).read_bytes())
    assert written[0] == written[1]
    assert written[0].count(b"\n") > 2


def test_binning_gives_the_local_files(quick_engine, hdfs):
    (reads, mates), truth = communities.sequence(communities.species(2), 4000, paired=True)
    options = {"truth": truth, "write_reads": True}
    local = fastdoopy.bin(reads, mates, output="bins", **options)
    fastdoopy.compress(reads, f"{hdfs}/1.uc", block_size="50K")
    assert (
        fastdoopy.bin(f"{hdfs}/1.uc", mates, output=f"{hdfs}/bins", engine=quick_engine, **options)
        == local
    )
    for name in ("bins.tsv", "bin-1_2.fasta", "bin-2_1.fasta"):
        assert download(f"{hdfs}/bins/{name}") == Path("bins", name).read_bytes()


@pytest.mark.parametrize("metric", ["cosine", "jensen-shannon"])
def test_comparing_gives_the_local_scores(quick_engine, inputs, metric):
    options = {"k": 7, "metric": metric}
    found = fastdoopy.compare(inputs, engine=quick_engine, **options).similarities
    assert (found == fastdoopy.compare(inputs, **options).similarities).all()
    assert 0 < found[0, 1] < 1


def test_stats_and_their_report(quick_engine, inputs):
    rows = fastdoopy.stats(inputs, report="there", engine=quick_engine)
    assert rows == fastdoopy.stats(inputs, report="here")
    assert [row.records for row in rows] == [len(records) for records in RECORDS]
    for file in Path("here").iterdir():
        assert Path("there", file.name).read_bytes() == file.read_bytes()
