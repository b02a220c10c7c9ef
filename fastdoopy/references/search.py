"""Looks for the copies of a reference."""

import functools
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Annotated, Any, NamedTuple

from fastdoopy import storage
from fastdoopy.config.options import Input
from fastdoopy.errors import DamageError, FastdoopyError, describe
from fastdoopy.references import cache
from fastdoopy.references.packed import SUFFIX, Identity, PackedReference
from fastdoopy.storage import File

VARIABLE = "FASTDOOPY_REFERENCES"

Reference = Annotated[
    storage.Path | None,
    Input("The genome that an archive was made with, if its copy is lost.", metavar="FASTA"),
]
Packer = Callable[[str], PackedReference]
"""It packs the FASTA file at a path, in whatever container."""


class Copy(NamedTuple):
    """A copy is a reference, which may be damaged, and what messages call its place."""

    place: str
    reference: PackedReference
    is_only_cached: bool = False


class Search:
    """A search knows where references may be, for all the archives of one command. It pickles.

    Args:
        given: The user named this FASTA file or packed reference.
        folders: These are looked in, as are those of FASTDOOPY_REFERENCES.
        is_strict: Every copy is read from its own place, and never from the cache.
    """

    def __init__(
        self, given: str | None = None, folders: Sequence[str] = (), is_strict: bool = False
    ) -> None:
        self.given, self.is_strict = given, is_strict
        self._given_path = given and _absolute(given)
        listed = _split(os.environ.get(VARIABLE, ""))
        self.folders = list(dict.fromkeys([*folders, *map(_absolute, listed)]))
        self.shared: list[str] = []
        """Copies for other processes are here. These count only once the search is pickled."""
        self._given: PackedReference | None = None
        self._last_checked: tuple[str, PackedReference] | None = None
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        given = None if storage.is_pipe(self._given_path or "-") else self._given_path
        return Search, (given, [*self.shared, *self.folders], self.is_strict)

    def strict(self) -> "Search":
        """Return the same search, but without the cache."""
        search = Search(self.given, self.folders, is_strict=True)
        if self._given_path and storage.is_pipe(self._given_path):  # it cannot be read again
            search._given = self._given
        return search

    def open_given(self, pack: Packer, threads: int = 1) -> PackedReference:
        """Return the reference that the user named, which is intact.

        Raises FormatError if the file is not DNA in FASTA, and DamageError if it is damaged.
        """
        assert self.given
        assert self._given_path
        path = self.given if _absolute(self.given) == self._given_path else self._given_path
        with self._lock:
            self._given = self._given or self._read_given(storage.expand_one(path), pack, threads)
            return self._given

    def _read_given(self, path: str, pack: Packer, threads: int) -> PackedReference:
        if not storage.is_pipe(path) and (_identity_in(path) or path.endswith(SUFFIX)):
            reference = read_packed(path, None)
            if not reference.is_intact(threads):
                raise DamageError(path, "the packed reference", "it does not match its digest")
            return reference
        if self.is_strict:
            return pack(path)
        return cache.packed(path, functools.partial(pack, path), threads)

    def copies(
        self, wanted: Identity | None, beside: str | None, pack: Packer, problems: list[str]
    ) -> Iterator[Copy]:
        """Yield each copy that lies outside an archive, the cheapest first and the cache's last.

        Args:
            wanted: If this is not known, every reference is a candidate.
            beside: The folder of this archive is looked in, and so are all above that.
            pack: It is called only if nothing before the given FASTA has served.
            problems: Whatever turns out to be wrong or unreadable is noted here.
        """
        above = list(_folders_above(beside)) if beside else []
        places = [(folder, False) for folder in (*above, *self.folders)]
        if wanted:  # someone may have renamed it
            places += [(folder, True) for folder in (*above[:1], *self.folders)]
        for folder, by_content in dict.fromkeys(places):
            try:
                for path in _packed_files(folder, wanted, by_content):
                    yield from self._copies_of_file(path, wanted)
            except (FastdoopyError, OSError) as error:
                problems.append(describe(error))
        if self.given:
            try:
                reference = self.open_given(pack)
            except (FastdoopyError, OSError) as error:
                problems.append(describe(error))
            else:
                if wanted in (None, reference.identity):
                    yield Copy(self.given, reference)
                else:
                    size = reference.identity.size
                    problems.append(f"{self.given} has other sequences, of {size:,} bases")
        if wanted and not self.is_strict and (cached := cache.find(wanted)):
            yield Copy(*cached, is_only_cached=True)

    def copies_at(
        self, place: str, identity: Identity, is_remote: bool, read: Callable[[], PackedReference]
    ) -> Iterator[Copy]:
        """Yield what `read` gives. A remote copy is fetched into the cache once on each machine."""
        if not is_remote or self.is_strict:
            yield Copy(place, read())
            return
        if cached := cache.find(identity):
            yield Copy(*cached)
        yield Copy(place, cache.fetched(identity, read))

    def _copies_of_file(self, path: str, wanted: Identity | None) -> Iterable[Copy]:
        def read() -> PackedReference:
            if not self.is_strict:
                return read_packed(path, wanted)
            with self._lock:  # the archives of a folder share one fetch and one check
                if self._last_checked is None or self._last_checked[0] != path:
                    self._last_checked = path, read_packed(path, wanted)
                return self._last_checked[1]

        if wanted is None:
            return [Copy(path, read())]
        return self.copies_at(path, wanted, bool(storage.root(path)), read)


