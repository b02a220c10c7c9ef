"""Decides which files are an input, by the one rule that all commands share.

A file that is named alone is always an input. Of what a folder or a glob holds, those files are
inputs whose name or content says that they are sequences, even if they then prove to be damaged.
"""

import glob
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers.recognition import (
    PACKED_REFERENCE,
    QUALITY_FILE,
    SIDE_FILE,
    Content,
    recognise,
)
from fastdoopy.errors import StorageError, UsageError
from fastdoopy.storage import Paths, Status

log = logging.getLogger(__name__)

Wanted = Literal["reads", "sources", "archives", "all"]

ALREADY_AN_ARCHIVE = "already an archive, and not copied"
DEEPEST = 32  # levels of folders
MOST_NAMED = 10  # in the notice for each reason
_HADOOP_MARKER = re.compile(
    r"_(SUCCESS|temporary|logs|started_\d+|committed_\d+)|.*(\._COPYING_|_\$folder\$)", re.DOTALL
)


class Found(NamedTuple):
    """This describes a file that is an input."""

    path: str
    relative: str  # to the folder, or to the start of the glob, that was given; else its own name
    is_archive: bool
    is_named: bool  # it was given itself, and not through a folder or a glob


class PassedOver(NamedTuple):
    """This names a file or folder that is not an input, and says why."""

    path: str
    reason: str


class Listing(NamedTuple):
    """A listing sorts what some arguments hold into the inputs and the rest."""

    found: list[Found]
    passed_over: list[PassedOver]


def find_inputs(paths: Paths, codecs: Codecs) -> list[str]:
    """Return the files that hold each read of `paths` once, and log a warning about any others.

    Raises:
        StorageError: A path names nothing, or a folder or glob holds no sequences.
        UsageError: There is no path, or an archive lies beside a source that has changed since.
    """
    listing = list_inputs(paths, codecs)
    log_passed_over(listing.passed_over)
    return [each.path for each in listing.found]


def find_input(path: Paths, codecs: Codecs) -> str:
    """Return the one file that `find_inputs` finds. Raises UsageError if there are more."""
    files = find_inputs(path, codecs)
    if len(files) > 1:
        raise UsageError(f"one input is needed, but there are {len(files)}: {files[0]}, {files[1]}")
    return files[0]


def list_inputs(paths: Paths, codecs: Codecs, wanted: Wanted = "reads") -> Listing:
    """Sort what some files, folders and globs hold into inputs and the rest, without logging.

    Args:
        paths: They keep their order. Within a folder or a glob, the order is by name.
        codecs: These are needed to look into archives.
        wanted: "reads" is each read once, so never both an archive and its source. "sources" leaves
            out archives, and "archives" all else, unless they are named. "all" is every archive
            and every other sequence file.

    Raises:
        StorageError: A path names nothing, or a folder or glob holds no sequences. With "sources"
            and "archives", sequences of the other kind are enough, so that nothing may be found.
        UsageError: There is no path, or an archive lies beside a source that has changed since.
    """
    arguments = [each for path in storage.as_texts(paths) for each in storage.choices(path)]
    search = _Search(codecs, wanted)
    if (folder := _expanded_folder(arguments)) is not None:
        search.add(f"{folder or os.curdir}/*", arguments, folder)
    else:
        for argument in arguments:
            if not storage.exists(argument):
                search.add(argument, storage.resolve(argument), _start_of_glob(argument))
            elif storage.is_folder(argument):
                search.add(argument, [argument], argument)
            else:
                search.add_named(argument, is_alone=len(arguments) == 1)
    if not search.found:
        raise _no_input(arguments[0], search.passed_over)
    unwanted = _unwanted(search.found, codecs, wanted)
    # A packed reference is a part of the archives that it lies with, and is not worth a word.
    others = [each for each in search.passed_over if each.reason != PACKED_REFERENCE]
    return Listing(
        [each for each in search.found if each.path not in unwanted],
        others + [PassedOver(*each) for each in unwanted.items()],
    )


def log_passed_over(passed_over: Sequence[PassedOver]) -> None:
    """Log a warning for each reason with its first few paths, and the rest for debugging."""
    by_reason = defaultdict(list)
    for path, reason in passed_over:
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        rest = paths[MOST_NAMED:]
        more = f" and {len(rest):,} more, which --verbose names" if rest else ""
        log.warning("passed over (%s): %s%s", reason, ", ".join(paths[:MOST_NAMED]), more)
        for path in rest:
            log.debug("passed over (%s): %s", reason, path)


