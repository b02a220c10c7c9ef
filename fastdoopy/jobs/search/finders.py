"""A finder gives some patterns' hits: a filter marks likely places, and a verifier tries them."""

import functools
import logging
import operator
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from fastdoopy.kernels import dictionary, filters, packing, seeds, strands
from fastdoopy.kernels.memory import allocate_zeroed
from fastdoopy.runtime.parallel import ordered_map

log = logging.getLogger(__name__)

SPARE_MARKS = 16
SPARE_PACKED = 8
LONGEST_GRAM = 28
LONGEST_STRIDE = 16
MOST_GRAMS = 4 << 20
LONGEST_PATTERN = 1 << 31
# Exact patterns whose lengths lie in one of these ranges share a filter.
LENGTH_GROUPS = [(1, 1), (2, 3), (4, 7), (8, 15), (16, 31), (32, LONGEST_PATTERN)]

MOST_SEEDS = 4 << 20
FEWEST_SPELLINGS = 4
MOST_SPELLINGS = 64
# Patterns that have their IUPAC codes in the same places get one seed each, of all their other
# letters. That takes a pass over the text for each shape, so a shape has to be a common one.
FEWEST_OF_A_SHAPE = 256
MOST_SHAPES = 64
LONGEST_SHAPE = 256
FEWEST_BASES_OF_A_SHAPE = 8
SLOW_TRIES_PER_BASE = 100


class OrientedPatterns(NamedTuple):
    """These are the patterns on each strand, as `strands.orient` gives them."""

    offsets: memoryview
    letters: memoryview
    kinds: memoryview


class Finder(Protocol):
    """A finder finds the hits of some patterns. Any number of threads may use one at once."""

    def find(
        self, bases: memoryview, packed: memoryview, start: int, stop: int, keys: memoryview
    ) -> int:
        """Put the hits from `start` up to `stop` in `keys`. Return their count, or -1 if full."""


class ExactFinder:
    """An exact finder finds the DEFINITE or the LITERAL patterns, and gives its keys in order."""

    def __init__(self, patterns: OrientedPatterns, kind: int, algorithm: str) -> None:
        offsets, letters, kinds = patterns
        selections = (strands.select(offsets, kinds, kind, *lengths) for lengths in LENGTH_GROUPS)
        groups = [selection for selection in selections if selection[0]]
        packed = packing.pack(letters, SPARE_PACKED)
        is_literal = kind == strands.LITERAL

        def make_filters() -> None:
            self._filters = [
                filters.BxsFilter(letters, starts, ends, _matched_letters(is_literal))
                if algorithm == "bxs"
                else _gram_filter(packed, starts, shortest)
                for _, starts, ends, shortest in groups
            ]

        def make_dictionary() -> None:
            self._dictionary = dictionary.Dictionary(letters, packed, groups, not is_literal)

        list(ordered_map(operator.call, [make_filters, make_dictionary], 2))

    def find(
        self, bases: memoryview, packed: memoryview, start: int, stop: int, keys: memoryview
    ) -> int:
        marks = allocate_zeroed(stop - start + SPARE_MARKS)
        for group, filter in enumerate(self._filters):
            filter.mark(bases, packed, start, stop, marks, 1 << group)
        return self._dictionary.find(bases, packed, start, stop, marks, keys)


class Windows(NamedTuple):
    """These are stretches of some oriented patterns, one each, from which seeds are spelled."""

    shape: bytes
    """This has a byte for each letter of a window: 1 if seeds spell it, 0 if they ignore it."""
    codes: memoryview
    starts: memoryview
    """Each window starts at this offset in the oriented letters."""


class SeedFinder:
    """A seed finder finds the AMBIGUOUS patterns whose windows have one shape.

    The packed bases that it is given must have been through `seeds.settle_codes`.
    """

    def __init__(
        self, letters: memoryview, windows: Windows, verifier: seeds.Verifier, algorithm: str
    ) -> None:
        # The filter looks for the longest run of letters that are spelled.
        run = max(re.finditer(b"\1+", windows.shape), key=lambda run: len(run[0]))
        self._table = seeds.SeedTable(verifier, windows.shape, run.start())
        packed, anchors = self._table.fill(letters, windows.codes, windows.starts)
        self.tries_per_base: float = len(anchors) / 4 ** sum(windows.shape)
        self._filter: filters.BxsFilter | filters.GramFilter
        if algorithm == "bxs":
            starts = memoryview(array("q", [start + run.start() for start in windows.starts]))
            ends = memoryview(array("q", [start + run.end() for start in windows.starts]))
            self._filter = filters.BxsFilter(letters, starts, ends, _matched_letters(False))
        else:
            self._filter = _gram_filter(packed, anchors, len(run[0]))

    def find(
        self, bases: memoryview, packed: memoryview, start: int, stop: int, keys: memoryview
    ) -> int:
        first, end = start + self._table.nearest, stop + self._table.farthest
        marks = allocate_zeroed(end - first + SPARE_MARKS)
        self._filter.mark(bases, packed, first, end, marks, 1)
        return self._table.find(bases, packed, start, stop, marks, keys)


