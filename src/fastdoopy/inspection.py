"""Says what an archive holds, and whether it is intact."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass

from fastdoopy import storage
from fastdoopy.codecs.columnar import STREAMS
from fastdoopy.containers.uc import Archive, open_archive
from fastdoopy.containers.uc.entry import Entry
from fastdoopy.containers.uc.index import VERSION
from fastdoopy.errors import DamageError
from fastdoopy.parallel import ordered_map, thread_count
from fastdoopy.progress import Progress, reporting
from fastdoopy.records.batch import Format
from fastdoopy.storage import Path, Paths


@dataclass(frozen=True)
class Info:
    """What `info` found. Sizes are in bytes."""

    path: str
    version: int
    format: Format
    codec: str
    parameters: Mapping[str, object]
    block_size: int
    blocks: int
    records: int
    text_size: int
    stored_size: int
    column_sizes: Mapping[str, int]
    """The stored size of each stream of the columnar blocks."""


def info(input: Path) -> Info:
    """Describe an archive from its index, without decoding it."""
    with closing(storage.open_file(storage.expand_one(input))) as file:
        index = open_archive(file).index
        column_sizes: Counter[str] = Counter()
        for entry in index.from_offset(0):
            if entry.is_labelled:
                sizes = (stream.size for stream in entry.streams)
                column_sizes.update(dict(zip(STREAMS, sizes, strict=False)))
        summary = index.summary
        return Info(
            file.name,
            VERSION,
            summary.format,
            *summary.codecs[0],
            summary.block_size,
            summary.blocks,
            summary.records,
            summary.text_size,
            file.size,
            dict(column_sizes),
        )


def verify(inputs: Paths, *, threads: int | None = None, progress: Progress | None = None) -> None:
    """Check every byte of some archives, and that each block decodes to the text that was stored.

    Raises DamageError for the first damaged part.
    """
    for path in storage.expand(inputs):
        for damage in find_damage(path, threads=threads, progress=progress):
            raise damage


def find_damage(
    input: Path, *, threads: int | None = None, progress: Progress | None = None
) -> list[DamageError]:
    """Like `verify`, but go through all of one archive and return its damaged parts."""
    found: list[DamageError] = []
    with closing(storage.open_file(storage.expand_one(input))) as file:
        try:
            archive = open_archive(file)
        except DamageError as damage:
            return [damage]
        try:
            archive.index.check_frame()
        except DamageError as damage:
            found.append(damage)

        def check(entry: Entry) -> DamageError | None:
            archive.position = entry.offset
            try:
                archive.block_text(entry)
            except DamageError as damage:
                return damage.with_traceback(None)
            return None

        outcomes = ordered_map(check, _readable_entries(archive, found), thread_count(threads))
        found += list(filter(None, reporting(outcomes, archive, progress)))
    return found


def _readable_entries(archive: Archive, found: list[DamageError]) -> Iterator[Entry]:
    for number in range(archive.index.page_count):
        try:
            yield from archive.index.page(number)
        except DamageError as damage:
            found.append(damage)
