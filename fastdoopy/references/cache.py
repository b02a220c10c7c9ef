"""Keeps packed references and their indexes on this machine, where processes map the same copy.

Any file here may be deleted or damaged at any time, and is then made again from its source.
"""

import fcntl
import logging
import mmap
import os
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from xxhash import xxh3_64, xxh3_128_hexdigest

from fastdoopy import storage
from fastdoopy.errors import FastdoopyError, StorageError
from fastdoopy.references.packed import Identity, PackedReference
from fastdoopy.storage import Bytes, caches

log = logging.getLogger(__name__)

SETTLED_SECONDS = 2.0  # before then, a file could change again and keep its times
INDEX_SAMPLES, INDEX_SAMPLE_SIZE = 64, 256 << 10
NOTES = (".source", ".contigs")  # end the names of small files that say what a FASTA file holds
_CHECKSUM_SIZE = 8


def users_folder() -> str:
    """Return the folder of the cache."""
    return caches.users_folder("references")


def uploads_folder(home: str) -> str:
    """Return where nodes fetch references from, given the user's home on their file system."""
    return f"{caches.uploads_folder(home)}/references"


def folders() -> list[str]:
    """Return the user's cache, and any that stands in for it when that cannot be written."""
    return list(_folders(may_create=False))


def find(identity: Identity) -> tuple[str, PackedReference] | None:
    """Return the path of a cached reference and its content, which has not been checked."""
    for path, data in _entries(identity.file_name):
        if len(data) == identity.packed_size:
            return path, PackedReference(data, identity)
    return None


def fetched(identity: Identity, fetch: Callable[[], PackedReference]) -> PackedReference:
    """Return an intact cached reference, or else what `fetch` gives. Only one process fetches."""
    with _turn(identity.file_name):
        return _intact(identity, 1) or _keep(fetch())


def packed(fasta: str, pack: Callable[[], PackedReference], threads: int) -> PackedReference:
    """Return the intact reference of a FASTA file, calling `pack` unless the cache has it."""
    if (name := _name_of_version(fasta, ".source")) is None:
        return _keep(pack(), fasta)
    with _turn(name):
        for identity in _noted_identities(name):
            if reference := _intact(identity, threads):
                return reference
        reference = _keep(pack(), fasta)
        if _name_of_version(fasta, ".source") == name:
            size, digest = reference.identity
            _write(name, [size.to_bytes(8, "little"), digest])
        return reference


def is_packed_from(digest: str, fasta: str) -> bool:
    """Tell whether a FASTA file is still as it was when it gave the reference with a hex digest."""
    try:
        name = _name_of_version(fasta, ".source")
    except (OSError, FastdoopyError):
        return False
    return name is not None and any(each.digest.hex() == digest for each in _noted_identities(name))


def _noted_identities(name: str) -> Iterator[Identity]:
    """Yield the references that the notes of some name say a FASTA file holds."""
    for _, note in _entries(name):
        yield Identity(int.from_bytes(note[:8], "little"), bytes(note[8:24]))


def contigs(fasta: str, version: str, read: Callable[[], bytes]) -> bytes:
    """Return what `read` has to say of a FASTA file's records, calling it unless that is cached."""
    suffix = f".{version}.contigs"
    if (name := _name_of_version(fasta, suffix)) is None:
        return read()
    for _, note in _entries(name):
        if xxh3_64(note[_CHECKSUM_SIZE:]).digest() == note[:_CHECKSUM_SIZE]:
            return bytes(note[_CHECKSUM_SIZE:])
    found = read()
    if _name_of_version(fasta, suffix) == name:
        _write(name, [xxh3_64(found).digest(), found])
    return found


def index(
    identity: Identity, version: int, size: int, build: Callable[[], memoryview]
) -> memoryview:
    """Return a reference's index of `size` bytes, calling `build` unless the cache has it."""
    name = f"{identity.digest.hex()}.index{version}"

    def cached() -> memoryview | None:
        for _, data in _entries(name):
            if len(data) == size + _CHECKSUM_SIZE and data[size:] == _checksum(data[:size], name):
                return data[:size]
        return None

    with _turn(name):
        if (found := cached()) is not None:
            return found
        built = build()
        _write(name, [built, _checksum(built, name)])
        return cached() or built


def _checksum(index: memoryview, name: str) -> bytes:
    """Hash a small index, or samples of a large one.

    Every place that an index suggests is compared with the reference, so damage that the samples
    miss can only leave some reads unplaced.
    """
    digest = xxh3_64(name.encode())
    for at in range(0, len(index), max(INDEX_SAMPLE_SIZE, len(index) // INDEX_SAMPLES)):
        digest.update(index[at : at + INDEX_SAMPLE_SIZE])
    return digest.digest()


def _name_of_version(path: str, suffix: str) -> str | None:
    """Return a name that changes whenever a file does, or None if there can be no such name."""
    version = caches.FileVersion.of(path)
    if version is None:
        return None
    if version.changed_ns and time.time() - version.changed_ns / 1e9 < SETTLED_SECONDS:
        return None
    return f"{xxh3_128_hexdigest(ascii(version).encode())}{suffix}"


def _intact(identity: Identity, threads: int, fasta: str = "") -> PackedReference | None:
    for _, data in _entries(identity.file_name, fasta and storage.absolute(fasta)):
        with suppress(ValueError):
            if (reference := PackedReference(data, identity)).is_intact(threads):
                return reference
    return None


def _keep(reference: PackedReference, fasta: str = "") -> PackedReference:
    """Cache a reference if it is intact, and return the copy that other processes can share."""
    if cached := _intact(reference.identity, 1, fasta):
        return cached
    if reference.is_intact():
        _write(reference.identity.file_name, [reference.data])
    return _intact(reference.identity, 1, fasta) or reference


def _folders(may_create: bool) -> Iterator[str]:
    """Yield the user's cache, and then one for when that cannot be written, as in a YARN task."""
    spare = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"fastdoopy-references-{os.getuid()}")
    for folder in (users_folder(), spare):
        try:
            if may_create:
                os.makedirs(folder, 0o700, exist_ok=True)
            is_ours = folder != spare or os.lstat(folder).st_uid == os.getuid()
        except OSError:
            continue
        if is_ours:
            yield folder


def _entries(name: str, description: str = "") -> Iterator[tuple[str, memoryview]]:
    """Yield the path and the content of each readable file of some name.

    Its entry counts as in use for as long as the content is mapped.
    """
    for folder in _folders(may_create=False):
        path = os.path.join(folder, name)
        try:
            with closing(storage.open_file(path)) as file:
                data = file.map(0, file.size)
        except (OSError, StorageError):
            continue
        if isinstance(data.obj, mmap.mmap) and not name.endswith(NOTES):
            use = ExitStack()
            use.enter_context(caches.using(os.path.splitext(path)[0], description))
            weakref.finalize(data.obj, use.close)
        yield path, data


def _write(name: str, parts: Sequence[Bytes]) -> None:
    for folder in _folders(may_create=True):
        with suppress(OSError, StorageError):
            with storage.create(os.path.join(folder, name), force=True) as file:
                for part in parts:
                    file.write(part)
            return
    log.warning("%s cannot be written to, so the reference is prepared anew", users_folder())


@contextmanager
def _turn(name: str) -> Iterator[None]:
    """Wait for any other process that is making a file. Without locks, both make it."""
    with ExitStack() as stack:
        for folder in _folders(may_create=True):
            with suppress(OSError):
                lock = stack.enter_context(open(os.path.join(folder, f"{name}.lock"), "ab"))
                fcntl.flock(lock, fcntl.LOCK_EX)
                break
        yield
