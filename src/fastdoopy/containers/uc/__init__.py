"""The `.uc` archive."""

from fastdoopy.containers.uc.archive import Archive
from fastdoopy.containers.uc.frame import HEADER_MARKER
from fastdoopy.containers.uc.index import has_index
from fastdoopy.errors import DamageError, FastdoopyError
from fastdoopy.storage import File

__all__ = ["Archive", "open_archive"]


def open_archive(file: File) -> Archive:
    if has_index(file):
        return Archive(file)
    if file.size and file.read(0, 1) != HEADER_MARKER:
        raise FastdoopyError(f"{file.name}: not an archive: it has neither a header nor an index")
    raise DamageError(file.name, "the index", "it is missing, as when a file is truncated")
