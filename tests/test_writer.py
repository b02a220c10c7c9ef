import contextlib
import gzip
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import oracle
import pytest
import texts
from conftest import rows, save, stored_blocks

import fastdoopy
from fastdoopy import Record, Writer

TEXT = texts.fastq(12_000)


@pytest.mark.parametrize("threads", [1, 2])
def test_an_archive_is_the_same_as_from_compress(threads):
    fastdoopy.compress(save("in", TEXT), block_size="300K")
    with Writer("out.uc", block_size="300K", threads=threads) as writer:
        writer.write_all(fastdoopy.open("in")[:7000])
        for batch in fastdoopy.open("in.uc")[7000:].batches():
            writer.write_batch(batch)
    assert stored_blocks("out.uc") == stored_blocks("in.uc")


@pytest.mark.parametrize("seed", range(20))
def test_whatever_was_read_can_be_written(seed):
    text, records = texts.messy(seed)
    with Writer("out.gz") as writer:
        writer.write_all(fastdoopy.open(save("in", text)))
    assert gzip.decompress(Path("out.gz").read_bytes()) == oracle.clean_text(records)


def test_no_records():
    Writer("out.uc").close()
    assert rows(fastdoopy.open("out.uc")) == []


@pytest.mark.parametrize(
    "record",
    [
        Record("a\n>b", "ACGT"),
        Record("a\rb", "ACGT"),
        Record("a", "AC\n>b\nGT"),
        Record("a", "AC GT"),
        Record("a", ";ACGT"),
        Record("a", "ACGé"),
        Record("a", "ACGT", "III"),
        Record("a", "ACGT", "II\nI"),
        Record("a", "+CGT", "IIII"),
    ],
)
def test_a_record_that_would_not_read_back_is_refused(record):
    good = Record("good", "A", record.qualities and "I")
    with pytest.raises(fastdoopy.FormatError, match="record 2 "), Writer("out.uc") as writer:
        writer.write_all([good, record, good])
    assert os.listdir() == []


def test_formats_cannot_be_mixed():
    with pytest.raises(fastdoopy.FormatError, match="cannot be mixed"), Writer("out") as writer:
        writer.write_all([Record("a", "A"), Record("b", "A", "I")])


def test_a_refused_record_does_not_decide_what_may_follow():
    with Writer("out.fa") as writer:
        with pytest.raises(fastdoopy.FormatError, match="differ in length"):
            writer.write((Record("a", "AC", "II"), Record("a", "AC", "I")))
        writer.write(Record("b", "AC"))
    assert list(fastdoopy.open("out.fa")) == [Record("b", "AC")]


def test_an_empty_tuple_is_no_record():
    with pytest.raises(fastdoopy.FormatError, match="an empty tuple"), Writer("out") as writer:
        writer.write(())


def test_a_failure_in_the_caller_leaves_the_old_file():
    def fail():
        with Writer(save("out.uc", b"old"), force=True, block_size="100K") as writer:
            writer.write_all(fastdoopy.open(save("in", TEXT)))
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert (sorted(os.listdir()), Path("out.uc").read_bytes()) == (["in", "out.uc"], b"old")


def test_a_closed_writer_refuses_more():
    with Writer("out") as writer:
        writer.write(Record("a", "A"))
    for _ in range(3):  # the first leaves room for the others
        with pytest.raises(fastdoopy.UsageError, match="closed"):
            writer.write(Record("b", "C"))


def test_a_record_is_written_as_it_was_when_it_was_given():
    def changing():
        read, mate = Record("", "A"), Record("", "C")
        for number in range(3000):
            read.name = mate.name = f"{number}é" if number % 7 == 0 else str(number)
            mate.sequence = "C" * number
            yield read, mate
        raise KeyError

    with Writer("out.uc") as writer, pytest.raises(KeyError):
        writer.write_all(changing())
    found = [(int(read.name.rstrip("é")), len(mate)) for read, mate in fastdoopy.open("out.uc")]
    assert found == [(number, number) for number in range(3000)]


def test_a_writer_that_is_never_closed_says_so():
    program = "import fastdoopy as f; f.Writer('out.uc').write(f.Record('a', 'A'))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "out.uc was not written" in done.stderr
    assert os.listdir() == []


def test_threads_that_share_a_writer_write_every_record_once():
    def write(thread):
        for number in range(30_000):
            writer.write(Record(f"{thread}.{number}", "ACGT" * 10, "I" * 40))

    with Writer("out.uc", block_size="200K") as writer, ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    names = [record.name.split(".") for record in fastdoopy.open("out.uc")]
    for thread in "012":
        assert [int(number) for own, number in names if own == thread] == list(range(30_000))


def test_an_error_that_the_caller_swallows_comes_again_at_the_end():
    def write():
        with Writer("out.uc") as writer:
            for record in [Record("a\nb", "A"), *[Record("good", "A" * 1000)] * 5000]:
                with contextlib.suppress(fastdoopy.FormatError):
                    writer.write(record)

    with pytest.raises(fastdoopy.FormatError, match="record 1 "):
        write()
    assert os.listdir() == []


FORKING = """
import os, sys, fastdoopy
with fastdoopy.Writer("out.uc") as writer:
    writer.write(fastdoopy.Record("before", "A"))
    if not (child := os.fork()):
        try:
            writer.write(fastdoopy.Record("child", "C"))
        except fastdoopy.UsageError as error:
            print(error)
        sys.exit()
    os.waitpid(child, 0)
    writer.write(fastdoopy.Record("after", "G"))
"""


def test_a_forked_child_neither_hangs_nor_spoils_the_file():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, timeout=60)
    assert b"forked child" in done.stdout
    assert [record.name for record in fastdoopy.open("out.uc")] == ["before", "after"]
