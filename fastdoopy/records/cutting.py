"""Cuts a text, or a split of it, into parsed blocks."""

from collections.abc import Iterator

from fastdoopy.errors import SplitError
from fastdoopy.kernels.grammar import Parser, find_line
from fastdoopy.records.batch import Column, Format
from fastdoopy.records.block import LARGEST_TEXT, LONGEST_RECORD, MARKERS, Block, Extent, run_parser
from fastdoopy.records.detection import detect_format
from fastdoopy.records.residues import colour_space_hint, refuse_digits
from fastdoopy.records.window import TextStream, Window

LEAST_LOOKAHEAD = 16 << 10
GUESS_EVIDENCE = 1 << 10  # the records in this much text must parse for a guess to be taken
MOST_TRIALS = 2000  # one quality line in 50 starts with @ in a wrapped megabase read
SKIP_SIZE = 1 << 20
MOST_LINES = 8_000_000  # in a record and what follows it; each takes memory, even a blank one


class Cutter:
    """A cutter iterates over the blocks of a stream, with `columns` parsed.

    A block ends at the first record start from a multiple of `block_size` on. A FASTA record
    longer than that is cut there instead. Only a stream that starts a file can do without `format`.
    """

    def __init__(
        self,
        stream: TextStream,
        columns: frozenset[str],
        block_size: int,
        format: Format | None = None,
    ) -> None:
        self._stream, self._window = stream, Window(stream)
        self._columns, self._block_size = columns, block_size
        self.format = format or detect_format(self._window)
        self._lookahead = LEAST_LOOKAHEAD
        self._parsed: tuple[Extent, Parser] | None = None  # of a block that is yet to be passed
        self._next = stream.resumption or Extent(self.format, 0, 0, 0, 0)

    def __iter__(self) -> Iterator[Block]:
        next_resumption = self._stream.next_resumption
        if not self._stream.is_first and not self._stream.resumption:
            self._skip_to_first_record()
            self._next = Extent(self.format, self._window.start, 0, 0, self._stream.records_before)
        while not self.is_at_end() and (self._next.resumes or self._owns_next()):
            if next_resumption and self._window.start >= next_resumption.start:
                break
            yield self._next_block()
        if next_resumption and next_resumption != self._next._replace(first_record=None):
            raise SplitError(
                f"{self._stream.name}: its .fai index does not fit it, and may be stale"
            )

    def following(self) -> Iterator[Block]:
        """After the split's own blocks, yield the rest of a record that it has cut."""
        while self._next.resumes:
            yield self._next_block()

    @property
    def lines_passed(self) -> int:
        """The blocks so far have held this many lines."""
        return self._window.lines_passed

    def is_at_end(self) -> bool:
        """Tell whether all of the text has been passed."""
        return not self._window.peek(1)[0]

    def peek_rows(self, rows: int, size: int) -> Block:
        """Parse up to `rows` whole records, which take about `size` bytes, and do not pass them.

        Only the first may start beyond the size of a block. To cut a text so, call this and
        `advance` in turn.
        """
        text, is_all, parser = self._parse(size + size // 64, self._block_size, LARGEST_TEXT, rows)
        if not parser.rows:  # the text before the first record is longer than a block
            text, is_all, parser = self._parse(size, LONGEST_RECORD, LARGEST_TEXT, most_rows=1)
        return self._block(text, is_all, parser)

    def advance(self) -> None:
        """Pass the block that was parsed last."""
        assert self._parsed
        (extent, parser), self._parsed = self._parsed, None
        self._window.advance(parser.at, parser.lines)
        self._next = _following(extent, parser)

    def _to_boundary(self) -> int:
        """Return how far into the window the next split's records may start."""
        boundary = self._stream.boundary
        return LARGEST_TEXT if boundary is None else boundary + 1 - self._window.start

    def _owns_next(self) -> bool:
        return self._to_boundary() > 0

    def _next_block(self) -> Block:
        cut = self._block_size - self._window.start % self._block_size
        next_resumption = self._stream.next_resumption
        if next_resumption and next_resumption.start > self._window.start:
            cut = min(cut, next_resumption.start - self._window.start)
        reach = cut if self._next.resumes else min(cut, self._to_boundary())
        text, is_all, parser = self._parse(reach, cut, cut)
        if self.format == "fastq" and parser.at >= self._to_boundary():
            self._check_next_split(parser.at)
        block = self._block(text, is_all, parser)
        self.advance()
        return block

    def _block(self, text: memoryview, is_all: bool, parser: Parser) -> Block:
        extent = self._next._replace(
            size=parser.at,
            rows=parser.rows,
            is_cut=parser.is_cut,
            is_last=is_all and parser.at == len(text),
        )
        block = Block.parsed(extent, text[: parser.at], parser, self._columns)
        is_being_stored = block.layout is not None
        if parser.has_symbols and not is_being_stored:
            refuse_digits(self._stream.name, block.batch)
        self._parsed = extent, parser
        return block

    def _parse(
        self, reach: int, stop: int, cut: int, most_rows: int = -1
    ) -> tuple[memoryview, bool, Parser]:
        """Parse from the start of the window, at first with `reach` bytes and a little more."""
        most = LONGEST_RECORD + (max(0, stop - reach) if most_rows >= 0 else 0)
        if self.format == "fasta":
            most += self._block_size
        while True:
            text, is_all = self._window.peek(reach + self._lookahead)
            parser = run_parser(
                text,
                self.format,
                self._columns,
                final=is_all,
                resumed_name=self._next.resumed_name,
                stop=min(stop, self._to_boundary()),  # reading on may have found the boundary
                cut=cut,
                longest=self._block_size,
                most_rows=most_rows,
            )
            if parser.lines > self._block_size + MOST_LINES:
                raise self._window.error(
                    parser.lines, f"a record, or a gap between two, is over {MOST_LINES:,} lines"
                )
            if not parser.starved:
                break
            if self._lookahead >= most:
                raise self._window.error(
                    parser.lines, f"a record or line is over {LONGEST_RECORD >> 20} MiB long"
                )
            self._lookahead = min(most, 8 * self._lookahead)
            del text, parser  # before their larger successors are made
        if parser.fault:
            raise self._window.error(parser.lines, parser.fault + colour_space_hint(text))
        # The next block will probably need about as much, unless it is more of a chromosome.
        self._lookahead = max(LEAST_LOOKAHEAD, 0 if parser.is_cut else self._lookahead * 7 // 8)
        return text, is_all, parser

    def _skip_to_first_record(self) -> None:
        size = LEAST_LOOKAHEAD
        while True:
            text, is_all = self._window.peek(size)
            found = find_line(text, 1, MARKERS[self.format])
            if found < len(text) or is_all:
                break
            self._window.advance(size - 1)
            if self.format == "fasta" and not self._owns_next():
                return
            size = min(8 * size, SKIP_SIZE)
        if self.format == "fastq":
            found = self._guess(found)
            if found >= self._to_boundary():
                self._check_next_split(found)
        self._window.advance(found)

    def _guess(self, start: int) -> int:
        """Return the first place in the window from `start` where FASTQ records seem to begin.

        It depends on the text from `start - 1` alone, so the split before can repeat it.
        """
        lookahead = 4 * GUESS_EVIDENCE
        for _ in range(MOST_TRIALS):
            text, is_all = self._window.peek(start + lookahead)
            candidate = find_line(text, start, MARKERS["fastq"])
            trial = run_parser(
                text[candidate:], "fastq", frozenset(), final=is_all, stop=GUESS_EVIDENCE
            )
            if trial.starved and lookahead < LONGEST_RECORD:
                lookahead *= 8
            elif trial.fault:
                start = candidate + 1
            else:
                return candidate
        raise self._misled()

    def _check_next_split(self, record_start: int) -> None:
        if self._guess(self._to_boundary()) != record_start:
            raise self._misled()

    def _misled(self) -> SplitError:
        return SplitError(
            f"{self._stream.name}: quality lines look like headers where two splits meet; "
            "read the file as one split, or compress it first"
        )


def _following(extent: Extent, parser: Parser) -> Extent:
    """Return the extent, still empty, of the block after the one that `parser` has read."""
    number = extent.first_record
    if number is not None:
        number += extent.records_ended
    following = Extent(extent.format, extent.start + extent.size, 0, 0, number)
    if not extent.is_cut:
        return following
    buffers = parser.result()
    name = Column(buffers["name_offsets"].cast("q"), buffers["names"])[-1]
    last_start, last_end = buffers["base_offsets"].cast("q")[-2:]
    offset = last_end - last_start + (extent.resumed_offset if extent.rows == 1 else 0)
    return following._replace(resumed_name=name, resumed_offset=offset)
