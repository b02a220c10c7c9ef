"""Says where the caches are, and keeps track of which of their entries are in use.

An entry is the files in a cache's folder that share a name, and is given as that folder and name.
Its stamp, NAME.used, says what it is and when it was last used. On a local file system, its users
also share a lock on the stamp. Elsewhere there are no locks, and only the time can tell.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from fastdoopy.errors import StorageError
from fastdoopy.storage.inputs import is_pipe, read_whole, status
from fastdoopy.storage.outputs import create
from fastdoopy.storage.systems import file_system, root

STAMP = ".used"
STAMP_PRECISION = 600  # seconds; thousands of tasks should not all write the same stamp
LONGEST_JOB = 2 * 24 * 3600  # seconds after its last use for which an entry may still be in use


def users_folder(kind: str) -> str:
    """Return the folder of this machine's cache of a kind, such as "indexes"."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(os.path.abspath(home), "fastdoopy", kind)


def uploads_folder(home: str) -> str:
    """Return the folder for what nodes fetch, in the user's home on a cluster's file system."""
    return f"{home}/.cache/fastdoopy"


class FileVersion(NamedTuple):
    """A version differs whenever a file's content does, so it can name what is made of that."""

    real_path: str
    size: int
    modified: int
    identity: object
    changed_ns: int | None
    """This is a local file's `ctime`, which cannot be set as its time of modification can."""

    @classmethod
    def of(cls, path: str) -> "FileVersion | None":
        """Return a file's present version, or None if it is missing, is a pipe or has no times."""
        found = status(path)
        if found is None or is_pipe(path) or found.modified is None:
            return None
        changed_ns = None if root(path) else os.stat(path).st_ctime_ns
        real_path = file_system(path).real(path)
        return cls(real_path, found.size, found.modified, found.identity, changed_ns)


class Stamp(NamedTuple):
    """A stamp has the time of an entry's last use, or 0 if that is unknown, and says what it is."""

    used: int = 0
    description: str = ""

    @classmethod
    def of(cls, entry: str) -> "Stamp":
        """Read the stamp of an entry, which may be missing or damaged."""
        try:
            return cls.parse(bytes(read_whole(entry + STAMP)))
        except (OSError, StorageError):
            return cls()

    @classmethod
    def parse(cls, data: bytes) -> "Stamp":
        """Make a stamp of the content of its file."""
        used, _, description = data.partition(b" ")
        is_sound = used.isdigit() and len(used) <= 10
        return cls(int(used), os.fsdecode(description)) if is_sound else cls()

    def renewed(self, description: str) -> bytes | None:
        """Return the content of its file after another use, unless that can stay as it is."""
        description = description or self.description
        if description == self.description and time.time() - self.used < STAMP_PRECISION:
            return None
        return b"%d %s" % (time.time(), os.fsencode(description))


def note_upload_used(entry: str, description: str = "") -> None:
    """Record that a job is starting which needs an entry on a cluster's file system."""
    if content := Stamp.of(entry).renewed(description):
        # If this fails because another job is doing the same, that job's stamp serves as well.
        with suppress(OSError, StorageError), create(entry + STAMP, force=True) as file:
            file.write(content)


@contextmanager
def using(entry: str, description: str = "") -> Iterator[None]:
    """Keep a local entry, which need not exist yet, from being removed during a `with` block.

    A cache that cannot be written to, or has no locks, is used all the same.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            stamp = stack.enter_context(_locked(entry + STAMP, fcntl.LOCK_SH))[0]
            if content := Stamp.parse(os.pread(stamp, 1 << 16, 0)).renewed(description):
                os.ftruncate(stamp, os.pwrite(stamp, content, 0))
        yield


@contextmanager
def claiming(entry: str, force: bool = False) -> Iterator[bool]:
    """Yield whether nothing uses an entry. If so, and it has a lock, new users wait for the block.

    Without locks, one that was used lately counts as in use, unless `force` is true.
    """
    with ExitStack() as stack:
        is_free = force or time.time() - Stamp.of(entry).used > LONGEST_JOB
        if not root(entry):
            try:
                _, is_locked = stack.enter_context(
                    _locked(entry + STAMP, fcntl.LOCK_EX | fcntl.LOCK_NB)
                )
                is_free = is_free or is_locked
            except BlockingIOError:
                is_free = False
            except OSError:  # the cache is read-only, or another user's
                pass
        yield is_free


@contextmanager
def _locked(path: str, operation: int) -> Iterator[tuple[int, bool]]:
    """Open or make a file, and yield it with whether its file system could lock it."""
    while True:
        try:
            file = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        except PermissionError:  # a reader of another user's cache can still share the lock
            file = os.open(path, os.O_RDONLY)
        try:
            is_locked = _lock(file, operation)
            if _has_name(file, path):  # or else it was removed while we waited
                yield file, is_locked
                return
        finally:
            os.close(file)


def _has_name(file: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(file), os.stat(path))
    except FileNotFoundError:
        return False


def _lock(file: int, operation: int) -> bool:
    try:
        fcntl.flock(file, operation)
    except BlockingIOError:
        raise
    except OSError:
        return False
    return True
