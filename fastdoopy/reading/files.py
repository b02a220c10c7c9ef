"""Opens the files of a read set, and keeps those open that another pass will need."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import Container, open_containers
from fastdoopy.errors import UsageError
from fastdoopy.storage import Observer

log = logging.getLogger(__name__)


class Files:
    """This opens the files of a read set, relative to the folder in which that was made.

    Each pass opens its files anew, except for a pipe that has only been looked at so far.
    With `keeps_last`, the files of the last pass stay open too, which spares rereading an index.
    """

    def __init__(self, codecs: Codecs, keeps_last: bool = False, folder: str | None = None) -> None:
        self.codecs, self._keeps_last, self._folder = codecs, keeps_last, folder or os.getcwd()
        self._kept: dict[tuple[str, ...], list[Container]] = {}
        self._pipes: dict[tuple[str, ...], list[Container] | None] = {}  # None once they are read
        self._is_closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Files, (self.codecs, False, self._folder)

    def close(self) -> None:
        """Close the files, and refuse any later pass."""
        self._is_closed = True
        _close_all(self._kept)
        _close_all(self._pipes)

    __del__ = close

    def check_open(self, name: str) -> None:
        """Raise UsageError if the files have been closed."""
        if self._is_closed:
            raise UsageError(f"{name}: the reader is closed")

    def absolute(self, path: str) -> str:
        """Return the name that a path has from any working folder."""
        is_local = not storage.root(path) and path != storage.STANDARD_STREAM
        return os.path.join(self._folder, path) if is_local else path

    @contextmanager
    def open(
        self,
        paths: Sequence[str],
        *,
        consume: bool = True,
        observers: Sequence[Observer | None] | None = None,
    ) -> Iterator[list[Container]]:
        """Open files that are read in step. Without `consume`, only their format is looked at."""
        self.check_open(paths[0])
        # Messages use the names that were given, for as long as those mean the same files.
        key = tuple(paths if os.getcwd() == self._folder else map(self.absolute, paths))
        if self._pipes.get(key, []) is None:
            raise UsageError(f"{' and '.join(paths)}: a pipe can be read only once")
        containers = self._pipes.pop(key, None) or self._kept.pop(key, None)
        if not containers:
            log.debug("opening %s", " and ".join(key))
            containers = open_containers(key, self.codecs, observers)
        has_pipe = any(each.size is None for each in containers) or storage.STANDARD_STREAM in key
        is_reusable = not consume or all(container.is_splittable for container in containers)
        if has_pipe:
            self._pipes[key] = None
        try:
            yield containers
        finally:
            if self._is_closed or not is_reusable:
                _close(containers)
            elif has_pipe or any(map(storage.is_pipe, key)):  # an archive from a pipe is copied
                self._pipes[key] = containers
            elif self._keeps_last:
                _close_all(self._kept)
                self._kept[key] = containers
            else:
                _close(containers)


def _close(containers: Sequence[Container]) -> None:
    for container in containers:
        container.close()


def _close_all(held: dict[Any, Any]) -> None:
    while held:
        _close(held.popitem()[1] or ())
