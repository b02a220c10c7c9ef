"""Writes some of the records of a read set, in their order."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from fastdoopy.engines import MapJob
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.selection.scanning import Preview, scan, taken
from fastdoopy.records.batch import Batches, column_set
from fastdoopy.runtime.progress import Gauge
from fastdoopy.writing.sinks import Encoder, Part


class Choice(NamedTuple):
    """A choice is the rows to keep of some batches."""

    rows: memoryview
    """They are rising 64-bit numbers."""
    notes: Iterable[int] = ()
    """Whoever runs the job is to hear of these."""


class Filter(MapJob[Part | set[int]]):
    """Its results are the parts of the output, and sets of the notes of its choices.

    Its `columns` are those that it chooses by. The others are decoded only where a row is kept.
    """

    takes_mates = True

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    @abstractmethod
    def choose(self, batches: Batches) -> Choice:
        """Choose rows, in the same way for every piece of a record."""

    def map(self, preview: Preview) -> list[Any]:
        rows, notes = self.choose(preview.batches)
        if not rows:
            return []
        kept = tuple(taken(batch, rows) for batch in preview.complete())
        return [(self._encoder.prepare(kept), notes)]

    def map_reads(self, reads: ReadSet, threads: int, gauge: Gauge) -> Iterator[Iterable[Any]]:
        all_notes: set[int] = set()

        def prepared() -> Iterator[Any]:
            for outputs in scan(reads, column_set(self.columns), self.map, threads, gauge):
                for kept, notes in outputs:
                    all_notes.update(notes)
                    yield kept

        yield from zip(self._encoder.parts(prepared(), threads))
        yield [all_notes]
