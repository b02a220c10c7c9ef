"""Reads and writes the `.uc` archive."""

from typing import TYPE_CHECKING

from fastdoopy.codecs import Codecs
from fastdoopy.containers.uc.archive import Archive
from fastdoopy.containers.uc.frame import HEADER_MARKER
from fastdoopy.containers.uc.index import has_index
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.errors import DamageError
from fastdoopy.storage import File

if TYPE_CHECKING:
    from fastdoopy.containers.uc.original import OriginalArchive

__all__ = ["Archive", "Provenance", "open_archive"]


def open_archive(file: File, codecs: Codecs) -> "Archive | OriginalArchive":
    """Open an archive of ours or of FASTdoopC's. Raises DamageError if it is neither."""
    if has_index(file):
        return Archive(file, codecs)
    from fastdoopy.containers.uc.original import OriginalArchive, block_sizes

    if (sizes := block_sizes(file)) is not None:
        return OriginalArchive(file, sizes, codecs)
    if file.size and file.read(0, 1) != HEADER_MARKER:
        raise DamageError(
            file.name, "the header", "this is not an archive, or both its ends are lost"
        )
    raise DamageError(file.name, "the index", "it is missing, as when a file is truncated")
