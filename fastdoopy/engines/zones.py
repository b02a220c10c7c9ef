"""Keeps what a job makes of its inputs inside their encryption zone, if HDFS has them in one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from fastdoopy import storage
from fastdoopy.errors import StorageError, UsageError


def scratch_in_zone(inputs: Iterable[str]) -> str | None:
    """Return a folder for temporary files in the inputs' zone, or None if they are in none.

    Raises UsageError if they are in two zones, or if nothing can be written in theirs.
    """
    # A zone is a folder, so one file speaks for its neighbours.
    files = {os.path.dirname(path): path for path in inputs if storage.is_on_hdfs(path)}
    zones = {
        zone: path for path in files.values() if (zone := storage.file_system(path).zone(path))
    }
    if not zones:
        return None
    if len(zones) > 1:
        first, second, *_ = zones
        raise UsageError(
            f"the inputs are in the encryption zones {first} and {second}, and this job's "
            "temporary files would take data out of one; run it on each zone's inputs in turn"
        )
    ((zone, path),) = zones.items()
    for folder in _candidates(zone, path):
        with suppress(StorageError):
            if storage.is_folder(folder):
                with storage.scratch_folder(folder):
                    return folder
    raise UsageError(
        f"{path}: this job's temporary files must stay in the encryption zone {zone}, "
        "and you can write neither beside this input nor above it there"
    )


def _candidates(zone: str, path: str) -> Iterator[str]:
    """Yield the folders from a file's up to the top of its zone, and then the zone's trash."""
    root, top = storage.root(zone), zone[len(storage.root(zone)) :]
    folder = os.path.normpath("/" + path[len(storage.root(path)) :].lstrip("/"))
    while len(folder) > max(1, len(top)):
        folder = os.path.dirname(folder)
        yield root + folder
    yield f"{zone.rstrip('/')}/.Trash"  # which `hdfs crypto` opens to every user of the zone
