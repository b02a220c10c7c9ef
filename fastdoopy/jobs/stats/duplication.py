"""Estimates how often reads repeat, in fixed memory, and whatever order they come in.

Reads are alike if their first 50 bases are. Three sketches are kept, each of which can be merged:

- The *table* counts exactly the sequences whose hashes lie under a bound, which is halved whenever
  there are too many. So it is a fair sample of the distinct sequences.
- The *candidates* are a Misra-Gries summary, which is sure to hold every over-represented sequence.
- The *count-min sketch* counts the candidates. Their own counts would depend on the order.
"""

from array import array
from collections import Counter
from typing import NamedTuple

from fastdoopy.kernels import duplicates
from fastdoopy.kernels.histograms import add_counts
from fastdoopy.records.batch import Column

START_SIZE = 50
MOST_SAMPLED = 100_000
MOST_SLOTS = 1 << 18
OVER_REPRESENTED = 1000  # more than one read in this many
# A candidate's count falls short by up to one read in each of these: under 1 in 1,000 together.
RARE_IN_BATCH, MOST_CANDIDATES = 2000, 4000
SAMPLING_ERROR = 0.01  # two to three standard errors of the number of distinct sequences


class Starts(NamedTuple):
    """These are the hashes of a batch's reads, and its candidates."""

    hashes: memoryview
    candidates: dict[bytes, int]

    @classmethod
    def of(cls, bases: Column) -> "Starts":
        """Hash the start of each read, and find those that are frequent in this batch."""
        hashes = duplicates.hash_starts(bases.offsets, bases.data)
        rare, candidates = len(bases) // RARE_IN_BATCH, {}
        for row, count in duplicates.frequent_rows(hashes, rare):
            start, end = bases.offsets[row : row + 2]
            sequence = bytes(bases.data[start : min(end, start + START_SIZE)])
            candidates[sequence.upper()] = count - rare
        return cls(hashes, candidates)


class Duplication(NamedTuple):
    """This is what the sketches of a whole file say."""

    sequences: dict[int, float]
    """So many distinct sequences have each number of copies."""
    over_represented: list[tuple[bytes, int]]
    """Each has its count, and the commonest is first."""
    is_exact: bool


class Sketches:
    """This holds the sketches of some reads."""

    def __init__(self) -> None:
        self._reads = self._sampled = self._halvings = 0
        self._table = _zeros("Q", 2)
        self._candidates = Counter[bytes]()
        self._count_min = _zeros("q", duplicates.SKETCH_SIZE)

    def add_starts(self, starts: Starts) -> None:
        """Add the reads of a batch."""
        self._reads += len(starts.hashes)
        duplicates.add_to_sketch(memoryview(self._count_min), starts.hashes)
        self._sample(starts.hashes, len(starts.hashes), has_counts=False)
        self._add_candidates(starts.candidates)

    def add(self, other: "Sketches") -> None:
        """Add the reads of other sketches."""
        self._reads += other._reads
        add_counts(memoryview(self._count_min), memoryview(other._count_min))
        if other._halvings > self._halvings:
            self._halvings = other._halvings
            self._rebuild(MOST_SLOTS)
        self._sample(memoryview(other._table), other._sampled, has_counts=True)
        self._add_candidates(other._candidates)

    def _add_candidates(self, candidates: dict[bytes, int]) -> None:
        self._candidates.update(candidates)
        if len(self._candidates) > 2 * MOST_CANDIDATES:
            cut = sorted(self._candidates.values(), reverse=True)[MOST_CANDIDATES]
            kept = {each: count - cut for each, count in self._candidates.items() if count > cut}
            self._candidates = Counter(kept)

    @property
    def _largest_hash(self) -> int:
        return (1 << 64 - self._halvings) - 1

    def _sample(self, items: memoryview, count: int, has_counts: bool) -> None:
        """Put `count` hashes in the table, which grows so as to stay under half full."""
        slots = min(MOST_SLOTS, 4 << (self._sampled + count).bit_length())
        if 2 * slots > len(self._table):
            self._rebuild(slots)
        while items:
            room = MOST_SAMPLED + 1 - self._sampled
            used, added = duplicates.add_to_table(
                memoryview(self._table), items, has_counts, self._largest_hash, room
            )
            items, self._sampled = items[used:], self._sampled + added
            while self._sampled > MOST_SAMPLED:
                self._halvings += 1
                self._rebuild(MOST_SLOTS)

    def _rebuild(self, slots: int) -> None:
        old, self._table = memoryview(self._table), _zeros("Q", 2 * slots)
        _, self._sampled = duplicates.add_to_table(
            memoryview(self._table), old, True, self._largest_hash, self._sampled
        )

    def duplication(self) -> Duplication:
        """Work out the estimates, which are exact if the table holds every sequence."""
        table, count_min = memoryview(self._table), memoryview(self._count_min)
        sampled, frequent = Counter(duplicates.spectrum(table)), []
        column = Column.of(list(self._candidates))
        hashes = duplicates.hash_starts(column.offsets, column.data)
        for sequence, hash in zip(self._candidates, hashes, strict=True):
            exact = duplicates.count_in_table(table, hash)
            count = exact or duplicates.look_up(count_min, hash)
            if count * OVER_REPRESENTED > self._reads:
                frequent.append((sequence, count))
                sampled[exact] -= bool(exact)  # it is not to be scaled up with the sample
        frequent.sort(key=lambda each: (-each[1], each[0]))
        other_reads = self._reads - sum(count for _, count in frequent)
        scale = self._scale(other_reads, sum(copies * each for copies, each in sampled.items()))
        sequences = {copies: count * scale for copies, count in sampled.items() if count}
        for _, copies in frequent:
            sequences[copies] = sequences.get(copies, 0) + 1
        return Duplication(dict(sorted(sequences.items())), frequent, not self._halvings)

    def _scale(self, reads: int, sampled_reads: int) -> float:
        """Return how many sequences each one in the table stands for.

        The share of the reads that were sampled tells this best, unless a few sequences with many
        copies sway it. Then it is kept near the share of the hashes.
        """
        expected = 2.0**self._halvings
        observed = reads / sampled_reads if sampled_reads else expected
        return min(max(observed, expected * (1 - SAMPLING_ERROR)), expected * (1 + SAMPLING_ERROR))


def _zeros(code: str, count: int) -> "array[int]":
    return array(code, [0]) * count
