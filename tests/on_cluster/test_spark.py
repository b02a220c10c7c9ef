import gzip
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import oracle
import pyspark
import pytest
import texts
from conftest import COMMAND, save
from pyspark.errors import PySparkException

import fastdoopy

from .conftest import shell, upload

READS, MATES = texts.reads(300), texts.reads(300, mate=2)
TEXT = oracle.clean_text(READS)


def as_text(records):
    return [tuple(field.decode() for field in record if field is not None) for record in records]


def table(frame):
    return [tuple(row) for row in frame.collect()]


def test_the_data_source_needs_no_registering(spark, hdfs):
    genome = texts.genome([30_000, 10, 900])
    fastdoopy.compress(
        save("genome", genome), f"{hdfs}/genome.uc", block_size="5K", hdfs_block_size="4K"
    )
    source = spark.read.format("fastdoopy")
    frame = source.load(f"{os.path.basename(hdfs)}/genome.uc")
    assert (frame.columns, table(frame)) == (["names", "bases"], as_text(oracle.parse(genome)))
    frame = source.load(
        [
            upload(TEXT, f"{hdfs}/reads", 20 << 10),
            save("in.gz", gzip.compress(TEXT)).absolute().as_uri(),
        ]
    )
    assert (frame.rdd.getNumPartitions(), table(frame)) == (5, as_text(READS * 2))
    assert frame.filter("bases like '%N%'").count() == 2 * sum(b"N" in read[1] for read in READS)


def test_columns_and_mates(spark, hdfs):
    for name, reads, size in (("1", READS, "9K"), ("2", MATES, "7K")):
        fastdoopy.compress(
            save(name, oracle.clean_text(reads)), f"{hdfs}/{name}.uc", block_size=size
        )
    options = {"mates": f"{hdfs}/2.uc", "columns": "bases", "splitSize": "5K"}
    frame = spark.read.format("fastdoopy").options(**options).load(f"{hdfs}/1.uc")
    assert frame.columns == ["bases", "mate_bases"]
    assert table(frame) == as_text(
        (read[1], mate[1]) for read, mate in zip(READS, MATES, strict=True)
    )
    with pytest.raises(PySparkException, match="did you mean columns"):
        spark.read.format("fastdoopy").option("column", "bases").load(f"{hdfs}/1.uc")


def test_tasks_prefer_the_hosts_of_their_blocks(spark, hdfs):
    splits = fastdoopy.splits(upload(TEXT, f"{hdfs}/reads", 20 << 10))
    with ExitStack() as stack:
        tasks = [fastdoopy.Task(None, each.path, each.start, each.end) for each in splits]
        tasks = fastdoopy.SparkEngine().task_lines(spark, tasks, stack)._jrdd.rdd()
        hosts = [
            tasks.context().getPreferredLocs(tasks, number).head().host() for number in range(4)
        ]
    assert hosts == ["127.0.0.1"] * 4


def test_on_yarn_from_the_command_line(hdfs):
    keys = {
        "spark.master": "yarn",
        "spark.yarn.jars": f"local:{Path(pyspark.__file__).with_name('jars')}/*",
        "spark.executor.memory": "512m",
        "spark.ui.enabled": "false",
    }
    save("spark.conf", "".join(f"{key}={value}\n" for key, value in keys.items()))
    arguments = [
        upload(TEXT, f"{hdfs}/reads", 20 << 10),
        "--engine=spark",
        "--conf=spark.conf",
        "--queue=research",
    ]
    name = os.path.basename(hdfs)
    done = subprocess.run(
        [*COMMAND, "count", *arguments, f"--job-name={name}"], stdout=subprocess.PIPE, text=True
    )
    assert done.stdout == "".join(
        f"{letter}\t{count}\n" for letter, count in oracle.count(READS).items()
    )
    listed = shell("yarn", "application", "-list", "-appStates", "FINISHED", "-appTypes", "SPARK")
    assert any(name in line and "research" in line for line in listed.splitlines())


def test_large_results_reach_the_driver_in_parts_and_in_order(spark, monkeypatch):
    monkeypatch.setattr("fastdoopy.engines.spark.FETCH_SIZE", 100_000)
    engine = fastdoopy.SparkEngine(session=spark)
    found = fastdoopy.kmer_batches(save("in", texts.fastq(300)), k=21, engine=engine).read_all()
    assert found == fastdoopy.kmer_batches("in", k=21).read_all()
    assert found.nbytes > 300_000
