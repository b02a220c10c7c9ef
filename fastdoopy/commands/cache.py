"""List or remove the cached indexes of mappers, and packed references.

Example: fastdoopy cache --remove all --unused-for 90
"""

import datetime
import logging
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from fastdoopy import storage
from fastdoopy.commands._display import print_table, printable
from fastdoopy.config.declarations import checked, showing
from fastdoopy.config.options import Flag, LocalPath, Number, Words
from fastdoopy.config.units import format_size
from fastdoopy.errors import NotFoundError, StorageError, UsageError
from fastdoopy.references import cache as references
from fastdoopy.storage import Path, Status, caches, hadoop_conf
from fastdoopy.storage.base import temporary_name

ALL = "all"
SHORTEST_NAME = 4  # characters that may stand for a whole name

# Each matches the files of an entry, and gives its name. Any other file in a folder is left alone.
_INDEX = re.compile(r"([0-9a-f]{32}-[0-9a-f]{16})(\.used|\.[\w-]+\.partial)?")
_REFERENCE = re.compile(r"([0-9a-f]{32})(\.used|\.(ucref|index\d+)(\.lock)?)")
_UPLOAD = re.compile(r"(.+)\.(tar|used)")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CacheEntry:
    """This is an index or a reference that is kept so that it need not be made again."""

    name: str
    """This is a checksum of what it was made from. `cache` takes it, or its start, to remove it."""
    kind: str
    """This is "index", "reference" or, for a folder that nodes fetch from HDFS, "upload"."""
    description: str
    """This says what it was made from, if that is known."""
    size: int
    """Its files take this many bytes."""
    last_used: datetime.datetime | None
    """This is right to within ten minutes, or is None if it is unknown."""
    is_in_use: bool
    folder: str
    is_removed: bool = False


class _Cache(NamedTuple):
    """A cache is a folder of entries of one kind. `pattern` finds an entry's name in a file's."""

    kind: str
    folder: str
    pattern: re.Pattern[str]

    def files(self) -> dict[str, dict[str, Status]]:
        """Return the files of each entry by their paths, but for its stamp."""
        entries: dict[str, dict[str, Status]] = defaultdict(dict)
        for file, status in _contents(self.folder).items():
            if (match := self.pattern.fullmatch(file)) and not file.endswith(caches.STAMP):
                entries[match[1]][f"{self.folder}/{file}"] = status
        return entries

    def entries(self) -> Iterator[CacheEntry]:
        """Yield the entries that take any room."""
        for name, files in sorted(self.files().items()):
            if size := sum(map(_size, files, files.values())):
                used, description = caches.Stamp.of(f"{self.folder}/{name}")
                last_used = datetime.datetime.fromtimestamp(used).astimezone() if used else None
                with caches.claiming(f"{self.folder}/{name}") as is_free:
                    is_in_use = not is_free
                yield CacheEntry(
                    name, self.kind, description, size, last_used, is_in_use, self.folder
                )

    def remove(self, name: str, force: bool) -> bool:
        """Remove an entry, and return True, unless it is in use."""
        system, entry = storage.file_system(self.folder), f"{self.folder}/{name}"
        with caches.claiming(entry, force) as is_free:
            if not is_free:
                return False
            for path, status in self.files()[name].items():
                if status.kind == "folder":  # half of an index must never pass for the whole
                    aside = f"{entry}{temporary_name()}"
                    system.rename(path, aside)
                    system.remove(aside)
                else:
                    system.remove(path)
            if system.exists(entry + caches.STAMP):
                system.remove(entry + caches.STAMP)
        return True


@checked
def cache(
    *,
    remove: Annotated[
        Collection[str],
        Words("Remove the entry whose name starts so, or all.", metavar="NAME|all", many=True),
    ] = (),
    unused_for: Annotated[
        int | None, Number("Take only what was not used in so many days.", metavar="DAYS")
    ] = None,
    index_dir: Annotated[
        Path | None, LocalPath("Look instead in this --index-dir of align.", metavar="DIR")
    ] = None,
    hdfs: Annotated[bool, Flag("Look instead at the uploads in your HDFS home.")] = False,
    force: Annotated[
        bool,
        Flag(
            "Remove even references whose FASTA is gone and, without locks, recent entries.",
            short="f",
        ),
    ] = False,
) -> list[CacheEntry]:
    """Return the entries of the caches or, with `remove`, those that were to be removed.

    >>> fastdoopy.cache(remove="all", unused_for=90)

    Args:
        remove: These are names, or their starts. "all" passes over the entries that are in use,
            and over references that could not be packed again from their FASTA files.
        unused_for: Only the entries that have not been used for so many days are taken.
        index_dir: The indexes in this folder are taken, in place of the user's caches.
        hdfs: The uploads in the user's HDFS home are taken, in place of the user's caches.
        force: "all" takes every reference. Where there are no locks, no entry counts as in use.

    Returns:
        There is one item for each entry. `is_removed` says whether it is gone.

    Raises:
        NotFoundError: No entry has one of the names. Nothing is removed.
        StorageError: An entry that was named is in use. The others are removed.
        UsageError: A name is too short to tell its entry, or the options do not go together.
    """
    if force and not remove:
        raise UsageError("--force has no effect without --remove")
    places = {each.folder: each for each in _caches(index_dir, hdfs)}
    entries = [entry for place in places.values() for entry in place.entries()]
    if remove and ALL not in remove:
        entries = list(dict.fromkeys(each for name in remove for each in _named(name, entries)))
    if unused_for:
        entries = [each for each in entries if _days_unused(each) >= unused_for]
    if not entries:
        log.info("there is nothing to %s", "remove" if remove else "list")
    if not remove:
        return entries

    spared = [] if force or ALL not in remove else list(filter(_may_be_last_copy, entries))
    for number, entry in enumerate(entries):
        if entry not in spared:
            is_removed = places[entry.folder].remove(entry.name, force)
            entries[number] = replace(entry, is_removed=is_removed, is_in_use=not is_removed)
    is_whole_cache = ALL in remove and not (unused_for or index_dir or hdfs)
    if is_whole_cache and all(entry.is_removed for entry in entries):
        _remove_notes()
    _log_removal(entries, spared)
    if in_use := ", ".join(entry.name for entry in entries if entry.is_in_use):
        hint = "; if no job is running, give --force" if hdfs else ""
        if ALL not in remove:
            raise StorageError(f"in use, and so kept: {in_use}{hint}")
        log.warning("in use, and so kept: %s%s", in_use, hint)
    return entries


