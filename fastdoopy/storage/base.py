"""What the layers above need from a file system."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from fastdoopy.errors import StorageError
from fastdoopy.kernels.memory import allocate

Bytes = bytes | memoryview


class File(ABC):
    """An open file that any number of threads can read ranges of."""

    name: str
    size: int
    is_remote = True

    @abstractmethod
    def read_some(self, offset: int, buffer: memoryview) -> int:
        """Fill the start of `buffer`, and return how many bytes that took."""

    @abstractmethod
    def close(self) -> None: ...

    def read_into(self, offset: int, buffer: memoryview) -> None:
        while buffer:
            count = self.read_some(offset, buffer)
            if count == 0:
                raise StorageError(f"{self.name}: the file shrank while it was being read")
            offset, buffer = offset + count, buffer[count:]

    def read(self, offset: int, size: int) -> memoryview:
        """`size` bytes, or fewer at the end of the file."""
        buffer = allocate(max(0, min(size, self.size - offset)))
        self.read_into(offset, buffer)
        return buffer

    def chunks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        stop = self.size if stop is None else stop
        for offset in range(start, stop, size):
            yield self.read(offset, min(size, stop - offset))


class Pipe(ABC):
    """An input that can be read only once, from its start."""

    name: str

    @abstractmethod
    def chunks(self, size: int) -> Iterator[Bytes]:
        """Pieces of `size` bytes, but for the last."""

    @abstractmethod
    def close(self) -> None: ...


class Sink(Protocol):
    def write(self, data: Bytes, /) -> object: ...


class Placement(NamedTuple):
    """How a file is to be made."""

    replace: bool
    mode: int  # it gets no permission outside this
    durable: bool  # it is on disk before it gets its name
    replication: int | None = None  # these two are for HDFS
    block_size: int | None = None


class FileSystem(ABC):
    """Paths are as the user gave them, with their scheme if they had one."""

    @abstractmethod
    def open(self, path: str) -> File | Pipe: ...

    @abstractmethod
    def create(self, path: str, placement: Placement) -> AbstractContextManager[Sink]:
        """A file that appears under `path` only when the `with` block succeeds."""

    @abstractmethod
    def glob(self, pattern: str) -> list[str]:
        """The paths that a glob matches, in any order."""

    def absolute(self, path: str) -> str:
        """A name that does not depend on the working folder."""
        return path

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def children(self, path: str) -> list[str] | None:
        """The names in a folder, or None if `path` is not one."""

    @abstractmethod
    def make_folder(self, path: str, mode: int = 0o777) -> None:
        """Make a folder and its parents, if need be."""

    @abstractmethod
    def rename(self, path: str, target: str) -> None: ...

    @abstractmethod
    def remove(self, path: str) -> None:
        """Remove a file, or a folder and all in it."""

    @abstractmethod
    def size(self, path: str) -> int | None:
        """None for a pipe."""

    def block_size(self, path: str) -> int | None:
        """That of the blocks in which a file is spread over a cluster's nodes."""
        return None

    @abstractmethod
    def identity(self, path: str) -> object:
        """A value that is equal for all names of one file, or None if there is no such file."""

    @abstractmethod
    def mode(self, path: str) -> int:
        """The permission bits that a copy of the file's content may have."""


def exists_error(path: str) -> StorageError:
    return StorageError(f"{path}: already exists; use --force to replace it")


def temporary_name() -> str:
    """Hadoop and `expand` both pass over names that start with a dot."""
    return f".fastdoopy-{os.urandom(6).hex()}.partial"
