"""Defines the form of every stream: values that are read back in the order they were written.

Numbers and sections share one zstd frame. What is compressed already follows the frame as it is.
"""

import struct
from array import array
from collections.abc import Callable
from enum import IntEnum

from fastdoopy.codecs import zstd
from fastdoopy.errors import VersionError
from fastdoopy.kernels import adaptive, integers, magnitudes
from fastdoopy.kernels.memory import concatenate
from fastdoopy.storage import Bytes

TRIAL_VALUES = 10_000
SAMPLED_VALUES = 256
LEAST_RAW_SIZE = 64  # bytes of a binned column's other bits, for another kind to be worth a try
_SIZE = struct.Struct("<I")


class Method(IntEnum):
    """A method says how the values that follow are to be read."""

    STORED = 0
    ZSTD = 1
    MODEL = 2
    PACKED = 3
    FIELDS = 4
    LENGTHS = 5
    STEPS = 6
    MATCHES = 7
    HISTORY = 8
    CODED_FIELDS = 9
    EDITS = 10
    PAIRED_MATCHES = 11
    PLACED = 12
    COUNTS = 13


class _Kind(IntEnum):
    """These are the kinds of column."""

    BINNED = 0
    CODED = 1
    PLAIN = 2


class BundleWriter:
    """A writer collects the values of one stream."""

    def __init__(self) -> None:
        self._numbers = array("I")
        self._sections: list[Bytes] = []
        self._attachments: list[Bytes] = []

    def number(self, *values: int) -> None:
        """Add unsigned 32-bit numbers."""
        self._numbers.extend(values)

    def wide_number(self, value: int) -> None:
        """Add an unsigned 64-bit number."""
        self.number(value & 0xFFFFFFFF, value >> 32)

    def section(self, data: Bytes) -> None:
        """Add bytes that zstd is to compress."""
        self.number(len(data))
        self._sections.append(data)

    def attachment(self, data: Bytes) -> None:
        """Add bytes that are compressed already."""
        self.number(len(data))
        self._attachments.append(data)

    def column(self, values: memoryview, *, may_differ: bool = True) -> None:
        """Add unsigned 32-bit values. `may_differ` allows storing their differences instead."""
        differs, base, planes = integers.split(values, may_differ)
        self.number(len(values), differs, base, len(planes))
        for plane in planes:
            self.section(plane)

    def coded_column(self, values: memoryview, *, may_differ: bool = True) -> None:
        """Add values as `column` does, but with an arithmetic coder: smaller and slower."""
        differs = may_differ and _differences_are_smaller(values[:TRIAL_VALUES])
        longest, code = adaptive.encode(values, differs)
        self.number(len(values), differs, longest)
        self.attachment(code)

    def binned_column(self, values: memoryview, *, may_differ: bool = True) -> None:
        """Add values as `column` does, but in a form that suits those of widely varying size."""
        trial = values[:SAMPLED_VALUES]
        differs = may_differ and _raw_size(trial, True) < _raw_size(trial, False) * 7 // 8
        self.number(differs)
        bins, bits = magnitudes.split(values, differs)
        self.section(bins)
        self.attachment(bits)

    def tagged_column(self, values: memoryview, is_thorough: bool, *, may_differ: bool) -> None:
        """Add values in the kind of column that suits them; coded only if `is_thorough`."""

        def attempt(kind: _Kind, write: Callable[..., None]) -> BundleWriter:
            bundle = BundleWriter()
            bundle.number(kind)
            write(bundle, values, may_differ=may_differ)
            return bundle

        attempts = [attempt(_Kind.BINNED, BundleWriter.binned_column)]
        raw_size = sum(map(len, attempts[0]._attachments))
        if raw_size >= LEAST_RAW_SIZE and _has_few_values(values):  # as the places of amplicons do
            attempts.append(attempt(_Kind.PLAIN, BundleWriter.column))
        if is_thorough:
            attempts.append(attempt(_Kind.CODED, BundleWriter.coded_column))
        best = min(attempts, key=lambda each: len(each.finish())) if attempts[1:] else attempts[0]
        self._numbers += best._numbers
        self._sections += best._sections
        self._attachments += best._attachments

    def offsets(self, offsets: memoryview) -> None:
        """Add the offsets of some rows, as a column of their lengths."""
        self.column(integers.lengths(offsets))

    def finish(self) -> memoryview:
        """Return the stream."""
        numbers = _SIZE.pack(len(self._numbers)) + self._numbers.tobytes()
        frame = zstd.compress_sections([numbers, *self._sections])
        return concatenate([_SIZE.pack(len(frame)), frame, *self._attachments])


