"""Shows an input's stored bytes to an observer, such as a checksum, as they are read."""

import threading
from collections.abc import Callable, Iterator

from fastdoopy.storage.base import Bytes, File, Pipe

Observer = Callable[[Bytes], object]


class ObservedFile(File):
    """An observed file shows each byte once, in order, as reading from its start reaches it."""

    def __init__(self, file: File, observer: Observer) -> None:
        self.name, self.size, self.is_remote = file.name, file.size, file.is_remote
        self._file, self._observer = file, observer
        self._observed = 0
        self._lock = threading.Lock()

    def read_into(self, offset: int, buffer: memoryview) -> None:
        self._file.read_into(offset, buffer)
        self._observe(offset, buffer)

    def map(self, offset: int, size: int) -> memoryview:
        return self._file.map(offset, size)

    def chunks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        for chunk in self._file.chunks(size, start, stop):
            self._observe(start, chunk)
            start += len(chunk)
            yield chunk

    def close(self) -> None:
        self._file.close()

    def _observe(self, offset: int, data: memoryview) -> None:
        if offset + len(data) <= self._observed:  # a second reading need not wait for the lock
            return
        with self._lock:
            if offset <= self._observed < offset + len(data):
                self._observer(data[self._observed - offset :])
                self._observed = offset + len(data)


class ObservedPipe(Pipe):
    """An observed pipe hands each chunk to an observer as it is read."""

    def __init__(self, pipe: Pipe, observer: Observer) -> None:
        self.name, self._pipe, self._observer = pipe.name, pipe, observer

    def chunks(self, size: int) -> Iterator[Bytes]:
        for chunk in self._pipe.chunks(size):
            self._observer(chunk)
            yield chunk

    def close(self) -> None:
        self._pipe.close()


def observed(source: File | Pipe, observer: Observer) -> File | Pipe:
    """Wrap an open input, so that `observer` is called with its bytes as it is read through."""
    if isinstance(source, File):
        return ObservedFile(source, observer)
    return ObservedPipe(source, observer)
