"""Says what a file holds, and whether it is intact."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.codecs.columnar import STREAMS
from fastdoopy.containers import Archive, open_container
from fastdoopy.containers.framed import ListedFrames
from fastdoopy.containers.uc.entry import Entry
from fastdoopy.containers.uc.index import VERSION
from fastdoopy.containers.uc.original import OriginalArchive
from fastdoopy.errors import DamageError, FormatError
from fastdoopy.records.batch import Format
from fastdoopy.runtime.parallel import ordered_map, thread_count
from fastdoopy.runtime.progress import Progress, reporting
from fastdoopy.storage import Path, Paths


@dataclass(frozen=True)
class Info:
    """What `info` found. Sizes are in bytes, and None is what only decoding would tell."""

    path: str
    container: str
    stored_size: int | None
    format: Format | None = None
    codec: str | None = None
    blocks: int | None = None
    version: int | None = None
    parameters: Mapping[str, object] = field(default_factory=dict)
    block_size: int | None = None
    records: int | None = None
    text_size: int | None = None
    is_lossy: bool | None = None
    fallback_blocks: int | None = None
    column_sizes: Mapping[str, int] = field(default_factory=dict)
    """The stored size of each stream of the columnar blocks."""


def info(input: Path, *, codecs: Iterable[BlockCodec] = ()) -> Info:
    """Describe a file from its index or footer, without decoding its blocks."""
    with open_container(storage.expand_one(input), Codecs(codecs)) as container:
        basics = container.name, container.kind, container.size
        if isinstance(container, ListedFrames):
            codec = container.codec_name if isinstance(container, OriginalArchive) else None
            return Info(*basics, codec=codec, blocks=container.block_count)
        if not isinstance(container, Archive):
            return Info(*basics, container.format)
        column_sizes: Counter[str] = Counter()
        fallback_blocks = 0
        for entry in container.index.from_offset(0):
            fallback_blocks += entry.codec != 0
            if entry.is_labelled:
                sizes = (stream.size for stream in entry.streams)
                column_sizes.update(dict(zip(STREAMS, sizes, strict=False)))
        summary = container.index.summary
        return Info(
            *basics,
            format=summary.format,
            codec=summary.codecs[0].name,
            blocks=summary.blocks,
            version=VERSION,
            parameters=summary.codecs[0].parameters,
            block_size=summary.block_size,
            records=summary.records,
            text_size=summary.text_size,
            is_lossy=summary.is_lossy,
            fallback_blocks=fallback_blocks,
            column_sizes=dict(column_sizes),
        )


def verify(
    inputs: Paths,
    *,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
    progress: Progress | None = None,
) -> None:
    """Check every byte of some archives, and that each block decodes to the text that was stored.

    Raises DamageError for the first damaged part. Any other file is decoded and parsed in full.
    """
    codecs = tuple(codecs)
    for path in storage.expand(inputs):
        for damage in find_damage(path, threads=threads, codecs=codecs, progress=progress):
            raise damage


def find_damage(
    input: Path,
    *,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
    progress: Progress | None = None,
) -> list[DamageError | FormatError]:
    """Like `verify`, but go through all of one archive and return its damaged parts."""
    found: list[DamageError | FormatError] = []
    threads = thread_count(threads)
    try:
        with open_container(storage.expand_one(input), Codecs(codecs)) as container:
            if isinstance(container, Archive):
                outcomes = _check_archive(container, threads)
            else:
                outcomes = container.map(lambda batch: None, frozenset(), threads)
            found += filter(None, reporting(outcomes, container, progress))
    except (DamageError, FormatError) as damage:
        found.append(damage)
    return found


def _check_archive(archive: Archive, threads: int) -> Iterator[DamageError | None]:
    def parts() -> Iterator[Entry | DamageError]:
        for number in range(archive.index.page_count):
            try:
                yield from archive.index.page(number)
            except DamageError as damage:
                yield damage

    def check(part: Entry | DamageError) -> DamageError | None:
        if isinstance(part, DamageError):
            return part
        archive.position = part.offset
        try:
            archive.block_text(part)
        except DamageError as damage:
            return DamageError(*damage.args)  # without the traceback, which holds the block
        return None

    try:
        archive.index.check_frame()
    except DamageError as damage:
        yield damage
    yield from ordered_map(check, parts(), threads)
