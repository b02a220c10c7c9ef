"""Encodes the stream of a block's layout, and makes its text again."""

from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleWriter, Method
from fastdoopy.kernels.layout import render
from fastdoopy.records.batch import Batch
from fastdoopy.records.block import MARKERS, Block


def encode_layout(block: Block) -> memoryview:
    """Return the stream of one member's layout."""
    assert block.layout is not None
    bundle = BundleWriter()
    bundle.number(Method.STEPS)
    bundle.column(block.layout.steps, may_differ=False)
    bundle.section(block.layout.literals)
    return bundle.finish()


def render_text(block: ColumnarBlock, member: int, batch: Batch) -> memoryview:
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
