"""Defines the `columnar` codec, whose stream for each column lets a reader fetch only some."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fastdoopy.codecs.base import BlockCodec, EncodedBlock, Streams
from fastdoopy.codecs.columnar.bases import encode_bases, read_bases
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleWriter, Method
from fastdoopy.codecs.columnar.lengths import encode_lengths, read_counts
from fastdoopy.codecs.columnar.names import encode_names, read_names
from fastdoopy.codecs.columnar.placed import Genome, no_genome
from fastdoopy.codecs.columnar.qualities import encode_qualities, read_qualities
from fastdoopy.kernels.layout import render
from fastdoopy.records.batch import COLUMNS, Batch, Column
from fastdoopy.records.block import MARKERS, WITH_LAYOUT, Block
from fastdoopy.records.counts import Counts


class Gain(NamedTuple):
    """A gain is what a reference did for a block. With no reads placed, the block needs none."""

    placed_reads: int
    saving: int
    """The block is this many bytes smaller."""


NO_GAIN = Gain(0, 0)


class ColumnarCodec(BlockCodec):
    """The columnar codec is the default. It also reads what `columnar-max` writes."""

    name = "columnar"
    is_built_in = True
    columns = WITH_LAYOUT
    stream_names = ("names", "lengths", "bases", "qualities", "layout")
    is_thorough = False
    """It also tries the slow methods. Reading does not depend on this."""

    def encode(self, blocks: Sequence[Block]) -> list[Streams]:
        return self.encode_on(blocks, None)[0]

    def encode_on(
        self, blocks: Sequence[Block], genome: Genome | None
    ) -> tuple[list[Streams], Gain]:
        """Do as `encode` does, and place the reads on a genome wherever that makes them smaller."""
        batches = [block.batch for block in blocks]
        is_fastq = batches[0].format == "fastq"
        names = encode_names(batches, self.is_thorough)
        columns = [batch.column("bases") for batch in batches]
        bases = encode_bases(columns, is_fastq, self.is_thorough, genome)
        streams: list[Streams] = []
        for block, own_names, own_bases in zip(blocks, names, bases, strict=True):
            qualities, quality_counts = b"", None
            if is_fastq:
                column = block.batch.column("qualities")
                qualities, quality_counts = encode_qualities(column, self.is_thorough)
            streams.append(
                {
                    "names": own_names,
                    "lengths": encode_lengths(block.batch, quality_counts),
                    "bases": own_bases.stream,
                    "qualities": qualities,
                    "layout": _encode_layout(block),
                }
            )
        return streams, Gain(
            sum(own.placed_rows for own in bases), sum(own.saving for own in bases)
        )

    def decode(self, block: EncodedBlock, members: Sequence[int]) -> list[memoryview]:
        batches = self.read(block, members, frozenset(COLUMNS))
        return [
            _render(ColumnarBlock(block), member, batch)
            for member, batch in zip(members, batches, strict=True)
        ]

    def read(
        self, encoded: EncodedBlock, members: Sequence[int], columns: frozenset[str]
    ) -> list[Batch]:
        """Decode some columns of some members, without making their text."""
        if encoded.extents[0].format == "fasta":
            columns -= {"qualities"}
        needs_lengths = "bases" in columns or "qualities" in columns
        encoded.prefetch(members, columns | {"lengths"} if needs_lengths else columns)
        block = ColumnarBlock(encoded)

        def with_offsets(strings: Iterable[memoryview]) -> list[Column]:
            return list(map(Column, map(block.offsets, members), strings))

        absent = [None] * len(members)
        names = read_names(block, members) if "names" in columns else absent
        genome = encoded.genome or no_genome
        bases = with_offsets(read_bases(block, members, genome)) if "bases" in columns else absent
        qualities = (
            with_offsets(read_qualities(block, members)) if "qualities" in columns else absent
        )
        return [
            block.extents[member].batch(names[place], bases[place], qualities[place])
            for place, member in enumerate(members)
        ]

    def counts(self, encoded: EncodedBlock, member: int) -> Counts | None:
        """Return the counts that are stored for a member, or None if there are none."""
        block = ColumnarBlock(encoded)
        counts = read_counts(block.bundle(member, "lengths"), block.extents[0].format == "fastq")
        if counts:
            block.check_rows(len(counts.offsets) - 1)
            block.note_letters(memoryview(bytes(counts.bases)))
        return counts


class ColumnarMaxCodec(ColumnarCodec):
    """This codec writes the same streams, made smaller by slower methods."""

    name = "columnar-max"
    block_size = 128 << 20  # the more reads a block has, the more of them overlap
    is_thorough = True


def _encode_layout(block: Block) -> bytes:
    assert block.layout is not None
    bundle = BundleWriter()
    bundle.number(Method.STEPS)
    bundle.column(block.layout.steps, may_differ=False)
    bundle.section(block.layout.literals)
    return bundle.finish()


def _render(block: ColumnarBlock, member: int, batch: Batch) -> memoryview:
    """Rebuild a member's text from its columns and its layout."""
    extent, layout = block.extents[member], block.bundle(member, "layout")
    names, bases = batch.column("names"), batch.column("bases")
    layout.method(Method.STEPS)
    return render(
        extent.size,
        MARKERS[extent.format],
        extent.resumes,
        layout.column(),
        layout.section(),
        names.offsets,
        names.data,
        bases.offsets,
        bases.data,
        memoryview(b"") if batch.qualities is None else batch.qualities.data,
    )
