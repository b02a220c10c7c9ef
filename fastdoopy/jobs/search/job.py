"""The jobs that search: one lists the hits, the other counts them."""

import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from fastdoopy.config.values import check_choice
from fastdoopy.engines import Job, MapJob
from fastdoopy.jobs.search.matcher import HitColumns, Matcher
from fastdoopy.jobs.search.patterns import Patterns
from fastdoopy.kernels import integers, lines
from fastdoopy.records.batch import Batch, Column

if TYPE_CHECKING:
    import numpy as np
    import pyarrow
    from numpy.typing import NDArray

    Tally = tuple[NDArray[np.intp], NDArray[np.int64]]

STRANDS, ALGORITHMS = ("both", "forward"), ("auto", "bxs")
FIELDS = ("record", "pattern", "strand", "start", "end")
_building = threading.Lock()


class Query:
    """What to look for. Its tables are built in each process that uses it, and never travel."""

    def __init__(self, patterns: Patterns, strand: str, algorithm: str) -> None:
        check_choice("the strand", strand, STRANDS)
        check_choice("the algorithm", algorithm, ALGORITHMS)
        self.patterns, self._strand, self._algorithm = patterns, strand, algorithm
        self.overlap: int = max(integers.lengths(patterns.letters.offsets)) - 1
        self._matcher: Matcher | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Query, (self.patterns, self._strand, self._algorithm)

    def hits(self, batch: Batch) -> Iterator[HitColumns]:
        with _building:
            if self._matcher is None:
                self._matcher = Matcher(
                    self.patterns.letters, self._strand == "both", self._algorithm
                )
        return self._matcher.hits(batch)


def _named_hits(query: Query, batch: Batch) -> Iterator[tuple[Column, HitColumns]]:
    """With the first word of each row's name."""
    ids = None
    for hits in query.hits(batch):
        if ids is None:
            names = batch.column("names")
            ids = Column(*lines.first_words(names.offsets, names.data))
        yield ids, hits


class HitsAsText(MapJob[memoryview]):
    columns = ("names", "bases")

    def __init__(self, query: Query, as_bed: bool) -> None:
        self._query, self._as_bed, self.overlap = query, as_bed, query.overlap

    def map(self, batch: Batch) -> Iterator[memoryview]:
        names = self._query.patterns.names
        for ids, hits in _named_hits(self._query, batch):
            yield lines.hit_lines(
                hits, ids.offsets, ids.data, names.offsets, names.data, self._as_bed
            )


class HitsAsArrow(MapJob["pyarrow.RecordBatch"]):
    columns = ("names", "bases")

    def __init__(self, query: Query) -> None:
        from fastdoopy.records import arrow

        self._query, self.overlap = query, query.overlap
        self._names = arrow.strings(query.patterns.names)

    @staticmethod
    def schema() -> "pyarrow.Schema":
        import pyarrow

        return pyarrow.schema(
            zip(FIELDS, [pyarrow.large_string()] * 3 + [pyarrow.int64()] * 2, strict=True)
        )

    def map(self, batch: Batch) -> Iterator["pyarrow.RecordBatch"]:
        import numpy as np
        import pyarrow

        from fastdoopy.records import arrow

        signs = pyarrow.array(["+", "-"], pyarrow.large_string())
        for ids, hits in _named_hits(self._query, batch):
            rows, codes, starts, ends = map(np.asarray, hits)
            names = (
                arrow.strings(ids).take(rows),
                self._names.take(codes // 2),
                signs.take(codes % 2),
            )
            yield pyarrow.record_batch([*names, starts, ends], self.schema())


class CountHits(Job["Tally", list[int]]):
    """A value is the numbers of some patterns, and their hits."""

    def __init__(self, query: Query) -> None:
        self._query, self.overlap = query, query.overlap

    def map(self, batch: Batch) -> list[tuple[int, "Tally"]]:
        import numpy as np

        tallies = (
            np.unique(np.asarray(codes) // 2, return_counts=True)
            for _, codes, _, _ in self._query.hits(batch)
        )
        return [(0, self._total(tallies))]

    def combine(self, partition: int, values: list["Tally"]) -> list["Tally"]:
        return [self._total(values)]

    def reduce(self, partition: int, values: Iterator["Tally"]) -> list[list[int]]:
        return [self._dense(values).tolist()]

    def _total(self, tallies: Iterable["Tally"]) -> "Tally":
        counts = self._dense(tallies)
        (found,) = counts.nonzero()
        return found, counts[found]

    def _dense(self, tallies: Iterable["Tally"]) -> "NDArray[np.int64]":
        import numpy as np

        counts = np.zeros(len(self._query.patterns.names), np.int64)
        for numbers, hits in tallies:
            counts[numbers] += hits
        return counts
