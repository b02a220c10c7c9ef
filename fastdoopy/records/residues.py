"""Refuses sequences that would give wrong counts and positions. They can still be stored."""

import bisect
import re

from fastdoopy.errors import FormatError
from fastdoopy.kernels.grammar import find_digit
from fastdoopy.records.batch import Batch

_COLOURS = rb"[ACGTN]\.*[0-3][0-3.]*"  # a base of the primer, then the colours
_COLOUR_SPACE = "it is in SOLiD's colour space, which cannot be read as bases"


def refuse_digits(path: str, batch: Batch) -> None:
    """Raise FormatError, with the record and the likely cause, if a sequence holds a digit."""
    if batch.bases is None or (place := find_digit(batch.bases.data)) < 0:
        return
    row = bisect.bisect_right(batch.bases.offsets, place) - 1
    sequence = bytes(batch.bases[row][:100])
    if re.fullmatch(_COLOURS, sequence):
        cause = _COLOUR_SPACE
    elif re.fullmatch(rb"[\d-]+", sequence):
        cause = "it is all numbers, as in a .qual file"
    else:
        cause = "remove any position numbers, and check that no header has lost its '>'"
    number = batch.first_record
    record = "a record" if number is None else f"record {number + row + 1:,}"
    raise FormatError(path, None, f"the sequence of {record} holds digits: {cause}")


def colour_space_hint(text: memoryview) -> str:
    """Return what to add to a complaint about FASTQ, whose qualities are one short if colours."""
    is_colours = re.match(rb"@.*\n" + _COLOURS + rb"\r?\n\+", text)
    return f"; {_COLOUR_SPACE}" if is_colours else ""
