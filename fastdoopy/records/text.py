"""Batches as clean text: one line for each sequence, bare `+` lines and LF."""

from array import array

from fastdoopy.kernels import layout
from fastdoopy.records.batch import Batch
from fastdoopy.records.block import MARKERS

_EMPTY = memoryview(b"")


def clean_text(batch: Batch) -> memoryview:
    """The texts of consecutive batches join up, even inside a cut record."""
    names, bases = batch.column("names"), batch.column("bases")
    is_fastq = batch.format == "fastq"
    row = array("I", layout.CLEAN_FASTQ if is_fastq else layout.CLEAN_FASTA)
    steps = row * batch.rows
    size = len(names.data) + (len(bases.data) + 3 * batch.rows) * (2 if is_fastq else 1)
    if batch.resumes:
        del steps[0]
        size -= names.offsets[1] + 2
    if batch.is_cut:
        steps[-1] = layout.UNENDED_BASES
        size -= 1
    return layout.render(
        size,
        MARKERS[batch.format],
        batch.resumes,
        memoryview(steps),
        _EMPTY,
        names.offsets,
        names.data,
        bases.offsets,
        bases.data,
        batch.column("qualities").data if is_fastq else _EMPTY,
    )
