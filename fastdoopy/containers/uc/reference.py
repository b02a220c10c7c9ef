"""Defines what an archive says of its reference, and finds the reference itself."""

import itertools
import logging
import os
import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from fastdoopy.codecs import Codecs
from fastdoopy.codecs.base import EncodedBlock
from fastdoopy.errors import DamageError, FastdoopyError, MissingReferenceError
from fastdoopy.references.packed import Identity, PackedReference
from fastdoopy.references.search import VARIABLE, Copy, Packer, Search, map_packed
from fastdoopy.storage import Bytes, File

if TYPE_CHECKING:
    from fastdoopy.codecs.columnar.placed import Genome

log = logging.getLogger(__name__)

Result = TypeVar("Result")

NOTE_SECTION, PACKED_SECTION = b"REFN", b"REFP"
_NOTE = struct.Struct("<Q16sQ")  # the bases, the digest, the reads that were placed; then the name


class ReferenceNote(NamedTuple):
    """A note says which reference an archive was made with."""

    identity: Identity
    name: str
    """The FASTA file had this name, without its folder. It is empty for a pipe."""
    placed_reads: int = 0
    """This many reads, over all members, are stored as places in the reference."""

    @classmethod
    def unpack(cls, section: Bytes) -> "ReferenceNote":
        """Read a note. Raises struct.error if it is cut short."""
        size, digest, placed_reads = _NOTE.unpack_from(section)
        return cls(Identity(size, digest), os.fsdecode(bytes(section[_NOTE.size :])), placed_reads)

    def pack(self) -> bytes:
        """Return the section for it."""
        return _NOTE.pack(*self.identity, self.placed_reads) + os.fsencode(self.name)

    @property
    def title(self) -> str:
        """Messages call the reference this."""
        size, digest = self.identity
        name = self.name if self.name.isprintable() else ascii(self.name)
        return f"{name or 'of no name'} ({size:,} bases, digest {digest.hex()})"


@dataclass(frozen=True)
class ReferenceInfo:
    """This describes the reference that an archive was made with."""

    name: str
    """The FASTA file had this name, without its folder. It is empty for a pipe."""
    digest: str
    """The packed copy is a file of this name, with the suffix .ucref."""
    bases: int
    """The reference has this many bases, not counting Ns."""
    is_embedded: bool
    """The archive carries it, and needs no other file."""
    placed_share: float
    """This share of the reads, over all members, is stored as places in it."""

    @classmethod
    def of(cls, note: ReferenceNote, is_embedded: bool, reads: int) -> "ReferenceInfo":
        """Describe the reference of an archive with so many reads."""
        size, digest = note.identity
        share = min(1.0, note.placed_reads / max(reads, 1))  # a long record counts for each piece
        return cls(note.name, digest.hex(), size, is_embedded, share)


def packer(codecs: Codecs, threads: int = 1) -> Packer:
    """Return the function that packs a FASTA file in any container."""

    def pack(path: str) -> PackedReference:
        from fastdoopy.containers import open_container
        from fastdoopy.references.packing import pack_fasta

        log.debug("packing the reference %s", path)
        with open_container(path, codecs.with_references(Search())) as container:
            batches = container.map_records(lambda each: each[0], frozenset(["bases"]), threads)
            return pack_fasta(batches, container.name)

    return pack


