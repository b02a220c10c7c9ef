import gzip
import threading
from collections import Counter

import oracle
import pytest
import texts
from conftest import save

import fastdoopy
from fastdoopy.parallel import ordered_map


class KmersBySource(fastdoopy.Job):
    overlap = 4
    partitions = 3

    def map(self, batch):
        assert batch.names is None
        for row in batch.bases:
            for at in range(len(row) - 4):
                yield row[at] % 3, Counter({(batch.source, row[at : at + 5]): 1})

    def combine(self, partition, values):
        return self.reduce(partition, values)

    def reduce(self, partition, values):
        total = Counter()
        for value in values:
            total.update(value)
        return [total]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_job_with_a_shuffle_over_different_containers(threads, batch_size):
    batch_size(700)
    inputs = [texts.genome([3000, 10, 2000]), texts.fastq(20), texts.genome([2500], seed=2)]
    fastdoopy.compress(save("0", inputs[0]), block_size=3)
    paths = ["0.uc", save("1", inputs[1]), save("2", gzip.compress(inputs[2]))]
    expected = [Counter() for _ in range(3)]
    for source, text in enumerate(inputs):
        for _, bases, _ in oracle.parse(text):
            for at in range(len(bases) - 4):
                expected[bases[at] % 3][source, bases[at : at + 5]] += 1
    assert list(fastdoopy.run(KmersBySource(), paths, threads=threads)) == expected


def test_a_jobs_own_error_reaches_the_caller():
    class Failing(KmersBySource):
        def map(self, batch):
            raise ZeroDivisionError("mine")

    fastdoopy.compress(save("in", texts.fastq(50)), block_size=500)
    with pytest.raises(ZeroDivisionError, match="mine"):
        list(fastdoopy.run(Failing(), "in.uc", threads=2))


def test_a_partition_out_of_range_is_refused():
    job = KmersBySource()
    job.partitions = 2
    with pytest.raises(fastdoopy.UsageError, match="partition 2"):
        list(fastdoopy.run(job, save("in", b">a\nAAAAAA\n")))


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
