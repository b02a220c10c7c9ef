"""Writes batches as clean text: one line for each sequence, bare `+` lines and LF."""

from array import array

from fastdoopy.errors import UsageError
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


def clean_text(*mates: Batch) -> memoryview:
    """Return a batch's text. Those of consecutive batches join up, even inside a cut record.

    Given the batches of several members in step, it writes each read and then its mates.
    """
    first = mates[0]
    if any((mate.format, mate.rows) != (first.format, first.rows) for mate in mates):
        raise UsageError("mates must have one format, and equally many rows")
    size, marker = sum(map(text_size, mates)), MARKERS[first.format]
    text = layout.render_clean(size, marker, first.rows, list(map(_buffers, mates)))
    repeated_header = len(first.column("names")[0]) + 2 if first.resumes else 0
    return text[repeated_header : size - first.is_cut]


def _buffers(batch: Batch) -> tuple[memoryview, ...]:
    names, bases = batch.column("names"), batch.column("bases")
    qualities = batch.column("qualities").data if batch.format == "fastq" else _EMPTY
    return names.offsets, names.data, bases.offsets, bases.data, qualities


def clean_block(batch: Batch) -> Block:
    """Return the block that parsing a batch's clean text would give, without parsing it."""
    names, text = batch.column("names"), clean_text(batch)
    is_fastq = batch.format == "fastq"
    steps = array("I", layout.CLEAN_FASTQ if is_fastq else layout.CLEAN_FASTA) * batch.rows
    if batch.resumes:
        del steps[0]
    if batch.is_cut:
        steps[-1] = layout.UNENDED_BASES
    extent = Extent(
        batch.format,
        start=0,
        size=len(text),
        rows=batch.rows,
        resumed_name=names[0] if batch.resumes else None,
        resumed_offset=batch.offset,
        is_cut=batch.is_cut,
    )
    return Block(extent, text, batch, Layout(memoryview(steps), _EMPTY))
