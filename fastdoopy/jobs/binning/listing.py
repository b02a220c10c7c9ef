"""Lists the bin of each read, and sorts the reads into their bins."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy.engines import MapJob
from fastdoopy.jobs.binning.reads import Reads
from fastdoopy.kernels import lines, rows
from fastdoopy.records.batch import COLUMNS, Batch, Column
from fastdoopy.records.text import clean_text
from fastdoopy.storage import Bytes

TABLE = "bins.tsv"


class Part(NamedTuple):
    """The next text of a file."""

    file: str
    text: Bytes


class ListingJob(MapJob[Part]):
    overlap = None

    def __init__(self, reads: Reads, bins: NDArray[np.uint16], with_reads: bool) -> None:
        self._reads, self._bins, self._with_reads = reads, bins, with_reads
        self.columns = COLUMNS if with_reads else ("names",)

    def map(self, batch: Batch) -> Iterator[Part]:
        reads = self._reads
        bins, is_mate = self._bins[reads.numbers(batch)], batch.source >= reads.sets
        if not is_mate:
            assert batch.first_record is not None
            step = 2 if reads.is_interleaved else 1
            firsts = np.arange(batch.first_record % step, batch.rows, step)
            names = _taken(batch.column("names"), firsts)
            words = lines.first_words(names.offsets, names.data)
            yield Part(TABLE, lines.bin_lines(*words, bins[firsts].data, reads.is_paired))
        if self._with_reads:
            side = f"_{1 + is_mate}" if reads.has_mate_files else ""
            for number in np.unique(bins):
                members = _subset(batch, np.flatnonzero(bins == number))
                yield Part(f"bin-{number}{side}.{reads.format}", clean_text(members))


def _subset(batch: Batch, chosen: NDArray[np.intp]) -> Batch:
    return batch.map_columns(lambda _, column: _taken(column, chosen), len(chosen))


def _taken(column: Column, chosen: NDArray[np.intp]) -> Column:
    return Column(*rows.take(column.offsets, column.data, chosen.data))