class ReferenceFinder:
    """A finder locates an archive's reference when a block first needs it. Threads share one.

    A copy is not checked before it is used, since every block has a checksum of its bases. When
    that fails, the copy is checked, and if it is to blame then the next is tried.

    Args:
        file: This is the archive.
        note: If this is lost, any reference that is at hand is tried.
        embedded: It gives the offset and size of each packed reference in the archive.
    """

    def __init__(
        self,
        file: File,
        codecs: Codecs,
        note: ReferenceNote | None,
        embedded: Iterable[tuple[int, int]],
    ) -> None:
        self._file, self._codecs, self._note = file, codecs, note
        self._search, self._wanted = codecs.references, note and note.identity
        self._untried = self._all_copies(embedded)
        self._copies: list[Copy] = []
        self._problems: list[str] = []
        self._is_damaged = False
        self._announced: set[str] = set()
        self._lock = threading.Lock()
        self.failure: FastdoopyError | None = None
        """This says why a block could not be decoded, if the reference was to blame."""

    def decoding(self, block: EncodedBlock, decode: Callable[[], Result]) -> Result:
        """Decode a block, and again with the next copy for as long as the reference is to blame.

        Raises MissingReferenceError if there is no copy, and DamageError if none is intact.
        """
        attempt = 0
        used: Copy | None = None

        def genome() -> "Genome":
            from fastdoopy.codecs.columnar.placed import Genome

            nonlocal used
            used = self._copy(attempt)
            return Genome(used.reference.bases, used.reference.identity.size)

        block.genome = genome
        while True:
            try:
                result = decode()
            except ValueError:
                if used is None or not self._is_to_blame(used):
                    raise
                attempt, used = attempt + 1, None
            else:
                if used:
                    self._announce(used)
                return result

    def intact_copy(self) -> Copy:
        """Return the first copy that is intact in every byte. The errors are as for `decoding`."""
        copies = map(self._copy, itertools.count())
        copy = next(each for each in copies if not self._note_damage(each))
        self._announce(copy)
        return copy

    def close(self) -> None:
        """Let go of the copies, each of which keeps a file open."""
        self._untried, self._copies = iter(()), []

    def _all_copies(self, embedded: Iterable[tuple[int, int]]) -> Iterator[Copy]:
        file, wanted, place = self._file, self._wanted, "the copy inside the archive"
        for offset, size in embedded:

            def read(offset: int = offset, size: int = size) -> PackedReference:
                return map_packed(file, offset, size, wanted)

            try:
                if wanted:
                    yield from self._search.copies_at(place, wanted, file.is_remote, read)
                else:
                    yield Copy(place, read())
            except DamageError:
                self._problems.append(f"{place} is damaged")
                self._is_damaged = True
        yield from self._search.copies(wanted, file.name, packer(self._codecs), self._problems)

    def _copy(self, number: int) -> Copy:
        with self._lock:
            while len(self._copies) <= number:
                if (copy := next(self._untried, None)) is None:
                    self.failure = self._describe_failure()
                    raise self._describe_failure()
                self._copies.append(copy)
            return self._copies[number]

    def _is_to_blame(self, copy: Copy) -> bool:
        if self._note_damage(copy):
            return True
        if self._wanted is None:
            with self._lock:
                self._problems.append(f"{copy.place} does not fit")
        return self._wanted is None

    def _note_damage(self, copy: Copy) -> bool:
        with self._lock:
            if copy.reference.is_intact():
                return False
            self._problems.append(f"{copy.place} is damaged")
            self._is_damaged = True
            return True

    def _announce(self, copy: Copy) -> None:
        """Say, once, if a copy has served because a better one is damaged or missing."""
        with self._lock:
            is_first = copy.place not in self._announced
            self._announced.add(copy.place)
            problems = "; ".join(dict.fromkeys(self._problems))
        if is_first and copy.is_only_cached:
            log.warning(
                "%s: its reference was found only in this machine's cache%s; "
                "to be safe, copy %s into the archive's folder",
                *(self._file.name, problems and f" ({problems})", copy.place),
            )
        elif is_first and self._is_damaged and copy.place not in problems:
            log.warning("%s: took its reference from %s: %s", self._file.name, copy.place, problems)

    def _describe_failure(self) -> DamageError | MissingReferenceError:
        problems = "; ".join(dict.fromkeys(self._problems))
        advice, title = "give its FASTA with --reference", "its reference"
        if self._note:
            name, title = self._note.identity.file_name, f"its reference {self._note.title}"
            advice += f", or put {name} beside the archive or in a folder of {VARIABLE}"
        if self._is_damaged:
            return DamageError(self._file.name, title, f"{problems}; {advice}")
        found = f" ({problems})" if problems else ""
        return MissingReferenceError(f"{self._file.name}: {title} is missing{found}; {advice}")
