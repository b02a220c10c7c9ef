"""What our HDFS client adds to hdfs-native, as far as a healthy cluster can show it."""

import logging
import os
import random
import shutil
from pathlib import Path

import hdfs_native
import pytest

import fastdoopy
from fastdoopy import storage
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.hdfs import HdfsFileSystem, java, reading, writing
from fastdoopy.storage.hdfs.connection import address

from .conftest import shell, upload
from .test_hdfs_joining import PLACEMENT, concatenate

DATA = random.Random(1).randbytes(5000)


@pytest.mark.parametrize(
    ("url", "plain", "with_tokens"),
    [
        ("hdfs://localhost", "hdfs://localhost:8020", "hdfs://127.0.0.1:8020"),
        ("hdfs://localhost:9000/a", "hdfs://localhost:9000/a", "hdfs://127.0.0.1:9000/a"),
        ("hdfs://single", "hdfs://localhost:9001", "hdfs://127.0.0.1:9001"),
        ("hdfs://pair", "hdfs://pair", "hdfs://pair"),
        ("viewfs://table", "viewfs://table", "viewfs://table"),
    ],
)
def test_addresses_mean_what_they_do_to_java(monkeypatch, url, plain, with_tokens):
    conf = {"dfs.ha.namenodes.pair": "a,b", "dfs.namenode.rpc-address.single": "localhost:9001"}
    assert address(url, conf) == plain
    monkeypatch.setenv("HADOOP_TOKEN_FILE_LOCATION", "tokens")
    assert address(url, conf) == with_tokens
    assert address(url, conf | {"hadoop.security.token.service.use_ip": "false"}) == plain


def test_a_task_reaches_a_nameservice_that_its_node_does_not_know(hdfs, monkeypatch):
    root = storage.root(hdfs)
    keys = {
        "dfs.ha.namenodes.far": "a, b",
        "dfs.namenode.rpc-address.far.b": root.removeprefix("hdfs://"),
        "dfs.data.transfer.protection": "",
    }
    monkeypatch.setattr(hadoop_conf, "_submitters_keys", keys)
    path = upload(DATA, f"{hdfs}/in").replace(root, "hdfs://far")
    assert HdfsFileSystem("hdfs://far").open(path).read(0, 5000) == DATA


def test_the_locations_of_many_blocks_are_not_fetched_again_and_again(hdfs, monkeypatch):
    monkeypatch.setattr(reading, "MANY_BLOCKS", 4)
    path, opened, read = upload(DATA, f"{hdfs}/in #1", 1024), [], hdfs_native.Client.read
    monkeypatch.setattr(hdfs_native.Client, "read", lambda *call: opened.append(1) or read(*call))
    with monkeypatch.context() as in_task:
        in_task.setattr(hadoop_conf, "_submitters_keys", {})
        assert (storage.open_file(path).read(1000, 3000), opened) == (DATA[1000:4000], [])
    assert storage.read_whole(path) == storage.read_whole(path) == DATA
    assert len(opened) == 1
    assert storage.read_whole(upload(DATA[::-1], path, 1024)) == DATA[::-1]


def test_a_read_that_fails_opens_the_same_file_again(hdfs, monkeypatch):
    def fail(*_):
        raise RuntimeError('DataTransferError("All DataNodes failed")')

    path = upload(DATA, f"{hdfs}/in")
    first, second = storage.open_file(path), storage.open_file(path)
    monkeypatch.setattr(hdfs_native.FileReader, "read_range", fail)
    assert first.read(10, 20) == DATA[10:30]
    upload(DATA[::-1], path)
    with pytest.raises(fastdoopy.StorageError, match="changed while it was read"):
        second.read(10, 20)


@pytest.mark.parametrize(("owner", "name"), [(hdfs_native.Client, "rename"), (java, "call")])
def test_a_call_whose_answer_is_lost_counts_once(hdfs, monkeypatch, owner, name):
    real, calls = getattr(owner, name), []

    def lose_every_other_answer(*arguments, **options):
        calls.append(arguments)
        answer = real(*arguments, **options)
        if len(calls) % 2:
            raise ConnectionResetError
        return answer

    monkeypatch.setattr(owner, name, lose_every_other_answer)
    assert storage.read_whole(concatenate([b"a", b"b", b"c"], f"{hdfs}/out")) == b"abc"
    assert calls


def test_a_refusal_is_not_taken_for_a_lost_answer(hdfs):
    old = upload(DATA, f"{hdfs}/out")
    with pytest.raises(fastdoopy.StorageError, match="absent"):
        storage.file_system(hdfs).rename(f"{hdfs}/absent", old)


def test_a_name_is_not_taken_for_the_key_server(hdfs):
    path = upload(DATA, f"{hdfs}/KMS 11")
    system = storage.file_system(path)
    assert system.zone(path) is None
    with pytest.raises(fastdoopy.StorageError, match="not a directory"):
        system.zone(f"{path}/reads")


def test_a_quota_is_not_waited_for(hdfs, caplog):
    shell("hdfs", "dfsadmin", "-setSpaceQuota", "1k", hdfs)
    caplog.set_level(logging.DEBUG, writing.log.name)
    with pytest.raises(fastdoopy.StorageError, match=r"out: The DiskSpace quota .* is exceeded"):
        upload(DATA, f"{hdfs}/out")
    assert "resuming" not in caplog.text


def test_sparks_jars_serve_through_viewfs_with_one_jvm(hdfs, monkeypatch):
    shutil.copytree(os.environ["HADOOP_CONF_DIR"], "conf")
    mounts = {"link./data": hdfs, "linkFallback": f"{storage.root(hdfs)}/"}
    keys = "".join(
        f"<property><name>fs.viewfs.mounttable.table.{key}</name><value>{value}</value></property>"
        for key, value in mounts.items()
    )
    site = Path("conf/core-site.xml")
    site.write_text(site.read_text().replace("</configuration>", f"{keys}</configuration>"))
    monkeypatch.setenv("HADOOP_CONF_DIR", os.path.abspath("conf"))
    monkeypatch.setattr(hadoop_conf, "program", lambda: None)
    starts, start = [], java._Client._start
    monkeypatch.setattr(java._Client, "_start", lambda client: starts.append(start(client)))
    for name in "ab":
        concatenate([DATA, name.encode()], f"viewfs://table/data/{name}", PLACEMENT)
        assert storage.read_whole(f"{hdfs}/{name}") == DATA + name.encode()
    assert len(starts) == 1
