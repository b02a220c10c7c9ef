"""Gives back one file of an archive as chunks, for a caller that sends them on."""

from collections.abc import Generator

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.outputs import compressor
from fastdoopy.config.values import check_range
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.runtime.progress import NO_GAUGE
from fastdoopy.storage import Path
from fastdoopy.writing.restoring import open_stored


def stream_text(
    input: Path, member: int = 0, *, name: str = "", threads: int | None = None
) -> Generator[bytes, None, None]:
    """Yield what `decompress` would write for one member, a block at a time.

    >>> for chunk in fastdoopy.stream_text("sample.uc", 1, name="R2.fq.gz"): send(chunk)

    Args:
        input: This is an archive, or any other container.
        member: The files of a sample count from 0.
        name: The chunks are compressed as a file of this name would be.
        threads: By default, there is one for each core that the process may use.

    Raises:
        UsageError: The file has no member of that number.
        DamageError: The archive is damaged. The chunks before the damage have been given.
    """
    compress, ending = compressor(name, fast=True)
    path = storage.expand_one(input)
    with open_stored(path, Codecs(), False, thread_count(threads), NO_GAUGE) as stored:
        check_range("the member", member, 0, len(stored.members) - 1)
        yield from stored.map_texts(lambda texts: bytes(compress(texts[member])))
    yield bytes(ending())
