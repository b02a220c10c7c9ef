"""Receives files in chunks, so that an upload of any size can resume where it broke off."""

import fcntl
import os
from collections.abc import Callable, Sequence

from fastdoopy.web import data_folder, data_sets, quotas
from fastdoopy.web.models import UNSUCCESSFUL, DataSet, Source, State, User
from fastdoopy.web.refusals import RefusedError

_COPY_SIZE = 1 << 18


def begin(owner: User, files: Sequence[Source], grouping: str) -> list[Source]:
    """Return the source into which each file is to go: a new one, or one from an earlier try.

    The whole size of the new ones is set aside at once. Raises RefusedError if there is no room.
    """
    with quotas.locked(owner):
        earlier: dict[str, Source] = {}
        new = []
        for name, members in data_sets.grouped(files, grouping):
            if found := _earlier_sources(owner, members):
                earlier |= found
            else:
                new.append((name, members))
        if new:
            quotas.check_room(owner, sum(each.size for _, members in new for each in members))
        for name, members in new:
            data_set = data_sets.create(owner, name, members)
            for source in members:
                source.path.touch()
            for folder in (data_set.originals, data_set.folder, data_set.folder.parent):
                data_folder.sync(folder)
            data_sets.queue_if_complete(data_set)
    return [earlier.get(each.name, each) for each in files]


def _earlier_sources(owner: User, members: Sequence[Source]) -> dict[str, Source]:
    """Find the same files in an unfinished upload, or as all the files of a finished one."""
    wanted, first = set(map(_identity, members)), members[0]
    candidates = DataSet.of(owner).filter(
        sources__name=first.name, sources__fingerprint=first.fingerprint
    )
    for data_set in candidates.exclude(state__in=UNSUCCESSFUL):
        own = {_identity(each): each for each in data_set.sources.all()}
        if wanted == own.keys() or (wanted < own.keys() and data_set.state == State.UPLOADING):
            return {own[each].name: own[each] for each in wanted}
    return {}


def _identity(source: Source) -> tuple[str, int, str]:
    return source.name, source.size, source.fingerprint


def receive(source: Source, offset: int, size: int, read: Callable[[int], bytes]) -> None:
    """Read a chunk into a file if it is the next one, and bring `source.received` up to date.

    Raises RefusedError if the chunk goes past the file's end, or the disk is full.
    """
    if source.received == source.size:
        return
    with source.path.open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # the same file may be dropped into two windows
        source.refresh_from_db(fields=["received"])
        if offset != source.received:
            return
        if offset + size > source.size:
            raise RefusedError(f"{source.name} is larger than it was when its upload began.")
        quotas.check_disk(size)
        file.seek(offset)  # over anything that a crash left unrecorded
        while piece := read(_COPY_SIZE):
            file.write(piece)
        file.flush()
        os.fsync(file.fileno())
        source.received = file.tell()
        with quotas.locked(source.data_set.owner):
            Source.objects.filter(pk=source.pk).update(received=source.received)
            data_sets.queue_if_complete(source.data_set)