def _has_few_values(values: memoryview) -> bool:
    sample = values[:: max(1, len(values) // SAMPLED_VALUES)]
    return len(set(sample)) <= len(sample) // 2


def _raw_size(values: memoryview, differs: bool) -> int:
    """Return how many bytes of a binned column would be stored as they are."""
    return len(magnitudes.split(values, differs)[1])


def _differences_are_smaller(values: memoryview) -> bool:
    _, as_differences = adaptive.encode(values, True)
    _, as_they_are = adaptive.encode(values, False)
    return len(as_differences) < len(as_they_are)


class BundleReader:
    """A reader gives back a stream's values, each through the method that it was written with.

    Raises ValueError for anything that a stream of a block of `text_size` bytes cannot hold.
    """

    def __init__(self, stream: memoryview, text_size: int) -> None:
        self._text_size = text_size
        self._items_left = 4 * text_size + (1 << 17)  # in all of its columns together
        self._attachments = stream
        frame = self._take_attachment(int.from_bytes(self._take_attachment(4), "little"))
        self._sections = zstd.decompress(frame, 2 * self._items_left)
        count = int.from_bytes(self._take_section(4), "little")
        self._numbers = iter(self._take_section(4 * count).cast("I"))

    def number(self) -> int:
        """Read a number."""
        value = next(self._numbers, None)
        if value is None:
            raise ValueError("a stream ends too soon")
        return value

    def wide_number(self) -> int:
        """Read a 64-bit number."""
        low, high = self.number(), self.number()
        return high << 32 | low

    def count(self) -> int:
        """Read a number that memory will be allocated for."""
        value = self.number()
        self._items_left -= value
        if self._items_left < 0:
            raise ValueError("a stream states an impossible size")
        return value

    def method(self, *allowed: Method) -> Method:
        """Read one of the `allowed` methods. Raises VersionError for one that is too new."""
        number = self.number()
        if number in allowed:
            return Method(number)
        if number > max(Method):
            raise VersionError(f"stream method {number} is from a later release of fastdoopy")
        raise ValueError(f"a stream cannot use method {number} here")

    def section(self) -> memoryview:
        """Read bytes from the zstd frame."""
        return self._take_section(self.number())

    def attachment(self) -> memoryview:
        """Read bytes from after the zstd frame."""
        return self._take_attachment(self.number())

    def column(self) -> memoryview:
        """Read a column of unsigned 32-bit values."""
        count, differs, base, planes = self.count(), self.number(), self.number(), self.number()
        return integers.join(count, differs > 0, base, [self.section() for _ in range(planes)])

    def coded_column(self) -> memoryview:
        """Read a column that has an arithmetic code."""
        count, differs, longest = self.count(), self.number(), self.number()
        return adaptive.decode(self.attachment(), count, differs > 0, longest)

    def binned_column(self) -> memoryview:
        """Read a column of magnitudes and other bits."""
        differs, bins = self.number(), self._take_section(self.count())
        return magnitudes.join(bins, self.attachment(), differs > 0)

    def tagged_column(self) -> memoryview:
        """Read a column that says which kind it is."""
        readers = (self.binned_column, self.coded_column, self.column)
        return readers[_Kind(self.number())]()

    def offsets(self) -> memoryview:
        """Read a column of lengths, and return the rows' 64-bit offsets."""
        offsets = integers.offsets(self.column())
        if offsets[-1] > self._text_size:
            raise ValueError("the lengths add up to more than the block")
        return offsets

    def _take_section(self, size: int) -> memoryview:
        taken, self._sections = _divide(self._sections, size)
        return taken

    def _take_attachment(self, size: int) -> memoryview:
        taken, self._attachments = _divide(self._attachments, size)
        return taken


def _divide(data: memoryview, size: int) -> tuple[memoryview, memoryview]:
    if size > len(data):
        raise ValueError("a stream ends too soon")
    return data[:size], data[size:]
