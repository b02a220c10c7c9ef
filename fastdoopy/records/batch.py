"""Records by column."""

import itertools
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from fastdoopy.errors import UsageError
from fastdoopy.kernels import integers
from fastdoopy.kernels.records import Record, Records

if TYPE_CHECKING:
    import pyarrow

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

    @classmethod
    def of(cls, rows: Sequence[bytes]) -> "Column":
        return cls.with_lengths(map(len, rows), b"".join(rows))

    @classmethod
    def with_lengths(cls, lengths: Iterable[int], data: bytes) -> "Column":
        return cls(
            memoryview(array("q", itertools.accumulate(lengths, initial=0))), memoryview(data)
        )

    def __post_init__(self) -> None:
        if self.offsets.itemsize != 8 or (self.offsets[0], self.offsets[-1]) != (
            0,
            self.data.nbytes,
        ):
            raise UsageError("a column's offsets must be 64-bit, and run from 0 to its size")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_column, (self.offsets.tobytes(), self.data.tobytes())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[bytes]:
        data = self.data.tobytes()
        return (data[start:end] for start, end in itertools.pairwise(self.offsets))

    def __getitem__(self, row: int) -> bytes:
        row = range(len(self))[row]
        return bytes(self.data[self.offsets[row] : self.offsets[row + 1]])

    def slice(self, start: int, stop: int) -> "Column":
        offsets = integers.offsets(integers.lengths(self.offsets[start : stop + 1]))
        return Column(offsets, self.data[self.offsets[start] : self.offsets[stop]])


def _unpickle_column(offsets: bytes, data: bytes) -> Column:
    return Column(memoryview(offsets).cast("q"), memoryview(data))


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

    def __iter__(self) -> Iterator[Record]:
        """Its rows as records. It needs all of its format's columns."""
        names, bases = self.column("names"), self.column("bases")
        qualities = self.column("qualities").data if self.format == "fastq" else None
        return Records(names.offsets, names.data, bases.offsets, bases.data, qualities)

    def to_arrow(self) -> "pyarrow.RecordBatch":
        """Its columns as Arrow strings, which share their memory."""
        from fastdoopy.records.arrow import record_batch

        return record_batch(self.columns())

    def columns(self) -> dict[str, Column]:
        """The columns that it has, by name."""
        return {name: column for name in COLUMNS if (column := getattr(self, name)) is not None}

    def map_columns(self, function: Callable[[str, Column], Column], rows: int) -> "Batch":
        changed: dict[str, Any] = {
            name: function(name, each) for name, each in self.columns().items()
        }
        return replace(self, rows=rows, **changed)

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
        has_first, has_last = start == 0 < stop, start < stop == self.rows
        return replace(
            self.map_columns(lambda _, column: column.slice(start, stop), stop - start),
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
