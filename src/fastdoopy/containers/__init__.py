"""From a file to its text, splits and batches. The kind of file is recognised by its content."""

import itertools
from collections.abc import Iterable
from contextlib import ExitStack

from fastdoopy import storage
from fastdoopy.codecs.streams import HEAD_SIZE, STREAM_FORMATS
from fastdoopy.containers.base import Container
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.sequential import SequentialStream
from fastdoopy.containers.uc import open_archive
from fastdoopy.containers.uc.frame import HEADER_MARKER
from fastdoopy.storage import Bytes, File

__all__ = ["Container", "open_container"]

_CHUNK_SIZE = 128 << 10


def open_container(path: str) -> Container:
    with ExitStack() as on_failure:
        source = storage.open_input(path)
        on_failure.callback(source.close)
        chunks: Iterable[Bytes] = source.chunks(_CHUNK_SIZE)
        if isinstance(source, File):
            head = bytes(source.read(0, HEAD_SIZE))
        else:
            head = bytes(next(iter(chunks), b""))
            chunks = itertools.chain([head], chunks)

        compression = next((each for each in STREAM_FORMATS if head.startswith(each.magics)), None)
        container: Container
        if head.startswith(HEADER_MARKER):
            file = source if isinstance(source, File) else storage.spool(source, chunks)
            on_failure.callback(file.close)
            container = open_archive(file)
        elif compression or not isinstance(source, File):
            container = SequentialStream(source, chunks, compression)
        else:
            container = PlainFile(source)
        on_failure.pop_all()
        return container
