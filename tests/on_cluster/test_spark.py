import gzip
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import mapping
import oracle
import psutil
import pyspark
import pytest
import texts
from conftest import COMMAND, ROOT, missing, require, save
from pyspark.errors import PySparkException

import fastdoopy
from fastdoopy.engines import pickling
from fastdoopy.engines.spark import results
from fastdoopy.runtime import processes

from .conftest import SHORT_TIMEOUT, shell, upload

READS, MATES = texts.reads(300), texts.reads(300, mate=2)
TEXT = oracle.clean_text(READS)
JARS = Path(pyspark.__file__).with_name("jars")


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
        tasks = fastdoopy.SparkEngine().task_lines(spark, tasks, stack)()._jrdd.rdd()
        hosts = [
            tasks.context().getPreferredLocs(tasks, number).head().host() for number in range(4)
        ]
    assert hosts == ["127.0.0.1"] * 4


def on_yarn(hdfs, *arguments):
    """The command line for a job on YARN, which is named like the test's folder."""
    keys = {
        "spark.master": "yarn",
        "spark.yarn.jars": f"local:{JARS}/*",
        "spark.executor.memory": "512m",
        "spark.executor.instances": "1",
        "spark.ui.enabled": "false",
    }
    save("spark.conf", "".join(f"{key}={value}\n" for key, value in keys.items()))
    options = ["--engine=spark", "--conf=spark.conf", f"--job-name={os.path.basename(hdfs)}"]
    return [*COMMAND, *arguments, *options]


def line_in_yarn(hdfs):
    listed = shell("yarn", "application", "-list", "-appStates", "ALL", "-appTypes", "SPARK")
    return "".join(line for line in listed.splitlines() if os.path.basename(hdfs) in line)


