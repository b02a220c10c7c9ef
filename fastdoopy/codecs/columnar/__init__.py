"""The `columnar` codec: one stream for each column, so that a reader fetches only what it needs."""

from collections.abc import Mapping, Sequence

from fastdoopy.codecs.base import BlockCodec
from fastdoopy.codecs.columnar.bases import encode_bases, read_bases
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.codecs.columnar.names import encode_names, read_names
from fastdoopy.codecs.columnar.qualities import encode_qualities, read_qualities
from fastdoopy.kernels.layout import render
from fastdoopy.records.batch import COLUMNS, Batch, Column
from fastdoopy.records.block import MARKERS, WITH_LAYOUT, Block, Extent

STREAMS = ("names", "lengths", "bases", "qualities", "layout")
_EMPTY = memoryview(b"")


class ColumnarCodec(BlockCodec):
    name = "columnar"
    is_built_in = True
    columns = WITH_LAYOUT
    is_thorough = False
    """Whether it also tries the slow methods. Reading does not depend on this."""

    def encode(self, block: Block) -> list[bytes]:
        batch, layout = block.batch, block.layout
        assert layout is not None
        lengths, steps = BundleWriter(), BundleWriter()
        lengths.number(Method.LENGTHS)
        lengths.offsets(batch.column("bases").offsets)
        steps.number(Method.STEPS)
        steps.column(layout.steps, may_differ=False)
        steps.section(layout.literals)
        return [
            encode_names(batch.column("names"), self.is_thorough),
            lengths.finish(),
            encode_bases(batch.column("bases"), batch.format == "fastq", self.is_thorough),
            b"" if batch.qualities is None else encode_qualities(batch.qualities, self.is_thorough),
            steps.finish(),
        ]

    def decode(self, streams: Sequence[memoryview], extent: Extent) -> memoryview:
        by_name = dict(zip(STREAMS, streams, strict=True))
        batch = self.read(by_name, extent, frozenset(COLUMNS))
        names, bases = batch.column("names"), batch.column("bases")
        layout = BundleReader(by_name["layout"], extent.size)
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
            _EMPTY if batch.qualities is None else batch.qualities.data,
        )

    def streams_for(self, columns: frozenset[str]) -> frozenset[str]:
        """The streams that `read` needs for some columns."""
        return columns | {"lengths"} if columns - {"names"} else columns

    def read(
        self, streams: Mapping[str, memoryview], extent: Extent, columns: frozenset[str]
    ) -> Batch:
        """Decode some columns, without making the text."""
        names = bases = qualities = None
        if "names" in columns:
            size = extent.size + len(extent.resumed_name or b"")
            names = read_names(BundleReader(streams["names"], size))
        if columns - {"names"}:
            bundle = BundleReader(streams["lengths"], extent.size)
            bundle.method(Method.LENGTHS)
            offsets = bundle.offsets()
        if "bases" in columns:
            bundle = BundleReader(streams["bases"], extent.size)
            bases = Column(offsets, read_bases(bundle, offsets))
        if "qualities" in columns and extent.format == "fastq":
            bundle = BundleReader(streams["qualities"], extent.size)
            qualities = Column(offsets, read_qualities(bundle, offsets))
        if any(each is not None and len(each) != extent.rows for each in (names, bases, qualities)):
            raise ValueError("a column has the wrong number of rows")
        return extent.batch(names, bases, qualities)


class ColumnarMaxCodec(ColumnarCodec):
    name = "columnar-max"
    block_size = 128 << 20  # the more reads a block has, the more of them overlap
    is_thorough = True
