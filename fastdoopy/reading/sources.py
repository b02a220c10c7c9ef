"""Reads the text of a sample's files as it is, and hashes them on the way."""

import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.containers import Archive, Container
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.errors import MismatchError, UsageError
from fastdoopy.kernels.layout import same
from fastdoopy.reading.checksums import Checksum
from fastdoopy.reading.files import Files
from fastdoopy.records.mates import MOST_MEMBERS
from fastdoopy.records.window import TextStream, Window
from fastdoopy.runtime.progress import Gauge
from fastdoopy.storage import Bytes


class Hashing(NamedTuple):
    """A hashing says which digests to compute while a sample is read."""

    checksums: tuple[tuple[Checksum, ...], ...] = ()
    """Each file must match these."""
    md5: bool = False
    """The MD5s of each file and of its text are wanted."""

    @property
    def is_needed(self) -> bool:
        """The files must be read in order, from their start."""
        return self.md5 or any(self.checksums)


class _Digests:
    """This hashes the same bytes by several algorithms at once."""

    def __init__(self, algorithms: Iterable[str]) -> None:
        self.algorithms, self.size = set(algorithms), 0
        self._hashes = {}
        for name in self.algorithms:
            import hashlib

            self._hashes[name] = hashlib.new(name, usedforsecurity=False)

    def write(self, data: Bytes) -> None:
        self.size += len(data)
        for each in self._hashes.values():
            each.update(data)

    def hex(self, algorithm: str) -> str:
        return self._hashes[algorithm].hexdigest()


class _HashedStream(TextStream):
    def __init__(self, stream: TextStream, digests: _Digests) -> None:
        self.name, self._stream, self._digests = stream.name, stream, digests

    def read_some(self, buffer: memoryview) -> int:
        count = self._stream.read_some(buffer)
        self._digests.write(buffer[:count])
        return count


class Source:
    """A source is one text that is being archived, or compared with its archive."""

    container: Container

    def __init__(self, path: str, checksums: Sequence[Checksum], md5: bool) -> None:
        self._path, self._checksums, self._md5 = path, checksums, md5
        wanted = ["md5"] if md5 else []
        self._of_file = _Digests([*wanted, *(c.algorithm for c in checksums if not c.is_of_text)])
        self._of_text = _Digests([*wanted, *(c.algorithm for c in checksums if c.is_of_text)])
        self.observer = self._of_file.write if self._of_file.algorithms else None

    def stream(self, threads: int) -> TextStream:
        """Return its text, which can be read once."""
        stream = self.container.stream(threads)
        if (
            self.container.kind == "plain text"
            and self._of_text.algorithms <= self._of_file.algorithms
        ):
            self._of_text = self._of_file
            return stream
        return _HashedStream(stream, self._of_text) if self._of_text.algorithms else stream

    def finish(self) -> Provenance:
        """Check it against its checksums once its text has been read, and say where it came from.

        Raises MismatchError unless it matches one of them, if it has any.
        """
        container = self.container
        if self.observer and container.size not in (None, self._of_file.size):
            self._of_file = _Digests(self._of_file.algorithms)  # it was read through an index
            storage.copy(self._path, self._of_file)
        found = [
            (self._of_text if each.is_of_text else self._of_file).hex(each.algorithm)
            for each in self._checksums
        ]
        if found and not {each.digest for each in self._checksums}.intersection(found):
            expected = self._checksums[0]
            raise MismatchError(
                f"{container.name}: its {expected.algorithm.upper()} is {found[0]}, "
                f"but {expected.origin} has {expected.digest}"
            )
        provenance = provenance_of(container)
        if not self._md5:
            return provenance
        md5 = provenance.md5 if isinstance(container, Archive) else self._of_file.hex("md5")
        return provenance._replace(md5=md5, text_md5=self._of_text.hex("md5"))


def provenance_of(container: Container) -> Provenance:
    """Say where a text comes from. One that is in an archive keeps what that says of it."""
    if isinstance(container, Archive):
        return container.members[0]
    if container.size is None or container.name == "standard input":
        return Provenance(compression=container.kind)
    return Provenance(os.path.basename(container.name), container.kind, container.size)


@contextmanager
def open_sources(files: Files, paths: Sequence[str], hashing: Hashing) -> Iterator[list[Source]]:
    """Open files that are read in step, with a source for each member of an archive among them."""
    checksums = hashing.checksums or [()] * len(paths)
    sources = [
        Source(files.absolute(path), own, hashing.md5)
        for path, own in zip(paths, checksums, strict=True)
    ]
    with files.open(paths, observers=[source.observer for source in sources]) as containers:
        members = []
        for path, source, container in zip(paths, sources, containers, strict=True):
            for number in range(container.member_count):
                members.append(Source(files.absolute(path), (), hashing.md5) if number else source)
                members[-1].container = container.member(number)
        if len(members) > MOST_MEMBERS:
            raise UsageError(f"{paths[0]}: a sample may have up to {MOST_MEMBERS} files in step")
        yield members


def compare(archive: Container, sources: dict[int, Source], threads: int, gauge: Gauge) -> None:
    """Decode all of an archive, and compare the members with some numbers with their sources.

    Raises MismatchError at the first byte that differs.
    """
    windows = {number: Window(source.stream(threads)) for number, source in sources.items()}

    def mismatch(window: Window, place: int) -> MismatchError:
        cause = (
            f"its text differs from that in {archive.name}, from byte {window.start + place + 1:,}"
        )
        return MismatchError(f"{window.stream.name}: {cause}")

    for texts in gauge.following(archive.map_texts(tuple, threads), [archive]):
        for number, window in windows.items():
            stored = memoryview(texts[number])
            original, _ = window.peek(len(stored))
            if not same(original, stored):
                raise mismatch(window, sum(takewhile(bool, map(operator.eq, original, stored))))
            window.advance(len(stored))
    for window in windows.values():
        if window.peek(1)[0]:
            raise mismatch(window, 0)
