"""Finds the files of an input whose reads are also in its other files, as an archive's are.

Names only suggest which files to compare. The source is read rather than its archive, so that
compressing a folder changes no result.
"""

import functools
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from xxhash import xxh3_128

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import Archive, Container, open_container
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.recognition import text_head, without_compression
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.errors import FastdoopyError, UsageError

if TYPE_CHECKING:
    from fastdoopy.reading.inputs import Found


def find_copies(files: Sequence["Found"], codecs: Codecs) -> dict[str, str]:
    """Return the paths to pass over so that each read is read once, each with the reason.

    Raises UsageError if an archive lies beside what must be its source, but the two differ.
    """
    kept, copies = _Kept(), {}
    texts = [_texts_of(file, codecs) for file in dict.fromkeys(files) if _is_file(file.path)]
    for members in sorted(texts, key=lambda members: (members[0].rank, len(members))):
        originals = [found for text in members if (found := kept.original_of(text))]
        path = members[0].file.path
        if len(originals) == len(members):
            copies[path] = "its reads are also in another file, which is read"
            continue
        # Only some of a sample's files are left, so it is the archive that holds every read.
        for original in originals:
            if original.is_one_of_several:
                raise UsageError(f"{path} and {original.file.path} share some reads; name one")
            copies[original.file.path] = "its reads are also in an archive, which is read"
        for text in members:
            kept.add(text)
    return copies


class _Text:
    """This is the text of a file or of an archive's member, read only as far as is needed."""

    def __init__(
        self, file: "Found", codecs: Codecs, sources: Sequence[Provenance] = (), member: int = 0
    ) -> None:
        self.file, self._codecs, self._member = file, codecs, member
        self.source = sources[member] if sources else Provenance()
        self.is_one_of_several = len(sources) > 1
        self.folder, self.file_name = os.path.split(file.path)
        self.name = without_compression(self.file_name)  # x.fq, for x.fq.gz.uc too
        names = {self.name, without_compression(self.source.name or self.name)}
        self.stems = names | {os.path.splitext(name)[0] for name in names}
        self.rank = file.is_archive, self.file_name != self.name  # the lowest is the one to read

    @functools.cached_property
    def head(self) -> bytes | None:
        """These are its first bytes, or None if it is damaged, which its reader will report."""
        with suppress(FastdoopyError), self._open() as container:
            return text_head(container)
        return None

    @property
    def stored_size(self) -> int | None:
        return storage.size(self.file.path)

    @functools.cached_property
    def size(self) -> int:
        with self._open() as container:
            if isinstance(container, Archive):
                return container.text_sizes[0]
            if isinstance(container, PlainFile):
                return container.file.size
            return sum(map(len, container.text()))

    @functools.cached_property
    def digest(self) -> bytes:
        digest = xxh3_128()
        with self._open() as container:
            for chunk in container.text():
                digest.update(chunk)
        return digest.digest()

    def _open(self) -> Container:
        container = open_container(self.file.path, self._codecs)
        return container.member(self._member) if isinstance(container, Archive) else container


class _Kept:
    """These are the texts that will be read, indexed so that a look-up compares only a few."""

    def __init__(self) -> None:
        self._by_place: dict[tuple[str, str], list[_Text]] = defaultdict(list)
        self._unread_sources: dict[str, list[_Text]] = defaultdict(list)
        self._sources: dict[str, dict[bytes | None, list[_Text]]] = defaultdict(dict)

    def add(self, text: _Text) -> None:
        for stem in text.stems:
            self._by_place[text.folder, stem].append(text)
            if not text.file.is_archive:
                self._unread_sources[stem].append(text)

    def original_of(self, text: _Text) -> _Text | None:
        """Return the kept text that `text` repeats, if there is one."""
        for stem in sorted(text.stems):
            for other in self._by_place[text.folder, stem]:
                if other.file != text.file and _repeats_neighbour(text, other):
                    return other
        return self._source_elsewhere(text) if text.file.is_archive else None

    def _source_elsewhere(self, archive: _Text) -> _Text | None:
        for stem in sorted(archive.stems):
            for source in self._unread_sources.pop(stem, []):
                self._sources[stem].setdefault(source.head, []).append(source)
            if self._sources[stem] and archive.head is not None:
                for source in self._sources[stem].get(archive.head, []):
                    if source.digest == archive.digest:
                        return source
        return None


def _repeats_neighbour(text: _Text, other: _Text) -> bool:
    """Say whether two texts in one folder, whose names are alike, are the same."""
    is_archive_and_source = text.file.is_archive and not other.file.is_archive
    if not is_archive_and_source:
        are_named = text.file.is_named and other.file.is_named
        if are_named or not (text.file.is_archive or text.name == other.name):
            return False
    if text.head is None or other.head is None:
        return False
    starts_alike = text.head == other.head
    is_as_recorded = (text.source.name, text.source.size) == (other.file_name, other.stored_size)
    if starts_alike and (is_as_recorded or text.size == other.size):
        return True
    is_named_after = text.name == other.name and not text.is_one_of_several
    if is_archive_and_source and (starts_alike or is_named_after):
        raise UsageError(
            f"{text.file.path} and {other.file.path} look like an archive and its source, but "
            "their texts differ; name the one to read, or compress the source again"
        )
    return False


def _texts_of(file: "Found", codecs: Codecs) -> list[_Text]:
    if file.is_archive:
        with suppress(FastdoopyError), open_container(file.path, codecs) as container:
            if isinstance(container, Archive):
                sources = container.members
                return [_Text(file, codecs, sources, member) for member in range(len(sources))]
    return [_Text(file, codecs)]


def _is_file(path: str) -> bool:
    return bool(storage.root(path)) or (storage.exists(path) and not storage.is_pipe(path))
