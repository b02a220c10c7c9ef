"""Gives back the files that an archive holds."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import promise_of
from fastdoopy.codecs.outputs import Compressor, compressor
from fastdoopy.containers import Archive, open_container
from fastdoopy.containers.framed import ListedFrames
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.reading.naming import member_name, named_after
from fastdoopy.records.batch import Format
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.runtime.progress import Gauge
from fastdoopy.storage import Bytes
from fastdoopy.writing.text_sink import TextEncoder

_EXTENSIONS = {"gzip": "gz", "BGZF": "gz", "zstd": "zst", "bzip2": "bz2", "xz": "xz", "lz4": "lz4"}
_READ_ONLY_CONTAINERS = (".uc", ".4mc", ".4mz", ".dsrc")


class StoredTexts(NamedTuple):
    """These are the texts of a file's members, which are ready to be read once."""

    path: str
    members: tuple[Provenance, ...]
    format: Format | None
    map_texts: Callable[[Callable[[tuple[Bytes, ...]], Any]], Iterator[Any]]
    problems: Sequence[str] = ()
    """Salvage found these, by the time that it had given its last text."""

    def own_names(self) -> list[str]:
        """Return the name that each member had or, if that is unknown, one after the archive."""
        stem = _without_container(os.path.basename(self.path))
        names = list(map(self._known_name, self.members))
        if all(names) and len(set(names)) == len(names):
            return list(filter(None, names))
        if len(names) == 1:
            return [stem]
        return [
            f"{stem}_{number}.{self.format or 'txt'}{_suffix(member)}"
            for number, member in enumerate(self.members, 1)
        ]

    def _known_name(self, member: Provenance) -> str | None:
        """A member that was never a file follows its archive, which may be one of many parts."""
        if member.name and not member.compression and (parts := member_name(member.name)):
            return named_after(self.path, parts.label, self.format or "txt")
        return member.name and _without_container(member.name)


def _without_container(name: str) -> str:
    stem, extension = os.path.splitext(name)
    return stem if extension.lower() in _READ_ONLY_CONTAINERS else name


def _suffix(member: Provenance) -> str:
    return f".{_EXTENSIONS[member.compression]}" if member.compression in _EXTENSIONS else ""


@contextmanager
def open_stored(
    path: str, codecs: Codecs, salvage: bool, threads: int, gauge: Gauge
) -> Iterator[StoredTexts]:
    """Open an archive or any other container. With `salvage`, damage is noted and passed over."""
    if salvage:
        from fastdoopy.containers.salvage import open_salvage

        with closing(storage.open_file(path)) as file:
            intact = open_salvage(file, codecs, threads)
            yield StoredTexts(
                path,
                intact.members,
                None,
                lambda f: ordered_map(f, intact, threads),
                intact.problems,
            )
        return
    with open_container(path, codecs) as container:
        members = container.members if isinstance(container, Archive) else (Provenance(),)
        # Asking for the format refuses what is not sequences, but would decode a block twice.
        format = None if isinstance(container, ListedFrames) else container.format
        is_empty = isinstance(container, Archive) and not container.count_records(1)
        yield StoredTexts(
            path,
            members,
            None if is_empty else format,
            lambda function: gauge.following(container.map_texts(function, threads), [container]),
        )


def compressor_for(output: str, member: Provenance, level: int | None) -> Compressor:
    """Compress as the name says or, under the member's own name, as that file was compressed."""
    is_own = os.path.basename(output) == member.name and member.compression
    name = f"text{_suffix(member)}" if is_own else output
    return compressor(name, level=level if promise_of(name).compression else None)


def restore(
    stored: StoredTexts,
    outputs: Sequence[str],
    level: int | None,
    force: bool,
    observers: Sequence[Callable[[Bytes], object]] = (),
) -> None:
    """Write each member's text to its output, and show the bytes written to its observer."""
    compressors = [
        compressor_for(*each, level) for each in zip(outputs, stored.members, strict=True)
    ]
    storage.check_distinct(*outputs)
    with ExitStack() as stack:
        created = (storage.create(each, force=force, inputs=[stored.path]) for each in outputs)
        files = [stack.enter_context(each) for each in created]
        if observers:
            files = list(map(_Observed, files, observers))
        encoder = TextEncoder(compressors)
        sink = encoder.sink(outputs, files)
        for content in stored.map_texts(encoder.compress):
            sink.write(content)
            del content  # so that its buffers can serve the next block
        sink.finish()


class _Observed(NamedTuple):
    file: storage.Writable
    observer: Callable[[Bytes], object]

    def write(self, data: Bytes) -> None:
        self.observer(data)
        self.file.write(data)
