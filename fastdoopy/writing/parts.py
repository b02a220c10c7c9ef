"""Makes one archive from splits that are compressed apart, with the same bytes as in one pass.

From any true record start, blocks end where they would in one pass, except that the first may start
inside such a block. So each split finishes its last block, and `join` keeps the blocks that follow
on exactly. That also exposes a wrong guess.
"""

from collections.abc import Iterable, Iterator

from fastdoopy.containers import Container
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, StoredBlock, encode_block
from fastdoopy.errors import SplitError
from fastdoopy.kernels.memory import allocate
from fastdoopy.reading.samples import Span
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import TextStream


class _Endless(TextStream):
    """It is a split's text, at its place in the whole, and without its end."""

    def __init__(self, inner: TextStream, shift: int) -> None:
        self.name, self.is_first, self.origin = inner.name, inner.is_first, inner.origin + shift
        self._inner, self._shift = inner, shift

    def read_some(self, buffer: memoryview) -> int:
        return self._inner.read_some(buffer)

    def owns(self, offset: int) -> bool:
        return self._inner.boundary is None or offset <= self._inner.boundary + self._shift


def text_size(container: Container, span: Span) -> int:
    """Measure a split of compressed frames, which cannot know where its text starts."""
    size, buffer = 0, allocate(4 << 20)
    stream = container.split_stream(span.start, span.end)
    while stream and stream.boundary is None and (count := stream.read_some(buffer)):
        size += count
    return size if stream is None or stream.boundary is None else stream.boundary


def encode_split(
    container: Container, span: Span, shift: int, settings: BlockSettings
) -> Iterator[StoredBlock]:
    """Encode a split's blocks. `shift` is the size of the text of the frames before the split."""
    if (stream := container.split_stream(span.start, span.end)) is None:
        return
    text = _Endless(stream, shift)
    for block in Cutter(text, settings.codec.columns, settings.block_size, span.format):
        extent = block.extent
        if not extent.resumes and not text.owns(extent.start):
            return
        yield encode_block([block], settings)
        if not extent.is_cut and not text.owns(extent.start + extent.size):
            return


def join(blocks: Iterable[StoredBlock], writer: ArchiveWriter, name: str) -> None:
    """Write the blocks of all splits. Raises SplitError if they do not cover the text."""
    end, is_complete = 0, True
    for block in blocks:
        if block.extent.start == end:
            writer.add(block)
            end, is_complete = end + block.input_size, block.extent.is_last
    if not is_complete:
        raise SplitError(f"{name}: a split guessed its first record wrongly")
