"""Lists the bin of each read, and sorts the reads into their bins."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy.engines import MapJob
from fastdoopy.jobs.binning.reads import Reads
from fastdoopy.kernels import lines, rows
from fastdoopy.records.batch import COLUMNS, Batch, Column
from fastdoopy.records.text import clean_text
from fastdoopy.storage import Bytes
from fastdoopy.writing.table_text import escape_names

TABLE, HEADING = "bins.tsv", b"read\tbin\n"


class Part(NamedTuple):
    """The next text of a file."""

    file: str
    text: Bytes


class Listed(NamedTuple):
    """The numbers, IDs and bins of some reads that the driver has asked for."""

    reads: NDArray[np.int64]
    ids: Column
    bins: NDArray[np.uint16]


class ListingJob(MapJob[Part | Listed]):
    """Gives the parts of the files, and lists the `wanted` reads, or all if that is None."""

    overlap = None

    def __init__(
        self,
        reads: Reads,
        bins: NDArray[np.uint16],
        with_reads: bool,
        wanted: Collection[int] | None,
    ) -> None:
        self._reads, self._bins, self._with_reads = reads, bins, with_reads
        self._wanted = None if wanted is None else list(wanted)
        self.columns = COLUMNS if with_reads else ("names",)

    def map(self, batch: Batch) -> Iterator[Part | Listed]:
        reads = self._reads
        numbers, is_mate = reads.numbers(batch), batch.source >= reads.sets
        if not is_mate:
            assert batch.first_record is not None
            step = 2 if reads.is_interleaved else 1
            firsts = np.arange(batch.first_record % step, batch.rows, step)
            yield from self._listing(_taken(batch.column("names"), firsts), numbers[firsts])
        if self._with_reads:
            side = f"_{1 + is_mate}" if reads.has_mate_files else ""
            bins = self._bins[numbers]
            for number in np.unique(bins):
                members = _subset(batch, np.flatnonzero(bins == number))
                yield Part(f"bin-{number}{side}.{reads.format}", clean_text(members))

    def _listing(self, names: Column, numbers: NDArray[np.int64]) -> Iterator[Part | Listed]:
        """List some reads, or the first mates of some pairs."""
        ids, bins = Column(*lines.first_words(names.offsets, names.data)), self._bins[numbers]
        if self._reads.is_paired:
            ids = _without_endings(ids)
        yield Part(TABLE, _table_lines(ids, bins))
        if self._wanted is None:
            yield Listed(numbers, ids, bins)
        elif len(chosen := np.flatnonzero(np.isin(numbers, self._wanted))):
            yield Listed(numbers[chosen], _taken(ids, chosen), bins[chosen])


def _table_lines(ids: Column, bins: NDArray[np.uint16]) -> memoryview:
    cells = escape_names(ids, "tsv")
    id_column = np.arange(len(ids), dtype=np.uint32).data, cells.offsets, cells.data
    return lines.table_lines([id_column, (bins.astype(np.int64).data, 0)], [b"", b"\t", b"\n"])


def _without_endings(ids: Column) -> Column:
    """Take the /1 from the IDs that end in it."""
    offsets, data = np.asarray(ids.offsets), np.asarray(ids.data)
    ends = offsets[1:][np.diff(offsets) > 2]
    ends = ends[(data[ends - 2] == ord("/")) & (data[ends - 1] == ord("1"))]
    if not len(ends):
        return ids
    new_offsets = offsets - 2 * np.searchsorted(ends, offsets, side="right")
    return Column(new_offsets.data, np.delete(data, np.concatenate([ends - 2, ends - 1])).data)


def _subset(batch: Batch, chosen: NDArray[np.intp]) -> Batch:
    return batch.map_columns(lambda _, column: _taken(column, chosen), len(chosen))


def _taken(column: Column, chosen: NDArray[np.intp]) -> Column:
    return Column(*rows.take(column.offsets, column.data, chosen.data))