def seed_finders(patterns: OrientedPatterns, algorithm: str) -> list[SeedFinder]:
    """Return the finders that cover all of the AMBIGUOUS patterns."""
    offsets, letters, kinds = patterns
    codes, *_ = strands.select(offsets, kinds, strands.AMBIGUOUS, 1, LONGEST_PATTERN)
    verifier = seeds.Verifier(letters, offsets, codes)
    shaped, others = _common_shapes(patterns, codes)
    finders = [
        SeedFinder(letters, windows, verifier, algorithm)
        for windows in (*shaped, *_whole_windows(patterns, others))
    ]
    tries = sum(finder.tries_per_base for finder in finders)
    if tries > SLOW_TRIES_PER_BASE:
        log.warning(
            "the patterns have so many IUPAC codes that about %d must be tried at every base, "
            "which is slow",
            tries,
        )
    return finders


def _common_shapes(
    patterns: OrientedPatterns, codes: memoryview
) -> tuple[list[Windows], memoryview]:
    """Return the windows of the patterns that have a common shape, and the codes of the rest."""
    offsets, letters, _ = patterns
    is_definite = bytes(letters).translate(bytes(s.bit_count() == 1 for s in strands.BASE_SETS))
    by_shape = defaultdict[bytes, list[int]](list)
    for code in codes:
        by_shape[is_definite[offsets[code] : offsets[code + 1]][:LONGEST_SHAPE]].append(code)
    enough = max(FEWEST_OF_A_SHAPE, len(codes) // MOST_SHAPES)
    shaped, others = [], array("I")
    for shape, members in by_shape.items():
        if len(members) < enough or sum(shape) < FEWEST_BASES_OF_A_SHAPE:
            others.extend(members)
            continue
        lead = shape.index(1)
        starts = array("q", [offsets[code] + lead for code in members])
        shaped.append(
            Windows(shape.strip(b"\0"), memoryview(array("I", members)), memoryview(starts))
        )
    return shaped, memoryview(others)


def _whole_windows(patterns: OrientedPatterns, codes: memoryview) -> Iterator[Windows]:
    """Yield windows of which every letter is spelled, each as long as a budget of seeds allows."""
    offsets, letters, _ = patterns
    spellings = max(FEWEST_SPELLINGS, min(MOST_SPELLINGS, MOST_SEEDS // max(1, len(codes))))
    by_length = defaultdict[int, list[int]](list)
    longest = seeds.longest_windows(letters, offsets, codes, spellings)
    for code, length in zip(codes, longest, strict=True):
        by_length[length].append(code)
    # To save a pass, patterns make do with a shorter window if their seeds are still rare in it.
    groups: dict[int, list[int]] = {}
    for length, members in sorted(by_length.items()):
        shorter = max(groups, default=0)
        are_rare = 16 * len(members) * spellings < 4**shorter
        window_length = shorter if are_rare and length < 2 * shorter else length
        groups.setdefault(window_length, []).extend(members)
    for length, members in groups.items():
        group = memoryview(array("I", members))
        yield Windows(b"\1" * length, group, seeds.best_windows(letters, offsets, group, length))


def _gram_filter(packed: memoryview, starts: memoryview, shortest: int) -> filters.GramFilter:
    """Return the filter of the longest stride whose grams are rare and whose table is small."""

    def gram_for(stride: int) -> int:
        return min(shortest - stride + 1, LONGEST_GRAM)

    stride = min(shortest, LONGEST_STRIDE, max(2, MOST_GRAMS // len(starts)))
    while stride > 1 and 4 ** gram_for(stride) < 32 * len(starts) * stride:
        stride -= 1
    return filters.GramFilter(packed, starts, gram_for(stride), stride)


@functools.cache
def _matched_letters(is_literal: bool) -> list[bytes]:
    return [strands.matched_letters(letter, is_literal) for letter in range(256)]
