"""Part files become one file, whatever their sizes and the store's limits."""

import os
import random
from pathlib import Path

import pytest

import fastdoopy
from fastdoopy.engines.outputs import folder_output, joined_output
from fastdoopy.engines.plan import Plan
from fastdoopy.engines.work import Work
from fastdoopy.storage import offsets
from fastdoopy.storage.base import FileSystem, Limits
from fastdoopy.storage.local import LocalFileSystem


def joined(chunks, path="out", force=False, before_end=lambda: None):
    with joined_output(fastdoopy.LocalEngine(2), path, force=force, inputs=[]) as joiner:
        joiner.write(b"head")
        for chunk in chunks:
            with joiner.folder.create() as file:
                file.write(chunk)
            joiner.add(file.part)
        joiner.write(b"tail")
        before_end()
    return b"".join([b"head", *chunks, b"tail"])


@pytest.mark.parametrize("sizes", [[], [0, 5], [70_000], [0, 99_999, 1, 0, 40_960], [900] * 200])
@pytest.mark.parametrize("way", ["offsets", "copy"])
def test_parts_are_joined_in_order(monkeypatch, sizes, way):
    monkeypatch.setattr(offsets, "RANGE_SIZE", 8192)
    if way == "copy":
        monkeypatch.setattr(LocalFileSystem, "concatenate", FileSystem.concatenate)
    os.mkdir("to")
    expected = joined([random.randbytes(size) for size in sizes], "to/out")
    assert Path("to/out").read_bytes() == expected
    assert os.listdir("to") == ["out"]


def test_parts_are_merged_to_suit_the_store(monkeypatch):
    seen, concatenate = [], LocalFileSystem.concatenate

    def watched(system, parts, *others):
        seen.extend(part.size for part in parts)
        concatenate(system, parts, *others)

    monkeypatch.setattr(LocalFileSystem, "limits", lambda *_: Limits(5, 300_000))
    monkeypatch.setattr(LocalFileSystem, "concatenate", watched)
    expected = joined([random.randbytes(7_000) for _ in range(30)])
    assert Path("out").read_bytes() == expected
    assert 2 <= len(seen) <= 5
    with pytest.raises(fastdoopy.StorageError, match="a file there can have"):
        joined([bytes(300_000)], "larger")
    assert not os.path.exists("larger")


def test_a_file_that_appears_meanwhile_is_kept():
    with pytest.raises(fastdoopy.StorageError, match="already exists"):
        joined([bytes(99_999)], before_end=lambda: Path("out").write_text("theirs"))
    assert Path("out").read_text() == "theirs"
    assert not list(Path().glob(".fastdoopy*"))


def test_a_folder_gets_only_the_parts_that_were_added():
    engine = fastdoopy.LocalEngine(1)
    with folder_output(engine, "out/", ".tsv", force=False, inputs=[]) as parts:
        for text in (b"first", b"from a speculative attempt", bytes(99_999)):
            with parts.folder.create() as file:
                file.write(text)
            if b"attempt" not in text:
                parts.add(file.part)
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-00000.tsv", "part-00001.tsv"]
    assert Path("out/part-00000.tsv").read_bytes() == b"first"


class Skewed(fastdoopy.Job):
    partitions = 1024
    map = reduce = None

    def share_before(self, partition):
        return 1 - (1 - partition / self.partitions) ** 2


@pytest.mark.parametrize("reducers", [1, 2, 50, 1000, 1024])
def test_every_reducer_gets_a_run_of_partitions(reducers):
    job = Skewed()
    plan = Plan(Work("", None, job), 0, reducers)
    owners = list(map(plan.reducer_of, range(job.partitions)))
    assert owners == sorted(owners)
    assert set(owners) == set(range(reducers))
    if reducers == 50:
        firsts = [job.share_before(owners.index(each)) for each in range(reducers)]
        assert firsts == pytest.approx([each / 50 for each in range(50)], abs=0.002)
