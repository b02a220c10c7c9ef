"""Finds patterns within some mismatches or edits, through the filters that should be fastest."""

import functools
import itertools
import logging
from array import array
from collections.abc import Iterator
from typing import NamedTuple

from fastdoopy.jobs.search.finders import SPARE_PACKED, OrientedPatterns
from fastdoopy.jobs.search.matcher import Hits, Tolerance, in_order, keys_by_span
from fastdoopy.kernels import distances, packing, pigeonholes, seeds, strands
from fastdoopy.kernels.lanes import LaneFilter
from fastdoopy.kernels.memory import allocate
from fastdoopy.kernels.pigeonholes import LARGEST_ALLOWANCE, PigeonholeFilter, Speller
from fastdoopy.records.batch import Batch, Column

log = logging.getLogger(__name__)

CANDIDATES_AT_ONCE = 1 << 16
# The patterns from one of these lengths up to the next share a plan.
LENGTH_STEPS = (1, 10, 14, 18, 27, 40, 80, distances.LONGEST_PATTERN + 1)
SAMPLED_PATTERNS = 5
MOST_SEEDS = 4 << 20
FEWEST_SEEDS_EACH = 16  # that the budget allows, however many patterns there are

# Rough times in nanoseconds. They choose among the filters, and never change the hits.
LOOK_UP_TIMES = {6: 0.5, 8: 0.5, 9: 0.5, 10: 0.6, 11: 0.7, 12: 1.1}  # by the length of the gram
SIEVE_TIME = 0.15  # in place of a look-up, for a base that the sieve rules out
LANE_TIME = 0.4  # for a pattern and a base
SIFTING_TIME = 10  # for a seed that the text has
COLUMN_TIME = 3  # for a base and a word of a pattern, in the verifier
SPELLING_TIME = 1e-6  # for a seed, spread over the bases of a usual input
SLOW_TIME = 1000  # for a base
CROWDED_BUCKET = 5000

Prefilter = LaneFilter | PigeonholeFilter


class Plan(NamedTuple):
    """A plan says how to index some patterns, and how long a base of the text will then take."""

    time: float
    speller: Speller | None = None
    """Without one, the patterns are scanned for."""
    most_seeds_each: int = 0


