"""Mates in named pipes, with one program at the other end of them all."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from conftest import require, save

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_containers
from fastdoopy.storage import pipe_reading

LENGTHS, PAIRS = {"a": 8, "b": 5000}, 2000
WRITER = f"""
import sys
files = {{name: open(name, "w") for name in sys.argv[1:]}}
for number in range({PAIRS}):
    for name, length in {LENGTHS}.items():
        files[name].write(f"@{{number}}\\n{{'A' * length}}\\n+\\n{{'I' * length}}\\n")
for file in files.values():
    file.close()
"""


@pytest.fixture(autouse=True)
def pipes():
    os.mkfifo("a")
    os.mkfifo("b")


@pytest.fixture
def start():
    """Starts a program that is stopped after a minute, so that a deadlock becomes a failure."""
    with ExitStack() as stack:

        def call(*command, **options):
            process = stack.enter_context(subprocess.Popen(["timeout", "60", *command], **options))
            stack.callback(process.terminate)
            return process

        yield call


def bases_in(container):
    with container:
        batches = container.map_records(lambda members: members[0], frozenset(["bases"]), 1)
        return sum(len(batch.bases.data) for batch in batches)


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("in_memory", [10, 1000])
def test_one_writer_of_unequal_mates(order, threads, in_memory, start, monkeypatch):
    monkeypatch.setattr(pipe_reading, "MOST_IN_MEMORY", in_memory)
    monkeypatch.setattr(pipe_reading, "STALL", 0.02)
    start(sys.executable, "-c", WRITER, *order)
    with ThreadPoolExecutor(threads) as pool:
        counts = list(pool.map(bases_in, open_containers(["a", "b"], Codecs())))
    assert counts == [PAIRS * length for length in LENGTHS.values()]


def test_mates_from_samtools(start):
    require("samtools")
    line = "r{}\t{}\t*\t0\t0\t*\t*\t0\t0\t" + "A" * 100 + "\t" + "I" * 100 + "\n"
    save("in.sam", "".join(line.format(n, flag) for n in range(40_000) for flag in (77, 141)))
    start("samtools", "fastq", "-1", "a", "-2", "b", "in.sam", stderr=subprocess.DEVNULL)
    assert list(map(bases_in, open_containers(["b", "a"], Codecs()))) == [4_000_000] * 2


def test_an_independent_writer_is_not_read_ahead_unless_a_mate_starves(start):
    start("sh", "-c", "yes > a")
    start("sh", "-c", "yes > b")
    pipes = storage.open_inputs(["a", "b"])
    time.sleep(0.3)
    assert max(len(pipe.backlog) for pipe in pipes) <= pipe_reading.READ_AHEAD
    for pipe in pipes:
        pipe.close()


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_one_reader_of_unequal_mates(order, start):
    # Like zlib's, this reader's buffer waits to be full, so it needs to see each pipe's end.
    reader = """
import sys
files = {name: open(name, "rb") for name in sys.argv[1:]}
size = 0
while data := files["a"].read(999) + files["b"].read(5_000_000):
    size += len(data)
print(size)
"""
    process = start(sys.executable, "-c", reader, *order, stdout=subprocess.PIPE)
    with storage.create("a", force=False) as first, storage.create("b", force=False) as second:
        for _ in range(3):
            second.write(bytes(6_000_000))
            first.write(bytes(1200))
    assert int(process.stdout.read()) == 3 * 6_001_200


def test_a_reader_that_leaves_is_a_broken_pipe(start):
    start("head", "-c", "1", "a", stdout=subprocess.DEVNULL)
    with pytest.raises(BrokenPipeError), storage.create("a", force=False) as sink:
        sink.write(bytes(8 << 20))
    start("cp", "a", "copy")
    with storage.create("a", force=False) as sink:
        sink.write(b"again")
    assert Path("a").is_fifo()
