"""Recovers the text of a compressed stream, up to where it is damaged."""

from collections.abc import Callable

from fastdoopy.codecs.streams import (
    CHUNK_SIZE,
    HEAD_SIZE,
    TrailingBytesError,
    stream_format,
)
from fastdoopy.storage import Bytes, File


def salvage_stream(file: File, write: Callable[[Bytes], object]) -> list[str] | None:
    """Pass the text of a gzip, bzip2, xz, zstd or lz4 file to `write`, as far as it decodes.

    Returns what is wrong with the file, or None, with nothing written, if it is no such stream.
    """
    if not (compression := stream_format(bytes(file.read(0, HEAD_SIZE)))):
        return None
    size, texts = 0, compression.decode(file.chunks(CHUNK_SIZE))
    while True:
        try:
            text = next(texts, None)
        except TrailingBytesError as error:
            return [f"{file.name}: {error}; the {size:,} bytes of text before it are intact"]
        except ValueError as error:
            return [
                f"{file.name}: the {compression.name} stream is damaged: {error}; {size:,} bytes "
                "of text were decoded, but those of the damaged member are unchecked"
            ]
        if text is None:
            return []
        write(text)
        size += len(text)
