"""Writes the records whose IDs a file lists."""

import logging
from array import array

from fastdoopy.config.units import format_count
from fastdoopy.jobs.selection.filtering import Filter, KeptRows
from fastdoopy.jobs.selection.lists import read_ids
from fastdoopy.jobs.transform import TransformOptions, job_output
from fastdoopy.reading.lists import list_paths
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.selection.names import IdSet, shown_few
from fastdoopy.records.batch import Batches
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.parts import Encoder

log = logging.getLogger(__name__)


class ByName(Filter):
    """It keeps every record or pair that has one of some IDs, and says which IDs it has found."""

    columns = ("names",)

    def __init__(self, wanted: IdSet, encoder: Encoder) -> None:
        super().__init__(encoder)
        self._wanted = wanted

    def choose(self, batches: Batches) -> KeptRows:
        matches = self._wanted.matches(batches)
        rows = array("q", dict.fromkeys(row for row, _ in matches))
        return KeptRows(memoryview(rows), [number for _, number in matches])


def write_named(reads: ReadSet, names: Path, output: Paths, options: TransformOptions) -> None:
    """Write the records that a file of IDs lists, and warn of the IDs that none has."""
    (path,), codecs = list_paths(names, reads.paths), reads.files.codecs
    with job_output(reads, output, options, [path]) as write:
        wanted = IdSet(read_ids(path, codecs), drops_mate_number=True)
        _, matched = write(lambda encoder: ByName(wanted, encoder), reads)
    found = set[int]().union(*matched)
    if not wanted.ids:
        log.warning("%s lists no names", path)
    elif absent := [id for number, id in enumerate(wanted.ids) if number not in found]:
        share = f"{len(absent):,} of {format_count(len(wanted.ids), 'name')}"
        log.warning("%s lacks %s: %s", reads.name, share, shown_few(absent))