def _may_be_last_copy(entry: CacheEntry) -> bool:
    """Tell whether an entry is a reference that archives may need, and that we could not remake."""
    if entry.kind != "reference":
        return False
    fasta = entry.description
    return not (fasta and references.is_packed_from(entry.name, fasta))


def _log_removal(entries: Sequence[CacheEntry], spared: Sequence[CacheEntry]) -> None:
    freed = [entry.size for entry in entries if entry.is_removed]
    if entries:
        size = format_size(sum(freed))
        log.info("removed %d of %d, and freed %s", len(freed), len(entries), size)
    for entry in spared:
        log.warning(
            "kept %s, since its FASTA is unknown, gone or changed, and archives may have no other "
            "copy; to remove it, name it or give --force",
            entry.name,
        )


def _caches(index_dir: Path | None, hdfs: bool) -> list[_Cache]:
    if hdfs and index_dir:
        raise UsageError("give either --index-dir or --hdfs")
    if hdfs:
        home = hadoop_conf.on_default(".", hadoop_conf.load({}))
        if not storage.root(home):
            raise UsageError("--hdfs: no Hadoop configuration names a default file system")
        return [
            _Cache("upload", caches.uploads_folder(home), _UPLOAD),
            _Cache("reference", references.uploads_folder(home), _REFERENCE),
        ]
    if index_dir:
        if not os.path.isdir(index_dir):
            raise StorageError(f"{index_dir}: no such folder")
        return [_Cache("index", os.path.abspath(index_dir), _INDEX)]
    return [
        _Cache("index", caches.users_folder("indexes"), _INDEX),
        *(_Cache("reference", folder, _REFERENCE) for folder in references.folders()),
    ]


def _named(start: str, entries: Sequence[CacheEntry]) -> list[CacheEntry]:
    """Return the entries that have one name, given that name or enough of its start."""
    found = [each for each in entries if each.name == start]
    if not found and len(start) < SHORTEST_NAME:
        raise UsageError(f"{start!r}: give at least {SHORTEST_NAME} characters of a name")
    found = found or [each for each in entries if each.name.startswith(start)]
    if not found:
        raise NotFoundError(f"no cached entry has a name that starts with {start!r}")
    if len(names := sorted({each.name for each in found})) > 1:
        raise UsageError(f"several names start with {start!r}: {', '.join(names)}")
    return found


def _days_unused(entry: CacheEntry) -> float:
    if entry.last_used is None:
        return float("inf")
    return (datetime.datetime.now(datetime.UTC) - entry.last_used) / datetime.timedelta(days=1)


def _contents(folder: str) -> dict[str, Status]:
    """Return the status of each name in a folder, which a running job may remove at any time."""
    try:
        found = storage.file_system(folder).entries(folder) if storage.is_folder(folder) else {}
    except FileNotFoundError:
        return {}
    return {name: status for name, status in found.items() if status}


def _size(path: str, status: Status) -> int:
    if status.kind != "folder" or status.is_link:
        return status.size
    return sum(_size(f"{path}/{name}", each) for name, each in _contents(path).items())


def _remove_notes() -> None:
    """Forget what FASTA files hold. Such notes are small, and are read at once."""
    for folder in references.folders():
        for name in _contents(folder):
            if name.removesuffix(".lock").endswith(references.NOTES):
                storage.outputs.discard(f"{folder}/{name}")


def _print(entries: Sequence[CacheEntry]) -> None:
    """Print a table for a person, or else TSV with sizes in bytes."""
    if not entries:
        return
    is_for_person = sys.stdout.isatty()
    rows = [["name", "kind", "size", "last_used", "state", "description"]]
    for each in entries:
        size = format_size(each.size) if is_for_person else str(each.size)
        day = each.last_used.date().isoformat() if each.last_used else "unknown"
        state = "removed" if each.is_removed else "in use" if each.is_in_use else "idle"
        rows.append([each.name, each.kind, size, day, state, each.description])
    if is_for_person:
        print_table(rows)
    else:
        print(*("\t".join(map(printable, row)) for row in rows), sep="\n")


main = showing(cache, _print)
