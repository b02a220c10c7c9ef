"""Real HDFS, YARN and Spark. The test cluster is started, unless it is running."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, require

import fastdoopy
from fastdoopy.storage import hadoop_conf

STATE = Path(os.environ.get("FASTDOOPY_CLUSTER_DIR", ROOT / "build/cluster"))


def shell(*command):
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@pytest.fixture(scope="session")
def cluster():
    """The environment of its clients."""
    require("javac", "mvn", "flock")
    was_running = (STATE / "env").exists()
    shell(ROOT / "cluster/start")
    lines = shell("sh", "-c", '. "$0" && env -0', STATE / "env").split("\0")
    exported = dict(line.partition("=")[::2] for line in lines)
    yield {
        name: exported[name]
        for name in ("JAVA_HOME", "HADOOP_HOME", "HADOOP_CONF_DIR", "PATH", "SPARK_LOCAL_IP")
    }
    if not was_running:
        shell(ROOT / "cluster/stop")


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
        "spark.speculation": "true",
        "spark.speculation.quantile": "0.5",
        "spark.speculation.minTaskRuntime": "8s",
        "spark.speculation.efficiency.enabled": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (cluster | {"PYSPARK_PYTHON": sys.executable}).items():
            patch.setenv(name, value)
        session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["hadoop", "spark"])
def engine(request):
    if request.param == "hadoop":
        return fastdoopy.HadoopEngine()
    return fastdoopy.SparkEngine(session=request.getfixturevalue("spark"))


def upload(data, path, block_size=None):
    with fastdoopy.storage.create(path, force=True, block_size=block_size) as sink:
        sink.write(data)
    return path


def download(path):
    return subprocess.run(["hdfs", "dfs", "-cat", path], stdout=subprocess.PIPE, check=True).stdout
