import multiprocessing
import os
import socket
from pathlib import Path

import oracle
import pytest
import texts
from conftest import rows, save

import fastdoopy
from fastdoopy import storage
from fastdoopy.storage.hdfs import connection
from fastdoopy.storage.remote import RemoteFile

from .conftest import download, shell, upload

TEXT = texts.fastq(2000)


def test_compress_streams_to_hdfs_as_asked(hdfs, cli):
    fastdoopy.compress(save("in", TEXT), block_size="50K")
    os.chmod("in", 0o640)
    options = ["--block-size=50K", "--replication=3", "--hdfs-block-size=8K"]
    assert cli("compress", "in", "-o", f"{hdfs}/a.uc", *options).status == 0
    assert sorted(os.listdir()) == ["in", "in.uc"]
    assert download(f"{hdfs}/a.uc") == Path("in.uc").read_bytes()
    # Its group on HDFS is not the input's, and so gets no access.
    assert shell("hdfs", "dfs", "-stat", "%r %o %a", f"{hdfs}/a.uc").split() == ["3", "8192", "600"]
    assert cli("decompress", f"{hdfs}/a.uc", "-o", "-").out == TEXT
    assert {split.start % 8192 for split in fastdoopy.splits(f"{hdfs}/a.uc")} == {0}


def test_files_that_hadoop_wrote_under_odd_names(hdfs):
    shell("hdfs", "dfs", "-D", "dfs.blocksize=4096", "-put", save("in", TEXT), f"{hdfs}/in")
    odd = f"{hdfs}/run #1, 50%?.fq"
    storage.file_system(odd).rename(f"{hdfs}/in", odd)
    without_host = "hdfs://" + odd[len(storage.root(odd)) :]
    for path in (odd, f"{hdfs}/run*", hdfs, without_host):
        assert rows(fastdoopy.open(path)) == oracle.parse(TEXT)
    with pytest.raises(fastdoopy.UsageError, match="replace the input"):
        fastdoopy.cat(odd, output=without_host, force=True)


def test_a_failure_leaves_the_old_output(hdfs, cli):
    old = upload(b"old", f"{hdfs}/a.uc")
    save("bad", TEXT + b"@cut")
    assert "--force" in cli("compress", "bad", "-o", old).err
    assert "line 8001" in cli("compress", "bad", "-o", old, "--force", "--block-size=20K").err
    assert download(old) == b"old"


def test_counting_fetches_only_the_bases(hdfs, monkeypatch):
    fastdoopy.compress(
        save("in", texts.fastq(4000, scores=texts.PRINTABLE)), f"{hdfs}/a.uc", block_size="200K"
    )
    bases = fastdoopy.info(f"{hdfs}/a.uc").column_sizes["bases"]
    fetched, read = [], RemoteFile.read
    monkeypatch.setattr(RemoteFile, "read", lambda *call: fetched.append(call[2]) or read(*call))
    fastdoopy.count(f"{hdfs}/a.uc")
    assert bases < sum(fetched) < bases + 2000


def test_bare_paths_in_a_job_file_are_as_in_the_original(hdfs, cli):
    save("in", TEXT)
    here = os.path.basename(hdfs)
    assert cli(save("uc.conf", f"input=in\noutput={here}/data/a.uc\ndfs.replication=1")).status == 0
    assert shell("hdfs", "dfs", "-stat", "%r", f"{here}/data/a.uc") == "1\n"

    keys = f"task=benchmark\nbench=mapreduce\ninput={here}/data/*.uc\noutput={here}/counts\n"
    status, _, err = cli(save("uc.conf", keys))
    assert (status, err.startswith("job_")) == (0, True)  # on YARN, without being told
    counts = oracle.count(oracle.parse(TEXT))
    assert download(f"{here}/counts/part-r-*").decode() == "".join(
        f"{x}\t{counts[x]}\n" for x in "TAGCN"
    )
    assert cli(save("uc.conf", keys + "engine=local\nforce=true"))[::2] == (0, "")


@pytest.mark.parametrize("listens", [False, True], ids=["refuses", "never answers"])
def test_an_unreachable_namenode(listens, cli, monkeypatch):
    monkeypatch.setattr(connection, "CONTACT_TIMEOUT", 3)
    with socket.socket() as namenode:
        namenode.bind(("127.0.0.1", 0))
        if listens:
            namenode.listen()
        url = f"hdfs://127.0.0.1:{namenode.getsockname()[1]}"
        status, _, err = cli("count", f"{url}/a.uc")
    cause = "no answer in 3 s" if listens else "Connection refused"
    assert status == 1
    assert err.startswith(f"fastdoopy: {url}: cannot reach the NameNode: {cause}")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_does_not_hang(hdfs):
    splits = fastdoopy.splits(upload(TEXT, f"{hdfs}/in", 128 << 10))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        parts = pool.map_async(list, splits).get(60)
    assert [row for part in parts for row in rows(part)] == oracle.parse(TEXT)
