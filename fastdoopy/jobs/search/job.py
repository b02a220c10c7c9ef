"""The jobs that search: two list the hits, and one counts them."""

import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from fastdoopy.engines import Job, MapJob
from fastdoopy.jobs.search.matcher import Hits, Matcher
from fastdoopy.jobs.search.patterns import Patterns
from fastdoopy.kernels import lines
from fastdoopy.kernels.memory import allocate_zeroed
from fastdoopy.records.batch import Batch, Column
from fastdoopy.storage import Bytes
from fastdoopy.writing.table_text import TextTable, escape_names

if TYPE_CHECKING:
    import numpy as np
    import pyarrow
    from numpy.typing import NDArray

    Tally = tuple[NDArray[np.intp], NDArray[np.int64]]

FIELDS = {"record": str, "pattern": str, "strand": str, "start": int, "end": int}
BED_FIELDS = {"chrom": str, "start": int, "end": int, "name": str, "score": int, "strand": str}
NAME_BYTES_AT_ONCE = 4 << 20  # every row repeats its names, however long they are

_STRAND_NAMES = Column.of([b"+", b"-"])
_building = threading.Lock()


class Query:
    """What to look for. Its tables are built in each process that uses it, and never travel."""

    def __init__(self, patterns: Patterns, strand: str, literal: bool, algorithm: str) -> None:
        self.patterns = patterns
        self.overlap = lines.longest_row(patterns.letters.offsets) - 1
        self._longest_name = lines.longest_row(patterns.names.offsets)
        self._options = strand, literal, algorithm
        self._matcher: Matcher | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Query, (self.patterns, *self._options)

    def hits(self, batch: Batch) -> Iterator[Hits]:
        """Yield the hits in a batch, in order."""
        with _building:
            if self._matcher is None:
                strand, literal, algorithm = self._options
                self._matcher = Matcher(self.patterns.letters, strand == "both", literal, algorithm)
        return self._matcher.hits(batch)

    def hits_for_names(self, batch: Batch) -> Iterator[Hits]:
        """Yield the hits in a batch, so few at a time that their names take little memory."""
        longest = self._longest_name + lines.longest_row(batch.column("names").offsets)
        step = max(1, NAME_BYTES_AT_ONCE // (longest + 1))
        for hits in self.hits(batch):
            for start in range(0, len(hits.rows), step):
                yield Hits(*(column[start : start + step] for column in hits))


def _record_ids(batch: Batch) -> Column:
    names = batch.column("names")
    return Column(*lines.first_words(names.offsets, names.data))


class HitsAsText(MapJob[Bytes]):
    """Gives the parts of a table of text, already compressed."""

    columns = ("names", "bases")

    def __init__(self, query: Query, table: TextTable) -> None:
        self.overlap = query.overlap
        self._query = query
        self._table = table
        self._names = escape_names(query.patterns.names, table.format)

    def map(self, batch: Batch) -> Iterator[Bytes]:
        ids = None
        for hits in self._query.hits_for_names(batch):
            ids = ids or escape_names(_record_ids(batch), self._table.format)
            text = lines.table_lines(self._cells(hits, ids), self._table.separators)
            yield self._table.part(text)

    def _cells(self, hits: Hits, ids: Column) -> list[tuple[Any, ...]]:
        record = hits.rows, ids.offsets, ids.data
        pattern = hits.patterns, self._names.offsets, self._names.data
        strand = hits.strands, _STRAND_NAMES.offsets, _STRAND_NAMES.data
        if self._table.format != "bed":
            return [record, pattern, strand, (hits.starts, 0), (hits.ends, 0)]
        score = allocate_zeroed(8 * len(hits.rows)).cast("q"), 0
        return [record, (hits.starts, -1), (hits.ends, 0), pattern, score, strand]


class HitsAsArrow(MapJob["pyarrow.RecordBatch"]):
    """Gives the table as Arrow batches."""

    columns = ("names", "bases")

    def __init__(self, query: Query) -> None:
        import pyarrow

        from fastdoopy.records import arrow

        self.overlap = query.overlap
        types = {str: pyarrow.large_string(), int: pyarrow.int64()}
        self.schema = pyarrow.schema({name: types[kind] for name, kind in FIELDS.items()})
        self._query = query
        self._names = arrow.strings(query.patterns.names)

    def map(self, batch: Batch) -> Iterator["pyarrow.RecordBatch"]:
        import numpy as np
        import pyarrow

        from fastdoopy.records import arrow

        ids, strand_names = None, arrow.strings(_STRAND_NAMES)
        for hits in self._query.hits_for_names(batch):
            ids = ids or arrow.strings(_record_ids(batch))
            rows, patterns, strands, starts, ends = map(np.asarray, hits)
            names = ids.take(rows), self._names.take(patterns), strand_names.take(strands)
            yield pyarrow.record_batch([*names, starts, ends], self.schema)


class CountHits(Job["Tally", list[int]]):
    """Gives one list, of each pattern's hits. A value holds some patterns' numbers and counts."""

    def __init__(self, query: Query) -> None:
        self.overlap = query.overlap
        self._query = query

    def map(self, batch: Batch) -> list[tuple[int, "Tally"]]:
        import numpy as np

        tallies = (np.unique(hits.patterns, return_counts=True) for hits in self._query.hits(batch))
        return [(0, self._total(tallies))]

    def combine(self, partition: int, values: list["Tally"]) -> list["Tally"]:
        return [self._total(values)]

    def reduce(self, partition: int, values: Iterator["Tally"]) -> list[list[int]]:
        return [self._count_each(values).tolist()]

    def _total(self, tallies: Iterable["Tally"]) -> "Tally":
        counts = self._count_each(tallies)
        (found,) = counts.nonzero()
        return found, counts[found]

    def _count_each(self, tallies: Iterable["Tally"]) -> "NDArray[np.int64]":
        import numpy as np

        counts = np.zeros(len(self._query.patterns.names), np.int64)
        for numbers, hits in tallies:
            counts[numbers] += hits
        return counts
