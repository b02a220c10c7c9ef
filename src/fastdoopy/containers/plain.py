"""Uncompressed files."""

from collections.abc import Iterator

from fastdoopy.containers.base import BATCH_SIZE, GuessingContainer
from fastdoopy.records.window import TextStream
from fastdoopy.storage import Bytes, File


class PlainFile(GuessingContainer):
    kind = "plain text"

    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.file = file

    def text(self, threads: int = 1) -> Iterator[Bytes]:
        for chunk in self.file.chunks(BATCH_SIZE):
            self.position += len(chunk)
            yield chunk

    def stream(self, threads: int = 1) -> TextStream:
        return self.split_stream(0, self.size)

    def split_stream(self, start: int, end: int) -> TextStream:
        return _PlainStream(self, start, end)


class _PlainStream(TextStream):
    def __init__(self, container: PlainFile, start: int, end: int) -> None:
        self.name, self._container = container.name, container
        # Starting a byte early shows whether `start` begins a line.
        self.is_first, self.origin = start == 0, max(0, start - 1)
        self.boundary = end - 1 if end < container.size else None
        self._offset = self.origin

    def read_some(self, buffer: memoryview) -> int:
        buffer = buffer[: max(0, self._container.size - self._offset)]
        self._container.file.read_into(self._offset, buffer)
        self._offset += len(buffer)
        self._container.position = self._offset
        return len(buffer)
