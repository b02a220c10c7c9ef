"""Defines the jobs that search: two list the hits, and one counts them."""

import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from fastdoopy.codecs.outputs import Compressor
from fastdoopy.engines import Job, MapJob
from fastdoopy.jobs.search.matcher import Hits
from fastdoopy.jobs.search.query import Query
from fastdoopy.kernels import lines
from fastdoopy.kernels.rows import any_row_has, take
from fastdoopy.records.batch import Batch, Column
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.storage import Bytes
from fastdoopy.writing.table_text import NOT_ASCII, TextTable, as_unicode, escape_names
from fastdoopy.writing.tables import TableWriter

if TYPE_CHECKING:
    import numpy as np
    import pyarrow
    from numpy.typing import NDArray

    CellCounts = tuple[NDArray[np.intp], NDArray[np.int64]]
    _Additions = tuple[NDArray[Any], NDArray[Any] | int]  # cells, which may repeat, and counts

BED_FIELDS = {"chrom": str, "start": int, "end": int, "name": str, "score": int, "strand": str}

_STRAND_NAMES = Column.of([b"+", b"-"])
_PARQUET_OPTIONS = {
    "use_dictionary": ["record", "pattern", "strand", "distance"],
    "column_encoding": {"start": "DELTA_BINARY_PACKED", "end": "DELTA_BINARY_PACKED"},
    "write_statistics": ["record", "start", "end", "distance"],
    "write_batch_size": 1 << 14,
}


def hit_fields(query: Query) -> dict[str, type]:
    """Return the columns of a table of hits in any format but BED."""
    fields = {"record": str, "pattern": str, "strand": str, "start": int, "end": int}
    return fields | {"distance": int} if query.tolerance else fields


def _as_unicode(names: Column) -> Column:
    """Escape any bytes that are not UTF-8, which Arrow's strings must be."""
    if not any_row_has(names.offsets, names.data, b"", NOT_ASCII):
        return names
    return Column.of([as_unicode(name).encode() for name in names])


class HitsAsText(MapJob[Bytes]):
    """This job gives the parts of a table of text, already compressed."""

    columns = ("names", "bases")

    def __init__(self, query: Query, table: TextTable) -> None:
        self.overlap = query.overlap
        self._query = query
        self._table = table
        self._names = escape_names(query.patterns.names, table.format)

    def map(self, batch: Batch) -> Iterator[Bytes]:
        escape = functools.partial(escape_names, format=self._table.format)
        for hits, ids in self._query.named_hits(batch, escape):
            text = lines.table_lines(self._cells(hits, ids), self._table.separators)
            yield self._table.part(text)

    def fill(self, writer: TableWriter, parts: Iterator[Bytes], threads: int | None) -> None:
        """Start a table, and write some of the job's results to it."""
        writer.start_text(self._table.fields, header=True)
        for part in parts:
            writer.write_part(part)

    def _cells(self, hits: Hits, ids: Column) -> list[tuple[Any, ...]]:
        record = hits.rows, ids.offsets, ids.data
        pattern = hits.patterns, self._names.offsets, self._names.data
        strand = hits.strands, _STRAND_NAMES.offsets, _STRAND_NAMES.data
        end, distance = (hits.ends, 0), (hits.distances, 0)
        if self._table.format == "bed":
            return [record, (hits.starts, -1), end, pattern, distance, strand]
        cells = [record, pattern, strand, (hits.starts, 0), end, distance]
        return cells[: len(self._table.fields)]


class HitsAsArrow(MapJob["pyarrow.RecordBatch"]):
    """This job gives the table as Arrow batches."""

    columns = ("names", "bases")

    def __init__(self, query: Query) -> None:
        import pyarrow

        self.overlap = query.overlap
        types = {str: pyarrow.large_string(), int: pyarrow.int64()}
        fields = hit_fields(query)
        self.schema = pyarrow.schema({name: types[kind] for name, kind in fields.items()})
        self._query = query
        self._names = _as_unicode(query.patterns.names)

    def map(self, batch: Batch) -> Iterator["pyarrow.RecordBatch"]:
        import pyarrow

        from fastdoopy.records import arrow

        # pyarrow's own `take` and its conversions would import more than many searches cost.
        def strings(choices: memoryview, column: Column) -> "pyarrow.Array":
            taken = Column(*take(choices, column.offsets, column.data))
            return arrow.strings(taken, may_be_any_bytes=False)

        for hits, ids in self._query.named_hits(batch, _as_unicode):
            rows, patterns, strands, *numbers = hits
            names = map(strings, (rows, patterns, strands), (ids, self._names, _STRAND_NAMES))
            columns = [*names, *map(arrow.integers, numbers)][: len(self.schema)]
            yield pyarrow.RecordBatch.from_arrays(columns, schema=self.schema)

    def fill(
        self, writer: TableWriter, batches: Iterator["pyarrow.RecordBatch"], threads: int | None
    ) -> None:
        """Start a table, and write some of the job's results to it."""
        from fastdoopy.writing.parquet import encode_arrow

        encode = functools.partial(encode_arrow, self.schema, _PARQUET_OPTIONS)
        writer.start_parquet(encode, thread_count(threads))
        for batch in batches:
            writer.write_batch(batch)


def listing_job(query: Query, format: str, compressor: Compressor) -> HitsAsText | HitsAsArrow:
    """Return the job that lists the hits for a table in some format."""
    if format == "parquet":
        return HitsAsArrow(query)
    fields = BED_FIELDS if format == "bed" else hit_fields(query)
    return HitsAsText(query, TextTable(format, fields, compressor.compress))


class CountHits(Job["CellCounts", "NDArray[np.int64]"]):
    """This job gives a matrix of hits, with a row for each pattern and a column for each distance.

    A value holds some cells' numbers and counts.
    """

    def __init__(self, query: Query) -> None:
        self.overlap = query.overlap
        self._query = query
        self._width = query.distance + 1

    def map(self, batch: Batch) -> list[tuple[int, "CellCounts"]]:
        return [(0, self._total((self._cells(hits), 1) for hits in self._query.hits(batch)))]

    def combine(self, partition: int, values: list["CellCounts"]) -> list["CellCounts"]:
        return [self._total(values)]

    def reduce(self, partition: int, values: Iterator["CellCounts"]) -> list["NDArray[np.int64]"]:
        return [self._count_each(values).reshape(-1, self._width)]

    def _cells(self, hits: Hits) -> "NDArray[Any]":
        import numpy as np

        cells = np.asarray(hits.patterns)
        if self._width > 1:
            cells = cells.astype(np.int64) * self._width + np.asarray(hits.distances)
        return cells

    def _total(self, additions: Iterable["_Additions"]) -> "CellCounts":
        counts = self._count_each(additions)
        (found,) = counts.nonzero()
        return found, counts[found]

    def _count_each(self, additions: Iterable["_Additions"]) -> "NDArray[np.int64]":
        import numpy as np

        counts = np.zeros(len(self._query.patterns.names) * self._width, np.int64)
        for numbers, hits in additions:
            np.add.at(counts, numbers, hits)
        return counts
