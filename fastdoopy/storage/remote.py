"""What HDFS and the object stores have in common."""

import fnmatch
import glob
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fastdoopy.errors import FastdoopyError, StorageError
from fastdoopy.storage.base import Bytes, File, FileSystem
from fastdoopy.storage.local import READ_WRITE

LEAST_FETCH = 8 << 20  # when a file is read through; each fetch is a round trip


class Status(NamedTuple):
    is_folder: bool
    size: int
    mode: int = READ_WRITE
    block_size: int | None = None


@contextmanager
def explaining(path: str) -> Iterator[None]:
    """The clients' errors as ours, without the server's stack trace."""
    try:
        yield
    except FastdoopyError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        message = re.sub(r'^\w+\(("[\w.]+", )?"', "", str(error))
        raise StorageError(f"{path}: " + re.split(r'\n|\\n|"\)$', message)[0]) from None


class RemoteFile(File):
    def __init__(
        self, name: str, size: int, fetch: Callable[[int, int], Bytes], close: Callable[[], object]
    ) -> None:
        self.name, self.size, self._fetch, self._close = name, size, fetch, close

    def read(self, offset: int, size: int) -> memoryview:
        if (size := min(size, self.size - offset)) <= 0:
            return memoryview(b"")
        with explaining(self.name):
            data = memoryview(self._fetch(offset, size)).cast("B")
        if len(data) != size:
            raise StorageError(f"{self.name}: the file changed while it was being read")
        return data

    def read_some(self, offset: int, buffer: memoryview) -> int:
        data = self.read(offset, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def chunks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        offset, step, stop = start, size, self.size if stop is None else stop
        while data := self.read(offset, min(step, stop - offset)):
            yield from (data[at : at + size] for at in range(0, len(data), size))
            offset, step = offset + len(data), max(size, min(4 * step, LEAST_FETCH))

    def close(self) -> None:
        self._close()


class RemoteWriter:
    def __init__(self, name: str, write: Callable[[Bytes], object]) -> None:
        self._name, self._write = name, write

    def write(self, data: Bytes) -> None:
        if data:
            with explaining(self._name):
                self._write(data)


class RemoteFileSystem(FileSystem):
    def __init__(self, root: str) -> None:
        self.root = root

    @abstractmethod
    def status(self, path: str) -> Status | None: ...

    @abstractmethod
    def names_in(self, folder: str) -> list[str]: ...

    def inside(self, path: str) -> str:
        """The part after the authority. Nothing in it is an escape, a query or a fragment."""
        return "/" + "/".join(
            part for part in path[len(self.root) :].split("/") if part not in ("", ".")
        )

    def exists(self, path: str) -> bool:
        return self.status(path) is not None

    def children(self, path: str) -> list[str] | None:
        status = self.status(path)
        return self.names_in(path) if status and status.is_folder else None

    def glob(self, pattern: str) -> list[str]:
        found = [self.root]
        for part in self.inside(pattern).split("/")[1:]:
            if not glob.has_magic(part):
                found = [f"{folder}/{part}" for folder in found]
                continue
            found = [
                f"{folder}/{name}"
                for folder in found
                for name in fnmatch.filter(self.children(f"{folder}/") or [], part)
                if not name.startswith((".", "_")) or name[0] == part[0]
            ]
        return found if glob.has_magic(part) else list(filter(self.exists, found))

    def size(self, path: str) -> int | None:
        return self._existing(path).size

    def block_size(self, path: str) -> int | None:
        return self._existing(path).block_size

    def identity(self, path: str) -> object:
        # Without the authority, of which one file system may have several spellings.
        status = self.status(path)
        return status and (type(self), self.inside(path), status.size)

    def mode(self, path: str) -> int:
        status = self.status(path)
        return (status.mode | 0o200) & READ_WRITE if status else READ_WRITE

    def _existing(self, path: str) -> Status:
        if (status := self.status(path)) is None:
            raise StorageError(f"{path}: no such file")
        return status
