"""Real HDFS, YARN and Spark. The test cluster is started, unless it is running."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from conftest import ROOT, require

import fastdoopy
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.hdfs import java

STATE = Path(os.environ.get("FASTDOOPY_CLUSTER_DIR", ROOT / "build/cluster")).absolute()
# Only our watchdog heeds this. Hadoop's own check could take a slow start for a hang.
SHORT_TIMEOUT = {
    "mapreduce.task.timeout": "5000",
    "mapreduce.task.timeout.check-interval-ms": "600000",
}
UBER = {
    "mapreduce.job.ubertask.enable": "true",
    "mapreduce.job.ubertask.maxmaps": "100",
    "mapreduce.job.reduces": "1",
}


def shell(*command):
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@contextmanager
def running_cluster(state, *options):
    """Gives the environment of its clients, in which the scripts of cluster/ also find it."""
    require("javac", "mvn", "flock")
    was_running = (state / "env").exists()
    in_state = ["env", f"FASTDOOPY_CLUSTER_DIR={state}"]
    shell(*in_state, ROOT / "cluster/start", *options)
    path = f"PATH={os.environ['PATH']}"
    lines = shell("env", "-i", path, "sh", "-c", '. "$0" && env -0 -u PWD', state / "env")
    exported = dict(line.split("=", 1) for line in lines.split("\0") if line)
    try:
        yield exported | {"FASTDOOPY_CLUSTER_DIR": str(state)}
    finally:
        if not was_running:
            shell(*in_state, ROOT / "cluster/stop")


@pytest.fixture(scope="session")
def cluster():
    with running_cluster(STATE) as environment:
        yield environment


@pytest.fixture(autouse=True)
def hdfs(cluster, workspace, monkeypatch):
    """An empty folder on HDFS. Afterwards, no temporary file may be left anywhere."""
    for name, value in cluster.items():
        monkeypatch.setenv(name, value)
    folder = hadoop_conf.on_default(f"test-{os.urandom(4).hex()}", hadoop_conf.load({}))
    system = fastdoopy.storage.file_system(folder)
    system.make_folder(folder)
    home = os.path.dirname(folder)
    before = set(system.children(home))
    yield folder
    left = (set(system.children(home)) - before) | set(system.children(folder))
    system.remove(folder)
    assert not [name for name in left if name.startswith(".fastdoopy")]


@pytest.fixture(scope="session")
def spark(cluster):
    """Two executors in processes of their own."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.locality.wait": "0",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (cluster | {"PYSPARK_PYTHON": sys.executable}).items():
            patch.setenv(name, value)
        session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["hadoop", "spark"])
def engine(request):
    """On Hadoop, each task has a container of its own."""
    if request.param == "hadoop":
        return fastdoopy.HadoopEngine()
    return fastdoopy.SparkEngine(session=request.getfixturevalue("spark"))


@pytest.fixture
def quick_engine(engine):
    """On Hadoop, one JVM starts all the tasks in turn. It has one reducer, and retries nothing."""
    engine.conf = UBER
    return engine


@pytest.fixture
def no_java(monkeypatch):
    monkeypatch.setattr(java, "_command", lambda: None)
    monkeypatch.setattr(java, "_client", java._Client)


def upload(data, path, block_size=None):
    with fastdoopy.storage.create(path, force=True, block_size=block_size) as sink:
        sink.write(data)
    return path


def download(path):
    return subprocess.run(["hdfs", "dfs", "-cat", path], stdout=subprocess.PIPE, check=True).stdout