@contextmanager
def in_foreground(command):
    """Starts a command in a group of its own, as a shell does, for Ctrl-C to be sent to."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            yield process
        finally:
            process.terminate()


def interrupt(process):
    """Presses Ctrl-C, and returns what is then printed, once all of the processes have ended."""
    os.killpg(process.pid, signal.SIGINT)
    printed = process.communicate(timeout=180)[1]  # the JVM too holds this pipe
    assert process.returncode == 130
    return printed


def test_on_yarn_from_the_command_line(hdfs):
    path = upload(TEXT, f"{hdfs}/reads", 40 << 10)
    printed = shell(*on_yarn(hdfs, "count", path, "--queue=research"))
    assert printed == "".join(
        f"{letter}\t{count}\n" for letter, count in oracle.count(READS).items()
    )
    assert re.search("research.*SUCCEEDED", line_in_yarn(hdfs))


def test_ctrl_c_kills_the_application_quietly(hdfs, tmp_path, monkeypatch):
    stall = f"sh -c 'touch {tmp_path}/began; exec sleep 300'"
    save(
        "stall.yaml",
        f"compress.cmd: {stall}\ndecompress.cmd: cat\nio: {{stdin: true, stdout: true}}",
    )
    monkeypatch.setenv("FASTDOOPY_CODECS", os.getcwd())
    command = on_yarn(hdfs, "compress", upload(TEXT, f"{hdfs}/reads"), "--codec=stall")
    with in_foreground(command) as process:
        while not Path("began").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        printed = interrupt(process)
    assert not re.search("ERROR|Traceback|Exception", printed)
    application, *columns = line_in_yarn(hdfs).split()
    assert "KILLED" in columns
    staged = fastdoopy.storage.file_system(hdfs).children(f"{os.path.dirname(hdfs)}/.sparkStaging")
    assert application not in staged


def test_ctrl_c_while_spark_starts_leaves_no_jvm():
    command = [*COMMAND, "count", save("in", TEXT), "--engine=spark"]
    with in_foreground(command) as process:
        while not psutil.Process(process.pid).children():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        assert not re.search("ERROR|Traceback|Exception", interrupt(process))


@pytest.mark.parametrize(
    ("variables", "conf"),
    [
        ({"SPARK_REMOTE": "sc://localhost"}, {}),
        ({}, {"spark.remote": "sc://localhost"}),
        ({}, {"spark.api.mode": "connect"}),
    ],
)
def test_spark_connect_is_refused(variables, conf, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(fastdoopy.UsageError, match="cannot use Spark Connect"):
        fastdoopy.count(save("in", TEXT), engine="spark", conf=conf)


def test_spark_3_5(hdfs, monkeypatch):
    """The folder that FASTDOOPY_SPARK_3 names holds pyspark 3.5, from pip install --target."""
    if not (folder := os.environ.get("FASTDOOPY_SPARK_3")):
        missing("FASTDOOPY_SPARK_3 is not set")
    monkeypatch.setenv("PYTHONPATH", f"{folder}:{ROOT / 'tests'}")
    monkeypatch.setenv("SPARK_HOME", f"{folder}/pyspark")
    path = upload(TEXT, f"{hdfs}/reads", 40 << 10)
    assert shell(sys.executable, Path(__file__).with_name("on_spark_3.py"), path) == "passed\n"


def test_a_mapper_that_hangs_is_ended_and_run_again(spark, tmp_path):
    require("minimap2", "samtools")
    mapping.simulate()
    hang = f"[ -e reads.fq ] && mkdir {tmp_path}/hung && echo $$ >{tmp_path}/pid && exec sleep 300"
    options = {"reference": "ref.fa", "mapper": "minimap2", "index_dir": "indexes"}
    engine = fastdoopy.SparkEngine(session=spark, conf=SHORT_TIMEOUT)
    fastdoopy.align(
        "1.fq", output="there.bam", mapper_path=mapping.wrapper(hang), engine=engine, **options
    )
    assert not psutil.pid_exists(int(Path("pid").read_text()))
    fastdoopy.align("1.fq", output="here.bam", **options)
    assert Path("there.bam").read_bytes() == Path("here.bam").read_bytes()


def test_large_results_reach_the_driver_in_parts_and_in_order(spark, monkeypatch):
    monkeypatch.setattr(results, "FETCH_SIZE", 100_000)
    engine = fastdoopy.SparkEngine(session=spark, split_size="20K")
    found = fastdoopy.kmer_batches(save("in", texts.fastq(300)), k=21, engine=engine).read_all()
    assert found == fastdoopy.kmer_batches("in", k=21).read_all()
    assert found.nbytes > 300_000


def test_a_tasks_results_are_those_of_one_attempt():
    def attempt(task, *values):
        return list(results.cut_stream(task, [(0, value) for value in values]))

    def fetched(chunks):
        return list(pickling.split_frames(results.join_streams(chunks, 2)))

    ones, twos = b"1" * results.CHUNK_SIZE, b"2" * results.CHUNK_SIZE
    first, second, other = attempt(0, ones, ones), attempt(0, twos, twos), attempt(1)
    assert fetched(first + other) == [ones, ones]
    assert fetched(second + other) == [twos, twos]
    for mixed in first[:1] + second[1:] + other, first[:-1] + other, first:
        with pytest.raises(fastdoopy.JobError, match="other results when run again"):
            fetched(mixed)


def test_results_take_few_jobs_and_little_of_a_workers_memory(spark):
    def mebibytes(count):
        yield from (bytes([number % 256]) * (1 << 20) for number in range(count))

    def peak_memory(_):
        yield resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10

    def jobs_so_far():
        return spark.sparkContext._jsc.sc().dagScheduler().numTotalJobs()

    def run(function, arguments):
        tasks = [fastdoopy.Task(argument) for argument in arguments]
        return fastdoopy.SparkEngine(session=spark).run_tasks(fastdoopy.Work("", function), tasks)

    before = jobs_so_far()
    assert list(run(range, range(6))) == [number for each in range(6) for number in range(each)]
    assert jobs_so_far() == before + 1
    usual = max(run(peak_memory, range(4)))
    assert [each[-1] for each in run(mebibytes, [300, 0, 2])] == [*range(256), *range(44), 0, 1]
    assert max(run(peak_memory, range(4))) < usual + (100 << 20)


def test_temporary_files_go_in_sparks_own_folders(spark):
    def folders(_):
        with processes.private_folder() as folder:
            yield str(folder.parent), os.environ["SPARK_LOCAL_DIRS"]

    engine = fastdoopy.SparkEngine(session=spark)
    ((ours, sparks),) = engine.run_tasks(fastdoopy.Work("", folders), [fastdoopy.Task(None)])
    assert ours in sparks.split(",")
    assert ours != tempfile.gettempdir()
