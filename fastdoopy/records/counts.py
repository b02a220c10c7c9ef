"""Holds what is left of a batch when the order of its letters is of no interest."""

from collections.abc import Mapping
from typing import NamedTuple

from fastdoopy.kernels.histograms import count_bytes
from fastdoopy.records.batch import Batch


class Counts(NamedTuple):
    """These are the lengths of some rows, and how often each byte is a base and a quality."""

    offsets: memoryview
    """They are those of the column of bases."""
    bases: Mapping[int, int]
    qualities: Mapping[int, int]

    @classmethod
    def of(cls, batch: Batch) -> "Counts":
        """Count the letters of a batch, without those of its overlap."""
        bases = batch.column("bases")
        letters = count_bytes(bases.data[: len(bases.data) - batch.overlap])
        qualities = {} if batch.qualities is None else count_bytes(batch.qualities.data)
        return cls(bases.offsets, letters, qualities)
