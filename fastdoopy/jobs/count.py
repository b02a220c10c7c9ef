"""Counts bases."""

from collections import Counter
from collections.abc import Iterable, Iterator

from fastdoopy.engines import Job
from fastdoopy.kernels.letters import count_bases
from fastdoopy.records.batch import Batch

LETTERS = ("A", "C", "G", "T", "N")


class CountJob(Job[Counter[str], Counter[str]]):
    """The count job gives one result: the count of each of LETTERS, of "bases" and of "records"."""

    def map(self, batch: Batch) -> Iterator[tuple[int, Counter[str]]]:
        bases = batch.column("bases").data
        letters = dict(zip(LETTERS, count_bases(bases), strict=True))
        yield 0, Counter(letters | {"bases": len(bases), "records": batch.records})

    def combine(self, partition: int, values: list[Counter[str]]) -> list[Counter[str]]:
        return self.reduce(partition, values)

    def reduce(self, partition: int, values: Iterable[Counter[str]]) -> list[Counter[str]]:
        return [sum(values, Counter())]
