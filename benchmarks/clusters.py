"""HDFS, Hadoop and Spark. Run it in a shell that is a client of the test cluster."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from pyspark.sql import SparkSession, functions

import fastdoopy
from benchmarks import datasets
from benchmarks.datasets import SCRATCH
from benchmarks.measure import FASTDOOPY, header, in_turn, row, verdict
from fastdoopy import storage
from fastdoopy.containers.uc import frame
from fastdoopy.containers.uc.entry import BlockEntry, MemberEntry, StreamEntry
from fastdoopy.containers.uc.index import CodecUse, IndexBuilder
from fastdoopy.engines.plan import manifest
from fastdoopy.engines.recovery import split_tasks
from fastdoopy.jobs.count import CountJob
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.splits import default_split_size
from fastdoopy.records.block import Extent
from fastdoopy.storage import hadoop_conf

SET = "art100"


def seconds(call: Callable[[], object], rounds: int = 3) -> float:
    """The median, after one round to warm up."""
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def compare(job: str, ours: float, peer_name: str, peer: float, target: float) -> None:
    row(
        job,
        f"{ours:.3g} s",
        f"{peer_name}: {peer:.3g} s",
        f"{peer / ours:.2f}x",
        verdict(f"{target}x", peer / ours >= target),
    )


def count_bases(path: str, **options) -> dict[str, int]:
    """Decode and count the bases, where `fastdoopy.count` would add up the stored counts."""
    (total,) = fastdoopy.run(CountJob(), path, **options)
    return total


def upload(folder: str) -> None:
    text, compress = datasets.text(SET), f"{FASTDOOPY} compress -q -f -t2"
    ours, local, put = in_turn(
        f"{compress} {text} -o {folder}/reads.uc",
        f"{compress} {text} -o {SCRATCH}",
        f"hdfs dfs -put -f {datasets.archive(SET)} {folder}/put.uc",
        rounds=9,  # the daemons' JIT takes several to warm up
    )
    peer = f"the slower of local compression ({local.seconds:.3g} s) and -put of the archive"
    compare("compress to HDFS", ours.seconds, peer, max(local.seconds, put.seconds), 0.8)


def traffic(folder: str) -> None:
    def loopback_bytes() -> int:
        with open("/proc/net/dev") as file:
            return int(re.search(r"lo: *(\d+)", file.read())[1])

    before = loopback_bytes()
    count_bases(f"{folder}/reads.uc")
    share = (loopback_bytes() - before) / datasets.text(SET).stat().st_size
    row("bytes moved to count", f"{share:.1%} of the text", "", "", verdict("15%", share < 0.15))


def hadoop(folder: str) -> None:
    """In one task, so that it does not share a core with another."""
    engine, path = fastdoopy.HadoopEngine(split_size="1T"), f"{folder}/reads.uc"
    works = []
    for _ in range(3):
        count_bases(path, engine=engine)
        works.append(engine.counters["Map work (ms)"] / 1000)
    local = seconds(lambda: count_bases(path, threads=1))
    compare(
        "count, inside a Hadoop task",
        statistics.median(works),
        "the local engine on one thread",
        local,
        0.8,
    )


def spark(folder: str) -> None:
    keys = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = SparkSession.builder.config(map=keys).getOrCreate()
    engine = fastdoopy.SparkEngine(session=session)
    expected = count_bases(f"{folder}/reads.uc", engine=engine)
    ours = seconds(lambda: count_bases(f"{folder}/reads.uc", engine=engine))

    def by_sql(lines, column: str) -> None:
        bases = functions.col(column)
        without = (
            functions.octet_length(functions.replace(bases, functions.lit(x))) for x in "ACGTN"
        )
        sums = lines.agg(*(functions.sum(functions.octet_length(bases) - rest) for rest in without))
        assert list(sums.first()) == [expected[letter] for letter in "ACGTN"]

    for name, local, target in (
        ("reads.fq.gz", datasets.gzipped(SET), 5),
        ("reads.fq", datasets.text(SET), 2),
    ):
        subprocess.run(["hdfs", "dfs", "-put", local, f"{folder}/{name}"], check=True)
        # No line numbers reach Spark, but in this set only sequence lines hold nothing but bases.
        lines = session.read.text(f"{folder}/{name}").filter(
            functions.col("value").rlike("^[ACGTN]{12}")
        )
        peer = seconds(lambda lines=lines: by_sql(lines, "value"), rounds=1)
        compare("count on Spark, archive", ours, f"spark.read.text, {name}", peer, target)
    frame = session.read.format("fastdoopy").option("columns", "bases").load(f"{folder}/reads.uc")
    row(
        "count on Spark, by SQL on our data source",
        f"{seconds(lambda: by_sql(frame, 'bases'), 1):.3g} s",
        "",
        "",
        "",
    )
    session.stop()


def planning() -> None:
    """A sparse file with a real index: 10 TB in blocks of 8 MiB of text."""
    member = MemberEntry(Extent("fastq", 0, 8 << 20, 25_000), 0, (StreamEntry(280_000, 0),) * 5)
    entry = BlockEntry((member,), 0, True)
    index = IndexBuilder((CodecUse("columnar", {}),), 8 << 20)
    for _ in range(10**13 // entry.stored_size):
        index.add(entry)
    with SCRATCH.open("wb") as file:
        file.write(frame.header("columnar"))
        file.seek(index.blocks * entry.stored_size, os.SEEK_CUR)
        file.writelines(index.finish("fastq", False, 1, {}))
    reads = ReadSet.of(SCRATCH)
    took = seconds(lambda: manifest(split_tasks(reads, reads.splits(default_split_size))), rounds=1)
    row(
        f"plan 10 TB, {index.blocks:,} blocks",
        f"{took:.2f} s",
        "",
        "",
        verdict("seconds", took < 10),
    )
    SCRATCH.unlink()


def main() -> None:
    home = hadoop_conf.on_default(".", hadoop_conf.load({}))
    if not storage.root(home):
        print("Skipped: run cluster/start, and source build/cluster/env.")
        return
    os.environ["PYSPARK_PYTHON"] = sys.executable
    header("Job", "fastdoopy", "Beside", "Speed-up", "Target")
    with storage.scratch_folder(home) as folder:
        for measure in (upload, traffic, hadoop, spark):
            measure(folder)
    planning()
