"""Hands out the records and batches of a read set."""

import functools
import itertools
import weakref
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Self, TypeVar, cast, overload

from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.config.units import format_count
from fastdoopy.errors import FastdoopyError, FormatError, NotFoundError
from fastdoopy.kernels.records import Record
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Request
from fastdoopy.records.batch import COLUMNS, Batch, Batches, Format, column_set
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.storage import Path, Paths

if TYPE_CHECKING:
    from typing import TypedDict, Unpack

    import pyarrow

    from fastdoopy.reading.selection.lookup import RegionLookup

    class _Decoding(TypedDict, total=False):
        """These keywords of `open` have no bearing on what kind of reader it returns."""

        threads: int | None
        codecs: Iterable[BlockCodec]
        reference: Path | None


Item = TypeVar("Item")
Group = TypeVar("Group")


class Piece(NamedTuple):
    """A piece is part of a sequence. A k-mer or a match belongs to the piece in which it starts."""

    name: str
    offset: int
    """The piece starts this many bases into its record."""
    length: int
    """The piece owns this many bases."""
    sequence: str
    """These are its own bases, and then the overlap."""


class Readable(Generic[Item, Group]):
    """Readers and splits give records and batches or, where there are mates, tuples of them."""

    def __init__(self, read_set: ReadSet, threads: int = 1) -> None:
        self.read_set, self._threads = read_set, threads

    def __iter__(self) -> Iterator[Item]:
        """Iterate over whole records."""
        groups = self._pass(Request(frozenset(COLUMNS), None, self._threads, for_records=True))
        records = (each[0] if len(each) == 1 else zip(*each, strict=True) for each in groups)
        return itertools.chain.from_iterable(records)  # type: ignore[arg-type]

    def batches(
        self, columns: Iterable[str] = COLUMNS, *, overlap: int | None = None
    ) -> Iterator[Group]:
        """Iterate over batches, which is the fast way to read.

        >>> bases = sum(len(batch.bases.data) for batch in reader.batches(["bases"]))

        Args:
            columns: Only these of "names", "bases" and "qualities" are fetched and decoded.
            overlap: With one, even 0, a long FASTA record comes in pieces, so that it need not fit
                in memory. Each piece is followed by that many more of its bases.

        Returns:
            The batches in order or, where there are mates, tuples of a batch for each member.

        Raises:
            UsageError: A column is unknown, or the overlap is negative.
            FormatError: The input has a bad record, which the iteration has reached.
        """
        groups: Iterator[Any] = self._pass(Request(column_set(columns), overlap, self._threads))
        return (batches[0] if len(batches) == 1 else batches for batches in groups)

    def pieces(self, overlap: int = 0) -> Iterator[Piece]:
        """Iterate over every sequence, the long ones in pieces, so that none need fit in memory.

        >>> for piece in reader.pieces(overlap=k - 1):
        ...     print(piece.name, piece.offset, piece.sequence[:k])

        Args:
            overlap: Each piece is followed by this many more bases of its record. With `k - 1`,
                every k-mer lies whole in the piece where it starts.

        Raises:
            UsageError: The overlap is negative.
        """
        request = Request(frozenset({"names", "bases"}), overlap, self._threads)
        for batch in itertools.chain.from_iterable(self._pass(request)):
            for row, record in enumerate(replace(batch, format="fasta"), 1):
                length = len(record) - (batch.overlap if row == batch.rows else 0)
                yield Piece(record.name, batch.offset if row == 1 else 0, length, record.sequence)

    def count(self) -> int:
        """Count the records, or pairs. Only an archive can say without being read through."""
        return self.read_set.count(self._threads)

    @functools.cached_property
    def _shape(self) -> tuple[Format, int]:
        return self.read_set.shape()

    @property
    def format(self) -> Format:
        """The format is "fasta" or "fastq", as in the first file that has any records."""
        return self._shape[0]

    @property
    def members(self) -> int:
        """Records come this many at a time: 1 without mates, 2 for pairs, and up to 4."""
        return self._shape[1]

    def to_arrow(self, columns: Iterable[str] | None = None) -> "pyarrow.RecordBatchReader":
        """Return the records as a stream of Arrow batches, with a row for each read or pair.

        >>> table = reader.to_arrow(["names", "bases"]).read_all()

        Args:
            columns: These are among "names", "bases" and "qualities". By default, they are all
                that the format has.

        Raises:
            UsageError: A column is unknown.
        """
        import pyarrow

        from fastdoopy.records import arrow

        own = COLUMNS if self.format == "fastq" else ("names", "bases")
        chosen = column_set(own if columns is None else columns)
        prefixes = arrow.PREFIXES[: self.members]
        fields = [prefix + name for prefix in prefixes for name in COLUMNS if name in chosen]

        def converted() -> Iterator[pyarrow.RecordBatch]:
            for batches in self._pass(Request(chosen, None, self._threads)):
                if columns is None and batches[0].format != self.format:
                    name = self.read_set.samples[batches[0].source].name
                    raise FormatError(name, None, "FASTA and FASTQ inputs cannot be joined")
                yield arrow.of_batches(batches, fields)

        return pyarrow.RecordBatchReader.from_batches(arrow.schema(fields), converted())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Let DuckDB, Polars and pyarrow read it as a table."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def _pass(self, request: Request) -> Generator[Batches, None, None]:
        return _with_equal_members(self.read_set.map(None, request), self.read_set)


