"""Puts names, bases and qualities in the one form that every mapper reads alike."""

import bisect
from collections.abc import Iterable
from dataclasses import replace

from fastdoopy.kernels import letters, mates
from fastdoopy.records.batch import Batch, Column
from fastdoopy.records.phred import PHRED64, phred_offset

_IUPAC = b"ACGTRYSWKMBDHVN"
_DNA = _IUPAC + _IUPAC.lower()
_ONLY_IN_PROTEINS = b"EFLPQeflpq"
_AS_DNA = bytes(byte if byte in _DNA + b"Uu" else ord("N") for byte in range(256)).translate(
    bytes.maketrans(b"Uu", b"Tt")
)

_AS_PHRED33 = bytes(max(byte - 64, 0) + 33 for byte in range(256))


class UnfitRecordError(Exception):
    """A row of a batch cannot be given to a mapper."""

    def __init__(self, batch: Batch, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row, self.id, self.cause = row, quoted_id(batch.column("names")[row]), cause


def read_id(name: bytes) -> bytes:
    """Return the first word of a name, which is empty if there is none."""
    return b"".join(name.split(maxsplit=1)[:1])


def quoted_id(name: bytes) -> str:
    """Return the first word of a name, short enough for a message."""
    word = read_id(name).decode(errors="replace")
    return repr(word if len(word) <= 80 else f"{word[:77]}...")


def with_shared_ids(batch: Batch, mate: Batch) -> Batch:
    """Give each read the ID that it shares with its mate. A single read is its own mate."""
    names, mate_names = batch.column("names"), mate.column("names")
    shared = mates.without_numbers(names.offsets, names.data, mate_names.offsets, mate_names.data)
    return replace(batch, names=Column(*shared))


def as_dna(batch: Batch) -> Batch:
    """Turn U into T, and gaps and other marks into N. Raise UnfitRecordError for a protein."""
    bases = batch.column("bases")
    others = letters.alphabet(bases.data).translate(None, _DNA)
    if not others:
        return batch
    for letter in others:
        if letter in _ONLY_IN_PROTEINS:
            cause = f"it is not DNA or RNA, since it has the letter {chr(letter)}"
            raise UnfitRecordError(batch, _first_row_with(letter, bases), cause)
    return replace(batch, bases=_translated(bases, _AS_DNA))


def is_phred64(batches: Iterable[Batch]) -> bool:
    """Tell whether some reads have the qualities of Illumina's pipelines before 1.8."""
    columns = (batch.qualities for batch in batches if batch.qualities is not None)
    seen = b"".join(letters.alphabet(column.data) for column in columns)
    return phred_offset(seen) == 64


def as_phred33(batch: Batch) -> Batch:
    """Convert Phred+64 qualities. Raise UnfitRecordError for a read that cannot have them."""
    qualities = batch.column("qualities")
    lowest = min(letters.alphabet(qualities.data), default=PHRED64.start)
    if lowest < PHRED64.start:
        cause = "its qualities are Phred+33, but those of the first reads are Phred+64"
        raise UnfitRecordError(batch, _first_row_with(lowest, qualities), cause)
    return replace(batch, qualities=_translated(qualities, _AS_PHRED33))


def _translated(column: Column, table: bytes) -> Column:
    return Column(column.offsets, memoryview(column.data.tobytes().translate(table)))


def _first_row_with(byte: int, column: Column) -> int:
    return bisect.bisect_right(column.offsets, column.data.tobytes().index(byte)) - 1
