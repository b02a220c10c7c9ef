"""Defines what the layers above need from a file system."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, Protocol

from fastdoopy.errors import StorageError
from fastdoopy.kernels.memory import allocate
from fastdoopy.storage.access import Access

Bytes = bytes | memoryview

TEMPORARY_PREFIX = ".fastdoopy-"
COPY_SIZE = 4 << 20  # bytes at a time, when one file is copied into another


class File(ABC):
    """A file is an open input that any number of threads can read ranges of.

    Reading raises StorageError if the file has changed since it was opened.
    """

    name: str
    size: int
    is_remote = True

    @abstractmethod
    def read_into(self, offset: int, buffer: memoryview) -> None:
        """Fill `buffer` with the bytes from `offset` on, which must lie within the file."""

    @abstractmethod
    def close(self) -> None:
        """Close the file."""

    def read(self, offset: int, size: int) -> memoryview:
        """Return `size` bytes from `offset` on, or fewer at the end of the file."""
        buffer = allocate(max(0, min(size, self.size - offset)))
        self.read_into(offset, buffer)
        return buffer

    def map(self, offset: int, size: int) -> memoryview:
        """Return the same bytes as `read`. A local file is mapped, so only what is used is read."""
        return self.read(offset, size)

    def chunks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        """Yield the bytes from `start` to `stop` in chunks of at most `size`."""
        stop = self.size if stop is None else stop
        for offset in range(start, stop, size):
            yield self.read(offset, min(size, stop - offset))


class Pipe(ABC):
    """A pipe is an input that can be read only once, from its start."""

    name: str

    @abstractmethod
    def chunks(self, size: int) -> Iterator[Bytes]:
        """Yield all its bytes in chunks, of which only the last is shorter than `size`."""

    @abstractmethod
    def close(self) -> None:
        """Close the pipe, whether or not it has been read to its end."""


class Writable(Protocol):
    """A writable takes the bytes of an output, as an open file does."""

    def write(self, data: Bytes, /) -> object:
        """Write all of `data`."""


class Status(NamedTuple):
    """A status is what is known of a path without opening it. A device counts as a pipe."""

    kind: Literal["file", "folder", "pipe"]
    size: int
    identity: object  # equal for all names of one file
    modified: int | None  # in the file system's own unit
    access: Access = Access()
    block_size: int | None = None  # of the blocks that HDFS spreads over its nodes
    is_link: bool = False


class Placement(NamedTuple):
    """A placement says how a file is to be made."""

    replace: bool
    access: Access  # the most that it may allow
    durable: bool  # it is on disk before it gets its name
    replication: int | None = None  # these two are for HDFS
    block_size: int | None = None
    expected_size: int = 0  # a high estimate, for the file or the one that it is joined into


class PartFile(NamedTuple):
    """A part file holds the next bytes of an output."""

    path: str
    size: int


class Limits(NamedTuple):
    """Limits say what a file system can join and hold."""

    most_parts: int = 99_999
    largest_file: int = 1 << 62


RunTasks = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
"""It calls a function for each argument in an engine's tasks, and returns the results in order."""


class FileSystem(ABC):
    """A file system is one place where files are kept.

    Paths are as the user gave them, with any scheme.
    """

    @abstractmethod
    def status(self, path: str) -> Status | None:
        """Describe what `path` leads to, or return None if there is nothing."""

    @abstractmethod
    def entries(self, folder: str) -> dict[str, Status | None]:
        """Return the status of each name in a folder, or None for a broken link."""

    @abstractmethod
    def glob(self, pattern: str) -> list[str]:
        """Return the paths that a glob matches, in any order."""

    @abstractmethod
    def open(self, path: str) -> File | Pipe:
        """Open a file or a pipe for reading."""

    @abstractmethod
    def create(self, path: str, placement: Placement) -> AbstractContextManager[Writable]:
        """Make a file that appears under `path` only when the `with` block succeeds."""

    @abstractmethod
    def make_folder(self, path: str, mode: int = 0o777) -> None:
        """Make a folder and its parents, if need be."""

    @abstractmethod
    def rename(self, path: str, target: str, replace: bool = True) -> None:
        """Move a file or a folder. A folder can take the place only of an empty one.

        Raises StorageError if the target is in the way, even if it appeared a moment ago.
        """

    @abstractmethod
    def remove(self, path: str) -> None:
        """Remove a file, or a folder and all in it."""

    def limits(self, folder: str) -> Limits:
        """Return the limits of `concatenate` for the files in a folder."""
        return Limits()

    def concatenate(
        self, parts: Sequence[PartFile], path: str, placement: Placement, run: RunTasks
    ) -> None:
        """Make a file of two or more others, as `create` would, with no byte passing through here.

        The parts are within the `limits`, are not empty, and were made with `placement` in one
        hidden folder beside `path`. They may be used up, but should outlive a failure. What has to
        be copied is copied by `run`, whose calls may be repeated, or be made twice at once.
        """
        from fastdoopy.storage.joining import PartFolder

        folder = PartFolder(os.path.dirname(parts[0].path), placement)
        (whole,) = run(folder.merge, [parts])
        self.rename(whole.path, path, placement.replace)

    def zone(self, path: str) -> str | None:
        """Return the top folder of the encryption zone that a file is in, if there is one."""
        return None

    def absolute(self, path: str) -> str:
        """Return a name for `path` that does not depend on the working folder."""
        return path

    def real(self, path: str) -> str:
        """Return where `path` leads, through any links."""
        return path

    def exists(self, path: str) -> bool:
        """Say whether anything has this path."""
        return self.status(path) is not None

    def children(self, path: str) -> list[str] | None:
        """Return the names in a folder, or None if `path` is not one."""
        status = self.status(path)
        return list(self.entries(path)) if status and status.kind == "folder" else None


def exists_error(path: str) -> StorageError:
    """Make the error for an output whose name is taken."""
    return StorageError(f"{path}: already exists; use --force to replace it")


def changed_error(path: str) -> StorageError:
    """Make the error for an input that changed while it was read."""
    return StorageError(f"{path}: the file changed while it was read")


def temporary_name() -> str:
    """Return a new name that starts with a dot, so that neither we nor Hadoop take it for input."""
    return f"{TEMPORARY_PREFIX}{os.urandom(6).hex()}.partial"
