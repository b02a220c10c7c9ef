"""Encodes blocks and writes them as an archive."""

import functools
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fastdoopy.codecs import BUILT_IN, BlockCodec, Codecs, ColumnarCodec
from fastdoopy.codecs.base import EncodedBlock
from fastdoopy.codecs.columnar import NO_GAIN, Gain
from fastdoopy.config.units import format_size, parse_size
from fastdoopy.containers.uc import frame, provenance
from fastdoopy.containers.uc.entry import BlockEntry, MemberEntry, are_in_step, checksum
from fastdoopy.containers.uc.index import CodecUse, IndexBuilder
from fastdoopy.containers.uc.placing import Placing
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.containers.uc.reference import NOTE_SECTION, PACKED_SECTION, ReferenceInfo
from fastdoopy.errors import CodecError, CodecMissingError, UsageError
from fastdoopy.kernels.layout import same
from fastdoopy.records.batch import Format
from fastdoopy.records.block import (
    LARGEST_BLOCK_SIZE,
    MARKERS,
    Block,
    Extent,
    parse_block,
    run_parser,
)
from fastdoopy.records.mates import MOST_MEMBERS
from fastdoopy.storage import Bytes, Writable

log = logging.getLogger(__name__)

FALLBACK = BUILT_IN["columnar"]
"""This codec takes a block that another fails on. It is second in an archive's list of codecs."""
MOST_REASONS = 5


@dataclass(frozen=True)
class BlockSettings:
    """Block settings say how the blocks of an archive are made."""

    codec: BlockCodec
    block_size: int
    verify: bool = True
    """Each block is decoded and compared with its text before it is written."""
    allow_lossy: bool = False
    """A block is kept even if its codec alters the text."""
    placing: Placing | None = None
    """Reads are placed in this reference, if there is one."""

    @classmethod
    def of(
        cls,
        codec: str | BlockCodec,
        block_size: int | str | None,
        known: Codecs,
        verify: bool = True,
        allow_lossy: bool = False,
    ) -> "BlockSettings":
        """Make settings from what a user gave, looking up a codec's name in `known`.

        Raises UsageError for an unknown codec or an impossible size, and CodecMissingError for a
        codec that cannot run here.
        """
        if isinstance(codec, str):
            codec = known.for_writing(codec)
        else:
            codec = Codecs([codec]).for_writing(codec.name)
        codec.check(compressing=True)
        size = parse_size(codec.block_size if block_size is None else block_size)
        if not 0 < size <= LARGEST_BLOCK_SIZE:
            raise UsageError(
                f"the block size must be from 1 B to {format_size(LARGEST_BLOCK_SIZE)}"
            )
        return cls(codec, size, verify or not codec.is_built_in, allow_lossy)

    @property
    def facts(self) -> tuple[object, ...]:
        """These plain values are equal for settings that make the same blocks."""
        reference = self.placing and (self.placing.note, self.placing.is_embedded)
        codec = self.codec.name, sorted(self.codec.parameters.items())
        return codec, self.block_size, self.verify, self.allow_lossy, reference

    def with_reference(self, known: Codecs, is_embedded: bool, threads: int) -> "BlockSettings":
        """Return the settings with the reference that the user named, if the codec can use one."""
        if not known.references.given:
            return self
        if not isinstance(self.codec, ColumnarCodec):  # but an input may need it
            log.warning("codec %s cannot use a reference, so none is stored", self.codec.name)
            return self
        return replace(self, placing=Placing.of(known, is_embedded, threads))


@dataclass(frozen=True)
class StoredBlock:
    """This is an encoded block that has yet to be given its place in an archive.

    It can be pickled.
    """

    entry: BlockEntry
    streams: Sequence[Bytes]
    """These are the streams of all members, in the order in which they are stored."""
    input_size: int
    """This much text was encoded, over all members."""
    is_altered: bool = False
    """The block decodes to another text than it was made from, as `allow_lossy` permits."""
    fallback_reason: str = ""
    """This says why the archive's own codec failed, if `columnar` was used instead."""
    gain: Gain = NO_GAIN
    """This is what a reference did for the block."""

    @property
    def extent(self) -> Extent:
        """This is the first member's extent."""
        return self.entry.extent

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"streams": [bytes(stream) for stream in self.streams]}


