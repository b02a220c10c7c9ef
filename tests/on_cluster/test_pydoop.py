"""The real pydoop, which cluster/install-pydoop installs."""

import bz2
import gzip
import importlib.util
import lzma
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import oracle
import pytest
import texts
from conftest import ROOT, missing, rows, save, through

import fastdoopy

from .conftest import download, upload

TEXTS = {"fastq": texts.fastq(400), "fasta": texts.genome([300, 70_000, 0, 9000])}


def archive(text):
    fastdoopy.compress(save("text", text), block_size="10K")
    return Path("text.uc").read_bytes()


CONTAINERS = {
    "plain": bytes,
    "archive": archive,
    "bgzf": lambda text: through(["bgzip"], text),
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
}


@pytest.fixture(autouse=True)
def adapter():
    if not importlib.util.find_spec("pydoop"):
        missing("pydoop is not installed; run cluster/install-pydoop")
    return importlib.import_module("fastdoopy.adapters.pydoop")


@pytest.fixture
def task(monkeypatch):
    """Runs a map task from a file of Pipes commands. Gives each key, value and progress."""
    from pydoop import sercore
    from pydoop.mapreduce import api, binary_protocol as protocol, pipes

    monkeypatch.setenv("mapreduce.pipes.commandfile", "commands")

    def run(reader, path, start, length, conf=()):
        seen = []

        class Remember(api.Mapper):
            def map(self, context):
                seen.append((context.key, context.value, context.record_reader.get_progress()))

        with sercore.FileOutStream("split") as split:
            split.write_string(f"file:{path.absolute()}")  # as Hadoop spells it
            split.write(struct.pack(">qq", start, length))
        with sercore.FileOutStream("commands") as commands:
            commands.write_tuple("ibb", (protocol.AUTHENTICATION_REQ, b"", b""))
            commands.write_tuple("ii", (protocol.START, protocol.PROTOCOL_VERSION))
            commands.write_tuple("ii" + "s" * len(conf), (protocol.SET_JOB_CONF, len(conf), *conf))
            commands.write_tuple("ibii", (protocol.RUN_MAP, Path("split").read_bytes(), 1, 0))
        pipes.run_task(pipes.Factory(Remember, record_reader_class=reader))
        return seen

    return run


def in_splits(task, reader, path, count=7):
    size = path.stat().st_size
    step = size // count + 1
    return [
        each
        for start in range(0, size, step)
        for each in task(reader, path, start, min(step, size - start))
    ]


@pytest.mark.parametrize("format", TEXTS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_tasks_read_each_record_once(adapter, task, container, format):
    path = save("my reads%20[1]", CONTAINERS[container](TEXTS[format]))
    names, records, progress = zip(*in_splits(task, adapter.RecordReader, path), strict=True)
    assert rows(records) == oracle.parse(TEXTS[format])
    assert list(names) == [record.name for record in records]
    assert all(0 <= share <= 1 for share in progress)


def test_batches_have_the_chosen_columns_and_overlap(adapter, task):
    class Pieces(adapter.BatchReader):
        columns, overlap = ("bases",), 5

    path = save("genome.uc", archive(TEXTS["fasta"]))
    paths, batches, _ = zip(*in_splits(task, Pieces, path), strict=True)
    assert set(paths) == {str(path.absolute())}
    assert all(list(batch.columns()) == ["bases"] for batch in batches)
    assert {batch.overlap for batch in batches} == {0, 5}
    own = [batch.bases.data[: len(batch.bases.data) - batch.overlap] for batch in batches]
    assert b"".join(own) == b"".join(bases for _, bases, _ in oracle.parse(TEXTS["fasta"]))


@pytest.mark.parametrize("container", ["plain", "archive"])
def test_progress_rises_through_a_split(adapter, task, batch_size, container):
    batch_size(4096)
    path = save("reads", CONTAINERS[container](texts.fastq(4000)))
    third = path.stat().st_size // 3
    progress = [share for _, _, share in task(adapter.BatchReader, path, third, third)]
    assert progress == sorted(progress)
    assert progress[0] < 0.3 < progress[len(progress) // 2] < 0.9 < progress[-1]


def test_an_empty_file_has_no_records(adapter, task):
    assert task(adapter.RecordReader, save("empty", b""), 0, 0) == []


def test_a_task_acts_for_the_jobs_user(adapter, task, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("HADOOP_USER_NAME", "")  # so that leaving undoes the task's change
        patch.delenv("HADOOP_USER_NAME")
        task(adapter.RecordReader, save("empty", b""), 0, 0, ("mapreduce.job.user.name", "ada"))
        assert os.environ["HADOOP_USER_NAME"] == "ada"


def test_damage_fails_the_task_and_is_logged(adapter, task, capsys):
    data = bytearray(archive(TEXTS["fastq"]))
    data[1000] ^= 1
    with pytest.raises(fastdoopy.DamageError, match="block 0"):
        task(adapter.RecordReader, save("bad.uc", bytes(data)), 0, len(data))
    assert "bad.uc: block 0 is damaged" in capsys.readouterr().err


def test_the_example_runs_on_yarn(hdfs):
    example = ROOT / "examples/pydoop_count.py"
    assert len(example.read_text().splitlines()) < 40
    data, block = archive(TEXTS["fastq"]), 7 << 10
    path = upload(data, f"{hdfs}/reads.uc", block)
    job = subprocess.run(
        [
            Path(sys.executable).with_name("pydoop"),
            "submit",
            "--do-not-use-java-record-reader",
            "--entry-point=main",
            f"--upload-file-to-cache={example}",
            example.stem,
            path,
            f"{hdfs}/counts",
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert job.returncode == 0, job.stdout
    assert int(re.search(r"Launched map tasks=(\d+)", job.stdout)[1]) >= len(data) // block > 1
    lines = download(f"{hdfs}/counts/part-r-00000").decode().splitlines()
    counts = {letter: int(count) for letter, count in map(str.split, lines)}
    assert counts == oracle.count(oracle.parse(TEXTS["fastq"]))
