"""Lists the bin of each read, and sorts the reads into their bins."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy.engines import MapJob
from fastdoopy.jobs.binning.read_values import ReadValues, values_of
from fastdoopy.jobs.binning.reads import NumberedReads
from fastdoopy.kernels import lines
from fastdoopy.kernels.rows import first_words
from fastdoopy.records.batch import COLUMNS, Batches, Column
from fastdoopy.records.text import clean_text
from fastdoopy.storage import Bytes
from fastdoopy.writing.table_text import escape_names

TABLE, HEADING = "bins.tsv", b"read\tbin\n"


class FileText(NamedTuple):
    """This is the next text of one of the files in the output folder."""

    file: str
    text: Bytes


class ListedReads(NamedTuple):
    """These are the numbers, IDs and bins of some reads that the submitter has asked for."""

    reads: NDArray[np.int64]
    ids: Column
    bins: NDArray[np.uint16]


class ListingJob(MapJob[FileText | ListedReads]):
    """This job gives the text of bins.tsv and, if it is `with_reads`, of each bin's reads.

    It also lists the reads with the `wanted` numbers, or all reads if that is None.
    """

    overlap = None
    takes_mates = True

    def __init__(
        self,
        reads: NumberedReads,
        bins: ReadValues,
        with_reads: bool,
        wanted: Collection[int] | None,
    ) -> None:
        self._reads, self._bins, self._with_reads = reads, bins, with_reads
        self._wanted = None if wanted is None else list(wanted)
        is_interleaved = all(sample.is_interleaved for sample in reads.read_set.samples)
        self._is_one_file = is_interleaved or not reads.is_paired
        self.columns = COLUMNS if with_reads else ("names",)

    def map(self, batches: Batches) -> Iterator[FileText | ListedReads]:
        numbers = self._reads.numbers(batches[0])
        bins, format = values_of(self._bins, numbers), self._reads.format
        if len(numbers) and numbers[0] == 0:
            yield FileText(TABLE, HEADING)
        yield from self._listing(batches[0].column("names"), numbers, bins)
        if not self._with_reads:
            return
        for number in np.unique(bins):
            members = tuple(batch.filter(bins == number) for batch in batches)
            if self._is_one_file:
                yield FileText(f"bin-{number}.{format}", clean_text(*members))
            else:
                for side, batch in enumerate(members, 1):
                    yield FileText(f"bin-{number}_{side}.{format}", clean_text(batch))

    def _listing(
        self, names: Column, numbers: NDArray[np.int64], bins: NDArray[np.uint16]
    ) -> Iterator[FileText | ListedReads]:
        """List some reads, or the first mates of some pairs."""
        ids = Column(*first_words(names.offsets, names.data))
        if self._reads.is_paired:
            ids = _without_endings(ids)
        yield FileText(TABLE, _table_lines(ids, bins))
        if self._wanted is None:
            yield ListedReads(numbers, ids, bins)
        elif len(chosen := np.flatnonzero(np.isin(numbers, self._wanted))):
            yield ListedReads(numbers[chosen], _taken(ids, chosen), bins[chosen])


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


def _taken(column: Column, rows: NDArray[np.intp]) -> Column:
    offsets = np.asarray(column.offsets)
    return column.gather(offsets[rows].data, offsets[rows + 1].data)
