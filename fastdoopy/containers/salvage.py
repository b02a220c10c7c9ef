"""Recovers what is intact of a damaged archive or compressed stream."""

from collections.abc import Iterator

from fastdoopy.codecs import Codecs
from fastdoopy.codecs.streams import (
    CHUNK_SIZE,
    HEAD_SIZE,
    StreamFormat,
    TrailingBytesError,
    stream_format,
)
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.containers.uc.salvage import Salvage
from fastdoopy.storage import Bytes, File


def open_salvage(file: File, codecs: Codecs, threads: int) -> "Salvage | StreamSalvage":
    """Return an iterable over the members' texts, which also has `members` and `problems`."""
    if compression := stream_format(bytes(file.read(0, HEAD_SIZE))):
        return StreamSalvage(file, compression)
    return Salvage(file, codecs, threads)


class StreamSalvage:
    """This salvage gives the text of a gzip file or other stream, as far as that decodes."""

    members = (Provenance(),)

    def __init__(self, file: File, compression: StreamFormat) -> None:
        self._file, self._compression = file, compression
        self.problems: list[str] = []

    def __iter__(self) -> Iterator[tuple[Bytes, ...]]:
        name, size = self._file.name, 0
        try:
            for text in self._compression.decode(self._file.chunks(CHUNK_SIZE)):
                size += len(text)
                yield (text,)
        except TrailingBytesError as error:
            self.problems.append(
                f"{name}: {error}; the {size:,} bytes of text before it are intact"
            )
        except ValueError as error:
            self.problems.append(
                f"{name}: the {self._compression.name} stream is damaged: {error}; {size:,} bytes "
                "of text were decoded before that, but some or all may be wrong, since the "
                "checksum that follows them could not be confirmed"
            )
