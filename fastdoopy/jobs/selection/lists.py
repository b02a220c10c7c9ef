"""Reads lists of IDs, and BED files."""

import re

from fastdoopy.codecs import Codecs
from fastdoopy.errors import FormatError
from fastdoopy.reading.lists import read_list
from fastdoopy.reading.selection.names import shown
from fastdoopy.reading.selection.regions import Interval, Region

_BED_HEADERS = (b"track", b"browser")


def read_ids(path: str, codecs: Codecs) -> list[bytes]:
    """Return the first word of each line that is no comment, without quotes, `@` or `>`."""
    words = (line.split(None, 1)[0].strip(b'"') for _, line in _lines(path, codecs))
    return [word[1:] if word.startswith((b"@", b">")) else word for word in words]


def read_bed(path: str, codecs: Codecs) -> list[Region]:
    """Return the region in the first three columns of each line. Raises FormatError."""
    regions: list[Region] = []
    for number, line in _lines(path, codecs):
        id, *bounds = (field.strip(b'"') for field in line.split(None, 3)[:3])
        if len(bounds) == 2 and all(bound.isdigit() and len(bound) < 19 for bound in bounds):
            start, stop = map(int, bounds)
            if stop < start:
                raise FormatError(path, number, "the region ends before it starts")
            regions.append(Region.of(Interval(id, start, stop)))
            continue
        has_titles = len(bounds) == 2 and not re.search(rb"\d", b"".join(bounds))
        if id not in _BED_HEADERS and (regions or not has_titles):
            cause = f"BED has a name, a start and an end, with tabs between, and not {shown(line)}"
            raise FormatError(path, number, cause)
    return regions


def _lines(path: str, codecs: Codecs) -> list[tuple[int, bytes]]:
    """Return each line that is neither blank nor a comment, after its number."""
    lines = map(bytes.strip, read_list(path, codecs).splitlines())
    return [each for each in enumerate(lines, 1) if each[1] and not each[1].startswith(b"#")]
