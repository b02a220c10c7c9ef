"""Reads and updates the lists of checksums that lie beside files, such as md5sum.txt."""

import itertools
import logging
import os
import re
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.codecs.extensions import promise_of
from fastdoopy.errors import FormatError

LARGEST_CHECKSUM_LIST = 64 << 20
_LIST_NAME = re.compile(r"md5|sha-?256|checksum", re.IGNORECASE)
# These are compiled when a list is found, since that takes as long as compressing a small file.
_OWN_LIST = r"(?i)(.+?)[._-](?:md5|sha256)(?:sum)?(?:\.txt)?"
_SEQUENCE_NAME = r"(?i)\.(?:f(?:ast)?[aq]|fna)(?:\.(?:b?gz|bz2|xz|zst))?(?![\w.])"
_DIGEST = r"(?<![\w.-])(?:[0-9a-fA-F]{64}|[0-9a-fA-F]{32})(?![\w.-])"
_BETWEEN = r"(?:[\t,;].*[\t,;]|:? +|[\t,;] *)"  # a separator, or other columns
_LINE_FORMS = (
    rf"\w[\w-]* ?\((?P<name>.+)\) ?= (?P<digest>{_DIGEST})",  # BSD's and OpenSSL's
    rf'\\?"?(?P<digest>{_DIGEST})"?(?:[ \t,;]+[*"]?(?P<name>.+?)"?)?',  # md5sum's
    rf'"?(?P<name>[^\t,;"]+?)"?{_BETWEEN}"?(?P<digest>{_DIGEST})"?(?:[\t,;].*)?',  # a table's
)

log = logging.getLogger(__name__)


class Checksum(NamedTuple):
    """A checksum is what a list says that a file must hash to."""

    digest: str
    origin: str
    """This is the path of the list that gave it."""
    is_of_text: bool = False
    """The list names the file as it was before it was compressed."""

    @property
    def algorithm(self) -> str:
        """This is hashlib's name for the algorithm, which the digest's length reveals."""
        return "md5" if len(self.digest) == 32 else "sha256"


class _Line(NamedTuple):
    parts: list[str]  # of the path that it names
    checksum: Checksum


class ChecksumLists:
    """This finds the checksums of files, and reads the lists of each folder only once."""

    def __init__(self) -> None:
        self._lines: dict[str, dict[str, list[_Line]]] = {}
        self._used: set[Checksum] = set()
        self._lock = threading.Lock()

    def of(self, path: str, relative: str) -> tuple[Checksum, ...]:
        """Return what the lists say of a file, from its folder up to where `relative` starts."""
        if storage.is_pipe(path):
            return ()
        folder, parts, found = os.path.dirname(path), [os.path.basename(path)], []
        for _ in relative.split("/"):
            found += self._in(folder, parts)
            if promise_of(path).compression:
                text = [*parts[:-1], os.path.splitext(parts[-1])[0]]
                if not storage.exists(os.path.splitext(path)[0]):
                    found += [each._replace(is_of_text=True) for each in self._in(folder, text)]
            folder, parts = os.path.dirname(folder), [os.path.basename(folder), *parts]
        self._used.update(each._replace(is_of_text=False) for each in found)
        return tuple(found)

    def warn_of_absent_files(self) -> None:
        """Name the sequence files that a list has and its folder lacks: a delivery may be short."""
        absent = defaultdict(list)
        for folder, lines in self._lines.items():
            for parts, checksum in itertools.chain(*lines.values()):
                places = (os.path.join(folder, *parts[start:]) for start in range(len(parts)))
                is_sequences = promise_of(parts[-1]).format in ("fastq", "fasta")
                is_unused = is_sequences and checksum not in self._used
                if is_unused and not any(map(storage.exists, places)):
                    absent[checksum.origin].append("/".join(parts))
        for origin, names in absent.items():
            more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            log.warning("%s lists what is not there: %s%s", origin, min(names), more)

    def _in(self, folder: str, parts: list[str]) -> list[Checksum]:
        """Match a path within a folder to the lines of that folder's lists.

        Lists are often made elsewhere, so a line that leads to no file here counts for the file
        whose path shares the longest ending with it.
        """
        with self._lock:  # another thread must not see a list that is half read
            if folder not in self._lines:
                by_name = defaultdict(list)
                for line in _read_folder(folder):
                    by_name[line.parts[-1]].append(line)
                self._lines[folder] = by_name
        lines = self._lines[folder].get(parts[-1], [])
        if exact := [line.checksum for line in lines if line.parts == parts]:
            return exact
        moved = [line for line in lines if not storage.exists(os.path.join(folder, *line.parts))]
        if len(lines) == 1:
            return [line.checksum for line in moved]
        return [line.checksum for line in moved if line.parts[-len(parts) :] == parts]


