"""Makes one file of the parts that tasks have written, without reading them here."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from fastdoopy.config.units import format_size
from fastdoopy.errors import StorageError
from fastdoopy.storage.base import (
    COPY_SIZE,
    Bytes,
    Limits,
    PartFile,
    Placement,
    RunTasks,
    Writable,
    changed_error,
)
from fastdoopy.storage.inputs import is_pipe, open_file
from fastdoopy.storage.local import STANDARD_OUTPUT
from fastdoopy.storage.systems import file_system, root

TINY_OUTPUT = 64 << 10  # up to this size, starting a task would cost more than copying here
# HDFS keeps a block for each part, so parts are merged unless they are few or large.
FEW_PARTS = 64
LARGE_PART = 4 << 20


class Stretch(NamedTuple):
    """A stretch is the bytes of a part file from `start` to `stop`."""

    file: PartFile
    start: int
    stop: int


class PartWriter:
    """A part writer is a writable that makes its file only once it is given some bytes."""

    def __init__(self, path: str, placement: Placement) -> None:
        self._placement, self._stack = placement, ExitStack()
        self._out: Writable | None = None
        self.part = PartFile(path, 0)
        """This describes all that has been written."""

    def write(self, data: Bytes) -> None:
        """Write all of `data`."""
        if not data:
            return
        path, size = self.part
        if self._out is None:
            self._out = self._stack.enter_context(file_system(path).create(path, self._placement))
        self._out.write(data)
        self.part = PartFile(path, size + len(data))

    def __enter__(self) -> "PartWriter":
        self._stack.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.__exit__(*error)  # type: ignore[arg-type]


class PartFolder(NamedTuple):
    """A part folder is where tasks write the parts of one output. It pickles."""

    path: str
    placement: Placement

    def create(self) -> PartWriter:
        """Return a new part, for a `with` block. Its name is random, so attempts never clash."""
        return PartWriter(f"{self.path}/{os.urandom(8).hex()}", self.placement)

    def merge(self, parts: Sequence[PartFile]) -> PartFile:
        """Copy some parts into a new one."""
        with self.create() as merged:
            copy_parts(parts, merged)
        return merged.part


class Joiner:
    """A joiner is a writable that also takes whole part files, in order with its own bytes."""

    def __init__(self, path: str, folder: PartFolder, stack: ExitStack) -> None:
        self.path, self.folder, self._stack = path, folder, stack
        self._parts: list[PartFile] = []
        self._own: PartWriter | None = None
        self.size = 0
        """The output has this many bytes so far."""

    def write(self, data: Bytes) -> None:
        """Add a few bytes, such as a header."""
        self._own = self._own or self._stack.enter_context(self.folder.create())
        self._own.write(data)
        self.size += len(data)

    def add(self, part: PartFile) -> None:
        """Add a part that a task has written to the folder."""
        if part.size:
            self._end_own_part()
            self._parts.append(part)
            self.size += part.size

    def parts(self) -> list[PartFile]:
        """Return all the parts, once there is nothing more to add."""
        self._end_own_part()
        return self._parts

    def _end_own_part(self) -> None:
        self._stack.close()
        if self._own and self._own.part.size:
            self._parts.append(self._own.part)
        self._own = None


@contextmanager
def joining(folder: PartFolder, path: str, run: RunTasks) -> Iterator[Joiner]:
    """Yield a joiner, and make `path` of all that it was given if the block succeeds."""
    with ExitStack() as stack:
        joiner = Joiner(path, folder, stack)
        yield joiner
        parts = joiner.parts()
    join(parts, folder, path, run)


def join(parts: Sequence[PartFile], folder: PartFolder, path: str, run: RunTasks) -> None:
    """Make `path` by joining some parts, which may no longer exist afterwards.

    They pass through this process only if they are tiny, or if `path` is a pipe or is on another
    file system. Raises StorageError if the file would be too large, or its name is taken.
    """
    system, placement = file_system(path), folder.placement
    size = sum(part.size for part in parts)
    limits = system.limits(os.path.dirname(path))
    check_size(path, size, limits)
    if size <= TINY_OUTPUT or is_stream(path) or root(path) != root(folder.path):
        with system.create(path, placement) as out:
            copy_parts(parts, out)
        return
    groups = _groups(parts, limits)
    merged = iter(run(folder.merge, [group for group in groups if len(group) > 1]))
    parts = [next(merged) if len(group) > 1 else group[0] for group in groups]
    if len(parts) == 1:
        system.rename(parts[0].path, path, placement.replace)
    else:
        system.concatenate(parts, path, placement, run)


def is_stream(path: str) -> bool:
    """Tell whether an output is standard output, a pipe or a device, which tasks cannot write."""
    return path in STANDARD_OUTPUT or is_pipe(path)


def check_size(path: str, size: int, limits: Limits) -> None:
    """Raise StorageError if a file of some size cannot be stored."""
    if size > limits.largest_file:
        raise StorageError(
            f"{path}: it would take {format_size(size)}, "
            f"and a file there can have {format_size(limits.largest_file)}"
        )


def copy_parts(parts: Sequence[PartFile], out: Writable) -> None:
    """Write the bytes of some parts to `out`."""
    for chunk in read_stretches(Stretch(part, 0, part.size) for part in parts):
        out.write(chunk)


def read_stretches(stretches: Iterable[Stretch]) -> Iterator[memoryview]:
    """Yield the bytes of some stretches, in chunks."""
    for part, start, stop in stretches:
        with closing(open_file(part.path)) as file:
            if file.size != part.size:
                raise changed_error(part.path)
            yield from file.chunks(COPY_SIZE, start, stop)


def _groups(parts: Sequence[PartFile], limits: Limits) -> list[list[PartFile]]:
    """Group neighbours, so that the file system can join one part for each group."""
    size = sum(part.size for part in parts)
    most = min(limits.most_parts, FEW_PARTS + size // LARGE_PART)
    least = size // most + 1 if len(parts) > most else 1
    groups: list[list[PartFile]] = []
    filled = least
    for part in parts:
        if filled >= least:
            groups.append([])
            filled = 0
        groups[-1].append(part)
        filled += part.size
    return groups
