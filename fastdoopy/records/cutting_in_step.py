"""Cuts the texts of a sample into blocks that hold the same records of each."""

from collections.abc import Iterator, Sequence

from fastdoopy.errors import FormatError
from fastdoopy.records.block import LARGEST_TEXT, Block, member_block_size
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.mates import missing_mate
from fastdoopy.records.window import TextStream
from fastdoopy.runtime.parallel import ordered_map


class SampleCutter:
    """A sample cutter gives a block for each member at a time, with the same records in each.

    Where a block ends depends on the texts alone. A single text is cut as `Cutter` cuts it.
    """

    def __init__(
        self, streams: Sequence[TextStream], columns: frozenset[str], block_size: int, name: str
    ) -> None:
        block_size = member_block_size(block_size, len(streams))
        if len(streams) > 1:
            columns |= {"names"}  # by which the mates are checked
        self._cutters = [Cutter(stream, columns, block_size) for stream in streams]
        self._block_size, self._name = block_size, name
        self.format = self._cutters[0].format

    def blocks(self, threads: int) -> Iterator[tuple[Block, ...]]:
        """Yield the blocks, or raise FormatError if the members differ in length or format."""
        if len(self._cutters) == 1:
            yield from zip(self._cutters[0])
            return
        rows, sizes, passed = LARGEST_TEXT, [self._block_size] * len(self._cutters), 0
        while not all(cutter.is_at_end() for cutter in self._cutters):
            blocks = self._next_blocks(rows, sizes, threads)
            counts = [block.extent.rows for block in blocks]
            if 0 in counts and any(counts):
                raise missing_mate(self._name, counts.index(0), passed)
            if len({block.extent.format for block in blocks}) > 1:
                raise FormatError(self._name, None, "one mate is FASTA and the other FASTQ")
            for cutter in self._cutters:
                cutter.advance()
            yield blocks
            # Asking for a few rows fewer than would fit spares parsing the other members again.
            largest, passed = max(block.extent.size for block in blocks), passed + counts[0]
            rows = max(1, counts[0] * (self._block_size - self._block_size // 64) // largest)
            sizes = [block.extent.size * rows // max(1, counts[0]) for block in blocks]

    def _next_blocks(self, rows: int, sizes: Sequence[int], threads: int) -> tuple[Block, ...]:
        """Parse `rows` records of each member, or as many as every member's block can hold."""

        def parse(member: int) -> Block:
            return self._cutters[member].peek_rows(rows, sizes[member])

        # On a few cores, the threads that encode keep them all busy anyway.
        at_once = max(1, min(len(sizes), threads // 2))
        blocks = list(ordered_map(parse, range(len(sizes)), at_once))
        fewest = min(block.extent.rows for block in blocks)
        for member, block in enumerate(blocks):
            if block.extent.rows > fewest > 0:
                blocks[member] = self._cutters[member].peek_rows(fewest, block.extent.size)
        return tuple(blocks)
