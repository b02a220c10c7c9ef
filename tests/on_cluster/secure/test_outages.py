"""With Hadoop's stock settings, daemons that stop change no result."""

import logging
import os
import random
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import oracle
import texts
from conftest import COMMAND, save
from sample_jobs import Fivemers, Troubled

import fastdoopy
from fastdoopy import storage
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.hdfs import HdfsFileSystem, connection, writing

from ..conftest import download, shell, upload
from .conftest import audited, stopped

TEXT = texts.fastq(2000)
BLOCK = 2 << 20
# More than a writer keeps comes before the trouble, so that it cannot just start again.
BEFORE = random.Random(1).randbytes(writing.KEPT_SIZE + 2 * BLOCK)
AFTER = random.Random(2).randbytes(2 * BLOCK + 77)


def active_namenode():
    return int(shell("hdfs", "haadmin", "-ns", "alpha", "-getServiceState", "first") != "active\n")


def test_a_datanode_that_is_dead_before_a_write(hdfs, cli, request):
    fastdoopy.compress(save("in", TEXT))
    with stopped("datanode", 0):
        # With three copies, every block is offered the dead DataNode.
        options = "--replication=3", "--hdfs-block-size=32K"
        assert cli("compress", "in", "-o", f"{hdfs}/in.uc", *options).status == 0
        assert download(f"{hdfs}/in.uc") == Path("in.uc").read_bytes()
        request.getfixturevalue("no_java")
        for _ in range(4):  # with two copies, two blocks in three are
            assert storage.read_whole(upload(TEXT, f"{hdfs}/in")) == TEXT


def test_a_datanode_that_dies_during_a_write(hdfs):
    path, halfway = f"{hdfs}/out", BLOCK // 2
    with ExitStack() as trouble:
        with storage.create(path, force=False, replication=3, block_size=BLOCK) as sink:
            sink.write(BEFORE + AFTER[:halfway])
            trouble.enter_context(stopped("datanode", 1))
            sink.write(AFTER[halfway:])
        assert download(path) == storage.read_whole(path) == BEFORE + AFTER


def test_without_java_a_write_resumes_too(hdfs, no_java, caplog):
    path = f"{hdfs}/out"
    caplog.set_level(logging.DEBUG, writing.log.name)
    with (
        audited("append") as appends,
        storage.create(path, force=False, replication=3, block_size=BLOCK) as sink,
        ThreadPoolExecutor(1) as pool,
    ):
        sink.write(BEFORE)
        with stopped("datanode", 2):
            written = pool.submit(sink.write, AFTER)
            while "resuming" not in caplog.text and not written.done():
                time.sleep(0.05)
        written.result()
    assert appends
    assert download(path) == BEFORE + AFTER


def test_a_namenode_that_is_away_for_ten_seconds(second, monkeypatch):
    """One client has started before, and is writing. Another starts meanwhile."""
    monkeypatch.setattr(connection, "CONTACT_TIMEOUT", 300)  # however long the restart takes
    reads = upload(TEXT, f"{second}/reads")
    with (
        storage.create(f"{second}/out", force=False, block_size=BLOCK) as sink,
        ThreadPoolExecutor(2) as pool,
    ):
        sink.write(BEFORE)
        with stopped("namenode", 2):
            written = pool.submit(sink.write, AFTER)
            started = pool.submit(HdfsFileSystem, storage.root(second))
            time.sleep(10)
            assert not written.done()
        written.result()
    assert started.result().open(reads).read(0, len(TEXT)) == TEXT
    assert download(f"{second}/out") == BEFORE + AFTER


def test_a_failover_during_a_command(hdfs):
    text = texts.fastq(500) * 100
    options = ["--codec=zstd", "--block-size=100K", "--hdfs-block-size=512K", "--threads=1"]
    command = [*COMMAND, "compress", "-", "-o", f"{hdfs}/in.uc", *options]
    system = storage.file_system(hdfs)
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(text[: len(text) // 2])
        while not system.children(hdfs):
            assert process.poll() is None
            time.sleep(0.1)
        with stopped("namenode", active_namenode()):
            process.communicate(text[len(text) // 2 :])
    assert process.returncode == 0
    assert shell(*COMMAND, "cat", f"{hdfs}/in.uc").encode() == text


def test_an_outage_and_a_failover_during_a_job(hdfs, second):
    """Its tasks have only tokens, and its input is on the second nameservice."""
    reads = upload(TEXT, f"{second}/reads")
    job, engine = Troubled(os.getcwd(), "hang", phases=["map"]), fastdoopy.HadoopEngine()
    with ThreadPoolExecutor(1) as pool, audited("open") as opened:
        running = pool.submit(lambda: list(fastdoopy.run(job, reads, engine=engine)))
        active = active_namenode()
        while not Path("map hang").exists() and not running.done():
            time.sleep(0.05)
        with stopped("namenode", active):
            with stopped("namenode", 1 - active):
                Path("go on").touch()
                time.sleep(10)
            assert running.result() == Fivemers.expected([oracle.parse(TEXT)])
    assert "Failed map tasks" not in engine.counters
    assert any("auth:TOKEN" in user and path.endswith("/reads") for user, path in opened)


def test_a_namenode_that_hangs_is_passed_over(hdfs, monkeypatch):
    monkeypatch.setattr(connection, "CONTACT_TIMEOUT", 6)
    monkeypatch.setattr(hadoop_conf, "_submitters_keys", {})  # a task outwaits a slow machine
    with socket.create_server(("127.0.0.1", 0)) as hung:
        keys = {
            "dfs.ha.namenodes.alpha": "hung,first,second",
            "dfs.namenode.rpc-address.alpha.hung": f"127.0.0.1:{hung.getsockname()[1]}",
        }
        conf = hadoop_conf.load(keys)
        monkeypatch.setattr(hadoop_conf, "load", lambda _: conf)
        assert HdfsFileSystem("hdfs://alpha").exists(hdfs)
