"""Holds the bases of a block so that a few can be had at a time, without unpacking them all."""

import bisect
from abc import ABC, abstractmethod
from collections.abc import Iterator

from fastdoopy.codecs.columnar import strings
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import Method
from fastdoopy.kernels import integers, packing
from fastdoopy.storage import Bytes


class BlockBases(ABC):
    """These are the bases of all rows of a block, joined."""

    size: int
    """They take this many bytes of memory."""

    @abstractmethod
    def excerpt(self, start: int, stop: int) -> bytes:
        """Return the bases from `start` up to `stop`."""


class PlainBases(BlockBases):
    """Plain bases take a byte each."""

    def __init__(self, letters: Bytes) -> None:
        self._letters, self.size = bytes(letters), len(letters)

    def excerpt(self, start: int, stop: int) -> bytes:
        return self._letters[start:stop]


class _Runs:
    """A table of runs finds them by position.

    They are stored as the gap before each, and its length.
    """

    def __init__(self, gaps: memoryview, lengths: memoryview, bases: int) -> None:
        self._gap_sums, self._length_sums = integers.offsets(gaps), integers.offsets(lengths)
        self.count = len(gaps)
        if len(lengths) != self.count or self._gap_sums[-1] + self._length_sums[-1] > bases:
            raise ValueError("a run lies outside the bases")

    def within(self, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
        """Give each run that overlaps a range: its number, and its bounds within that range."""
        for run in range(bisect.bisect_right(range(self.count), start, key=self._end), self.count):
            first = self._gap_sums[run + 1] + self._length_sums[run]
            if first >= stop:
                return
            yield run, max(first, start) - start, min(self._end(run), stop) - start

    def _end(self, run: int) -> int:
        return self._gap_sums[run + 1] + self._length_sums[run + 1]


class PackedBases(BlockBases):
    """Packed bases take two bits each, beside the runs of lower case and of other letters."""

    def __init__(
        self, packed: memoryview, thymine: int, runs: list[memoryview], bases: int
    ) -> None:
        self._packed, self._thymine = packed, thymine
        self._lower_case = _Runs(runs[0], runs[1], bases)
        self._others, self._letters = _Runs(runs[2], runs[3], bases), runs[4]
        if len(self._letters) != self._others.count:
            raise ValueError("the columns of the runs do not match")
        self.size = len(packed) + 20 * (self._lower_case.count + self._others.count)

    @classmethod
    def read(cls, block: ColumnarBlock) -> "PackedBases | None":
        """Read the first member's bases, or return None if they are stored in another way."""
        bundle = block.bundle(0, "bases")
        if bundle.number() != Method.PACKED or (thymine := bundle.number()) not in map(ord, "TU"):
            return None
        runs, bases = [bundle.column() for _ in range(5)], block.offsets(0)[-1]
        block.note_letters(runs[-1].cast("B"))
        packed = strings.read(bundle, bundle.method(*strings.GENERAL_METHODS), (bases + 3) // 4)
        return cls(packed, thymine, runs, bases)

    def excerpt(self, start: int, stop: int) -> bytes:
        packed = self._packed[start // 4 : (stop + 3) // 4]
        unpacked = packing.unpack(packed, 4 * len(packed), self._thymine)
        letters = bytearray(unpacked[start % 4 :][: stop - start])
        for _, first, last in self._lower_case.within(start, stop):
            letters[first:last] = letters[first:last].lower()
        for run, first, last in self._others.within(start, stop):
            letters[first:last] = bytes([self._letters[run] & 0x7F]) * (last - first)
        return bytes(letters)
