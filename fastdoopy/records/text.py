"""Writes batches as clean text: one line for each sequence, bare `+` lines and LF."""

from array import array

from fastdoopy.kernels import layout
from fastdoopy.records.batch import Batch
from fastdoopy.records.block import MARKERS, Block, Extent, Layout

LINE_MARKERS = b";#!@+"  # a line of FASTA that starts with one of these is not sequence
_EMPTY = memoryview(b"")


def text_size(batch: Batch, stop: int | None = None) -> int:
    """Return the size of the clean text of the rows up to `stop`, as if they were whole records."""
    stop = batch.rows if stop is None else stop
    names, bases = batch.column("names").offsets[stop], batch.column("bases").offsets[stop]
    return names + (bases + 3 * stop) * (2 if batch.format == "fastq" else 1)


def clean_text(batch: Batch) -> memoryview:
    """Return a batch's text. Those of consecutive batches join up, even inside a cut record."""
    return clean_block(batch).text


def clean_block(batch: Batch) -> Block:
    """Return the block that parsing a batch's clean text would give, without parsing it."""
    names, bases = batch.column("names"), batch.column("bases")
    is_fastq = batch.format == "fastq"
    steps = array("I", layout.CLEAN_FASTQ if is_fastq else layout.CLEAN_FASTA) * batch.rows
    size = text_size(batch)
    if batch.resumes:
        del steps[0]
        size -= names.offsets[1] + 2
    if batch.is_cut:
        steps[-1] = layout.UNENDED_BASES
        size -= 1
    text = layout.render(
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
    extent = Extent(
        batch.format,
        start=0,
        size=size,
        rows=batch.rows,
        resumed_name=names[0] if batch.resumes else None,
        resumed_offset=batch.offset,
        is_cut=batch.is_cut,
    )
    return Block(extent, text, batch, Layout(memoryview(steps), _EMPTY))
