"""Counts bases."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fastdoopy.engines import Job
from fastdoopy.kernels.letters import count_bases
from fastdoopy.reading.counting import Counting, map_counts
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.records.batch import Batch
from fastdoopy.runtime.progress import Gauge

if TYPE_CHECKING:
    from fastdoopy.records.counts import Counts

LETTERS = ("A", "C", "G", "T", "N")


class CountJob(Job[Counter[str], Counter[str]]):
    """This job reads every base. Its one result counts each of LETTERS, "bases" and "records"."""

    def map(self, batch: Batch) -> Iterator[tuple[int, Counter[str]]]:
        yield 0, _of_letters(batch)

    def combine(self, partition: int, values: list[Counter[str]]) -> list[Counter[str]]:
        return self.reduce(partition, values)

    def reduce(self, partition: int, values: Iterable[Counter[str]]) -> list[Counter[str]]:
        return [sum(values, Counter())]


class StoredCountJob(CountJob):
    """This job has the same result, but does not decode the blocks that store their counts."""

    def map_reads(
        self, reads: ReadSet, threads: int, gauge: Gauge
    ) -> Iterator[list[tuple[int, Counter[str]]]]:
        counting = Counting(frozenset(self.columns), _of_letters, _of_counts)
        return ([(0, total)] for total in map_counts(reads, counting, threads, gauge))


def by_letter(total: Counter[str]) -> dict[str, int]:
    """Return the count of each of LETTERS, and of "other" letters, in the result of a job."""
    counts = {letter: total[letter] for letter in LETTERS}
    return counts | {"other": total["bases"] - sum(counts.values())}


def _of_letters(batch: Batch) -> Counter[str]:
    bases = batch.column("bases").data
    letters = dict(zip(LETTERS, count_bases(bases), strict=True))
    return Counter(letters | {"bases": len(bases), "records": batch.records})


def _of_counts(batch: Batch, counts: "Counts") -> Counter[str]:
    total = Counter(bases=sum(counts.bases.values()), records=batch.records)
    for letter in LETTERS:
        total[letter] = sum(counts.bases.get(ord(each), 0) for each in (letter, letter.lower()))
    return total
