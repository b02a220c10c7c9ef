"""Compressing split by split, as a cluster does, gives the archive of one pass."""

import os
import random
from pathlib import Path

import pytest
import texts
from conftest import DATA, save, through

import fastdoopy


class InSplits(fastdoopy.Engine):
    def __init__(self, size):
        self.size, self.runs = size, 0

    def size_of_splits(self, path):
        return self.size

    def run_tasks(self, work, tasks, progress=None):
        self.runs += 1
        return iter([result for task in tasks for result in work.function(task.argument)])


def assert_same(path, engine, **options):
    fastdoopy.compress(path, "one.uc", **options)
    fastdoopy.compress(path, "many.uc", engine=engine, **options)
    assert Path("many.uc").read_bytes() == Path("one.uc").read_bytes()
    assert not any(name.startswith(".") for name in os.listdir())


@pytest.mark.parametrize("seed", range(120))
def test_any_text_and_any_splits(seed):
    text, _ = texts.messy(seed)
    rng = random.Random(seed)
    path = save("in", text)
    if seed % 3 == 0:
        path = fastdoopy.compress(path, block_size=len(text) // 9 + 1).output
    size = os.path.getsize(path) // rng.choice([1, 3, 20]) + 1
    assert_same(path, InSplits(size), block_size=len(text) // rng.choice([1, 5, 40]) + 1)


@pytest.mark.parametrize(
    "text", [texts.fastq(3000), texts.genome([400_000, 9, 90_000]), b""], ids=len
)
def test_bgzf(text):
    assert_same(save("in", through(["bgzip"], text)), InSplits(20_000), block_size="50K")


def test_the_originals_blocks():
    assert_same(
        DATA / "fastdoopc/midrecord_wrapped.uc", InSplits(5000), block_size="7K", codec="zstd"
    )


def test_a_wrong_guess_is_done_again_as_one_split():
    decoys = b"@x\nAA\n+\nII\n" * 2000
    text = b"@real\n%s\n+\n%s" % (b"C" * 7 * 2000, decoys) + texts.fastq(100)
    assert_same(save("in", text), InSplits(3000), block_size=1700)


def test_several_inputs_make_an_archive_each(cli):
    for name in "ab":
        save(f"{name}.fq", texts.fastq(5, seed=ord(name)))
    assert cli("compress", "*.fq", "-o", "all.uc").status == 2
    assert cli("compress", "a.fq", "b.fq", "-o", "out").status == 0
    assert cli("cat", "out/b.fq.uc").out == Path("b.fq").read_bytes()
    save("b.fq.uc", "old")
    assert cli("compress", "*.fq").status == 1
    assert Path("b.fq.uc").read_text() == "old"
    assert cli("cat", "a.fq.uc").out == Path("a.fq").read_bytes()


@pytest.mark.parametrize("seed", range(24))
def test_threads_that_cut_their_own_blocks_give_the_archive_of_one(seed):
    text = texts.messy(seed, "fastq")[0]
    size = max(random.Random(seed).choice([7, 90, 1000]), len(text) // 40)
    for threads in (1, 3):
        fastdoopy.compress(save("in", text), f"{threads}.uc", block_size=size, threads=threads)
    assert Path("3.uc").read_bytes() == Path("1.uc").read_bytes()


def test_threads_that_guess_wrongly_start_again_and_name_a_faults_line():
    misleading = b"@r\n%s\n+\n%s\n" % (b"A" * 3500, b"\n".join([b"@r\nAA\n+\nII"] * 500))
    text = texts.fastq(40) + misleading + texts.fastq(40)
    for threads in (1, 3):
        fastdoopy.compress(save("in", text), f"{threads}.uc", block_size=1000, threads=threads)
    assert Path("3.uc").read_bytes() == Path("1.uc").read_bytes()
    with pytest.raises(fastdoopy.FormatError, match=r"\b161\b"):
        fastdoopy.compress(
            save("bad", texts.fastq(40) + b"oops\n" + text), block_size=1000, threads=3
        )
