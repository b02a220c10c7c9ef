"""Counts bases."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Unpack

from fastdoopy.engines import Job, RunOptions, run
from fastdoopy.kernels.letters import count_bases
from fastdoopy.records.batch import Batch
from fastdoopy.storage import Paths

LETTERS = ("A", "C", "G", "T", "N")


class CountJob(Job[Counter[str], Counter[str]]):
    """Gives one result: the count of each of LETTERS, of "bases" and of "records"."""

    def map(self, batch: Batch) -> Iterator[tuple[int, Counter[str]]]:
        bases = batch.column("bases").data
        letters = dict(zip(LETTERS, count_bases(bases), strict=True))
        yield 0, Counter(letters | {"bases": len(bases), "records": batch.records})

    def combine(self, partition: int, values: list[Counter[str]]) -> list[Counter[str]]:
        return self.reduce(partition, values)

    def reduce(self, partition: int, values: Iterable[Counter[str]]) -> list[Counter[str]]:
        total: Counter[str] = Counter()
        for value in values:
            total.update(value)
        return [total]


def count(inputs: Paths, **options: Unpack[RunOptions]) -> dict[str, int]:
    """How many bases are "A", "C", "G", "T" and "N", in either case, and how many are "other"."""
    (total,) = run(CountJob(), inputs, **options)
    counts = {letter: total[letter] for letter in LETTERS}
    return counts | {"other": total["bases"] - sum(counts.values())}
