"""Parts become one file of HDFS with no copy."""

import itertools
import random
import re
from collections import Counter
from pathlib import Path

import oracle
import pytest
import texts
from conftest import rows

import fastdoopy
from fastdoopy import storage
from fastdoopy.engines.cluster import LOCALITY_JAR
from fastdoopy.engines.plan import write_manifest
from fastdoopy.engines.work import Task
from fastdoopy.storage.access import Access
from fastdoopy.storage.base import Placement
from fastdoopy.storage.joining import PartFolder

from .conftest import download, shell

PLACEMENT = Placement(False, Access(0o600), False, replication=3, block_size=64 << 10)


def refuse_to_copy(function, arguments):
    pytest.fail("the parts were copied")


def copy_here(function, arguments):
    return list(map(function, arguments))


def concatenate(chunks, path, placement=PLACEMENT, run=refuse_to_copy):
    with storage.scratch_folder(path.rpartition("/")[0]) as folder:
        parts = []
        for chunk in chunks:
            with PartFolder(folder, placement).create() as file:
                file.write(chunk)
            parts.append(file.part)
        storage.file_system(path).concatenate(parts, path, placement, run)
    return path


def cut(data, count):
    places = [0, *sorted(random.Random(1).sample(range(1, len(data)), count - 1)), len(data)]
    return [data[start:stop] for start, stop in itertools.pairwise(places)]


def blocks(path):
    """The length of each block, and the addresses of its DataNodes."""
    inside = path[len(storage.root(path)) :]
    report = shell("hdfs", "fsck", inside, "-files", "-blocks", "-locations")
    return [
        (int(length), re.findall(r"Storage\[([^,]+)", rest))
        for length, rest in re.findall(r" len=(\d+)(.*)", report)
    ]


def block_lengths(path):
    return [length for length, _ in blocks(path)]


def test_parts_become_the_blocks_of_one_file(hdfs):
    text = texts.fastq(3000)
    chunks = [text[:5], *cut(text[5:], 9)]
    path = concatenate(chunks, f"{hdfs}/run #1, 50%")
    storage.file_system(path).rename(path, path := f"{hdfs}/reads")
    assert download(path) == text
    assert shell("hdfs", "dfs", "-stat", "%r %o %a", path).split() == ["3", "65536", "600"]
    assert block_lengths(path) == [
        min(64 << 10, len(chunk) - start)
        for chunk in chunks
        for start in range(0, len(chunk), 64 << 10)
    ]
    assert [row for split in fastdoopy.splits(path) for row in rows(split)] == oracle.parse(text)
    with pytest.raises(fastdoopy.StorageError, match="already exists"):
        concatenate([b"a", b"b"], path)
    concatenate([b"a", b"b"], path, PLACEMENT._replace(replace=True))
    assert storage.read_whole(path) == b"ab"


def test_a_task_prefers_the_datanodes_with_most_of_its_range(hdfs):
    data, size = random.randbytes(600_000), PLACEMENT.block_size
    path = concatenate(cut(data, 20), f"{hdfs}/joined", PLACEMENT._replace(replication=1))
    holders = [address for length, (address,) in blocks(path) for _ in range(length)]
    tasks = [Task(None, path, start, start + size) for start in range(0, len(data), size)]
    classes = f"{LOCALITY_JAR}:{shell('hadoop', 'classpath').strip()}"
    program = Path(__file__).with_name("PreferredDataNodes.java")
    chosen = shell("java", "-cp", classes, program, write_manifest(tasks, hdfs)).splitlines()
    for task, address in zip(tasks, chosen, strict=True):
        held = Counter(holders[task.start : task.end])
        assert held[address] == max(held.values())


def test_without_java_the_parts_are_copied(hdfs, no_java, caplog):
    assert storage.read_whole(concatenate([b"a", b"b"], f"{hdfs}/out", run=copy_here)) == b"ab"
    assert "one task copies its parts" in caplog.text
