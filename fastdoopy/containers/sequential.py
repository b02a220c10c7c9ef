"""Reads pipes and compressed streams, which can only be read from their start."""

import functools
import itertools
import logging
from collections.abc import Iterable, Iterator

from fastdoopy.codecs.streams import (
    CHUNK_SIZE,
    StreamFormat,
    TrailingBytesError,
    reuse_large_chunks,
)
from fastdoopy.containers.base import Container
from fastdoopy.errors import FormatError
from fastdoopy.records.batch import Format
from fastdoopy.records.detection import detect_format
from fastdoopy.records.window import ChunkStream, Window
from fastdoopy.runtime.parallel import read_ahead
from fastdoopy.storage import Bytes, File, Pipe

log = logging.getLogger(__name__)

_CHUNKS_AHEAD = 8


class SequentialStream(Container):
    """A sequential stream is an input whose text can be read once.

    What finding its format took is kept for then.
    """

    def __init__(
        self,
        source: File | Pipe,
        chunks: Iterable[Bytes],
        compression: StreamFormat | None,
        chunk_size: int,
    ) -> None:
        super().__init__(source)
        self.kind = compression.name if compression else "plain text"
        stored = self._counted(chunks)
        self._text = decoded(self.name, stored, compression, chunk_size) if compression else stored
        self._reads_ahead = compression is not None and isinstance(source, File)
        self.is_quick = self._reads_ahead
        self._looked_at: list[Bytes] = []

    @functools.cached_property
    def format(self) -> Format:
        def remembered() -> Iterator[Bytes]:
            for chunk in self._text:
                self._looked_at.append(chunk)
                yield chunk

        return detect_format(Window(ChunkStream(self.name, remembered())))

    def text(self, threads: int = 1) -> Iterator[Bytes]:
        text = itertools.chain(self._looked_at, self._text)
        if threads == 1 or not self._reads_ahead:
            return text
        reuse_large_chunks()
        # One thread must decode the stream, so it should not have to parse it too.
        return read_ahead(text, _CHUNKS_AHEAD)

    def _counted(self, chunks: Iterable[Bytes]) -> Iterator[Bytes]:
        for chunk in chunks:
            self.position += len(chunk)
            yield chunk


def decoded(
    name: str, chunks: Iterable[Bytes], compression: StreamFormat, chunk_size: int = CHUNK_SIZE
) -> Iterator[Bytes]:
    """Yield the text of a compressed stream. Raises FormatError if it is damaged."""
    try:
        yield from compression.decode(chunks, lambda: note_unmarked_end(name), chunk_size)
    except ValueError as error:
        cause = f"the {compression.name} stream is damaged: {error}"
        if isinstance(error, TrailingBytesError):
            cause += "; decompress --salvage gives the text before it"
        raise FormatError(name, None, cause) from None


@functools.lru_cache(maxsize=4096)  # a file may be read several times, or by many splits
def note_unmarked_end(name: str) -> None:
    """Warn, once for each file, that BGZF's end marker is missing."""
    log.warning("%s: BGZF's end marker is missing, but it ends on a whole FASTQ record", name)
