"""Reads any page of a table of text, however long, through a sparse index of its rows."""

import csv
import struct
from pathlib import Path
from typing import BinaryIO

ROWS_PER_ENTRY = 1000
LONGEST_LINE = 1 << 16  # the rest of a longer one is not shown
_ENTRY = struct.Struct("<q")
_READ_SIZE = 4 << 20


def write_index(table: Path, index: Path) -> int:
    """Note the offset of every thousandth line, and return the number of lines."""
    import numpy as np

    lines = offset = 0
    with table.open("rb") as text, index.open("wb") as entries:
        entries.write(_ENTRY.pack(0))
        while chunk := text.read(_READ_SIZE):
            starts = np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n")) + offset + 1
            first = -(lines + 1) % ROWS_PER_ENTRY
            entries.write(starts[first::ROWS_PER_ENTRY].astype("<i8").tobytes())
            lines, offset = lines + len(starts), offset + len(chunk)
    return lines


def read_rows(table: Path, index: Path, start: int, count: int) -> list[list[str]]:
    """Return the cells of up to `count` lines, from the line `start`, which counts from 0."""
    entry, skipped = divmod(start, ROWS_PER_ENTRY)
    with table.open("rb") as text, index.open("rb") as entries:
        entries.seek(entry * _ENTRY.size)
        text.seek(*_ENTRY.unpack(entries.read(_ENTRY.size)))
        for _ in range(skipped):
            _read_line(text)
        lines = filter(None, (_read_line(text) for _ in range(count)))
        return [_cells(line, is_quoted=table.suffix == ".tsv") for line in lines]


def _read_line(text: BinaryIO) -> bytes:
    line = rest = text.readline(LONGEST_LINE)
    while rest and not rest.endswith(b"\n"):
        rest = text.readline(LONGEST_LINE)
    return line


def _cells(line: bytes, is_quoted: bool) -> list[str]:
    text = line.decode(errors="backslashreplace").rstrip("\n").replace("\r", r"\r")
    return next(csv.reader([text], delimiter="\t"), []) if is_quoted else text.split("\t")
