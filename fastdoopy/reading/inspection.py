"""Says what a file holds, and whether it is intact."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from fastdoopy.codecs import Codecs, ColumnarCodec
from fastdoopy.containers import Archive, open_container
from fastdoopy.containers.framed import ListedFrames
from fastdoopy.containers.uc.entry import BlockEntry
from fastdoopy.containers.uc.original import OriginalArchive
from fastdoopy.containers.uc.reference import PACKED_SECTION, ReferenceInfo
from fastdoopy.errors import DamageError, FormatError
from fastdoopy.records.batch import Format
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.runtime.progress import Gauge


@dataclass(frozen=True)
class MemberInfo:
    """This describes one file in an archive. A fact about its original is None if unknown."""

    name: str | None
    compression: str | None
    size: int | None
    md5: str | None
    text_md5: str | None
    text_size: int
    column_sizes: Mapping[str, int]
    """This is the stored size of each of its streams in the columnar blocks."""


@dataclass(frozen=True)
class Info:
    """`info` returns this. Sizes are in bytes, and a fact is None if only decoding would tell."""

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
    """Each member has this many records, so with mates it is the number of pairs."""
    text_size: int | None = None
    """The text of all members together has this size."""
    is_lossy: bool | None = None
    fallback_blocks: int | None = None
    column_sizes: Mapping[str, int] = field(default_factory=dict)
    """This is the stored size of each stream of the columnar blocks, over all members."""
    members: tuple[MemberInfo, ...] = ()
    """These are the files that an archive holds."""
    reference: ReferenceInfo | None = None
    """An archive was made with this reference."""


def describe_file(path: str, codecs: Codecs) -> Info:
    """Describe a file from its index or footer, without decoding its blocks."""
    with open_container(path, codecs) as container:
        if isinstance(container, Archive):
            return _describe_archive(container)
        basics = container.name, container.kind, container.size
        if isinstance(container, ListedFrames):
            codec = container.codec_name if isinstance(container, OriginalArchive) else None
            return Info(*basics, codec=codec, blocks=container.block_count)
        return Info(*basics, container.format)


def _describe_archive(archive: Archive) -> Info:
    column_sizes = [Counter[str]() for _ in range(archive.member_count)]
    all_column_sizes: Counter[str] = Counter()
    fallback_blocks = 0
    for entry in archive.index.from_offset(0):
        fallback_blocks += entry.codec != 0
        for sizes, member in zip(column_sizes, entry.members, strict=True):
            if len(member.streams) == len(ColumnarCodec.stream_names):
                for name, stream in zip(ColumnarCodec.stream_names, member.streams, strict=True):
                    sizes[name] += stream.size
                    all_column_sizes[name] += stream.size
    members = zip(archive.members, archive.text_sizes, column_sizes, strict=True)
    summary, note = archive.index.summary, archive.index.reference
    is_embedded = archive.carries_reference
    return Info(
        archive.name,
        archive.kind,
        archive.size,
        format=summary.format,
        codec=summary.codecs[0].name,
        blocks=summary.blocks,
        version=summary.version,
        parameters=summary.codecs[0].parameters,
        block_size=summary.block_size,
        records=summary.records,
        text_size=sum(archive.text_sizes),
        is_lossy=summary.is_lossy,
        fallback_blocks=fallback_blocks,
        column_sizes=dict(all_column_sizes),
        members=tuple(MemberInfo(*source, size, dict(sizes)) for source, size, sizes in members),
        reference=note and ReferenceInfo.of(note, is_embedded, summary.records * len(column_sizes)),
    )


def damage_in(
    path: str, codecs: Codecs, threads: int, gauge: Gauge
) -> list[DamageError | FormatError]:
    """Check every part of an archive, or parse any other file, and return what is wrong."""
    found: list[DamageError | FormatError] = []
    try:
        with open_container(path, codecs) as container:
            if isinstance(container, Archive):
                outcomes = _check_archive(container, threads)
            else:
                outcomes = container.map_records(lambda batches: None, frozenset(), threads)
            found += filter(None, gauge.following(outcomes, [container]))
    except (DamageError, FormatError) as damage:
        found.append(damage)
    return list({str(damage): damage for damage in found}.values())  # blocks share a reference


def _check_archive(archive: Archive, threads: int) -> Iterator[DamageError | None]:
    """Yield the outcome for each part of an archive: its damage, or None if it is intact."""
    index = archive.index

    def entries() -> Iterator[BlockEntry | DamageError]:
        for number in range(index.page_count):
            try:
                yield from index.page(number)
            except DamageError as damage:
                yield damage

    def check_block(entry: BlockEntry | DamageError) -> DamageError | None:
        if isinstance(entry, DamageError):
            return entry
        archive.position = entry.offset
        return _damage_found_by(lambda: archive.block_texts(entry))

    yield _damage_found_by(index.check_frame)
    for section in index.sections:
        yield _damage_found_by(functools.partial(index.check_section, section))
    if not index.section(PACKED_SECTION):
        yield _damage_found_by(archive.check_reference)
    yield from ordered_map(check_block, entries(), threads)


def _damage_found_by(check: Callable[[], object]) -> DamageError | None:
    try:
        check()
    except DamageError as damage:
        return DamageError(*damage.args)  # without the traceback, which holds the block
    return None