def _with_equal_members(
    groups: Iterable[Batches], reads: ReadSet
) -> Generator[Batches, None, None]:
    """Refuse a sample that has more or fewer members than those before it."""
    members = 0
    for batches in groups:
        members = members or len(batches)
        if len(batches) != members:
            name = reads.samples[batches[0].source].name
            cause = f"it has {len(batches)} files in step, but the inputs before it have {members}"
            raise FormatError(name, None, cause)
        yield batches


class Reader(Readable[Item, Group]):
    """A reader gives the records of the files that `fastdoopy.open` was given.

    It can be read any number of times, unless it reads a pipe, and it is indexed and sliced as a
    list is.

    >>> with fastdoopy.open("reads.uc") as reader:
    ...     first, named, some = reader[0], reader["read7"], list(reader[1000:2000])
    """

    def __init__(self, read_set: ReadSet, threads: int) -> None:
        super().__init__(read_set, threads)
        self._passes: weakref.WeakSet[Generator[Batches, None, None]] = weakref.WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the files, for its slices too. Records and batches stay valid."""
        self.read_set.files.close()
        vars(self).pop("_regions", None)  # with the blocks that it keeps
        for groups in list(self._passes):
            if not groups.gi_running:  # type: ignore[attr-defined]
                groups.close()

    def __repr__(self) -> str:
        reads = self.read_set
        facts = [repr(reads.name), *(["interleaved"] if reads.samples[0].is_interleaved else [])]
        # Anything that is not in an index would have to be read, and a pipe could block.
        with suppress(FastdoopyError, OSError):
            if not reads.has_pipe:
                facts.append(self.format.upper() + f" x {self.members}" * (self.members > 1))
                if reads.is_indexed():
                    facts.append(
                        format_count(self.count(), "pair" if self.members > 1 else "record")
                    )
        if reads.has_range:
            facts.append(f"[{reads.first}:{'' if reads.stop is None else reads.stop}]")
        return f"<fastdoopy.Reader {', '.join(facts)}>"

    @overload
    def __getitem__(self, key: int | str) -> Item: ...
    @overload
    def __getitem__(self, key: slice) -> Self: ...
    def __getitem__(self, key: int | str | slice) -> Item | Self:
        """Return a record by its number from 0 or by its ID, or a reader of a range.

        An archive is entered through its index or its names; anything else is read from its start.

        Raises:
            IndexError: No record has that number.
            NotFoundError: No record has that ID. Of several that have it, the first is returned.
        """
        if isinstance(key, str):
            from fastdoopy.reading.selection.names import encoded, find_record

            batches = find_record(self.read_set, encoded(key), self._threads)
            return self._item([next(iter(batch)) for batch in batches])
        if isinstance(key, slice):
            return self._slice(key)
        number = key + self.count() if key < 0 else key
        if number >= 0:
            for item in self._slice(slice(number, number + 1)):
                return item
        raise IndexError(f"{self.read_set.name} has no record {key}")

    def __contains__(self, key: object) -> bool:
        """Tell whether a record has some ID, or whether a record or a pair is among its own."""
        if not isinstance(key, str):
            return any(key == item for item in self)
        with suppress(NotFoundError):
            return bool(self[key])
        return False

    def region(self, region: str, start: int | None = None, stop: int | None = None) -> Item:
        """Return a part of a record, as a record that is named after the region.

        >>> reader.region("chr1:1,001-1,100").sequence == reader.region("chr1", 1000, 1100).sequence
        True

        Args:
            region: This is a region as samtools reads it or, with `start` or `stop`, an ID.
            start: The part starts here, counting from 0.
            stop: The part ends before this, or else with its record.

        Raises:
            NotFoundError: No record has the region's ID.
            UsageError: The region is malformed or ambiguous.
        """
        return self._item(self._regions.records(region, start, stop))

    @functools.cached_property
    def _regions(self) -> "RegionLookup":
        from fastdoopy.reading.selection.lookup import RegionLookup

        return RegionLookup(self.read_set, self._threads)

    def _item(self, records: list[Record]) -> Item:
        return cast(Item, records[0] if len(records) == 1 else tuple(records))

    def _slice(self, key: slice) -> Self:
        part = type(self)(self.read_set.slice(key, self._threads), self._threads)
        part._passes = self._passes
        return part

    def _pass(self, request: Request) -> Generator[Batches, None, None]:
        groups = self.read_set.map(None, request)
        self._passes.add(groups)
        yield from _with_equal_members(groups, self.read_set)
        # A pass that was cut short must not look complete.
        self.read_set.files.check_open(self.read_set.name)


@overload
def open(
    inputs: Paths, *, interleaved: Literal[False] = False, **options: "Unpack[_Decoding]"
) -> Reader[Record, Batch]: ...
@overload
def open(
    inputs: Paths,
    mates: Paths | None = None,
    *more_mates: Paths,
    interleaved: bool = False,
    **options: "Unpack[_Decoding]",
) -> Reader[tuple[Record, ...], Batches]: ...
def open(
    inputs: Paths,
    mates: Paths | None = None,
    *more_mates: Paths,
    interleaved: bool = False,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
    reference: Path | None = None,
) -> Reader[Any, Any]:
    """Open FASTA or FASTQ in any container, which is recognised by its content.

    >>> for read, mate in fastdoopy.open("R1.fq.gz", "R2.fq.gz"):
    ...     print(read.id, len(mate))

    Args:
        inputs: Several paths, a folder or a glob are read one after another.
        mates: These files hold the mates of those reads, whose names are then checked.
        more_mates: These hold a third and a fourth member, such as index reads.
        interleaved: Each read is followed by its mate.
        threads: By default, every core that the process may use decodes.
        codecs: These are looked at first when an archive names its codec.
        reference: This FASTA file is read if an archive's reference is not otherwise found.

    Returns:
        A reader of records or, with mates or from the archive of a sample, of tuples of them.

    Raises:
        StorageError: An input does not exist, or holds no sequences.
        UsageError: The mates do not fit the inputs, or the number of threads is out of range.
    """
    reads = ReadSet.of(
        inputs,
        mates,
        *more_mates,
        interleaved=interleaved,
        codecs=Codecs(codecs, reference),
        keeps_files=True,
    )
    return Reader(reads, thread_count(threads))
