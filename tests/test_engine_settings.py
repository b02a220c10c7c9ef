"""Odd settings and surroundings give an engine's result or its message, and never a traceback."""

import io
import os
import pwd
import socket

import pytest

import fastdoopy
from fastdoopy.config.units import parse_size
from fastdoopy.engines import pickling
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.hdfs import _umask


def test_hadoops_keys_may_be_numbers():
    engine = fastdoopy.HadoopEngine(conf={"mapreduce.input.fileinputformat.split.maxsize": 5000})
    assert engine.size_of_splits("in") == 5000


def test_a_user_may_have_no_name(monkeypatch):
    for name in ("HADOOP_USER_NAME", "LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    nameless = max(each.pw_uid for each in pwd.getpwall()) + 1
    monkeypatch.setattr(os, "getuid", lambda: nameless)
    assert hadoop_conf.user({}) == str(nameless)


def test_a_umask_that_is_not_octal_lets_nobody_in():
    assert list(map(_umask, ["027", "089", "u=rwx,g=,o="])) == [0o027, 0o077, 0o077]


def test_a_size_of_any_length_is_read_or_refused():
    with pytest.raises(fastdoopy.UsageError, match="is not a size"):
        parse_size("9" * 400)


def test_a_record_job_needs_a_partition():
    with pytest.raises(fastdoopy.UsageError, match="at least 1 partition"):
        fastdoopy.RecordJob(list, max, partitions=0)


@pytest.mark.parametrize("size", [2, 4, 6])
def test_a_stream_of_values_may_be_cut_anywhere(size):
    stream = io.BytesIO(b"".join(pickling.frame(b"value"))[:size])
    with pytest.raises(EOFError, match="cut short"):
        list(pickling.read_frames(stream))


class DiesInItsAnswer(fastdoopy.MapJob):
    holds_gil = True

    def map(self, _):
        pickling.frame = lambda _: [b"\0\0\0\x09part"]  # in the worker process alone
        os.close(0)
        return []


def test_a_worker_process_that_dies_during_its_answer_is_reported():
    with open("in", "w") as file:
        file.write(">a\nACGT\n")
    with pytest.raises(fastdoopy.JobError, match="a worker process ended with status 1"):
        list(fastdoopy.run(DiesInItsAnswer(), "in", threads=2))


def test_batches_reach_a_worker_whole_or_not_at_all():
    column = fastdoopy.Column.of([b"ACGT", b"", b"GG"])
    batch, stream = fastdoopy.Batch("fasta", 3, column, column), io.BytesIO()
    pickling.write_with_buffers(stream, batch)
    written = stream.getvalue()
    assert list(pickling.read_with_buffers(io.BytesIO(2 * written))) == [batch, batch]
    for size in range(1, len(written)):
        with pytest.raises(EOFError, match="cut short"):
            list(pickling.read_with_buffers(io.BytesIO(written[:size])))


def test_workers_are_not_bound_by_a_programs_default_timeout():
    with open("in", "w") as file:
        file.write(">a\n" + "ACGT" * 500_000)
    job = fastdoopy.RecordJob(lambda record: [(record.name, len(record))], lambda _, n: sum(n))
    socket.setdefaulttimeout(1e-6)
    try:
        assert list(fastdoopy.run(job, "in", threads=2)) == [("a", 2_000_000)]
    finally:
        socket.setdefaulttimeout(None)
