"""Defines a block: a stretch of text that is parsed, compressed and stored as one."""

from typing import NamedTuple

from fastdoopy.kernels.grammar import Parser
from fastdoopy.records.batch import COLUMNS, Batch, Column, Format

LARGEST_BLOCK_SIZE = 512 << 20
LONGEST_RECORD = 256 << 20  # of FASTQ; in FASTA, only the text between two bases is limited
LARGEST_TEXT = 2 * LARGEST_BLOCK_SIZE + LONGEST_RECORD

MARKERS: dict[Format, int] = {"fasta": ord(">"), "fastq": ord("@")}
WITH_LAYOUT = frozenset((*COLUMNS, "layout"))


class Extent(NamedTuple):
    """An extent says where a block lies in its file's text, and how it joins its neighbours."""

    format: Format
    start: int
    size: int
    rows: int
    """It has this many records, counting one that it resumes."""
    first_record: int | None = None
    """Its first row's record has this number in the file, if that is known."""
    resumed_name: bytes | None = None
    """If it begins inside a FASTA record, that record has this name."""
    resumed_offset: int = 0
    """This many bases of that record are in earlier blocks."""
    is_cut: bool = False
    """Its last record goes on in the next block."""
    is_last: bool = False

    @property
    def resumes(self) -> bool:
        """The first row carries on a record from the block before."""
        return self.resumed_name is not None

    @property
    def records(self) -> int:
        """This many records start in the block."""
        return self.rows - self.resumes

    @property
    def records_ended(self) -> int:
        """This many records end in the block, so the next block's numbers start this much later."""
        return self.rows - self.is_cut

    def batch(self, names: Column | None, bases: Column | None, qualities: Column | None) -> Batch:
        """Return the block's batch, given its columns."""
        return Batch(
            self.format,
            self.rows,
            names,
            bases,
            qualities,
            self.first_record,
            self.resumes,
            self.resumed_offset,
            self.is_cut,
        )


class Layout(NamedTuple):
    """The layout is all the text besides its columns: markers, line ends, blanks and comments."""

    steps: memoryview
    literals: memoryview


class Block(NamedTuple):
    """A block holds one member's text, with the columns and the layout that were asked for."""

    extent: Extent
    text: memoryview
    batch: Batch
    layout: Layout | None

    @classmethod
    def parsed(
        cls, extent: Extent, text: memoryview, parser: Parser, columns: frozenset[str]
    ) -> "Block":
        """Make a block from a parser that has been run on `text`."""
        buffers = parser.result()
        name_offsets, offsets = buffers["name_offsets"].cast("q"), buffers["base_offsets"].cast("q")
        names = Column(name_offsets, buffers["names"]) if "names" in columns else None
        bases = Column(offsets, buffers["bases"]) if "bases" in buffers else None
        qualities = Column(offsets, buffers["qualities"]) if "qualities" in buffers else None
        layout = None
        if "steps" in buffers:
            layout = Layout(buffers["steps"].cast("I"), buffers["literals"])
        return cls(extent, text, extent.batch(names, bases, qualities), layout)


def member_block_size(block_size: int, members: int) -> int:
    """Return how much text each member may have in a block.

    The members share a large block, which keeps its memory the same. Less than 8 MiB each would
    compress worse than their files do alone.
    """
    return max(block_size // members, min(block_size, 8 << 20))


def run_parser(
    text: memoryview,
    format: Format,
    columns: frozenset[str],
    *,
    final: bool = True,
    resumed_name: bytes | None = None,
    stop: int = LARGEST_TEXT,
    cut: int = LARGEST_TEXT,
    longest: int = LARGEST_TEXT,
    most_rows: int = -1,
) -> Parser:
    """Parse the records that start before `stop`. See `Parser` for the rest."""
    if format == "fastq":
        parser = Parser(text, final, columns, None)
        parser.most_rows = most_rows
        parser.fastq(stop)
    else:
        # The last name is needed whenever a record is cut.
        parser = Parser(text, final, columns - {"qualities"} | {"names"}, resumed_name)
        parser.most_rows = most_rows
        parser.fasta(stop, cut, longest)
    return parser


def parse_block(text: memoryview, extent: Extent, columns: frozenset[str]) -> Block:
    """Parse a block whose extent is known. Raises ValueError if the text does not match it."""
    parser = run_parser(text, extent.format, columns, resumed_name=extent.resumed_name)
    if parser.fault or parser.rows != extent.rows:
        raise ValueError(parser.fault or f"it holds {parser.rows} records, not {extent.rows}")
    return Block.parsed(extent, text, parser, columns)
