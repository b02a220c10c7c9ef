"""Holds what HDFS and the object stores have in common."""

import fnmatch
import glob
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastdoopy.errors import FastdoopyError, StorageError
from fastdoopy.runtime.progress import ACTIVITY
from fastdoopy.storage.base import Bytes, File, FileSystem, changed_error

LEAST_FETCH = 8 << 20  # when a file is read through; each fetch is a round trip
_CLASS = re.compile(
    r'^\w+\(("[\w.$]+", |\w+\(\w+\), \d+, )?"|^(org|java)\.[\w.$()]+: '
)  # Rust's, Java's


@contextmanager
def explaining(path: str) -> Iterator[None]:
    """Turn a client's error into ours, without the server's stack trace."""
    try:
        yield
        ACTIVITY.steps += 1  # a slow store takes little of the processor, but it answers
    except FastdoopyError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise StorageError(f"{path}: {cause_of(error)}") from None


def cause_of(error: Exception, with_class: bool = False) -> str:
    """Return the first line of a client's error, with or without the class that it had there."""
    message = str(error) if with_class else _CLASS.sub("", str(error))
    return re.split(r'\n|\\n|"\)$', message)[0]


class RemoteFile(File):
    """A remote file is fetched by ranges. On reaching its end, it asks whether it has changed."""

    def __init__(
        self,
        name: str,
        size: int,
        fetch: Callable[[int, int], Bytes],
        has_changed: Callable[[], bool],
        close: Callable[[], object],
    ) -> None:
        self.name, self.size = name, size
        self._fetch, self._has_changed, self._close = fetch, has_changed, close
        self._fetches = 0

    def read(self, offset: int, size: int) -> memoryview:
        if (size := min(size, self.size - offset)) <= 0:
            return memoryview(b"")
        with explaining(self.name):
            data = memoryview(self._fetch(offset, size)).cast("B")
            self._fetches += 1
            may_be_mixed = self._fetches > 1 and offset + size == self.size
            if len(data) != size or (may_be_mixed and self._has_changed()):
                raise changed_error(self.name)
        return data

    def read_into(self, offset: int, buffer: memoryview) -> None:
        buffer[:] = self.read(offset, len(buffer))

    def chunks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        offset, step, stop = start, size, self.size if stop is None else stop
        while data := self.read(offset, min(step, stop - offset)):
            yield from (data[at : at + size] for at in range(0, len(data), size))
            offset, step = offset + len(data), max(size, min(4 * step, LEAST_FETCH))

    def close(self) -> None:
        self._close()


class RemoteWriter:
    """A remote writer passes bytes to a client library, and words that library's errors."""

    def __init__(self, name: str, write: Callable[[Bytes], object]) -> None:
        self._name, self._write = name, write

    def write(self, data: Bytes) -> None:
        """Write all of `data`."""
        if data:
            with explaining(self._name):
                self._write(data)


class RemoteFileSystem(FileSystem):
    """A remote file system holds the paths under one `root`, which is a scheme and an authority."""

    def __init__(self, root: str) -> None:
        self.root = root

    def inside(self, path: str) -> str:
        """Return the part after the authority, which has no escapes, query or fragment."""
        return "/" + "/".join(
            part for part in path[len(self.root) :].split("/") if part not in ("", ".")
        )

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
                if part.startswith(".") or not name.startswith(".")
            ]
        return found if glob.has_magic(part) else list(filter(self.exists, found))