@dataclass(frozen=True)
class Compression:
    """This summary says what `compress` did."""

    output: str
    """The archive has this path."""
    format: Format
    """Its members are "fasta" or "fastq"."""
    records: int
    """Each member has this many records, so with mates it is the number of pairs."""
    blocks: int
    """The archive has this many blocks."""
    text_size: int
    """The members have this many bytes of text in all."""
    stored_size: int
    """The archive has this many bytes."""
    fallbacks: Mapping[str, int]
    """This many blocks were stored with `columnar` instead, for each reason."""
    altered_blocks: int
    """`allow_lossy` kept this many blocks, although they do not restore their text."""
    members: tuple[Provenance, ...]
    """These say where each member came from."""
    reference: ReferenceInfo | None = None
    """The archive was made with this reference."""
    forgone_saving: int = 0
    """A reference would have saved this many bytes, which would not have paid for its copy."""


def encode_block(blocks: Sequence[Block], settings: BlockSettings) -> StoredBlock:
    """Encode the same records of each member as one block.

    If a codec that is not built in fails on any member, all are stored with `columnar`. Raises
    UsageError if the members are too many or out of step.
    """
    _check_member_count(len(blocks))
    if len(blocks) > 1 and not are_in_step(block.extent for block in blocks):
        raise UsageError(
            "the members of a block must hold equally many whole records of one format"
        )
    try:
        return _encode(blocks, settings, codec_number=0)
    except CodecError as error:
        if settings.codec.is_built_in or isinstance(error, CodecMissingError):
            raise
        reason = str(error)
    blocks = [parse_block(block.text, block.extent, FALLBACK.columns) for block in blocks]
    stored = _encode(blocks, BlockSettings(FALLBACK, settings.block_size), codec_number=1)
    # Altered blocks before it may move its text, by more than a cluster's task can know.
    entry = stored.entry._replace(is_floating=settings.allow_lossy)
    return replace(stored, entry=entry, fallback_reason=reason)


def _check_member_count(count: int) -> None:
    if not 1 <= count <= MOST_MEMBERS:
        raise UsageError(f"an archive holds from 1 to {MOST_MEMBERS} files, not {count}")


def _encode(blocks: Sequence[Block], settings: BlockSettings, codec_number: int) -> StoredBlock:
    codec, extents = settings.codec, [block.extent for block in blocks]
    genome, gain = settings.placing.genome if settings.placing else None, NO_GAIN
    if genome and isinstance(codec, ColumnarCodec):
        streams, gain = codec.encode_on(blocks, genome())
    else:
        streams = codec.encode(blocks)
    texts, is_altered = [block.text for block in blocks], False
    if settings.verify:
        restored = _read_back(codec, EncodedBlock(extents, streams, genome, recounts=True))
        is_altered = not all(map(same, restored, texts))
        if is_altered:
            texts, extents = restored, _altered_extents(restored, extents, settings)
    in_order = [[each[name] for name in codec.stream_names] for each in streams]
    members = tuple(map(MemberEntry.describe, extents, texts, in_order))
    # FASTdoopC needs the blocks of one file bare. Mates need a label, or salvage would part them.
    is_labelled = isinstance(codec, ColumnarCodec) or len(blocks) > 1
    return StoredBlock(
        BlockEntry(members, codec_number, is_labelled),
        [stream for each in in_order for stream in each],
        sum(block.extent.size for block in blocks),
        is_altered,
        gain=gain,
    )


def _read_back(codec: BlockCodec, block: EncodedBlock) -> list[memoryview]:
    """Decode every member of a block that has just been encoded, or raise CodecError."""
    try:
        return codec.decode(block, range(len(block.extents)))
    except ValueError as error:
        raise CodecError(f"codec {codec.name} made a faulty block: {error}") from error


def _without_reference(block: StoredBlock, settings: BlockSettings) -> StoredBlock:
    """Encode a block again, as it would have been if no reference had been given."""
    if not block.gain.placed_reads:
        return block
    assert settings.placing
    codec, stored = settings.codec, iter(block.streams)
    extents = [member.extent for member in block.entry.members]
    streams = [{name: next(stored) for name in codec.stream_names} for _ in extents]
    encoded = EncodedBlock(extents, streams, settings.placing.genome)
    texts = _read_back(codec, encoded)
    if list(map(checksum, texts)) != [member.text_checksum for member in block.entry.members]:
        raise CodecError(f"codec {codec.name} altered the text")
    blocks = [parse_block(*each, codec.columns) for each in zip(texts, extents, strict=True)]
    return encode_block(blocks, replace(settings, placing=None))


def _altered_extents(
    texts: Sequence[memoryview], extents: Sequence[Extent], settings: BlockSettings
) -> list[Extent]:
    """Return the extents of texts that a codec altered, or raise CodecError if they will not do."""
    if settings.allow_lossy and not settings.codec.is_built_in:
        rows = list(map(_rows_in_altered_text, texts, extents))
        # A mate that is dropped would put all later ones out of step.
        keeps_mates = len(texts) == 1 or set(rows) == {extents[0].rows}
        if all(rows) and keeps_mates:
            return [
                extent._replace(size=len(text), rows=rows[0])
                for text, extent in zip(texts, extents, strict=True)
            ]
    raise CodecError(f"codec {settings.codec.name} altered the text")


