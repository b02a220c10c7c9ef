"""Keeps what the tasks of a compression have stored, so that a run that failed can be resumed.

An archive's parts lie in a hidden folder whose name follows from the archive's. Each task leaves a
receipt there, under a key that stands for its input and for all the settings.
"""

import io
import os
import pickle
from typing import TYPE_CHECKING, Any, NamedTuple

from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from fastdoopy import storage
from fastdoopy.codecs.columnar import Gain
from fastdoopy.containers.uc.entry import BlockEntry, MemberEntry, StreamEntry
from fastdoopy.containers.uc.fragments import Fragment
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.containers.uc.reference import ReferenceInfo
from fastdoopy.containers.uc.writer import Compression, StoredBlock
from fastdoopy.engines.outputs import folder_beside
from fastdoopy.errors import StorageError
from fastdoopy.records.block import Extent
from fastdoopy.storage import PartFile
from fastdoopy.storage.base import Placement, temporary_name
from fastdoopy.storage.joining import PartFolder, is_stream

if TYPE_CHECKING:
    from fastdoopy.engines.base import Engine

_SUFFIX = ".receipt"
_CHECKSUM_SIZE = 8
_OTHERS_MAY_WRITE = 0o022


class Receipt(NamedTuple):
    """A receipt says what a task has stored: the fragments of a split, or one whole archive."""

    fragments: list[Fragment]
    whole: Compression | None = None


class _ReceiptReader(pickle.Unpickler):
    """It makes only the values that a receipt holds, since a file might name any function."""

    _KINDS = (
        *(Receipt, Fragment, PartFile, StoredBlock, Gain),
        *(BlockEntry, MemberEntry, StreamEntry, Extent),
        *(Compression, Provenance, ReferenceInfo),
    )

    def find_class(self, module: str, name: str) -> Any:
        for kind in self._KINDS:
            if (kind.__module__, kind.__name__) == (module, name):
                return kind
        raise pickle.UnpicklingError(f"a receipt cannot hold {module}.{name}")


class Receipts(NamedTuple):
    """These are the receipts and the parts of one archive."""

    folder: PartFolder
    key: str

    @classmethod
    def open(cls, engine: "Engine", output: str, placement: Placement, facts: object) -> "Receipts":
        """Find or make the folder. `facts` are all that the archive's bytes depend on."""
        near = folder_beside(engine, output)
        parent = (
            near
            or engine.zone_scratch()
            or engine.home()
            or os.path.abspath(engine.local_scratch())
        )
        system = storage.file_system(parent)
        name = os.path.basename(output) if near else storage.absolute(output)
        path = f"{parent}/{storage.TEMPORARY_PREFIX}{_digest(name)[:12]}.parts"
        if is_stream(output) or _is_open_to_others(path):
            path = f"{parent}/{temporary_name()}"
        if not near:
            system.make_folder(parent)
        system.make_folder(path, 0o700)
        return cls(PartFolder(path, placement), _digest((facts, placement._replace(replace=True))))

    def name_for(self, task: object) -> str:
        """Return the name of the receipt of a task, given what sets it apart from the others."""
        return _digest((self.key, task)) + _SUFFIX

    def leave(self, name: str, receipt: Receipt) -> None:
        """Record what a task has stored. Of two attempts, either may have the last word."""
        with storage.create(f"{self.folder.path}/{name}", force=True, durable=True) as file:
            file.write(with_checksum(pickle.dumps(receipt)))

    def read(self, name: str) -> Receipt:
        """Return the receipt of some name, or raise StorageError if it is damaged."""
        path = f"{self.folder.path}/{name}"
        stored = bytes(storage.read_whole(path))
        if stored != with_checksum(stored[:-_CHECKSUM_SIZE]):  # it holds a part of the index
            raise StorageError(f"{path}: it is damaged")
        receipt: Receipt = _ReceiptReader(io.BytesIO(stored)).load()
        return receipt

    def usable(self) -> set[str]:
        """Return the names of the receipts that can be read, and whose parts are all there."""
        entries = storage.file_system(self.folder.path).entries(self.folder.path)
        present = {
            PartFile(f"{self.folder.path}/{name}", status.size)
            for name, status in entries.items()
            if status
        }

        def is_usable(name: str) -> bool:
            try:
                return all(each.file in present for each in self.read(name).fragments)
            except (StorageError, pickle.UnpicklingError, TypeError, AttributeError):
                return False

        return {name for name in entries if name.endswith(_SUFFIX) and is_usable(name)}

    def is_worth_keeping(self) -> bool:
        """Tell whether a later run would find the folder, and any finished work in it."""
        names = storage.file_system(self.folder.path).children(self.folder.path) or ()
        return self.folder.path.endswith(".parts") and any(each.endswith(_SUFFIX) for each in names)


def with_checksum(pickled: bytes) -> bytes:
    """Return the content of a receipt's file: its pickle, and then the checksum of that."""
    return pickled + xxh3_64_digest(pickled)


def _is_open_to_others(path: str) -> bool:
    """Tell whether someone else could put other reads among the parts in a folder."""
    found = storage.status(path)
    has_modes = storage.is_on_hdfs(path) or not storage.root(path)
    return bool(found and has_modes and (found.is_link or found.access.mode & _OTHERS_MAY_WRITE))


def _digest(facts: object) -> str:
    return xxh3_128_hexdigest(ascii(facts).encode())
