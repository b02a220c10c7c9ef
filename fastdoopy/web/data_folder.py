"""Sets up the data folder, which only the server's own account can read."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastdoopy import storage
from fastdoopy.errors import StorageError, UsageError

LOCK = "dashboard.lock"
SECRET_KEY = "secret-key"
DATABASE = "dashboard.sqlite3"
DATA_SETS, RUNS, SCRATCH = "data-sets", "runs", "scratch"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep any other server out of it.

    Raises:
        UsageError: The folder holds something else, which is not ours to make private.
        StorageError: Another server has it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    names = set(os.listdir(folder)) - {"lost+found"}
    if names and LOCK not in names:
        raise UsageError(f"{folder}: it holds other files; give --data a new or empty folder")
    folder.chmod(0o700)
    with (folder / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StorageError(f"{folder}: another dashboard is using this folder") from None
        for name in (DATA_SETS, RUNS, SCRATCH):
            (folder / name).mkdir(exist_ok=True)
        yield


def secret_key(folder: Path) -> str:
    """Return the key that signs sessions and links, which is made on the first start."""
    path = folder / SECRET_KEY
    if not path.exists():
        with storage.create(path, force=False, durable=True) as file:
            file.write(secrets.token_urlsafe(50).encode())
    path.chmod(0o600)
    return path.read_text().strip()


def size_of(folder: Path) -> int:
    """Return the bytes of the files under a folder that may be changing. Links count nothing."""
    size = 0
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if entry.is_dir(follow_symlinks=False):
                    size += size_of(Path(entry))
                elif not entry.is_symlink():
                    size += entry.stat().st_size
    return size


def remove(folder: Path) -> None:
    """Remove a folder and all in it, if it exists. Links are not followed."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def sync(path: Path) -> None:
    """Wait until a file, or the names in a folder, are on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
