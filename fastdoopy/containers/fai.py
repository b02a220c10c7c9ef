"""Reads samtools' .fai index, which lets a split of plain FASTA begin inside a long record.

It is taken as a guess, which the split before checks, so a stale index cannot change a result.
"""

import bisect
from contextlib import suppress
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.records.block import Extent
from fastdoopy.storage import File

LARGEST_INDEX = 16 << 20  # one that is larger describes reads, not chromosomes
LONGEST_HEADER = 64 << 10


class _Row(NamedTuple):
    """This is a line of the index, without the record's name."""

    length: int
    start: int
    line_bases: int
    line_bytes: int


class FastaIndex:
    """The index finds the record, and the base in it, that lie at an offset of a FASTA file."""

    def __init__(self, file: File, shortest: int) -> None:
        """Read the index beside `file`, if there is one, for the records over `shortest` bases."""
        self._file = file
        rows = (row for row in _read_rows(f"{file.name}.fai") if row.length > shortest)
        self._rows = sorted(rows, key=lambda row: row.start)

    def resumption(self, offset: int) -> Extent | None:
        """Return where the first base from `offset` is, if `offset` is inside a long record."""
        place = bisect.bisect_left(self._rows, offset, key=lambda row: row.start)
        if place and (found := self._enter(self._rows[place - 1], offset)):
            return found
        if place < len(self._rows) and self._rows[place].start - offset < LONGEST_HEADER:
            return self._enter(self._rows[place], offset)
        return None

    def _enter(self, row: _Row, offset: int) -> Extent | None:
        line, column = divmod(max(0, offset - row.start), row.line_bytes)
        if column >= row.line_bases:
            line, column = line + 1, 0
        base, start = line * row.line_bases + column, row.start + line * row.line_bytes + column
        if base >= row.length or start >= self._file.size:
            return None
        first = max(0, row.start - LONGEST_HEADER)
        lines_before = bytes(self._file.read(first, row.start - first)).splitlines(keepends=True)
        header = lines_before[-1] if lines_before else b""
        if not header.startswith(b">") or offset <= row.start - len(header):
            return None
        return Extent("fasta", start, 0, 0, None, header[1:].rstrip(b" \t\r\n"), base)


def _read_rows(path: str) -> list[_Row]:
    """Return the usable rows of an index. One that is missing or malformed has none."""
    if storage.exists(path) and 0 < (storage.size(path) or 0) <= LARGEST_INDEX:
        with suppress(ValueError, TypeError, OSError):
            lines = bytes(storage.read_whole(path)).splitlines()
            rows = [_Row(*map(int, line.split(b"\t")[1:])) for line in lines]
            return [row for row in rows if row.start > 0 and 0 < row.line_bases < row.line_bytes]
    return []
