"""Holds the lengths of a batch's rows, and histograms of its bases and qualities."""

from collections.abc import Mapping
from typing import NamedTuple

from fastdoopy.kernels.histograms import count_bytes
from fastdoopy.records.batch import Batch


class Counts(NamedTuple):
    """These are the lengths of some rows, and how often each byte is a base and a quality."""

    offsets: memoryview
    """Each row starts at one of these offsets in the bases, and the last is their total."""
    bases: Mapping[int, int]
    qualities: Mapping[int, int]

    @classmethod
    def of(cls, batch: Batch) -> "Counts":
        """Count the letters of a batch, without those of its overlap."""
        bases = batch.column("bases")
        letters = count_bytes(bases.data[: len(bases.data) - batch.overlap])
        qualities = {} if batch.qualities is None else count_bytes(batch.qualities.data)
        return cls(bases.offsets, letters, qualities)

    def check_against(self, batch: Batch) -> None:
        """Raise ValueError unless the batch has just the letters that are counted here."""
        found = Counts.of(batch)
        if (found.bases, found.qualities) != (self.bases, self.qualities):
            raise ValueError("its stored counts of bases and qualities do not match its reads")
