"""Parts become one file of HDFS with no copy."""

import itertools
import random
import re

import oracle
import pytest
import texts
from conftest import rows

import fastdoopy
from fastdoopy import storage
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


def block_lengths(path):
    report = shell("hdfs", "fsck", path[len(storage.root(path)) :], "-files", "-blocks")
    return list(map(int, re.findall(r" len=(\d+)", report)))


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


def test_without_java_the_parts_are_copied(hdfs, no_java, caplog):
    assert storage.read_whole(concatenate([b"a", b"b"], f"{hdfs}/out", run=copy_here)) == b"ab"
    assert "one task copies its parts" in caplog.text
