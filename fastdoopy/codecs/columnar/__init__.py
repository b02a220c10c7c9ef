"""Defines the `columnar` codec, whose stream for each column lets a reader fetch only some.

The module for each stream is imported when a block first needs it, since most jobs need few.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fastdoopy.codecs.base import BlockCodec, EncodedBlock, Streams
from fastdoopy.records.batch import COLUMNS, Batch, Column
from fastdoopy.records.block import WITH_LAYOUT, Block

if TYPE_CHECKING:
    from fastdoopy.codecs.columnar.placed import Genome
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
        self, blocks: Sequence[Block], genome: "Genome | None"
    ) -> tuple[list[Streams], Gain]:
        """Return the streams of each member, and what the genome saved.

        Reads are placed on the genome wherever that makes them smaller.
        """
        from fastdoopy.codecs.columnar.bases import encode_bases
        from fastdoopy.codecs.columnar.layout import encode_layout
        from fastdoopy.codecs.columnar.lengths import encode_lengths
        from fastdoopy.codecs.columnar.names import encode_names
        from fastdoopy.codecs.columnar.qualities import encode_qualities

        batches = [block.batch for block in blocks]
        is_fastq = batches[0].format == "fastq"
        names = encode_names(batches, self.is_thorough)
        columns = [batch.column("bases") for batch in batches]
        bases = encode_bases(columns, is_fastq, self.is_thorough, genome)
        streams: list[Streams] = []
        for block, own_names, own_bases in zip(blocks, names, bases, strict=True):
            qualities, quality_counts = memoryview(b""), None
            if is_fastq:
                column = block.batch.column("qualities")
                qualities, quality_counts = encode_qualities(column, self.is_thorough)
            streams.append(
                {
                    "names": own_names,
                    "lengths": encode_lengths(block.batch, quality_counts),
                    "bases": own_bases.stream,
                    "qualities": qualities,
                    "layout": encode_layout(block),
                }
            )
        return streams, Gain(
            sum(own.placed_rows for own in bases), sum(own.saving for own in bases)
        )

    def decode(self, block: EncodedBlock, members: Sequence[int]) -> list[memoryview]:
        from fastdoopy.codecs.columnar.block import ColumnarBlock
        from fastdoopy.codecs.columnar.layout import render_text

        batches = self.read(block, members, frozenset(COLUMNS))
        if block.recounts:
            for member, batch in zip(members, batches, strict=True):
                if stored := self.counts(block, member):
                    stored.check_against(batch)
        return [
            render_text(ColumnarBlock(block), member, batch)
            for member, batch in zip(members, batches, strict=True)
        ]

    def read(
        self, encoded: EncodedBlock, members: Sequence[int], columns: frozenset[str]
    ) -> list[Batch]:
        """Decode some columns of some members, without making their text."""
        from fastdoopy.codecs.columnar.block import ColumnarBlock

        if encoded.extents[0].format == "fasta":
            columns -= {"qualities"}
        needs_lengths = "bases" in columns or "qualities" in columns
        encoded.prefetch(members, columns | {"lengths"} if needs_lengths else columns)
        block = ColumnarBlock(encoded)

        def with_offsets(strings: Iterable[memoryview]) -> list[Column]:
            return list(map(Column, map(block.offsets, members), strings))

        absent: Sequence[Column | None] = [None] * len(members)
        names = bases = qualities = absent
        if "names" in columns:
            from fastdoopy.codecs.columnar.names import read_names

            names = read_names(block, members)
        if "bases" in columns:
            from fastdoopy.codecs.columnar.bases import read_bases

            bases = with_offsets(read_bases(block, members, encoded.genome))
        if "qualities" in columns:
            from fastdoopy.codecs.columnar.qualities import read_qualities

            qualities = with_offsets(read_qualities(block, members))
        return [
            block.extents[member].batch(names[place], bases[place], qualities[place])
            for place, member in enumerate(members)
        ]

    def counts(self, encoded: EncodedBlock, member: int) -> "Counts | None":
        """Return the counts that are stored for a member, or None if there are none."""
        from fastdoopy.codecs.columnar.block import ColumnarBlock
        from fastdoopy.codecs.columnar.lengths import read_counts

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