def _rows_in_altered_text(text: memoryview, extent: Extent) -> int:
    """Count the records, or return 0 if the text would not make sense between its neighbours."""
    if extent.resumes or extent.is_cut or not text or text[0] != MARKERS[extent.format]:
        return 0
    parser = run_parser(text, extent.format, frozenset())
    ends_well = extent.is_last or text[-1] == ord("\n")
    return parser.rows if ends_well and not parser.fault else 0


class ArchiveWriter:
    """A writer stores encoded blocks in the order that they are added, and then their index.

    It works out where each block's text lies and which block is last, whatever their extents say.
    """

    def __init__(self, sink: Writable, settings: BlockSettings) -> None:
        self._sink, self._size = sink, 0
        uses = tuple(CodecUse(codec.name, codec.parameters) for codec in (settings.codec, FALLBACK))
        self._index = IndexBuilder(uses, settings.block_size)
        self._fallbacks: Counter[str] = Counter()
        self._altered = 0
        self._waiting: StoredBlock | None = None  # its label must say whether it is the last
        self._placing, self._placed_reads = settings.placing, 0
        self._balance = self._probation = None
        if placing := settings.placing:
            from fastdoopy.containers.uc.probation import Balance, Probation

            encode_again = functools.partial(_without_reference, settings=settings)
            self._balance = Balance(placing.cost)
            self._probation = Probation(self._balance, encode_again, placing.threads)
        self._write(frame.header(settings.codec.name))

    def add(self, block: StoredBlock) -> None:
        """Add the next block. Raises UsageError unless it has as many members as those before."""
        for ready in self._probation.admit(block) if self._probation else [block]:
            self._append(ready)

    def _append(self, block: StoredBlock) -> None:
        self._placed_reads += block.gain.placed_reads
        self._write_waiting(len(block.entry.members), is_last=False)
        self._waiting = block
        self._altered += block.is_altered
        if reason := block.fallback_reason:
            has_room = reason in self._fallbacks or len(self._fallbacks) < MOST_REASONS
            self._fallbacks[reason if has_room else "other failures"] += 1

    def finish(self, output: str, format: Format, members: Sequence[Provenance]) -> Compression:
        """End the archive, and say what it holds. `output` is its name, for that report.

        Raises UsageError if `members` does not fit the blocks, or cannot be stored.
        """
        _check_member_count(len(members))
        for block in self._probation.rest() if self._probation else ():
            self._append(block)
        self._write_waiting(len(members), is_last=True)
        sections: dict[bytes, Bytes] = {}
        if any(member != Provenance() for member in members):
            try:
                sections[provenance.SECTION] = provenance.pack(members)
            except (ValueError, OverflowError) as error:
                raise UsageError(f"{output}: its sources cannot be recorded: {error}") from None
        index, reference = self._index, None
        placing = self._placing if self._placed_reads else None
        if placing:
            note = placing.note._replace(placed_reads=self._placed_reads)
            reference = ReferenceInfo.of(note, placing.is_embedded, index.records * len(members))
            sections[NOTE_SECTION] = note.pack()
            if placing.is_embedded:
                sections[PACKED_SECTION] = placing.packed().data
        for part in index.finish(format, self._altered > 0, len(members), sections):
            self._write(part)
        if placing and placing.is_embedded:
            placing.packed().check_unchanged()
        return Compression(
            output,
            format,
            records=index.records,
            blocks=index.blocks,
            text_size=sum(index.text_sizes),
            stored_size=self._size,
            fallbacks=dict(self._fallbacks),
            altered_blocks=self._altered,
            members=tuple(members),
            reference=reference,
            forgone_saving=self._balance.saving if self._balance and not placing else 0,
        )

    def _write_waiting(self, member_count: int, is_last: bool) -> None:
        block, self._waiting = self._waiting, None
        if block is None:
            return
        if len(block.entry.members) != member_count:
            raise UsageError("every block of an archive must hold all of its members")
        entry = block.entry.at(self._index.text_sizes, is_last)
        self._write_block(entry, block)
        self._index.add(entry)

    def _write_block(self, entry: BlockEntry, block: StoredBlock) -> None:
        for data in (entry.label(), *block.streams):
            self._write(data)

    def _write(self, data: Bytes) -> None:
        self._sink.write(data)
        self._size += len(data)
