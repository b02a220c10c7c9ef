"""Pipes and compressed streams, which can only be read from their start."""

import functools
import itertools
from collections.abc import Iterable, Iterator

from fastdoopy.codecs.streams import StreamFormat
from fastdoopy.containers.base import Container
from fastdoopy.errors import FormatError
from fastdoopy.records.batch import Format
from fastdoopy.records.detection import detect_format
from fastdoopy.records.window import ChunkStream, Window
from fastdoopy.storage import Bytes, File, Pipe


class SequentialStream(Container):
    """Its text can be read once."""

    def __init__(
        self, source: File | Pipe, chunks: Iterable[Bytes], compression: StreamFormat | None
    ) -> None:
        super().__init__(source)
        self.kind = compression.name if compression else "plain text"
        stored = self._counted(chunks)
        self._text = decoded(self.name, stored, compression) if compression else stored
        self._looked_at: list[Bytes] = []

    @functools.cached_property
    def format(self) -> Format:
        def remembered() -> Iterator[Bytes]:
            for chunk in self._text:
                self._looked_at.append(chunk)
                yield chunk

        return detect_format(Window(ChunkStream(self.name, remembered())))

    def text(self, threads: int = 1) -> Iterator[Bytes]:
        return itertools.chain(self._looked_at, self._text)

    def _counted(self, chunks: Iterable[Bytes]) -> Iterator[Bytes]:
        for chunk in chunks:
            self.position += len(chunk)
            yield chunk


def decoded(name: str, chunks: Iterable[Bytes], compression: StreamFormat) -> Iterator[Bytes]:
    try:
        yield from compression.decode(chunks)
    except ValueError as error:
        raise FormatError(
            name, None, f"the {compression.name} stream is damaged: {error}"
        ) from None