class ApproximateMatcher:
    """A matcher holds the tables for some patterns. Any number of threads may use one at once."""

    def __init__(
        self, patterns: Column, both_strands: bool, literal: bool, tolerance: Tolerance
    ) -> None:
        oriented = OrientedPatterns(
            *strands.orient(patterns.offsets, patterns.data, both_strands, literal)
        )
        as_written = strands.orient(patterns.offsets, patterns.data, both_strands, True)[:2]
        self._verifier = distances.Verifier(
            as_written, oriented.kinds, oriented.letters, *tolerance
        )
        self._filters = _filters(oriented, tolerance)
        self._pattern_count = len(oriented.kinds)
        self._margin = tolerance.margin

    def hits(self, batch: Batch) -> Iterator[Hits]:
        """Yield a batch's hits, by row, start, pattern and strand.

        A piece cannot see the bases before it, so it leaves its first starts to the piece before.
        """
        bases = batch.column("bases")
        size = len(bases.data)
        start = min(self._margin, bases.offsets[1]) if batch.resumes else 0
        stop = min(size, size - batch.overlap + self._margin)
        packed = packing.pack(bases.data, SPARE_PACKED)
        seeds.settle_codes(bases.data, packed)
        # There is always room for the candidates of one place, and for one that is then dropped.
        room = CANDIDATES_AT_ONCE + self._pattern_count + 1
        found = allocate(distances.CANDIDATE_SIZE * room)
        finders = [
            functools.partial(self._find, each, bases, packed, found) for each in self._filters
        ]
        text = bases.offsets, bases.data
        for keys in keys_by_span(finders, start, stop, self._pattern_count):
            hits = Hits(*self._verifier.locate(in_order(keys, size), text, batch.offset))
            if hits.rows:
                yield hits

    def _find(
        self,
        filter: Prefilter,
        bases: Column,
        packed: memoryview,
        found: memoryview,
        start: int,
        stop: int,
        keys: memoryview,
    ) -> int:
        """Put the hits from `start` up to `stop` in `keys`. Return their count, or -1 if full."""
        step, count = stop - start, 0
        while start < stop:
            end = min(start + step, stop)
            number = filter.find(packed, len(bases.data), start, end, found)
            if number < 0:
                step = max(1, step // 4)
                continue
            candidates = found[: number * distances.CANDIDATE_SIZE]
            added = self._verifier.verify((bases.offsets, bases.data), candidates, keys[count:])
            if added < 0:
                return added
            start, count = end, count + added
        return count


def _filters(patterns: OrientedPatterns, tolerance: Tolerance) -> list[Prefilter]:
    """Return filters that cover all of the patterns, and warn if they will be slow."""
    offsets, letters, kinds = patterns
    are_searched = memoryview(kinds.tobytes().translate(bytes(map(bool, range(256)))))
    indexes, scanned, time = [], array("I"), 0.0
    for shortest, too_long in itertools.pairwise(LENGTH_STEPS):
        codes, *_ = strands.select(offsets, are_searched, True, shortest, too_long - 1)
        if not codes:
            continue
        plan = min(_plans(patterns, codes, tolerance), key=lambda plan: plan.time)
        time += plan.time
        if plan.speller:
            index = PigeonholeFilter(plan.speller, codes, plan.most_seeds_each, _budget(codes))
            indexes += [index] if index.size else []
            codes = index.left_out
        scanned.extend(codes)
    if max(time, LANE_TIME * len(scanned)) > SLOW_TIME:
        log.warning("so many patterns are slow to find at a distance of %d", tolerance.distance)
    elif any(index.fullest_bucket > CROWDED_BUCKET for index in indexes):
        log.warning(
            "thousands of the patterns share some bases, which is slow where the text has them; "
            "leave out any flank that they have in common"
        )
    scans = [LaneFilter(letters, offsets, memoryview(scanned), tolerance.distance)]
    return [*indexes, *(scans if scanned else [])]


def _plans(patterns: OrientedPatterns, codes: memoryview, tolerance: Tolerance) -> Iterator[Plan]:
    """Yield the ways to look for patterns of similar length, timed by a sample of them."""
    offsets, letters, _ = patterns
    sample = codes[:: len(codes) // SAMPLED_PATTERNS + 1]
    scan_time, seed_time = _times(offsets[codes[0] + 1] - offsets[codes[0]], tolerance)
    yield Plan(scan_time * len(codes))
    for allowance in range(min(tolerance.distance, LARGEST_ALLOWANCE) + 1):
        for q in LOOK_UP_TIMES:
            speller = Speller(letters, offsets, *tolerance, allowance, q)
            time_each = seed_time / 4**q + SPELLING_TIME
            # Beyond this, a pattern is better scanned for, or takes far more than its share.
            most = min(int(scan_time / time_each), 16 * _budget(codes) // len(codes))
            counts = [speller.count(code, most) for code in sample]
            seed_count = sum(max(0, count) for count in counts) * len(codes) / len(sample)
            if seed_count <= _budget(codes):
                times = [scan_time if count < 0 else count * time_each for count in counts]
                time = _look_up_time(q, seed_count) + sum(times) / len(sample) * len(codes)
                yield Plan(time, speller, most)


def _look_up_time(q: int, seed_count: float) -> float:
    """Estimate the time to tell whether a base of the text starts one of some seeds."""
    fullness = seed_count / pigeonholes.MOST_SIEVED_SEEDS
    if q < pigeonholes.SHORTEST_SIEVED_GRAM or fullness > 1:
        return LOOK_UP_TIMES[q]
    return SIEVE_TIME + LOOK_UP_TIMES[q] * fullness / 2


def _times(length: int, tolerance: Tolerance) -> tuple[float, float]:
    """Estimate the time to scan a base for one pattern, and the time to follow up one seed."""
    distance, has_indels = tolerance
    verifying_time = COLUMN_TIME * (distance // 32 + 1 if has_indels else distance)
    lanes_pass_much = 3 * distance > min(length, 32)
    scan_time = LANE_TIME + verifying_time * lanes_pass_much
    if not has_indels:
        return scan_time, SIFTING_TIME
    share_passing = {1: 0.1, 2: 0.4}.get(distance, 1)
    return scan_time, SIFTING_TIME + share_passing * verifying_time * 2 * (length + distance)


def _budget(codes: memoryview) -> int:
    return max(MOST_SEEDS, FEWEST_SEEDS_EACH * len(codes))
