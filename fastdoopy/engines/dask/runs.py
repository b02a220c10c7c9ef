"""Stores pickled values in sorted runs, so that those of one key can be read without the rest.

A file holds the framed values, and then an index. Row `k` of the index says where key `k` starts in
each run, and the last row where each run ends. So a reducer reads two rows, and its own ranges.
"""

import itertools
import struct
from array import array
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

_HEAD = struct.Struct("<IQ")  # a value's partition and its size
_OFFSET = "Q"


class RunIndex(NamedTuple):
    """An index starts at `offset` in its file, and has a column for each of the file's `runs`."""

    offset: int
    runs: int


def write_runs(file: IO[bytes], keys: int, values: Iterable[tuple[int, int, bytes]]) -> RunIndex:
    """Write values, each given with a key below `keys` and its partition, to an empty file.

    A new run starts wherever a key is smaller than the one before.
    """
    runs: list[array[int]] = []
    position, previous = 0, keys
    for key, partition, value in values:
        if key < previous:
            runs.append(array(_OFFSET))
        runs[-1].extend([position] * (key + 1 - len(runs[-1])))
        position += file.write(_HEAD.pack(partition, len(value))) + file.write(value)
        previous = key
    for run, end in zip(runs, [*(later[0] for later in runs[1:]), position], strict=False):
        run.extend([end] * (keys + 1 - len(run)))
    file.write(array(_OFFSET, itertools.chain.from_iterable(zip(*runs, strict=True))))
    return RunIndex(position, len(runs))


def read_key(file: IO[bytes], index: RunIndex, key: int) -> Iterator[tuple[int, bytes]]:
    """Yield the values of one key, each with its partition, in the order of their writing."""
    offsets = array(_OFFSET)
    row_size = index.runs * offsets.itemsize
    file.seek(index.offset + key * row_size)
    offsets.frombytes(_read(file, 2 * row_size))
    for start, end in zip(offsets[: index.runs], offsets[index.runs :], strict=True):
        file.seek(start)
        while start < end:
            partition, size = _HEAD.unpack(_read(file, _HEAD.size))
            yield partition, _read(file, size)
            start += _HEAD.size + size


def _read(file: IO[bytes], size: int) -> bytes:
    if len(data := file.read(size)) != size:
        raise EOFError(f"{file.name} is cut short")
    return data
