"""Writes regions of records, in the order in which they were asked for."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence

from fastdoopy.config.units import format_count
from fastdoopy.engines import MapJob, run_job
from fastdoopy.jobs.selection.lists import read_bed
from fastdoopy.jobs.transform import TransformOptions, sink_for
from fastdoopy.reading.lists import list_paths
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.selection.extraction import Excerpt, Extractor, Extracts, Letters
from fastdoopy.reading.selection.names import shown_few
from fastdoopy.reading.selection.regions import OPEN_END, Interval, Region
from fastdoopy.reading.selection.scanning import NAMES, Preview, scan
from fastdoopy.records.batch import Batch, Batches, Column
from fastdoopy.records.validation import check_writable
from fastdoopy.runtime.parallel import ordered_map, thread_count
from fastdoopy.runtime.progress import Gauge
from fastdoopy.storage import Path, Paths, as_texts

log = logging.getLogger(__name__)

BATCH_BASES = 4 << 20

_Row = tuple[bytes, Sequence[Letters]]


class ByRegion(MapJob[Excerpt]):
    """Its results are the excerpts that make up some regions."""

    columns = ("names",)
    takes_mates = True

    def __init__(self, regions: Iterable[Region]) -> None:
        self._extractor = Extractor(regions)

    def map(self, preview: Preview) -> list[Excerpt]:
        return self._extractor(preview)

    def map_reads(self, reads: ReadSet, threads: int, gauge: Gauge) -> Iterator[list[Excerpt]]:
        return scan(reads, NAMES, self.map, threads, gauge)


def write_regions(
    reads: ReadSet, typed: Sequence[str], bed: Path | None, output: Paths, options: TransformOptions
) -> None:
    """Write the regions that were typed, and then those of a BED file.

    Raises NotFoundError, before anything is written, if one is on a record that is absent.
    """
    regions, codecs = list(map(Region.parse, typed)), reads.files.codecs
    lists = list_paths(bed, reads.paths)
    with sink_for(reads, output, options, lists) as sink:
        regions += [region for path in lists for region in read_bed(path, codecs)]
        if not regions:
            log.warning("there are no regions to write")
        extracts = Extracts(run_job(ByRegion(regions), reads, options), reads.name)
        intervals = list(map(extracts.resolve, regions))
        rows = [
            (region.label, extracts.letters(interval))
            for region, interval in zip(regions, intervals, strict=True)
        ]

        def prepare(group: list[_Row]) -> object:
            batches = _as_batches(group)
            check_writable(batches, as_texts(output)[0])
            return sink.encoder.prepare(batches)

        threads = thread_count(options.get("threads"))
        for part in sink.encoder.parts(ordered_map(prepare, _grouped(rows), threads), threads):
            sink.add(part)
    if short := [row[0] for row, each in zip(rows, intervals, strict=True) if _is_short(row, each)]:
        count = format_count(len(short), "region")
        log.warning("%s: a record's end cuts %s short: %s", reads.name, count, shown_few(short))


def _is_short(row: _Row, interval: Interval) -> bool:
    size = min(len(letters.bases) for letters in row[1])
    if interval.stop == OPEN_END:
        return size == 0 and interval.start > 0
    return size < interval.stop - interval.start


def _grouped(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    """Gather the rows of each batch, which have one format and one number of members."""
    for _, alike in itertools.groupby(
        rows, lambda row: [each.qualities is None for each in row[1]]
    ):
        group, bases = [], 0
        for row in alike:
            group.append(row)
            bases += len(row[1][0].bases)
            if bases >= BATCH_BASES:
                yield group
                group, bases = [], 0
        if group:
            yield group


def _as_batches(rows: Sequence[_Row]) -> Batches:
    names = Column.of([label for label, _ in rows])

    def of_member(letters: Sequence[Letters]) -> Batch:
        bases = Column.of([each.bases for each in letters])
        if letters[0].qualities is None:
            return Batch("fasta", len(rows), names, bases)
        qualities = Column.of([each.qualities or b"" for each in letters])
        return Batch("fastq", len(rows), names, bases, qualities)

    return tuple(map(of_member, zip(*(letters for _, letters in rows), strict=True)))
