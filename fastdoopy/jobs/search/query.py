"""Says what a search looks for, and finds it in a batch."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fastdoopy.errors import UsageError
from fastdoopy.jobs.search.matcher import Hits, Matcher, Tolerance
from fastdoopy.jobs.search.pattern_tables import shown
from fastdoopy.jobs.search.patterns import Patterns
from fastdoopy.kernels import integers
from fastdoopy.kernels.hits import distinct_rows
from fastdoopy.kernels.rows import first_words, longest_row, take
from fastdoopy.records.batch import Batch, Column

if TYPE_CHECKING:
    from fastdoopy.jobs.search.approximate import ApproximateMatcher

NAME_BYTES_AT_ONCE = 4 << 20  # every row repeats its names, however long they are

_building = threading.Lock()


class Query:
    """A query says what to look for. Each process that uses it builds its tables anew.

    Raises:
        UsageError: The tolerance does not suit a pattern.
    """

    def __init__(
        self,
        patterns: Patterns,
        strand: str,
        literal: bool,
        algorithm: str,
        tolerance: Tolerance | None = None,
    ) -> None:
        self.patterns, self.tolerance = patterns, tolerance
        self.distance = tolerance.distance if tolerance else 0
        self.overlap = longest_row(patterns.letters.offsets) - 1
        if tolerance and tolerance.distance:
            _check_lengths(patterns, tolerance.distance)
            self.overlap += tolerance.margin + tolerance.slack
        self._longest_name = longest_row(patterns.names.offsets)
        self._options = strand, literal, algorithm
        self._matcher: Matcher | ApproximateMatcher | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Query, (self.patterns, *self._options, self.tolerance)

    def without_repeats(self) -> tuple["Query", list[int]]:
        """Return a query for each sequence once, and the number there of each of these patterns."""
        numbers: dict[bytes, int] = {}
        rows = [numbers.setdefault(letters, len(numbers)) for letters in self.patterns.letters]
        if len(numbers) == len(rows):
            return self, rows
        sequences = Column.of(list(numbers))
        return Query(Patterns(sequences, sequences), *self._options, self.tolerance), rows

    def hits(self, batch: Batch) -> Iterator[Hits]:
        """Yield the hits in a batch, in order."""
        return self._built().hits(batch)

    def named_hits(
        self, batch: Batch, escape: Callable[[Column], Column]
    ) -> Iterator[tuple[Hits, Column]]:
        """Yield the hits in a batch, so few at a time that their names take little memory.

        They come with the escaped IDs of their records, to which their `rows` refer.
        """
        names = batch.column("names")
        for hits in self.hits(batch):
            rows, places = distinct_rows(hits.rows)
            ids = escape(Column(*first_words(*take(rows, names.offsets, names.data))))
            hits = hits._replace(rows=places)
            longest = self._longest_name + longest_row(ids.offsets)
            step = max(1, NAME_BYTES_AT_ONCE // (longest + 1))
            for start in range(0, len(places), step):
                yield Hits(*(column[start : start + step] for column in hits)), ids

    def build_in_background(self) -> None:
        """Start on the tables, while this thread imports what it needs and opens the input."""

        def build() -> None:
            with suppress(Exception):  # `hits` will meet it again
                self._built()

        threading.Thread(target=build, daemon=True).start()

    def _built(self) -> "Matcher | ApproximateMatcher":
        with _building:
            self._matcher = self._matcher or self._make_matcher()
        return self._matcher

    def _make_matcher(self) -> "Matcher | ApproximateMatcher":
        strand, literal, algorithm = self._options
        if not (self.tolerance and self.tolerance.distance):
            return Matcher(self.patterns.letters, strand == "both", literal, algorithm)
        from fastdoopy.jobs.search.approximate import ApproximateMatcher

        return ApproximateMatcher(self.patterns.letters, strand == "both", literal, self.tolerance)


def check_distance(distance: int, algorithm: str) -> None:
    """Raise UsageError if no search can allow a distance, whatever its patterns."""
    from fastdoopy.kernels.distances import LARGEST_DISTANCE

    if algorithm == "bxs":
        raise UsageError("BXS finds only exact hits; with a distance, leave out --algorithm")
    if distance > LARGEST_DISTANCE:
        raise UsageError(f"the distance may be up to {LARGEST_DISTANCE}, not {distance:,}")


def _check_lengths(patterns: Patterns, distance: int) -> None:
    from fastdoopy.kernels.distances import LONGEST_PATTERN

    for row, length in enumerate(integers.lengths(patterns.letters.offsets)):
        if length <= distance:
            problem = f"so at a distance of {distance} it would match everywhere"
        elif length > LONGEST_PATTERN:
            problem = f"but with a distance it may have up to {LONGEST_PATTERN:,}"
        else:
            continue
        name = shown(patterns.names[row])
        raise UsageError(f"pattern {row + 1} ({name}) has {length:,} letters, {problem}")