def read_packed(path: str, identity: Identity | None) -> PackedReference:
    """Map a packed file without checking it. Raises DamageError if its size or header is wrong."""
    with closing(storage.open_file(path)) as file:
        return map_packed(file, 0, file.size, identity)


def map_packed(file: File, offset: int, size: int, identity: Identity | None) -> PackedReference:
    """Map the packed reference in a range of an open file, without checking its bases.

    Raises DamageError if its size or header is wrong.
    """
    identity = identity or Identity.in_header(file, offset)
    if identity is None or size != identity.packed_size or offset + size > file.size:
        raise DamageError(file.name, "the packed reference", "its size or its header is wrong")
    return PackedReference(file.map(offset, size), identity)


def lies_beside(archive: str, identity: Identity) -> bool:
    """Tell whether a reference is in an archive's folder, or in one above that."""
    return any(_packed_files(folder, identity) for folder in _folders_above(archive))


def put_in(folder: str, reference: PackedReference, inputs: Sequence[str] = ()) -> str:
    """See that a folder has an intact copy of a reference on disk, and return its path."""
    path = os.path.join(folder, reference.identity.file_name)
    is_there = storage.size(path) == len(reference.data)
    if is_there and read_packed(path, reference.identity).is_intact():
        return path
    with storage.create(path, force=True, inputs=inputs, durable=True) as file:
        file.write(reference.data)
        reference.check_unchanged()
    return path


def _absolute(path: str) -> str:
    """Return an absolute path, without starting the client of any file system."""
    path = storage.as_text(path)
    return path if storage.root(path) else storage.absolute(path)


def _split(folders: str) -> list[str]:
    """Divide a list at its colons, but for those of a URI's scheme and port."""
    return re.findall(r"\w+://[^/]*[^:]*|[^:]+", folders) if folders else []


def _identity_in(path: str) -> Identity | None:
    with closing(storage.open_file(path)) as file:
        return Identity.in_header(file)


def _packed_files(folder: str, wanted: Identity | None, by_content: bool = False) -> list[str]:
    """List the files that may be a reference: by its own name or, `by_content`, by any other."""
    if wanted and not by_content:
        path = os.path.join(folder, wanted.file_name)
        return [path] if storage.size(path) is not None else []
    try:
        names = sorted(storage.file_system(folder).children(folder) or ())
    except OSError:  # a folder above the archive need not be readable
        return []
    paths = [os.path.join(folder, name) for name in names if name.endswith(SUFFIX)]
    return [
        path
        for path in paths
        if storage.size(path) and (wanted is None or _identity_in(path) == wanted)
    ]


def _folders_above(path: str) -> Iterator[str]:
    """Yield the folders that hold a file, innermost first, both as named and through any links."""
    system, root = storage.file_system(path), storage.root(path)
    for inner in (system.absolute(path), system.real(path)):
        inner = inner if root else os.path.normpath(inner)
        while (folder := os.path.dirname(inner)) != inner and len(folder) >= len(root):
            yield folder if folder != root else f"{root}/"
            inner = folder
