"""Joins part files on a shared file system, where tasks can write to one file at offsets."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from fastdoopy.storage.base import PartFile, changed_error
from fastdoopy.storage.descriptors import naming
from fastdoopy.storage.inputs import open_file

RANGE_SIZE = 256 << 20  # whole pages and stripes, since two NFS clients cannot share a page
_COPY_SIZE = 4 << 20


class Range(NamedTuple):
    """A range is what one task writes: stretches of part files, from an offset of the target on."""

    target: str
    offset: int
    stretches: list[tuple[PartFile, int, int]]
    """Each has a start and a stop."""


def ranges_of(parts: Sequence[PartFile], target: str) -> list[Range]:
    """Divide the bytes of some parts among tasks."""
    ranges: list[Range] = []
    offset = 0
    for part in parts:
        start = 0
        while start < part.size:
            if offset % RANGE_SIZE == 0:
                ranges.append(Range(target, offset, []))
            stop = min(part.size, start + RANGE_SIZE - offset % RANGE_SIZE)
            ranges[-1].stretches.append((part, start, stop))
            offset, start = offset + stop - start, stop
    return ranges


def fill(range: Range) -> None:
    """Write a range, and wait until it is on disk. A second attempt writes the same bytes."""
    with naming(range.target), open(range.target, "r+b") as target:
        target.seek(range.offset)
        for part, start, stop in range.stretches:
            with closing(open_file(part.path)) as file:
                if file.size != part.size:
                    raise changed_error(part.path)
                target.writelines(file.chunks(_COPY_SIZE, start, stop))
        target.flush()
        os.fsync(target.fileno())
