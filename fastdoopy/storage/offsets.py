"""Joins part files on a shared file system, where tasks can write to one file at offsets."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from fastdoopy.storage.base import PartFile
from fastdoopy.storage.descriptors import naming
from fastdoopy.storage.joining import Stretch, read_stretches

RANGE_SIZE = 256 << 20  # whole pages and stripes, since two NFS clients cannot share a page


class Range(NamedTuple):
    """A range is what one task writes: stretches of part files, from an offset of the target on."""

    target: str
    offset: int
    stretches: list[Stretch]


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
            ranges[-1].stretches.append(Stretch(part, start, stop))
            offset, start = offset + stop - start, stop
    return ranges


def fill(due: Range) -> None:
    """Write a range, and wait until it is on disk. A second attempt writes the same bytes."""
    with naming(due.target), open(due.target, "r+b") as target:
        target.seek(due.offset)
        target.writelines(read_stretches(due.stretches))
        target.flush()
        os.fsync(target.fileno())
