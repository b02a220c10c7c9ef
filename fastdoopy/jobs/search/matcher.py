"""Finds patterns in a batch: a filter marks the likely places, and a dictionary tries them."""

from collections.abc import Iterator

from fastdoopy.kernels import dictionary, filters, packing, strands
from fastdoopy.kernels.memory import allocate_zeroed
from fastdoopy.records.batch import Batch, Column

HitColumns = tuple[memoryview, memoryview, memoryview, memoryview]
HITS_AT_ONCE = 1 << 16
LONGEST_GRAM, LONGEST_STRIDE = 28, 16
MOST_GRAMS = 4 << 20


class Matcher:
    """Threads share one. A hit's code is twice its pattern's number, plus 1 if it is reversed."""

    def __init__(self, patterns: Column, both_strands: bool, algorithm: str) -> None:
        self._offsets, self._letters, self._groups = strands.orient(
            patterns.offsets, patterns.data, both_strands
        )
        packed = packing.pack(self._letters, 8)
        self._dictionary = dictionary.Dictionary(
            self._letters, packed, self._offsets, [rows for _, rows in self._groups]
        )
        self._filters = [
            filters.GramFilter(packed, self._offsets, rows, *_gram_and_stride(shortest, len(rows)))
            for shortest, rows in self._groups
            if algorithm == "auto"
        ]

    def hits(self, batch: Batch) -> Iterator[HitColumns]:
        bases = batch.column("bases")
        packed, marks = packing.pack(bases.data, 8), allocate_zeroed(len(bases.data))
        for group, (_, rows) in enumerate(self._groups):
            if self._filters:
                self._filters[group].mark(packed, marks, 1 << group)
            else:
                filters.mark_by_bxs(
                    self._letters, self._offsets, rows, bases.data, marks, 1 << group
                )
        owned = marks[: len(marks) - batch.overlap]
        return dictionary.Hits(
            self._dictionary, bases.data, packed, bases.offsets, owned, batch.offset, HITS_AT_ONCE
        )


def _gram_and_stride(shortest: int, count: int) -> tuple[int, int]:
    """The longest stride whose grams are still rare, and whose table is still quick to build."""
    stride = max(2, min(LONGEST_STRIDE, MOST_GRAMS // count))
    while (
        stride > 1 and 4 ** max(0, min(shortest - stride + 1, LONGEST_GRAM)) < 32 * count * stride
    ):
        stride -= 1
    return min(shortest - stride + 1, LONGEST_GRAM), stride
