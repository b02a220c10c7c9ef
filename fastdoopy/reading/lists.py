"""Reads the lists that users give beside their reads: of patterns, names or regions."""

import os
from collections.abc import Sequence

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_container
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.storage import Paths

LARGEST_LIST = 1 << 30  # bytes of text
_STANDARD_INPUTS = ("/dev/stdin", "/dev/fd/0", storage.STANDARD_STREAM)


def list_paths(files: Paths | None, inputs: Sequence[str]) -> list[str]:
    """Return the path of each list. Raises UsageError if a pipe would be read twice."""
    listed = [files] if isinstance(files, str | os.PathLike) else files or ()
    paths = [storage.expand_one(file) for file in listed]
    everything = [*paths, *inputs]
    for path in paths:
        is_standard = path in _STANDARD_INPUTS
        aliases = _STANDARD_INPUTS if is_standard else (path,)
        is_repeated = sum(other in aliases for other in everything) > 1
        if is_repeated and (is_standard or storage.is_pipe(path)):
            name = "standard input" if is_standard else path
            raise UsageError(f"{name} can be read only once; put the list in a file")
    return paths


def read_list(path: str, codecs: Codecs) -> bytes:
    """Return the text of a list in any container, without a byte order mark.

    Raises FormatError if it is too large, or is not text in a superset of ASCII.
    """
    text = bytearray()
    with open_container(path, codecs) as container:
        for chunk in container.text():
            text += chunk
            if len(text) > LARGEST_LIST:
                raise FormatError(path, None, "a list may take up to 1 GiB")
    if b"\0" in text:
        raise FormatError(path, None, "this is binary or UTF-16; save it as UTF-8 text")
    return bytes(text).removeprefix(b"\xef\xbb\xbf")
