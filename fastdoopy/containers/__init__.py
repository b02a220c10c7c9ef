"""Opens a file for its text, splits and batches. The kind of file is recognised by its content."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import ExitStack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.streams import CHUNK_SIZE, GZIP, HEAD_SIZE, LARGE_CHUNK_SIZE, stream_format
from fastdoopy.containers.base import Container
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.sequential import SequentialStream
from fastdoopy.containers.uc import Archive, open_archive
from fastdoopy.containers.uc.frame import HEADER_MARKER
from fastdoopy.containers.uc.index import has_index
from fastdoopy.errors import DamageError
from fastdoopy.storage import Bytes, File, Observer, Pipe

__all__ = ["COMPRESSED_SUFFIXES", "Archive", "Container", "open_container", "open_containers"]

COMPRESSED_SUFFIXES = (".uc", ".dsrc", ".4mc", ".4mz", ".gz", ".bgz", ".bz2", ".xz", ".zst", ".lz4")
_FOURMC_MAGICS = (b"4MC\0", b"4MZ\0")
_DSRC_MAGIC = b"\xaa\x02"
_READ_FROM_THE_END = (HEADER_MARKER, *_FOURMC_MAGICS, _DSRC_MAGIC)


def open_container(path: str, codecs: Codecs, observer: Observer | None = None) -> Container:
    """Open a file or a pipe as the container that its content shows it to be.

    `observer` is handed every stored byte once and in order, by the time that `text` or `stream`
    has been read through. It may be called on any thread, but on one at a time.

    Raises DamageError if the file is empty although its name says that it is compressed.
    """
    return open_containers([path], codecs, [observer])[0]


def open_containers(
    paths: Sequence[str], codecs: Codecs, observers: Sequence[Observer | None] | None = None
) -> list[Container]:
    """Open files that will be read in step, on one thread or on several, as `open_container` does.

    Pipes among them may have one writer, which may open and fill them in any order.
    """
    with ExitStack() as on_failure:
        sources = storage.open_inputs(paths)
        for source in sources:
            on_failure.callback(source.close)
        containers = [
            _recognise(source, codecs, observer, on_failure)
            for source, observer in zip(sources, observers or [None] * len(paths), strict=True)
        ]
        on_failure.pop_all()
        return containers


def _recognise(
    source: File | Pipe, codecs: Codecs, observer: Observer | None, on_failure: ExitStack
) -> Container:
    if observer:
        source = storage.observed(source, observer)
    chunk_size = LARGE_CHUNK_SIZE if isinstance(source, File) else CHUNK_SIZE
    chunks: Iterable[Bytes] = source.chunks(chunk_size)
    if isinstance(source, File):
        head = bytes(source.read(0, HEAD_SIZE))
        if observer and head.startswith(_READ_FROM_THE_END):
            for _ in chunks:  # these are read out of order, so the observer needs a pass of its own
                pass
    else:
        head = bytes(next(iter(chunks), b""))
        chunks = itertools.chain([head], chunks)
        if head.startswith(_READ_FROM_THE_END):
            source = storage.spool(source, chunks)
            on_failure.callback(source.close)
    if not head and isinstance(source, File) and source.name.lower().endswith(COMPRESSED_SUFFIXES):
        # Even no reads take some bytes when they are compressed.
        part = "the index" if source.name.lower().endswith(".uc") else "the stream"
        raise DamageError(source.name, part, "the file is empty, as after a failed copy")
    container = _splittable(source, head, codecs) if isinstance(source, File) else None
    return container or SequentialStream(source, chunks, stream_format(head), chunk_size)


def _splittable(file: File, head: bytes, codecs: Codecs) -> Container | None:
    """Return the container for a file, unless it can be read only from its start."""
    if head.startswith(HEADER_MARKER):
        return open_archive(file, codecs)
    if head.startswith(_FOURMC_MAGICS):
        from fastdoopy.containers.fourmc import FourMcFile

        return FourMcFile(file)
    if head.startswith(_DSRC_MAGIC):
        from fastdoopy.containers.dsrc import DsrcFile

        return DsrcFile(file, codecs)
    if head.startswith(GZIP.magics):
        from fastdoopy.containers.bgzf import BgzfFile, is_whole_bgzf

        return BgzfFile(file) if is_whole_bgzf(file, head) else None
    if stream_format(head):
        return None
    # An archive whose header is damaged still ends with its index.
    return Archive(file, codecs) if has_index(file) else PlainFile(file)
