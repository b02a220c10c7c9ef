"""Provides the reference that new archives are made with."""

import logging
import os
import threading
from typing import Any

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.columnar.placed import INDEX_VERSION, Genome, build_index, index_size
from fastdoopy.containers.uc.index import SECTION_ROW
from fastdoopy.containers.uc.reference import ReferenceNote, packer
from fastdoopy.errors import MissingReferenceError
from fastdoopy.kernels.memory import allocate_zeroed
from fastdoopy.references import cache
from fastdoopy.references.packed import PackedReference

log = logging.getLogger(__name__)


class Placing:
    """A placing gives the reference that reads are placed in. Threads share one, and it pickles.

    Another process finds the reference again by its digest, wherever `codecs.references` looks.
    """

    def __init__(
        self, note: ReferenceNote, is_embedded: bool, codecs: Codecs, threads: int = 1
    ) -> None:
        self.note, self.is_embedded, self.threads = note, is_embedded, threads
        self.codecs = codecs
        self._packed: PackedReference | None = None
        self._genome: Genome | None = None
        self._lock = threading.RLock()

    @classmethod
    def of(cls, codecs: Codecs, is_embedded: bool, threads: int) -> "Placing":
        """Open the reference that the user named. The errors are those of `Search.open_given`."""
        path = codecs.references.given
        assert path
        packed = codecs.references.open_given(packer(codecs, threads), threads)
        name = "" if storage.is_pipe(path) else os.path.basename(storage.expand_one(path))
        placing = cls(ReferenceNote(packed.identity, name), is_embedded, codecs, threads)
        placing._packed = packed
        return placing

    def __reduce__(self) -> tuple[Any, ...]:
        return Placing, (self.note, self.is_embedded, self.codecs)

    @property
    def cost(self) -> int:
        """The reference adds this many bytes to an archive."""
        note = SECTION_ROW.size + len(self.note.pack())
        copy = SECTION_ROW.size + self.note.identity.packed_size if self.is_embedded else 0
        return note + copy

    def packed(self) -> PackedReference:
        """Return the reference, which has been checked."""
        with self._lock:
            self._packed = self._packed or self._find()
            return self._packed

    def genome(self) -> Genome:
        """Return the reference with its index, which is built if this machine has none."""
        with self._lock:
            if self._genome is None:
                identity, size = self.note.identity, self.note.identity.size
                index = cache.index(identity, INDEX_VERSION, index_size(size), self._build_index)
                self._genome = Genome(self.packed().bases, size, index)
            return self._genome

    def _find(self) -> PackedReference:
        problems: list[str] = []
        search, pack = self.codecs.references, packer(self.codecs)
        for copy in search.copies(self.note.identity, None, pack, problems):
            if copy.reference.is_intact():
                return copy.reference
        causes = "".join(f"; {problem}" for problem in problems)
        raise MissingReferenceError(f"the reference {self.note.title} is not to be found{causes}")

    def _build_index(self) -> memoryview:
        log.debug("indexing the reference %s", self.note.title)
        size = self.note.identity.size
        index = allocate_zeroed(index_size(size))
        build_index(Genome(self.packed().bases, size), index, self.threads)
        return index