def _read_folder(folder: str) -> Iterator[_Line]:
    try:
        names = set(storage.file_system(folder).children(folder or os.curdir) or ())
    except PermissionError:  # a file may be readable in a folder that cannot be listed
        return
    for name in sorted(names):
        path = os.path.join(folder, name)
        is_text = promise_of(name).format in (None, "txt", "tsv", "csv")
        if _LIST_NAME.search(name) and is_text and not name.startswith("."):
            status = storage.status(path)
            if status and status.kind == "file" and not promise_of(name).compression:
                yield from _read_list(path, status.size, names)


def _read_list(path: str, size: int, neighbours: Collection[str]) -> Iterator[_Line]:
    if size > LARGEST_CHECKSUM_LIST:
        raise FormatError(
            path, None, f"a list of checksums may be up to {LARGEST_CHECKSUM_LIST >> 20} MiB"
        )
    text = bytes(storage.read_whole(path)).decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise FormatError(path, None, "a list of checksums must be UTF-8 text, and not UTF-16")
    entries = {line: _entries(line.strip()) for line in text.splitlines()}
    found = list(itertools.chain(*entries.values()))
    unread = [line for line, own in entries.items() if not own and re.search(_SEQUENCE_NAME, line)]
    if len(found) == 1 and (own := re.fullmatch(_OWN_LIST, os.path.basename(path))):
        found = [(_listed_file(own[1], found[0][0], neighbours), found[0][1])]
    if unread or not any(name for name, _ in found):
        where = f"the line {unread[0][:200]!r}" if unread else "it"
        log.warning("%s: %s has no MD5 or SHA-256 of a named file, so none is checked", path, where)
    for name, digest in found:
        if parts := [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]:
            yield _Line(parts, Checksum(digest.lower(), path))


def _entries(line: str) -> list[tuple[str, str]]:
    """Return the names and digests on a line. A submission's sheet has a pair for each mate."""
    cells = [cell.strip(' "') for cell in re.split(r"[\t,;]", line)]
    digests = [cell for cell in cells if re.fullmatch(_DIGEST, cell)]
    names = [cell for cell in cells if re.search(_SEQUENCE_NAME, cell)]
    if len(digests) == len(names) > 1:
        return list(zip(names, digests, strict=True))
    matches = filter(None, (re.fullmatch(form, line) for form in _LINE_FORMS))
    return [(match["name"] or "", match["digest"]) for match in itertools.islice(matches, 1)]


def _listed_file(stem: str, name: str, neighbours: Collection[str]) -> str:
    """Return the file that a list such as `stem`.md5 is for, whose one line has `name`."""
    if stem in neighbours:
        return stem
    if name or promise_of(stem).format:
        return name or stem
    alike = [each for each in neighbours if re.fullmatch(_SEQUENCE_NAME, each.removeprefix(stem))]
    return alike[0] if len(alike) == 1 else ""


def update_list(path: str, md5s: Mapping[str, str]) -> None:
    """Write the MD5s of some files as `md5sum -c` reads them, beside those that the list has."""
    folder, lines = os.path.dirname(path), {}
    if storage.exists(path):
        old = bytes(storage.read_whole(path)).split(b"\n")
        # A line in any other form is its own key, and so is kept.
        lines = {re.sub(rb"^\\?[0-9a-fA-F]{32} [ *]", b"", line): line for line in old if line}
    for file, md5 in md5s.items():
        name = os.fsencode(os.path.relpath(file, folder))
        escaped = name.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")
        lines[escaped] = (b"" if escaped == name else b"\\") + md5.encode() + b"  " + escaped
    with storage.create(path, force=True, inputs=list(md5s)) as out:
        out.write(b"".join(lines[name] + b"\n" for name in sorted(lines)))
