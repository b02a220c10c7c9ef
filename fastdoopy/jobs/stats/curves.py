"""Turns a member's counts into the curves that the report and MultiQC show."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fastdoopy.jobs.stats.duplication import Duplication
from fastdoopy.jobs.stats.profile import ADAPTERS, FASTA_HEAD, READ_WEIGHT, Profile
from fastdoopy.jobs.stats.summary import Stats, Totals
from fastdoopy.kernels.cycles import bin_edges

LONGEST_UNBINNED = 1000  # if any record is longer, lengths are binned
BINS_PER_DOUBLING = 8
# FastQC's duplication levels: the fewest copies in each, and its label.
LEVELS = {copies: str(copies) for copies in range(1, 10)} | {
    10: ">10",
    50: ">50",
    100: ">100",
    500: ">500",
    1000: ">1k",
    5000: ">5k",
    10_000: ">10k+",
}


class Spread(NamedTuple):
    """These are the scores of one cycle: their mean, and five percentiles."""

    mean: float
    median: int
    lower_quartile: int
    upper_quartile: int
    lowest_decile: int
    highest_decile: int


class Curves(NamedTuple):
    """These describe one member. Shares are percentages, and lists follow `cycles`."""

    stats: Stats
    cycles: list[range]
    """Each is one cycle or, far into long reads, several. They count from 1."""
    qualities: list[Spread]
    composition: dict[str, list[float]]
    """Each of G, A, T and C has its share of those four, and N its share of all."""
    adapters: dict[str, list[float]]
    """Each has the share of the reads in which it has started by then."""
    known_gc_percent: float
    """It is a share of A, C, G and T alone."""
    lengths: dict[range, int]
    gc: list[float]
    """So many reads have each percentage, from 0 to 100."""
    mean_scores: dict[int, int]
    """So many reads have each mean of their scores, rounded down."""
    long_read_scores: dict[int, int]
    """So many long reads have each score of their mean error rate, rounded down."""
    duplication: Duplication

    @classmethod
    def of(cls, stats: Stats, totals: Totals, profile: Profile) -> "Curves":
        """Work out the curves of a member, whose `stats` give the offset of its qualities."""
        longest, offset = stats.max_length or 0, stats.phred or 0
        edges = bin_edges(min(longest, FASTA_HEAD) if totals.format == "fasta" else longest)
        cycles = [range(start + 1, end + 1) for start, end in itertools.pairwise(edges)]
        qualities = profile.rows("quality", len(cycles))
        scores = [max(byte - offset, 0) for byte in qualities]
        adapters = {
            name: [100 * reads / stats.records for reads in itertools.accumulate(row)]
            for name, row in zip(
                ADAPTERS, profile.rows("adapter", len(cycles)).values(), strict=False
            )
        }
        return cls(
            stats,
            cycles,
            [_spread(scores, counts) for counts in zip(*qualities.values(), strict=True)],
            _composition(profile.rows("base", len(cycles)), totals.unknown_letters),
            adapters,
            100 * totals.count(b"GCgc") / (totals.count(b"ACGTUacgtu") or 1),
            _binned_lengths(totals.lengths),
            [weight / READ_WEIGHT for weight in profile.counts.get(("gc", 0), ())],
            _by_score(profile.counts.get(("mean", 0), ()), offset),
            _by_score(profile.counts.get(("error", 0), ()), offset),
            profile.finish(),
        )

    @property
    def distinct_percent(self) -> float:
        """This share of the reads would be left without their copies."""
        distinct = sum(self.duplication.sequences.values())
        return min(100.0, 100 * distinct / self.stats.records) if self.stats.records else 100.0

    @property
    def duplication_levels(self) -> dict[str, float]:
        """These are the shares of the reads whose sequences have each number of copies."""
        least, reads = list(LEVELS), [0.0] * len(LEVELS)
        for copies, sequences in self.duplication.sequences.items():
            reads[bisect.bisect(least, copies) - 1] += copies * sequences
        total = sum(reads) or 1
        return {
            label: 100 * each / total for label, each in zip(LEVELS.values(), reads, strict=True)
        }

    @property
    def adapter_percent(self) -> float:
        """This share of the reads has the commonest adapter."""
        return max((shares[-1] for shares in self.adapters.values() if shares), default=0.0)


def adapter_in(sequence: bytes) -> str | None:
    """Return the name of an adapter that a sequence holds. A dimer lacks its first base."""
    return next((name for name, adapter in ADAPTERS.items() if adapter[1:] in sequence), None)


def _spread(scores: Sequence[int], counts: Sequence[int]) -> Spread:
    running = list(itertools.accumulate(counts))
    total = running[-1]
    mean = sum(score * count for score, count in zip(scores, counts, strict=True)) / total
    ranks = (max(1, total * percent // 100) for percent in (50, 25, 75, 10, 90))
    return Spread(mean, *(scores[bisect.bisect_left(running, rank)] for rank in ranks))


def _composition(rows: Mapping[int, Sequence[int]], unknown: bytes) -> dict[str, list[float]]:
    def counts_of(letters: Iterable[int]) -> list[int]:
        chosen = (rows[letter] for letter in letters if letter in rows)
        return [sum(cycle) for cycle in zip(nothing, *chosen, strict=True)]

    def shares(letters: bytes, totals: list[int]) -> list[float]:
        pairs = zip(counts_of(letters), totals, strict=True)
        return [100 * count / (total or 1) for count, total in pairs]

    nothing = [0] * max(map(len, rows.values()), default=0)
    known = counts_of(b"ACGTUacgtu")
    spellings = {"G": b"Gg", "A": b"Aa", "T": b"TUtu", "C": b"Cc"}
    bases = {base: shares(letters, known) for base, letters in spellings.items()}
    return bases | {"N": shares(unknown, counts_of(rows))}


def _binned_lengths(lengths: Mapping[int, int]) -> dict[range, int]:
    """Count the records in every bin from the shortest to the longest."""
    if not lengths:
        return {}
    shortest, longest = min(lengths), max(lengths)
    edges = list(range(shortest, longest + 2)) if longest <= LONGEST_UNBINNED else []
    if not edges:
        steps = range(BINS_PER_DOUBLING * longest.bit_length())
        round_edges = {math.ceil(2 ** (step / BINS_PER_DOUBLING)) for step in steps}
        inner = sorted(edge for edge in round_edges if shortest < edge <= longest)
        edges = [shortest, *inner, longest + 1]
    counts = [0] * (len(edges) - 1)
    for length, count in lengths.items():
        counts[bisect.bisect(edges, length) - 1] += count
    return dict(zip(itertools.starmap(range, itertools.pairwise(edges)), counts, strict=True))


def _by_score(by_byte: Iterable[int], offset: int) -> dict[int, int]:
    """Count the reads of every score from the lowest to the highest."""
    reads = Counter[int]()
    for byte, count in enumerate(by_byte):
        if count:
            reads[max(byte - offset, 0)] += count
    return {score: reads[score] for score in range(min(reads), max(reads) + 1)} if reads else {}
