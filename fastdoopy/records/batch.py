"""Holds records by column."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from fastdoopy.errors import FormatError, UsageError
from fastdoopy.kernels.layout import same
from fastdoopy.kernels.records import Record, Records
from fastdoopy.records.column import Column as Column

if TYPE_CHECKING:
    import pyarrow
    from numpy.typing import ArrayLike

Format = Literal["fasta", "fastq"]
COLUMNS = ("names", "bases", "qualities")


def column_set(columns: Iterable[str]) -> frozenset[str]:
    """Check the names of some columns, or of one."""
    chosen = frozenset([columns] if isinstance(columns, str) else columns)
    if unknown := chosen.difference(COLUMNS):
        raise UsageError(f"no column is called {min(unknown)!r}; there are {', '.join(COLUMNS)}")
    return chosen


@dataclass(frozen=True, slots=True)
class Batch:
    """A batch is consecutive records of one input. A column that was not asked for is None.

    A FASTA record longer than a block comes in pieces, as the last row of one batch and the first
    row of those that follow. Each piece has the record's name.

    Raises:
        UsageError: The columns do not agree with each other, with `rows` or with `format`.
    """

    format: Format
    rows: int
    names: Column | None = None
    bases: Column | None = None
    qualities: Column | None = None
    first_record: int | None = None
    """The first row's record has this number in its file, from 0. A split of text has none."""
    resumes: bool = False
    """The first row carries on a record from the batch before."""
    offset: int = 0
    """The first row starts this many bases into its record."""
    is_cut: bool = False
    """The last row's record goes on in the next batch."""
    overlap: int = 0
    """This many bases at the end of the last row are a copy of what follows, and not its own."""
    source: int = 0
    """It comes from the input with this number."""
    member: int = 0
    """It holds reads if this is 0, their mates if it is 1, and so on."""

    def __post_init__(self) -> None:
        if self.format not in ("fasta", "fastq"):
            raise UsageError(f"a batch's format must be fasta or fastq, not {self.format!r}")
        for name, column in self.columns().items():
            if not isinstance(column, Column) or len(column) != self.rows:
                raise UsageError(f"a batch's {name} must be a Column of {self.rows:,} rows")
        if self.qualities is None:
            return
        if self.format == "fasta":
            raise UsageError("a batch of FASTA cannot have qualities")
        if self.bases is not None and not same(self.bases.offsets, self.qualities.offsets):
            raise UsageError("a batch's bases and qualities differ in length; see Batch.trim")

    @classmethod
    def from_arrow(cls, table: Any, member: int = 0) -> "Batch":
        """Make a batch of a table from pyarrow, Polars or DuckDB.

        >>> batch = Batch.from_arrow(pyarrow.table({"names": ["r1"], "bases": ["ACGT"]}))

        Args:
            table: It has the columns `names` and `bases` and, for FASTQ, `qualities`.
            member: With 1, the columns `mate_names` and so on are taken instead.

        Raises:
            UsageError: A column is missing, is not of strings, or has a null; or `member` is not
                from 0 to 3.
        """
        from fastdoopy.records import arrow

        columns: dict[str, Any] = arrow.columns_of(table, member)
        format: Format = "fastq" if "qualities" in columns else "fasta"
        return cls(format, len(columns["names"]), member=member, **columns)

    def to_arrow(self) -> "pyarrow.RecordBatch":
        """Return the columns as Arrow strings, which share their memory.

        If a name is not UTF-8, the names are copied, with such bytes as backslash escapes.

        >>> polars.from_arrow(batch.to_arrow())
        """
        from fastdoopy.records import arrow

        return arrow.record_batch(self.columns())

    def __len__(self) -> int:
        return self.rows

    def __iter__(self) -> Iterator[Record]:
        """Iterate over the rows as records. That takes all of the format's columns."""
        names, bases = self.column("names"), self.column("bases")
        qualities = self.column("qualities").data if self.format == "fastq" else None
        # Only a batch that was made by hand, or an archive that was forged, can be at fault.
        error = functools.partial(FormatError, "a batch", None)
        return Records(names.offsets, names.data, bases.offsets, bases.data, qualities, error)

    @property
    def records(self) -> int:
        """This many records start in the batch."""
        return self.rows - self.resumes

    def columns(self) -> dict[str, Column]:
        """Return the columns that it has, by name."""
        return {name: column for name in COLUMNS if (column := getattr(self, name)) is not None}

    def column(self, name: str) -> Column:
        """Return a column, or raise UsageError if the batch was read without it."""
        column: Column | None = getattr(self, name) if name in COLUMNS else None
        if column is None:
            raise UsageError(f"this batch of {self.format.upper()} was read without {name}")
        return column

    def with_columns(self, make: Callable[[str], Column], rows: int, **changes: Any) -> "Batch":
        """Return a batch in which `make(name)` replaces each column that this one has."""
        columns: dict[str, Any] = {name: make(name) for name in self.columns()}
        return replace(self, rows=rows, **columns, **changes)

    def slice(self, start: int, stop: int) -> "Batch":
        """Return the rows from `start` up to `stop`, which share their bytes with this batch."""
        start = min(max(start, 0), self.rows)
        stop = min(max(stop, start), self.rows)
        if stop - start == self.rows:
            return self
        has_first, has_last = start == 0 < stop, start < stop == self.rows
        return self.with_columns(
            lambda name: self.column(name).slice(start, stop),
            stop - start,
            first_record=None if self.first_record is None else self.first_record + start,
            resumes=self.resumes and has_first,
            offset=self.offset if has_first else 0,
            is_cut=self.is_cut and has_last,
            overlap=self.overlap if has_last else 0,
        )

    def select(self, first: int, stop: int | None) -> "Batch":
        """Return the rows whose records have numbers in their file from `first` up to `stop`.

        Raises:
            UsageError: The batch has no `first_record`.
        """
        if self.first_record is None:
            raise UsageError("this batch does not know the numbers of its records")
        last_row = self.rows if stop is None else stop - self.first_record
        return self.slice(first - self.first_record, last_row)

    def filter(self, mask: "ArrayLike") -> "Batch":
        """Return a new batch of the rows for which a mask is true.

        >>> long_reads = batch.filter(numpy.diff(batch.bases.offsets) >= 100)

        Args:
            mask: It has a boolean for each row.

        Raises:
            UsageError: The mask has another length or type, or the batch holds a piece of a record.
        """
        import numpy as np

        flags = np.asarray(mask)
        if flags.shape != (self.rows,) or (self.rows and flags.dtype != bool):
            raise UsageError(f"a mask must hold a boolean for each of the {self.rows:,} rows")
        return self.take(np.flatnonzero(flags))

    def take(self, rows: "ArrayLike") -> "Batch":
        """Return a new batch of the rows with some numbers, in that order.

        >>> first_and_last = batch.take([0, -1])

        Args:
            rows: These count from 0, or from the end if they are negative. They may repeat.

        Raises:
            UsageError: A number is out of range or not an integer, or the batch holds a piece of
                a record.
        """
        import numpy as np

        chosen = self._integers(rows, "rows").ravel()
        if not np.all((-self.rows <= chosen) & (chosen < self.rows)):
            raise UsageError(f"a row's number is out of range, in a batch of {self.rows:,}")

        def taken(name: str) -> Column:
            offsets = np.asarray(self.column(name).offsets)
            return self.column(name).gather(offsets[:-1][chosen].data, offsets[1:][chosen].data)

        return self.with_columns(taken, len(chosen), first_record=None)

    def trim(self, starts: "ArrayLike" = 0, stops: "ArrayLike | None" = None) -> "Batch":
        """Return each row with only the bases and qualities that `[start:stop]` would leave.

        Each bound is a number, or an array with a number for each row. As in a slice, a negative
        one counts from the end of its read, and one past the end stops there.

        >>> batch.trim(5, -5)

        Args:
            starts: Each read keeps its bases from this position on, counting from 0.
            stops: Each read loses its bases from this position on. By default it loses none.

        Raises:
            UsageError: The bounds are not integers or do not match the rows, or the batch holds a
                piece of a record.
        """
        import numpy as np

        letters = self.column("bases") if self.qualities is None else self.qualities
        offsets = np.asarray(letters.offsets)
        lengths = np.diff(offsets)

        def in_data(given: "ArrayLike") -> Any:
            bounds = self._integers(given, "bounds")
            if bounds.shape not in ((), (self.rows,)):
                raise UsageError(f"give one bound, or one for each of the {self.rows:,} rows")
            return offsets[:-1] + np.where(bounds < 0, bounds + lengths, bounds).clip(0, lengths)

        first = in_data(starts)
        last = np.maximum(first, in_data(lengths if stops is None else stops))

        def trimmed(name: str) -> Column:
            column = self.column(name)
            return column if name == "names" else column.gather(first.data, last.data)

        return self.with_columns(trimmed, self.rows)

    def _integers(self, values: "ArrayLike", what: str) -> Any:
        """Check an argument of `take` or `trim`, neither of which can work on pieces."""
        import numpy as np

        if self.resumes or self.is_cut:
            raise UsageError("this batch holds a piece of a record; read it with overlap=None")
        numbers = np.asarray(values)
        if numbers.size and numbers.dtype.kind not in "iu":
            raise UsageError(f"the {what} must be integers, not {numbers.dtype}")
        return numbers.astype(np.int64)


Batches = tuple[Batch, ...]
"""These are a batch for each member of a sample, with the rows in step."""
