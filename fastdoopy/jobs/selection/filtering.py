"""Writes some of the records of a read set, in their order."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from fastdoopy.engines import MapJob
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.selection.scanning import Preview, scan, take_rows
from fastdoopy.records.batch import Batches, column_set
from fastdoopy.runtime.progress import Gauge
from fastdoopy.writing.parts import Encoder, Part


class KeptRows(NamedTuple):
    """These are the rows that a filter keeps of some batches."""

    rows: memoryview
    """They are rising 64-bit numbers."""
    matched: Iterable[int] = ()
    """The entries with these numbers, in a list of what is wanted, were found among the rows."""


class Filter(MapJob[Part | set[int]]):
    """A filter is a job whose results are the parts of the output, and sets of `matched` numbers.

    Its `columns` are those that it chooses by. The others are decoded only where a row is kept.
    """

    takes_mates = True

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    @abstractmethod
    def choose(self, batches: Batches) -> KeptRows:
        """Choose rows, in the same way for every piece of a record."""

    def map(self, preview: Preview) -> list[Any]:
        rows, matched = self.choose(preview.batches)
        if not rows:
            return []
        kept = tuple(take_rows(batch, rows) for batch in preview.complete())
        return [(self._encoder.prepare(kept), matched)]

    def map_reads(self, reads: ReadSet, threads: int, gauge: Gauge) -> Iterator[Iterable[Any]]:
        all_matched: set[int] = set()

        def prepared() -> Iterator[Any]:
            for outputs in scan(reads, column_set(self.columns), self.map, threads, gauge):
                for kept, matched in outputs:
                    all_matched.update(matched)
                    yield kept

        yield from zip(self._encoder.parts(prepared(), threads))
        yield [all_matched]
