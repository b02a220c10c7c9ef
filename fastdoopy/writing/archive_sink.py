"""Writes batches as an archive."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from fastdoopy import storage
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.records import mates
from fastdoopy.records.batch import Batches
from fastdoopy.records.block import member_block_size
from fastdoopy.records.pieces import divided
from fastdoopy.records.text import clean_block, text_size
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.writing.parts import Encoder, Part, Shape, Sink

if TYPE_CHECKING:  # an output of text needs none of these
    from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings


class ArchiveEncoder(Encoder):
    """An archive encoder gathers batches into blocks, and encodes them with no parsing."""

    def __init__(self, settings: "BlockSettings") -> None:
        self.settings, self.placing = settings, settings.placing

    def prepare(self, batches: Batches) -> Batches:
        return batches

    def parts(self, prepared: Iterable[Batches], threads: int) -> Iterator[Part]:
        return ordered_map(self._encode, _regrouped(prepared, self.settings.block_size), threads)

    def sink(self, names: Sequence[str], files: Sequence[storage.Writable]) -> Sink:
        from fastdoopy.containers.uc.writer import ArchiveWriter

        return ArchiveSink(names, ArchiveWriter(files[0], self.settings), self)

    def suffix(self, name: str) -> str:
        return ".uc"

    def _encode(self, groups: list[Batches]) -> Part:
        from fastdoopy.containers.uc.writer import encode_block

        blocks = [clean_block(mates.concatenated(each)) for each in zip(*groups, strict=True)]
        extent = blocks[0].extent
        shape = Shape(extent.format, len(blocks))
        return Part(shape, extent.records, encode_block(blocks, self.settings))


def _regrouped(groups: Iterable[Batches], block_size: int) -> Iterator[list[Batches]]:
    """Gather the batches of each block, ending it as a text of those records would be cut."""
    block: list[Batches] = []
    position = 0
    for rest in (part for group in groups for part in divided(group, block_size, overlap=0)):
        if block and (block[0][0].format, len(block[0])) != (rest[0].format, len(rest)):
            yield block  # the sink will refuse the next one
            block = []
        size = member_block_size(block_size, len(rest))
        while rest[0]:
            room, stops = size - position % size, range(rest[0].rows)
            rows = bisect.bisect_left(stops, room, key=lambda stop: _text_size(rest, stop))
            block.append(tuple(batch.slice(0, rows) for batch in rest))
            taken = _text_size(rest, rows)
            position, rest = position + taken, tuple(each.slice(rows, each.rows) for each in rest)
            if taken >= room or block[-1][0].is_cut:
                yield block
                block = []
    if block:
        yield block


def _text_size(batches: Batches, stop: int) -> int:
    """Measure some rows as a block is measured: by the text of the largest member."""
    return max(text_size(batch, stop) for batch in batches)


class ArchiveSink(Sink):
    """An archive sink writes one archive of all members."""

    def __init__(self, names: Sequence[str], writer: "ArchiveWriter", encoder: Encoder) -> None:
        super().__init__(names, encoder)
        self._writer = writer

    def write(self, content: Any) -> None:
        self._writer.add(content)

    def finish(self) -> None:
        format, members = self.shape or Shape("fasta", 1)
        name, labels = self._names[0], self.encoder.member_labels
        sources = [Provenance()] * members
        if len(labels) == members > 1:
            from fastdoopy.reading.naming import named_after

            # Under the input's own names, a part of its reads could be restored over the whole.
            sources = [Provenance(named_after(name, label, format)) for label in labels]
        self._writer.finish(name, format, sources)
