"""Makes one archive from splits that are compressed apart, with the same bytes as in one pass.

From any true record start, blocks end where they would in one pass, except that the first may start
inside such a block. So each split finishes its last block, and `join` keeps the blocks that follow
on exactly. That also exposes a wrong guess.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_container
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, StoredBlock, encode_block
from fastdoopy.errors import SplitError
from fastdoopy.kernels.memory import allocate
from fastdoopy.reading.splits import Split
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import TextStream


class Part(NamedTuple):
    """A file of blocks' streams, and those blocks without them."""

    path: str
    blocks: list[StoredBlock]


class _Endless(TextStream):
    """A split's text, at its place in the whole, and without its end."""

    def __init__(self, inner: TextStream, shift: int) -> None:
        self.name, self.is_first, self.origin = inner.name, inner.is_first, inner.origin + shift
        self._inner, self._shift = inner, shift

    def read_some(self, buffer: memoryview) -> int:
        return self._inner.read_some(buffer)

    def owns(self, offset: int) -> bool:
        return self._inner.boundary is None or offset <= self._inner.boundary + self._shift


@contextmanager
def _text_of(split: Split) -> Iterator[TextStream | None]:
    with open_container(split.path, Codecs(split.codecs)) as container:
        yield container.split_stream(split.start, split.end)


def text_size(split: Split) -> int:
    """For a split of compressed frames, which does not know where its text lies in the whole."""
    size, buffer = 0, allocate(4 << 20)
    with _text_of(split) as stream:
        while stream and stream.boundary is None and (count := stream.read_some(buffer)):
            size += count
        return size if stream is None or stream.boundary is None else stream.boundary


def compress_part(split: Split, shift: int, recipe: BlockSettings, path: str) -> Part:
    """`shift` is the size of the text of the frames before the split."""
    blocks = []
    with _text_of(split) as stream, storage.create(path, force=False) as sink:
        if stream:
            text = _Endless(stream, shift)
            for block in Cutter(text, recipe.codec.columns, recipe.block_size, split.format):
                extent = block.extent
                if not extent.resumes and not text.owns(extent.start):
                    break
                stored = encode_block([block], recipe)
                for data in stored.streams:
                    sink.write(data)
                blocks.append(replace(stored, streams=()))
                if not extent.is_cut and not text.owns(extent.start + extent.size):
                    break
    return Part(path, blocks)


def join(parts: Iterable[Part], writer: ArchiveWriter, name: str) -> None:
    end, is_complete = 0, True
    for part in parts:
        with closing(storage.open_file(part.path)) as file:
            offset = 0
            for block in part.blocks:
                size = block.entry.stored_size - block.entry.label_size
                if block.entry.extent.start == end:
                    writer.add(replace(block, streams=[file.read(offset, size)]))
                    end, is_complete = end + block.input_size, block.entry.extent.is_last
                offset += size
    if not is_complete:
        raise SplitError(f"{name}: a split guessed its first record wrongly")
