"""From a path or a URI to ranged reads and atomic writes."""

from fastdoopy.storage.base import Bytes, File, Pipe, Sink
from fastdoopy.storage.inputs import (
    Paths,
    absolute,
    block_size,
    contents,
    exists,
    expand,
    expand_one,
    is_folder,
    matches,
    open_file,
    open_input,
    resolve,
    size,
)
from fastdoopy.storage.local import STANDARD_STREAM, spool
from fastdoopy.storage.outputs import (
    check_distinct,
    check_output,
    copy,
    create,
    create_folder,
    make_parent,
    scratch_folder,
)
from fastdoopy.storage.systems import Path, as_text, file_system, is_on_hdfs, root

__all__ = [
    "STANDARD_STREAM",
    "Bytes",
    "File",
    "Path",
    "Paths",
    "Pipe",
    "Sink",
    "absolute",
    "as_text",
    "block_size",
    "check_distinct",
    "check_output",
    "contents",
    "copy",
    "create",
    "create_folder",
    "exists",
    "expand",
    "expand_one",
    "file_system",
    "is_folder",
    "is_on_hdfs",
    "make_parent",
    "matches",
    "open_file",
    "open_input",
    "resolve",
    "root",
    "scratch_folder",
    "size",
    "spool",
]
