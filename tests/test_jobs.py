import gzip
import os
import tempfile
import threading
import time
from contextlib import closing

import oracle
import pytest
import sample_jobs
import texts
from conftest import save, through
from sample_jobs import Failing, Fivemers, Names

import fastdoopy
from fastdoopy.engines import shuffle
from fastdoopy.runtime.parallel import ordered_map

TEXTS = [texts.genome([3000, 10, 2000]), texts.fastq(20), texts.genome([2500], seed=2)]
RECORDS = [oracle.parse(text) for text in TEXTS]


@pytest.fixture
def paths(batch_size):
    batch_size(700)
    fastdoopy.compress(save("0", TEXTS[0]), block_size=3)
    return ["0.uc", save("1", TEXTS[1]), save("2", gzip.compress(TEXTS[2]))]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_each_kind_of_job_over_different_containers(threads, paths):
    assert list(fastdoopy.run(Fivemers(), paths, threads=threads)) == Fivemers.expected(RECORDS)
    names = [name for records in RECORDS for name, _, _ in records]
    assert list(fastdoopy.run(Names(), paths, threads=threads)) == names


def test_a_shuffle_spills_past_its_memory(paths, monkeypatch):
    spills, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: spills.append(1) or make())
    for memory, expected_spills in (("1G", 0), ("5K", 1)):
        assert list(fastdoopy.run(Fivemers(), paths, memory=memory)) == Fivemers.expected(RECORDS)
        assert len(spills) == expected_spills


def test_a_record_job_gives_the_same_on_threads_and_in_processes(paths, monkeypatch):
    monkeypatch.setattr(shuffle, "COMBINE_AT", 2)
    one, three = (
        list(fastdoopy.run(sample_jobs.by_first_bases(), paths, threads=n)) for n in (1, 3)
    )
    assert one == three
    assert dict(one) == sample_jobs.expected_by_first_bases([r for each in RECORDS for r in each])
    job = fastdoopy.RecordJob(lambda record: [(os.getpid(), print("noise"))], lambda key, values: 0)
    assert os.getpid() not in dict(fastdoopy.run(job, paths, threads=2))


@pytest.mark.parametrize(
    ("job", "error", "message"),
    [
        (Failing(), ZeroDivisionError, "my own mistake"),
        (fastdoopy.RecordJob(lambda record: [1 / 0], max), fastdoopy.JobError, "ZeroDivisionError"),
        (fastdoopy.RecordJob(lambda record: os._exit(7), max), fastdoopy.JobError, "status 7"),
        (
            fastdoopy.RecordJob(lambda r: [(frozenset(), 1)], max),
            fastdoopy.UsageError,
            "a key must",
        ),
    ],
)
def test_a_jobs_own_error_reaches_the_caller(job, error, message, paths):
    with pytest.raises(error, match=message):
        list(fastdoopy.run(job, paths, threads=2))


def test_a_partition_out_of_range_is_refused(paths):
    class Stray(Fivemers):
        def map(self, batch):
            yield 7, None

    with pytest.raises(fastdoopy.UsageError, match="partition 7"):
        list(fastdoopy.run(Stray(), paths))


def test_ordered_map_works_side_by_side_and_draws_only_a_little_ahead():
    meeting, drawn = threading.Barrier(3, timeout=30), []

    def items():
        for item in range(300):
            drawn.append(item)
            yield item

    def meet(item):
        if item < 3:
            meeting.wait()
        return -item

    for item, result in enumerate(ordered_map(meet, items(), 3)):
        assert result == -item
        assert len(drawn) <= item + 6
    assert len(drawn) == 300


def test_ordered_map_gives_results_before_a_failed_draw():
    def items():
        yield from range(5)
        raise KeyError

    results = []
    with pytest.raises(KeyError):
        results.extend(ordered_map(abs, items(), 3))
    assert results == list(range(5))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_stray_stop_iteration_does_not_end_the_input(threads, paths):
    class Stopping(fastdoopy.MapJob):
        def map(self, batch):
            return next(iter([]))

    for path in paths:
        with pytest.raises(RuntimeError, match="StopIteration"):
            list(fastdoopy.run(Stopping(), path, threads=threads))


class FirstRecords(fastdoopy.MapJob):
    columns = ("names",)

    def map(self, batch):
        yield batch.first_record, batch.names[0]


@pytest.mark.parametrize("program", ["cat", "bgzip", "gzip"])
def test_first_record_does_not_depend_on_the_threads(program, batch_size):
    batch_size(20_000)
    text = texts.fastq(3000)
    names = [name for name, _, _ in oracle.parse(text)]
    save("in", through([program], text))
    for threads in (1, 3):
        found = list(fastdoopy.run(FirstRecords(), "in", threads=threads))
        assert len(found) > 5
        assert all(names[number] == name for number, name in found)


class SplitNames(fastdoopy.SplitJob):
    def map(self, split):
        yield threading.get_ident(), [record.name.encode() for record in split]
        time.sleep(0.05)


def test_a_split_job_uses_every_thread_on_a_small_file():
    text = texts.fastq(30_000)
    results = list(fastdoopy.run(SplitNames(), save("in", text), threads=3))
    assert len({thread for thread, _ in results}) == 3
    assert [name for _, names in results for name in names] == [r[0] for r in oracle.parse(text)]


def test_a_local_split_job_is_rerun_after_a_wrong_guess():
    decoys = b"@x\nAA\n+\nII\n" * 400_000  # as wrapped qualities, these read as records
    text = b"@real\n%s\n+\n%s" % (b"C" * 7 * 400_000, decoys) + texts.fastq(30)
    with pytest.raises(fastdoopy.SplitError):
        [list(split) for split in fastdoopy.splits(save("in", text), size="1M")]
    results = fastdoopy.run(SplitNames(), "in", threads=4)
    expected = [b"real", *(name for name, _, _ in oracle.parse(texts.fastq(30)))]
    assert [name for _, names in results for name in names] == expected


class _Bases(fastdoopy.Job):
    def map(self, batch):
        return [(partition, list(batch.bases)) for partition in range(self.partitions)]

    def reduce(self, partition, values):
        return values


def test_a_spilled_value_is_read_whole_though_a_read_falls_short(monkeypatch):
    pread = os.pread
    monkeypatch.setattr(os, "pread", lambda file, size, offset: pread(file, min(size, 7), offset))
    with closing(shuffle.Shuffle(_Bases(), budget=0)) as spilling:
        spilling.add([(0, b"ACGT" * 100), (0, b"TTGA" * 100)])
        assert list(spilling.take(0)) == [b"ACGT" * 100, b"TTGA" * 100]


def test_a_job_without_partitions_ends():
    job = _Bases()
    job.partitions = 0
    assert list(fastdoopy.run(job, save("in.fa", b">a\nACGT\n"))) == []


def test_hadoop_refuses_a_number_of_reducers_that_is_a_word():
    engine = fastdoopy.HadoopEngine(conf={"mapreduce.job.reduces": "many"})
    with pytest.raises(fastdoopy.UsageError, match="must be a number, not 'many'"):
        engine._wanted_reducers(3)
