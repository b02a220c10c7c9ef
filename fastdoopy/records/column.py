"""Holds one field of many records."""

import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex

from fastdoopy.errors import UsageError
from fastdoopy.kernels import integers, rows
from fastdoopy.kernels.memory import Lease


@dataclass(frozen=True, slots=True)
class Column:
    """A column is byte strings in Arrow's layout: row `i` is `data[offsets[i]:offsets[i + 1]]`.

    `offsets` holds 64-bit integers that rise from 0 to `len(data)`. `numpy.asarray` views either
    buffer without a copy, and both stay valid for as long as they are referred to.

    >>> list(Column(numpy.array([0, 2, 5]), b"ACGTT"))
    [b'AC', b'GTT']

    Raises:
        UsageError: The offsets do not fit the data, or the items of the data are not bytes.
    """

    offsets: memoryview
    data: memoryview

    def __post_init__(self) -> None:
        offsets, data = memoryview(self.offsets), memoryview(self.data)
        is_integer = offsets.format.lstrip("<=@") in ("q", "l", "Q", "L")
        if data.itemsize != 1 or offsets.itemsize != 8 or not is_integer:
            raise UsageError("a column's offsets must be 64-bit integers, and its data bytes")
        # Kernels trust the offsets, so nobody else may keep a way to change them.
        if not isinstance(offsets.obj, Lease | bytes) or not offsets.c_contiguous:
            offsets = memoryview(offsets.tobytes())
        if not data.c_contiguous:
            data = memoryview(data.tobytes())
        object.__setattr__(self, "offsets", offsets.cast("B").cast("q").toreadonly())
        object.__setattr__(self, "data", data.cast("B"))
        if not rows.are_offsets(self.offsets, data.nbytes):
            raise UsageError("a column's offsets must rise from 0 to the size of its data")

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> "Column":
        """Make a column with a row for each of some strings.

        >>> Column.of([b"AC", b"GTT"])[1]
        b'GTT'
        """
        return cls.with_lengths(map(len, strings), b"".join(strings))

    @classmethod
    def with_lengths(cls, lengths: Iterable[int], data: bytes) -> "Column":
        """Make a column by dividing `data` into rows of some lengths."""
        offsets = array("q", itertools.accumulate(lengths, initial=0))
        return cls(memoryview(offsets), memoryview(data))

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        from pickle import PickleBuffer

        carrier = PickleBuffer if int(protocol) >= 5 else bytes  # the first needs no copy
        buffers = self.offsets.cast("B"), self.data.toreadonly()
        return _unpickle_column, tuple(map(carrier, buffers))

    def __repr__(self) -> str:
        return f"<Column of {len(self):,} rows, {len(self.data):,} bytes>"

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[bytes]:
        data = self.data.tobytes()
        return (data[start:end] for start, end in itertools.pairwise(self.offsets))

    def __getitem__(self, row: int) -> bytes:
        row = range(len(self))[row]
        return bytes(self.data[self.offsets[row] : self.offsets[row + 1]])

    def slice(self, start: int, stop: int) -> "Column":
        """Return some consecutive rows, which share the data."""
        span = range(len(self))[start:stop]
        bounds = self.offsets[span.start : span.start + len(span) + 1]
        return Column(integers.offsets(integers.lengths(bounds)), self.data[bounds[0] : bounds[-1]])

    def gather(self, starts: memoryview, stops: memoryview) -> "Column":
        """Return a column whose rows are ranges of the data, given as 64-bit offsets."""
        return Column(*rows.gather(self.data, starts, stops))


def _unpickle_column(*buffers: Any) -> Column:
    from pickle import PickleBuffer

    # Python can crash when it collects a cycle that has a view of a PickleBuffer of a view.
    offsets, data = (bytes(each) if isinstance(each, PickleBuffer) else each for each in buffers)
    return Column(memoryview(offsets).cast("q"), memoryview(data))
