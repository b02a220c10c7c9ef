"""After a wrong guess or a bad record, no task reads much more than its own split."""

import random
from pathlib import Path

import oracle
import pytest
import texts
from conftest import save, through
from sample_jobs import Names

import fastdoopy

SPLIT = 4000


class InSplits(fastdoopy.Engine):
    """Runs tasks in turn, as a cluster would, and remembers the size of each in each job."""

    def __init__(self, size=SPLIT, streams=False):
        self.size, self.streams, self.jobs = size, streams, []

    def size_of_splits(self, path):
        return self.size

    def run_tasks(self, work, tasks, progress=None):
        self.jobs.append([task.end - task.start for task in tasks])
        results = fastdoopy.LocalEngine(1).run_tasks(work, tasks)
        return results if self.streams else iter(list(results))

    @property
    def largest_task(self):
        return max(size for job in self.jobs for size in job)


@pytest.fixture(params=[False, True], ids=["results at the end", "results as they come"])
def engine(request):
    return InSplits(streams=request.param)


def decoy(lines):
    """A record whose wrapped qualities read as records."""
    return b"@real\n%s\n+\n%s" % (b"C" * 7 * lines, b"@x\nAA\n+\nII\n" * lines)


def error_of(path, engine):
    with pytest.raises(fastdoopy.FormatError) as caught:
        fastdoopy.count(path, engine=engine)
    return str(caught.value)


def test_only_the_splits_at_wrong_guesses_are_joined(engine):
    text = b"".join(texts.fastq(250, seed=seed) + decoy(700) for seed in range(3))
    text += texts.fastq(500)
    found = list(fastdoopy.run(Names(), save("in", text), engine=engine))
    assert found == [name for name, _, _ in oracle.parse(text)]
    assert SPLIT < engine.largest_task <= 8 * SPLIT < len(text) / 8
    assert len(engine.jobs) <= 7


def test_a_record_over_many_splits_takes_few_jobs(engine):
    text = decoy(30_000) + texts.fastq(300)
    assert fastdoopy.count(save("in", text), engine=engine) == oracle.count(oracle.parse(text))
    assert len(engine.jobs[0]) > 128
    assert len(engine.jobs) < 14


def test_a_bad_record_is_found_by_tasks_that_stop_at_it(engine):
    path = save("in", texts.fastq(505) + b"@b\nAC\n+\nIII\n" + texts.fastq(1500))
    with pytest.raises(fastdoopy.FormatError, match="line 2024: the quality has 3"):
        list(fastdoopy.run(Names(), path, engine=engine))
    first, *surveys = engine.jobs
    assert sum(map(sum, surveys)) < sum(first) / 3
    assert engine.largest_task <= 2 * SPLIT


def test_a_bad_record_after_a_wrong_guess(engine):
    path = save("in", decoy(2000) + texts.fastq(100) + b"@b\nAC\n+\nIII\n" + texts.fastq(100))
    assert "line 8407: " in error_of(path, engine)


@pytest.mark.parametrize("seed", range(80))
def test_any_fault_is_reported_as_in_one_pass(seed):
    rng = random.Random(seed)
    text = bytearray(texts.messy(seed)[0])
    text[rng.randrange(len(text) // 2, len(text))] = 1
    path = save("in", bytes(text))
    engine = InSplits(len(text) // rng.choice([3, 11, 40]) + 1, streams=seed % 2)
    try:
        expected = fastdoopy.count(path, threads=1)
    except fastdoopy.FormatError as error:
        expected = str(error)
    found = error_of(path, engine) if isinstance(expected, str) else None
    assert (found or fastdoopy.count(path, engine=engine)) == expected


def test_a_fault_in_bgzf_has_its_line():
    text = texts.fastq(3000) + b"@b\nAC\n+\nIII\n" + texts.fastq(3000)
    assert "line 12004: " in error_of(save("in", through(["bgzip"], text)), InSplits(20_000))


def test_a_fault_in_a_chromosome_that_splits_share_has_its_line(batch_size):
    batch_size(1000)
    text = texts.genome([30_000, 50_000])
    through(["samtools", "faidx", save("in.fa", text)], b"")
    save("in.fa", text[:-20_000] + b"\1" + text[-19_999:])
    assert error_of("in.fa", InSplits()) == error_of("in.fa", "local")
    assert f"line {len(text[:-19_999].splitlines())}: " in error_of("in.fa", InSplits())


def test_digits_are_reported_with_their_record(engine):
    path = save("in", texts.fastq(300) + b"@b\nA1\n+\nII\n" + texts.fastq(30))
    assert "record 301 holds digits" in error_of(path, engine)


def test_a_jobs_own_format_error_is_not_taken_for_a_guess(engine):
    class Strict(Names):
        def map(self, batch):
            raise fastdoopy.FormatError("in", None, "not to my taste")

    with pytest.raises(fastdoopy.FormatError, match="not to my taste"):
        list(fastdoopy.run(Strict(), save("in", texts.fastq(100)), engine=engine))


def test_a_bad_file_does_not_stop_the_compression_of_others(engine):
    save("a.fq", texts.fastq(200) + b"@b\nAC\n+\nIII\n" + texts.fastq(200))
    save("b.fq", texts.fastq(200))
    with pytest.raises(fastdoopy.IncompleteError) as caught:
        fastdoopy.compress_all("*.fq", "out", engine=engine, block_size=1500)
    assert "a.fq, line 804: " in str(caught.value.outcomes[0])
    assert [path.name for path in Path("out").iterdir()] == ["b.fq.uc"]
    assert engine.largest_task <= 4 * SPLIT
