"""Makes one archive from splits that are compressed apart, with the same bytes as in one pass.

From any true record start, blocks end where they would in one pass, except that the first may start
inside such a block. So each split finishes its last block, and `contiguous_fragments` keeps the
fragments that follow on exactly. That also exposes a wrong guess.
"""

import itertools
from collections.abc import Iterable, Iterator

from fastdoopy.containers import Container
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.uc.fragments import Fragment, FragmentWriter
from fastdoopy.containers.uc.writer import BlockSettings, StoredBlock, encode_block
from fastdoopy.errors import SplitError
from fastdoopy.kernels.memory import allocate
from fastdoopy.reading.samples import Span
from fastdoopy.records.block import Block
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import TextStream
from fastdoopy.storage.joining import PartFolder


class _OpenEndedText(TextStream):
    """This is a split's text at its place in the whole, which reads on past the split's end."""

    def __init__(self, inner: TextStream, shift: int) -> None:
        self.name, self.is_first, self.origin = inner.name, inner.is_first, inner.origin + shift
        self._inner, self._shift = inner, shift

    def read_some(self, buffer: memoryview) -> int:
        return self._inner.read_some(buffer)

    def owns(self, offset: int) -> bool:
        return self._inner.boundary is None or offset <= self._inner.boundary + self._shift


def split_text_size(container: Container, span: Span) -> int:
    """Measure a split of compressed frames, which cannot know where its text starts."""
    size, buffer = 0, allocate(4 << 20)
    stream = container.split_stream(span.start, span.end)
    while stream and stream.boundary is None and (count := stream.read_some(buffer)):
        size += count
    return size if stream is None or stream.boundary is None else stream.boundary


def expected_size(container: Container, stored_size: int, settings: BlockSettings) -> int:
    """Estimate an archive's size from its first block or, if that tells nothing, as half."""
    stream = container.split_stream(0, stored_size) if isinstance(container, PlainFile) else None
    for block in Cutter(stream, settings.codec.columns, settings.block_size) if stream else ():
        return stored_size * encode_block([block], settings).entry.stored_size // len(block.text)
    return stored_size // 2


def store_split(
    container: Container, span: Span, shift: int, settings: BlockSettings, folder: PartFolder
) -> list[Fragment]:
    """Store a split's blocks. `shift` is the size of the text of the frames before the split.

    A first block that may start inside one of the split before is a fragment of its own.
    """
    if (stream := container.split_stream(span.start, span.end)) is None:
        return []
    text, size = _OpenEndedText(stream, shift), settings.block_size
    blocks = (encode_block([block], settings) for block in _own_blocks(text, span, settings))
    if (first := next(blocks, None)) is None:
        return []
    # In FASTA, the first record after a multiple may share a block with the end of a cut one.
    follows_multiple = first.extent.start // size > text.origin // size
    if text.is_first or (span.format == "fastq" and follows_multiple):
        return [_store(itertools.chain([first], blocks), folder)]
    fragments = _store([first], folder), _store(blocks, folder)
    return [each for each in fragments if each.blocks]


def _store(blocks: Iterable[StoredBlock], folder: PartFolder) -> Fragment:
    with folder.create() as file:
        writer = FragmentWriter(file)
        for block in blocks:
            writer.add(block)
    return writer.fragment


def _own_blocks(text: _OpenEndedText, span: Span, settings: BlockSettings) -> Iterator[Block]:
    """Yield the blocks in which a split's records start, and those that resume them."""
    for block in Cutter(text, settings.codec.columns, settings.block_size, span.format):
        extent = block.extent
        if not extent.resumes and not text.owns(extent.start):
            return
        yield block
        # The next block starts either with a record, or inside the one that this block has cut.
        if not extent.is_cut and not text.owns(extent.start + extent.size):
            return
        if extent.is_cut and extent.rows > 1 and not text.owns(_start_of_last_record(block)):
            return


def _start_of_last_record(block: Block) -> int:
    text = bytes(block.text)
    return block.extent.start + 1 + max(text.rfind(b"\n>"), text.rfind(b"\r>"))


def contiguous_fragments(fragments: Iterable[Fragment], name: str) -> Iterator[Fragment]:
    """Yield the fragments that make up the text. Raises SplitError if they do not cover it."""
    end, is_complete = 0, True
    for fragment in fragments:
        start = fragment.blocks[0].extent.start
        if start == end:
            yield fragment
            end += sum(block.input_size for block in fragment.blocks)
            is_complete = fragment.blocks[-1].extent.is_last
        elif start > end:
            is_complete = False
            break
    if not is_complete:
        raise SplitError(f"{name}: a split guessed its first record wrongly")
