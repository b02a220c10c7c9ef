"""From a path to ranged reads and atomic writes."""

from fastdoopy.storage.base import Bytes, File, Pipe, Sink
from fastdoopy.storage.inputs import (
    Path,
    Paths,
    absolute,
    exists,
    expand,
    expand_one,
    matches,
    open_file,
    open_input,
    size,
)
from fastdoopy.storage.local import STANDARD_STREAM, spool
from fastdoopy.storage.outputs import create, create_folder, make_parent

__all__ = [
    "STANDARD_STREAM",
    "Bytes",
    "File",
    "Path",
    "Paths",
    "Pipe",
    "Sink",
    "absolute",
    "create",
    "create_folder",
    "exists",
    "expand",
    "expand_one",
    "make_parent",
    "matches",
    "open_file",
    "open_input",
    "size",
    "spool",
]
