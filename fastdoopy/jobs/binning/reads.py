"""Numbers the reads of several samples, so that separate passes can speak of the same read."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastdoopy.errors import FormatError
from fastdoopy.kernels.rows import first_words
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Request
from fastdoopy.records.batch import Batch, Column, Format

MOST_READS = 2**31 - 1
MEASURED_READS = 10_000


@dataclass(frozen=True)
class NumberedReads:
    """These are reads in archives, where a pair counts as one read."""

    read_set: ReadSet
    format: Format
    is_paired: bool
    count: int
    shifts: dict[int, int]
    """A read's number is its record's plus this, for the sample with each number."""
    usual_length: float
    """This is the mean length of the first reads, without their mates, and at least 1."""

    @classmethod
    def of(cls, reads: ReadSet) -> "NumberedReads":
        """Number the reads of some samples, which are in archives.

        Raises FormatError if the samples differ in their format or in having mates, or if there
        are no reads or too many.
        """
        shifts, shapes, count = {}, set(), 0
        for sample in reads.samples:
            shifts[sample.source] = count - sample.first
            if own := reads.only(sample).count():
                count += own
                shapes.add(reads.only(sample).shape())
            if len({format for format, _ in shapes}) > 1:
                raise FormatError(sample.name, None, "FASTA and FASTQ inputs cannot be joined")
            if len(shapes) > 1:
                raise FormatError(
                    sample.name, None, "reads with and without mates cannot be joined"
                )
        if not 0 < count <= MOST_READS:
            problem = f"from 1 to {MOST_READS:,} reads can be binned, and there are {count:,}"
            raise FormatError(reads.name, None, problem)
        ((format, members),) = shapes
        start = reads.select(0, MEASURED_READS).map(None, Request(frozenset({"bases"})))
        lengths = np.concatenate([np.diff(batches[0].column("bases").offsets) for batches in start])
        return cls(reads, format, members == 2, count, shifts, max(float(lengths.mean()), 1))

    def __len__(self) -> int:
        return self.count

    def ids(self) -> Iterator[str]:
        """Yield the first word of the name of each read, or of each first mate."""
        for batches in self.read_set.map(None, Request(frozenset({"names"}))):
            names = batches[0].column("names")
            for name in Column(*first_words(names.offsets, names.data)):
                yield name.decode(errors="surrogateescape")

    def numbers(self, batch: Batch) -> NDArray[np.int64]:
        """Return the number of the read in each row."""
        assert batch.first_record is not None
        return np.arange(batch.rows) + batch.first_record + self.shifts[batch.source]
