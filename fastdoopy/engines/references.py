"""Puts references where an engine's tasks will find them. Each node then caches its own copy."""

from contextlib import suppress
from typing import TYPE_CHECKING

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import Archive, open_container
from fastdoopy.containers.uc.placing import Placing
from fastdoopy.containers.uc.reference import PACKED_SECTION
from fastdoopy.errors import FastdoopyError
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.references import cache
from fastdoopy.references.packed import PackedReference
from fastdoopy.references.search import lies_beside, put_in
from fastdoopy.storage import caches

if TYPE_CHECKING:
    from fastdoopy.engines.base import Engine


def share_placing(placing: Placing | None, engine: "Engine") -> None:
    """Let tasks find the reference that they are to place reads in, if there is one."""
    if placing:
        _share(placing.packed(), placing.codecs, engine)


def share_references(reads: ReadSet, engine: "Engine") -> None:
    """Share the references of some archives, where tasks might not find them for themselves."""
    if not engine.home():
        return
    shared, codecs = set(), reads.files.codecs
    for path in dict.fromkeys(map(reads.files.absolute, reads.paths)):
        if storage.is_pipe(path):
            continue
        # If this fails, so will any task that needs the reference, and with the same error.
        with suppress(FastdoopyError, OSError), open_container(path, codecs) as archive:
            if isinstance(archive, Archive) and (note := archive.index.reference):
                is_inside = archive.index.section(PACKED_SECTION) is not None
                is_visible = is_inside or (storage.root(path) and lies_beside(path, note.identity))
                # One that was given may be meant to replace a damaged copy.
                if note.identity not in shared and (codecs.references.given or not is_visible):
                    _share(archive.finder.intact_copy().reference, codecs, engine)
                    shared.add(note.identity)


def _share(reference: PackedReference, codecs: Codecs, engine: "Engine") -> None:
    if home := engine.home():
        folder = cache.uploads_folder(home)
        storage.file_system(folder).make_folder(folder, 0o700)
        caches.note_upload_used(f"{folder}/{reference.identity.digest.hex()}")
        put_in(folder, reference)
    else:  # the tasks see the local files, though they may have another cache
        folder = cache.users_folder()
    if folder not in codecs.references.shared:
        codecs.references.shared.append(folder)