class _Search:
    """A search collects the sequence files of one argument after another."""

    def __init__(self, codecs: Codecs, wanted: Wanted) -> None:
        self._codecs, self._wanted = codecs, wanted
        self.found: list[Found] = []
        self.passed_over: list[PassedOver] = []
        self._reached: dict[object, str] = {}  # how each file or folder was first come upon
        self._named: set[object] = set()
        self._folder_links: list[tuple[str, Status, int]] = []  # with their depths, still to walk
        self._repeats = 0

    def add_named(self, path: str, is_alone: bool) -> None:
        """Add a file that was named. Among others, a side file is taken for the shell's doing."""
        content = Content()
        if (status := storage.status(path)) and not storage.is_pipe(path):
            content = self._recognise(path, is_named=True)
            if content.other in (SIDE_FILE, QUALITY_FILE, PACKED_REFERENCE) and not is_alone:
                self.passed_over.append(PassedOver(path, content.other))
                return
            identity = _identity(path, status)
            if identity not in self._named and self._is_repeat(path, status):
                return
            self._named.add(identity)  # a file that is named twice is wanted twice
        self.found.append(Found(path, os.path.basename(path), content.is_archive, is_named=True))

    def add(self, argument: str, matches: Sequence[str], start: str) -> None:
        """Add the sequence files in and under the matches of a glob, or a folder."""
        found, passed_over, repeats = len(self.found), len(self.passed_over), self._repeats
        files = self._files_in(matches)
        kept = {}
        # A file's own name is preferred to a link's.
        for path, status in sorted(files, key=lambda file: bool(file[1] and file[1].is_link)):
            is_readable = status is not None and status.kind == "file"
            content = self._recognise(path, may_open=is_readable)
            if content.other:
                self.passed_over.append(PassedOver(path, content.other))
            elif status is None or not self._is_repeat(path, status):
                relative = path.removeprefix(start).lstrip("/")
                kept[path] = Found(path, relative, content.is_archive, is_named=False)
        self.found += [kept.pop(path) for path, _ in files if path in kept]
        if len(self.found) == found and self._repeats == repeats:
            raise _no_input(argument, self.passed_over[passed_over:])

    def _recognise(self, path: str, is_named: bool = False, may_open: bool = True) -> Content:
        content = recognise(path, self._codecs, is_named, may_open)
        if content.other == QUALITY_FILE and self._wanted != "reads":
            return content._replace(other=None)  # it is data, to be stored and restored
        return content

    def _files_in(self, paths: Sequence[str]) -> list[tuple[str, Status | None]]:
        """List all that is in and under some paths, preferring a folder's own name to a link's."""
        files = [each for path in paths for each in self._walk(path, storage.status(path), 0)]
        if not self._folder_links:
            return files
        while self._folder_links:
            path, status, depth = self._folder_links.pop(0)
            files += self._walk(path, status._replace(is_link=False), depth)
        return sorted(files, key=lambda file: file[0].split("/"))

    def _walk(
        self, path: str, status: Status | None, depth: int
    ) -> Iterator[tuple[str, Status | None]]:
        """Yield `path`, or if it is a folder all that is under it, but for what is never data."""
        is_folder = status is not None and status.kind == "folder"
        if (depth or not is_folder) and (reason := _never_data(path, status, depth)):
            self.passed_over.append(PassedOver(path, reason))
        elif status is None or not is_folder:
            yield path, status
        elif status.is_link:
            self._folder_links.append((path, status, depth))
        elif not self._is_repeat(path, status):
            if depth == DEEPEST:
                raise StorageError(f"{path}: folders are nested more than {DEEPEST} deep")
            for name, entry in sorted(storage.file_system(path).entries(path).items()):
                yield from self._walk(os.path.join(path, name), entry, depth + 1)

    def _is_repeat(self, path: str, status: Status) -> bool:
        """Say whether a file or folder was reached before. If not, remember it."""
        identity = _identity(path, status)
        if identity not in self._reached:
            self._reached[identity] = path
            return False
        if self._reached[identity] != path:
            self.passed_over.append(PassedOver(path, "already reached by another name"))
        self._repeats += 1
        return True


def _identity(path: str, status: Status) -> object:
    return storage.root(path), status.identity


def _never_data(path: str, status: Status | None, depth: int) -> str | None:
    """Return why something is passed over whatever it holds, if it is."""
    name = os.path.basename(path)
    if name.startswith(storage.TEMPORARY_PREFIX):
        return "an unfinished output"
    if _HADOOP_MARKER.fullmatch(name):
        return "one of Hadoop's markers"
    if depth and (name.startswith(".") or name in ("__MACOSX", "lost+found")):
        return "hidden"
    if depth and status and status.kind == "pipe":
        return "a pipe or a device"  # opening it could wait for ever
    return None


def _expanded_folder(arguments: Sequence[str]) -> str | None:
    """Return the folder F if the arguments are what a shell makes of `F/*`."""
    folders = {os.path.dirname(path) for path in arguments}
    if len(arguments) < 2 or len(folders) > 1 or storage.root(arguments[0]):
        return None
    (folder,) = folders
    everything = glob.glob(os.path.join(glob.escape(folder), "*"))
    is_expansion = sorted(arguments) == sorted(everything)
    return folder if is_expansion and not any(map(storage.is_pipe, arguments)) else None


def _start_of_glob(pattern: str) -> str:
    """Return the folder that lies before the first wildcard."""
    return os.path.dirname(re.split(r"[*?[]", pattern)[0])


def _unwanted(found: Sequence[Found], codecs: Codecs, wanted: Wanted) -> dict[str, str]:
    """Return the paths among `found` that are not of the wanted kind, each with the reason."""
    if wanted == "archives":
        others = (each for each in found if not each.is_archive and not each.is_named)
        return {each.path: "not an archive" for each in others}
    if wanted == "sources":
        # A shell's glob names an archive together with its source.
        named = {each.path for each in found if each.is_named}
        return {
            each.path: ALREADY_AN_ARCHIVE
            for each in found
            if each.is_archive and (not each.is_named or os.path.splitext(each.path)[0] in named)
        }
    if wanted == "reads" and len(found) > 1:
        from fastdoopy.reading.copies import find_copies

        return find_copies(found, codecs)
    return {}


def _no_input(argument: str, passed_over: Sequence[PassedOver]) -> StorageError:
    examples = "".join(f"; passed over {path} ({reason})" for path, reason in passed_over[:3])
    return StorageError(f"{argument}: holds no input{examples}")
