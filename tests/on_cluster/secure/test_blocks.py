"""This cluster allows 64 blocks in a file."""

import random

import pytest
import texts
from conftest import save

from fastdoopy import storage
from fastdoopy.storage.hdfs import writing

from ..conftest import download, shell, upload
from ..test_hdfs_joining import PLACEMENT, block_lengths, concatenate, copy_here, cut
from .conftest import AS_SUPERUSER, audited


def test_blocks_are_planned_for_the_size_of_the_input(hdfs, cli):
    text, path = texts.fastq(2000), f"{hdfs}/in.uc"
    with audited("create") as created:
        assert cli("compress", save("in", text), "-o", path, "--hdfs-block-size=512B").status == 0
    assert len(created) == 1
    found = storage.status(path)
    assert 64 * 512 < found.size <= 64 * found.block_size
    assert cli("cat", path).out == text


@pytest.mark.parametrize("kept", [writing.KEPT_SIZE, 8192], ids=["starts again", "is copied"])
def test_a_file_of_unknown_size_outgrows_its_blocks(hdfs, monkeypatch, kept):
    monkeypatch.setattr(writing, "KEPT_SIZE", kept)
    monkeypatch.setattr(writing, "CHUNK_SIZE", 4096)
    data = random.randbytes(70 * 1024)
    path = upload(data, f"{hdfs}/out", block_size=1024)
    assert storage.status(path).block_size == 16 * 1024
    assert storage.read_whole(path) == data


def test_parts_with_too_many_blocks_are_copied_into_larger_ones(hdfs):
    chunks, placement = [random.randbytes(33 * 512)] * 2, PLACEMENT._replace(block_size=512)
    path = concatenate(chunks, f"{hdfs}/out", placement, copy_here)
    assert len(block_lengths(path)) <= 64
    assert storage.read_whole(path) == b"".join(chunks)


def test_erasure_coded_parts_are_joined(hdfs):
    shell(*AS_SUPERUSER, "hdfs", "ec", "-enablePolicy", "-policy", "XOR-2-1-1024k")
    shell("hdfs", "ec", "-setPolicy", "-policy", "XOR-2-1-1024k", "-path", hdfs)
    data = random.randbytes(9 << 20)
    placement = PLACEMENT._replace(block_size=1 << 20, replication=None)
    path = concatenate([data[:7], *cut(data[7:], 3)], f"{hdfs}/out", placement)
    assert download(path) == storage.read_whole(path) == data
    file = storage.open_file(path)
    for start in range(3, len(data), 999_983):
        assert file.read(start, 1_500_000) == data[start : start + 1_500_000]
