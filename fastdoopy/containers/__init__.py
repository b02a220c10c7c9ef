"""From a file to its text, splits and batches. The kind of file is recognised by its content."""

import itertools
from collections.abc import Iterable
from contextlib import ExitStack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.streams import CHUNK_SIZE, GZIP, HEAD_SIZE, STREAM_FORMATS
from fastdoopy.containers.base import Container
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.sequential import SequentialStream
from fastdoopy.containers.uc import Archive, open_archive
from fastdoopy.containers.uc.frame import HEADER_MARKER
from fastdoopy.containers.uc.index import has_index
from fastdoopy.errors import DamageError
from fastdoopy.storage import Bytes, File

__all__ = ["Archive", "Container", "open_container"]

_FOURMC_MAGICS = (b"4MC\0", b"4MZ\0")
_DSRC_MAGIC = b"\xaa\x02"
_READ_FROM_THE_END = (HEADER_MARKER, *_FOURMC_MAGICS, _DSRC_MAGIC)


def open_container(path: str, codecs: Codecs) -> Container:
    with ExitStack() as on_failure:
        source = storage.open_input(path)
        on_failure.callback(source.close)
        chunks: Iterable[Bytes] = source.chunks(CHUNK_SIZE)
        if isinstance(source, File):
            head = bytes(source.read(0, HEAD_SIZE))
        else:
            head = bytes(next(iter(chunks), b""))
            chunks = itertools.chain([head], chunks)
            if head.startswith(_READ_FROM_THE_END):
                source = storage.spool(source, chunks)
                on_failure.callback(source.close)
        if not head and path.lower().endswith(".uc"):  # an archive of nothing is not empty
            raise DamageError(path, "the index", "the file is empty")
        container = _splittable(source, head, codecs) if isinstance(source, File) else None
        if container is None:
            formats = (each for each in STREAM_FORMATS if head.startswith(each.magics))
            container = SequentialStream(source, chunks, next(formats, None))
        on_failure.pop_all()
        return container


def _splittable(file: File, head: bytes, codecs: Codecs) -> Container | None:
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
    if any(head.startswith(each.magics) for each in STREAM_FORMATS):
        return None
    return Archive(file, codecs) if has_index(file) else PlainFile(file)  # its header is damaged
