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
from fastdoopy.storage import Bytes
from fastdoopy.writing.table_text import TextTable, escape_names

if TYPE_CHECKING:
    import numpy as np
    import pyarrow
    from numpy.typing import NDArray

    Tally = tuple[NDArray[np.intp], NDArray[np.int64]]

STRANDS, ALGORITHMS = ("both", "forward"), ("auto", "bxs")
FIELDS = {"record": str, "pattern": str, "strand": str, "start": int, "end": int}
BED_FIELDS = {"chrom": str, "start": int, "end": int, "name": str, "score": int, "strand": str}
_STRANDS = Column.of([b"+", b"-"])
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


class HitsAsText(MapJob[Bytes]):
    columns = ("names", "bases")

    def __init__(self, query: Query, table: TextTable) -> None:
        self._query, self._table, self.overlap = query, table, query.overlap
        self._names = escape_names(query.patterns.names, table.format)

    def map(self, batch: Batch) -> Iterator[Bytes]:
        import numpy as np

        table, names = self._table, self._names
        for ids, (rows, codes, starts, ends) in _named_hits(self._query, batch):
            ids = escape_names(ids, table.format)
            record = rows, ids.offsets, ids.data
            pattern = (np.asarray(codes) // 2).data, names.offsets, names.data
            strand = (np.asarray(codes) % 2).data, _STRANDS.offsets, _STRANDS.data
            cells: list[tuple[Any, ...]] = [record, pattern, strand, (starts, 0), (ends, 0)]
            if table.format == "bed":
                score = memoryview(bytes(8 * len(rows))).cast("q"), 0
                cells = [record, (starts, -1), (ends, 0), pattern, score, strand]
            yield table.part(lines.table_lines(cells, table.separators))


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
