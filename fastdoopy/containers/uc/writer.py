"""Encodes blocks and writes them as an archive."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fastdoopy.codecs import BUILT_IN, BlockCodec, Codecs, ColumnarCodec
from fastdoopy.config.units import format_size, parse_size
from fastdoopy.containers.uc import frame
from fastdoopy.containers.uc.entry import Entry
from fastdoopy.containers.uc.index import CodecUse, IndexBuilder
from fastdoopy.errors import CodecError, CodecMissingError, UsageError
from fastdoopy.kernels.layout import same
from fastdoopy.records.batch import Format
from fastdoopy.records.block import LARGEST_BLOCK_SIZE, MARKERS, Block, parse_block, run_parser
from fastdoopy.storage import Bytes, Sink

FALLBACK = BUILT_IN["columnar"]
MOST_REASONS = 5


@dataclass(frozen=True)
class Recipe:
    """How blocks are made."""

    codec: BlockCodec
    block_size: int
    verify: bool = True
    allow_lossy: bool = False

    @classmethod
    def of(
        cls,
        codec: str | BlockCodec,
        block_size: int | str | None,
        known: Codecs,
        verify: bool = True,
        allow_lossy: bool = False,
    ) -> "Recipe":
        codec = (
            known.for_writing(codec)
            if isinstance(codec, str)
            else Codecs([codec]).for_writing(codec.name)
        )
        codec.check(compressing=True)
        size = parse_size(codec.block_size if block_size is None else block_size)
        if not 0 < size <= LARGEST_BLOCK_SIZE:
            raise UsageError(
                f"the block size must be from 1 B to {format_size(LARGEST_BLOCK_SIZE)}"
            )
        return cls(codec, size, verify or not codec.is_built_in, allow_lossy)


@dataclass(frozen=True)
class StoredBlock:
    entry: Entry
    streams: Sequence[Bytes]
    input_size: int
    is_altered: bool = False
    fallback_reason: str = ""


@dataclass(frozen=True)
class Compression:
    """What `compress` did."""

    output: str
    format: Format
    records: int
    blocks: int
    text_size: int
    stored_size: int
    fallbacks: Mapping[str, int]
    """How many blocks were stored with `columnar` instead, for each reason."""
    altered_blocks: int
    """How many blocks `allow_lossy` kept, although they do not restore their text."""


def encode_block(block: Block, recipe: Recipe) -> StoredBlock:
    try:
        return _encode(block, recipe, 0)
    except CodecError as error:
        if recipe.codec.is_built_in or isinstance(error, CodecMissingError):
            raise
        reason = str(error)
    block = parse_block(block.text, block.extent, FALLBACK.columns)
    return replace(_encode(block, Recipe(FALLBACK, recipe.block_size), 1), fallback_reason=reason)


def _encode(block: Block, recipe: Recipe, place: int) -> StoredBlock:
    codec, text, extent = recipe.codec, block.text, block.extent
    streams = codec.encode(block)
    if recipe.verify:
        restored = codec.decode([memoryview(stream) for stream in streams], extent)
        if not same(restored, text):
            rows = (
                _rows_of_stand_in(restored, block)
                if recipe.allow_lossy and not codec.is_built_in
                else 0
            )
            if not rows:
                raise CodecError(f"codec {codec.name} altered the text")
            text, extent = restored, extent._replace(size=len(restored), rows=rows)
    entry = Entry.describe(extent, place, text, streams, isinstance(codec, ColumnarCodec))
    return StoredBlock(entry, streams, block.extent.size, is_altered=text is not block.text)


def _rows_of_stand_in(text: memoryview, block: Block) -> int:
    """The records in an altered text, or 0 if it would not make sense between its neighbours."""
    extent = block.extent
    if extent.resumes or extent.is_cut or not text or text[0] != MARKERS[extent.format]:
        return 0
    parser = run_parser(text, extent.format, frozenset())
    return parser.rows if not parser.fault and (extent.is_last or text[-1] == ord("\n")) else 0


class ArchiveWriter:
    def __init__(self, sink: Sink, recipe: Recipe) -> None:
        self._sink, self._size = sink, 0
        uses = tuple(CodecUse(codec.name, codec.parameters) for codec in (recipe.codec, FALLBACK))
        self._index = IndexBuilder(uses, recipe.block_size)
        self._fallbacks: Counter[str] = Counter()
        self._altered = 0
        self._write(frame.header(recipe.codec.name))

    def add(self, block: StoredBlock) -> None:
        for part in (block.entry.label(), *block.streams):
            self._write(part)
        self._index.add(block.entry)
        self._altered += block.is_altered
        if reason := block.fallback_reason:
            has_room = reason in self._fallbacks or len(self._fallbacks) < MOST_REASONS
            self._fallbacks[reason if has_room else "other failures"] += 1

    def finish(self, output: str, format: Format) -> Compression:
        index = self._index
        self._write(index.finish(format, is_lossy=self._altered > 0))
        totals = index.records, index.blocks, index.text_size, self._size
        return Compression(output, format, *totals, dict(self._fallbacks), self._altered)

    def _write(self, data: Bytes) -> None:
        self._sink.write(data)
        self._size += len(data)
