"""Checks that records which a program made will read back as themselves."""

import bisect

from fastdoopy.errors import FormatError, UsageError
from fastdoopy.kernels import integers
from fastdoopy.kernels.grammar import find_digit
from fastdoopy.kernels.rows import find_edge, find_outside
from fastdoopy.records.batch import Batch, Batches
from fastdoopy.records.block import LONGEST_RECORD
from fastdoopy.records.mates import MOST_MEMBERS, check_mates
from fastdoopy.records.text import LINE_MARKERS

_PRINTABLE = ord("!"), ord("~")
_LONGEST_READ = LONGEST_RECORD // 2 - (1 << 20)  # its record also has qualities and a name


def check_writable(batches: Batches, name: str, number: int | None = None) -> None:
    """Raise FormatError unless batches that a program made will read back as they are.

    `name` is that of the output, and `number` that of the first record, if it is known.
    """
    if any(batch.resumes or batch.is_cut for batch in batches):
        raise UsageError("a batch that is to be written must hold whole records")
    if len({batch.rows for batch in batches}) != 1 or len(batches) > MOST_MEMBERS:
        counts = " and ".join(f"{batch.rows:,}" for batch in batches)
        raise FormatError(name, None, f"mates must be in step, but the batches have {counts} rows")
    for batch in batches:
        if found := _find_unwritable(batch, len(batches) > 1):
            row, cause = found
            place = "a record" if number is None else f"record {number + row + 1:,}"
            shown = batch.column("names")[row][:200].decode(errors="replace")
            raise FormatError(name, None, f"{place} ({shown!r}) cannot be written: {cause}")
    check_mates(batches, name)


def _find_unwritable(batch: Batch, has_mates: bool) -> tuple[int, str] | None:
    """Find a row that cannot be written, and say why."""
    names, bases = batch.column("names"), batch.column("bases")
    is_fastq = batch.format == "fastq"
    markers = b"@+" if is_fastq else LINE_MARKERS
    bad_offsets = [
        ("names", find_outside(names.data, 1, 255, ord("\n"))),
        ("names", find_outside(names.data, 1, 255, ord("\r"))),
        ("names", find_edge(names.offsets, names.data, b" \t", at_end=True)),
        ("bases", find_outside(bases.data, *_PRINTABLE, 0 if is_fastq else ord(">"))),
        ("bases", find_edge(bases.offsets, bases.data, markers, at_end=False)),
        ("bases", find_digit(bases.data)),
    ]
    if is_fastq:
        bad_offsets.append(
            ("qualities", find_outside(batch.column("qualities").data, *_PRINTABLE, 0))
        )
    for name, offset in bad_offsets:
        if offset >= 0:
            column = batch.column(name)
            row = bisect.bisect_right(column.offsets, offset) - 1
            return row, f"{chr(column.data[offset])!a} cannot stand where it does in its {name}"
    if (is_fastq or has_mates) and len(bases.data) > _LONGEST_READ:
        lengths = integers.lengths(bases.offsets).tolist()
        if max(lengths) > _LONGEST_READ:
            return lengths.index(max(lengths)), f"it has over {_LONGEST_READ:,} bases"
    return None
