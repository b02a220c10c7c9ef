"""Records by column."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from fastdoopy.errors import UsageError
from fastdoopy.kernels import integers

Format = Literal["fasta", "fastq"]
COLUMNS = ("names", "bases", "qualities")


def column_set(columns: Iterable[str]) -> frozenset[str]:
    chosen = frozenset([columns] if isinstance(columns, str) else columns)
    if unknown := chosen.difference(COLUMNS):
        raise UsageError(f"no column is called {min(unknown)!r}; there are {', '.join(COLUMNS)}")
    return chosen


@dataclass(frozen=True, slots=True)
class Column:
    """Byte strings in Arrow's layout: row `i` is `data[offsets[i]:offsets[i + 1]]`.

    `offsets` holds 64-bit integers from 0 to `len(data)`. `numpy.asarray` views either buffer
    without a copy, and both stay valid for as long as they are referred to.
    """

    offsets: memoryview
    data: memoryview

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> bytes:
        row = range(len(self))[row]
        return bytes(self.data[self.offsets[row] : self.offsets[row + 1]])

    def slice(self, start: int, stop: int) -> "Column":
        offsets = integers.offsets(integers.lengths(self.offsets[start : stop + 1]))
        return Column(offsets, self.data[self.offsets[start] : self.offsets[stop]])


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive records of one input. A column that was not asked for is None.

    A FASTA record longer than a block comes in pieces, as the last row of one batch and the first
    row of those that follow. Each piece has the record's name.
    """

    format: Format
    rows: int
    names: Column | None = None
    bases: Column | None = None
    qualities: Column | None = None
    first_record: int | None = None
    """The number in its file of the first row's record, from 0; None in a split of plain text."""
    resumes: bool = False
    """Whether the first row carries on a record from the batch before."""
    offset: int = 0
    """Where the first row starts in its record, in bases."""
    is_cut: bool = False
    """Whether the last row's record goes on in the next batch."""
    overlap: int = 0
    """How many bases at the end of the last row are a copy of what follows, and not its own."""
    source: int = 0
    """Which of the inputs it is from."""

    def __len__(self) -> int:
        return self.rows

    @property
    def records(self) -> int:
        """How many records start in it."""
        return self.rows - self.resumes

    def column(self, name: str) -> Column:
        """A column that must be there."""
        column: Column | None = getattr(self, name) if name in COLUMNS else None
        if column is None:
            raise UsageError(f"this batch of {self.format.upper()} was read without {name}")
        return column

    def slice(self, start: int, stop: int) -> "Batch":
        """Some of the rows, sharing their bytes."""
        start = min(max(start, 0), self.rows)
        stop = min(max(stop, start), self.rows)
        if stop - start == self.rows:
            return self
        names, bases, qualities = (
            None if column is None else column.slice(start, stop)
            for column in (self.names, self.bases, self.qualities)
        )
        has_first, has_last = start == 0 < stop, start < stop == self.rows
        return replace(
            self,
            rows=stop - start,
            names=names,
            bases=bases,
            qualities=qualities,
            first_record=None if self.first_record is None else self.first_record + start,
            resumes=self.resumes and has_first,
            offset=self.offset if has_first else 0,
            is_cut=self.is_cut and has_last,
            overlap=self.overlap if has_last else 0,
        )

    def select(self, first: int, stop: int | None) -> "Batch":
        """The rows whose records have numbers from `first` up to `stop`."""
        assert self.first_record is not None
        last_row = self.rows if stop is None else stop - self.first_record
        return self.slice(first - self.first_record, last_row)
