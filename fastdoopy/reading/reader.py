"""`open`, and the readers that it returns."""

import copy
import functools
import itertools
import weakref
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, Self, TypeVar, overload

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.errors import UsageError
from fastdoopy.kernels.records import Record
from fastdoopy.reading.files import Files
from fastdoopy.records import mates as pairing
from fastdoopy.records.batch import COLUMNS, Batch, Format, column_set
from fastdoopy.records.pieces import arranged, whole_records
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.storage import Paths

if TYPE_CHECKING:
    import pyarrow

Item = TypeVar("Item")


class Piece(NamedTuple):
    """Part of a sequence. A k-mer or a match belongs to the piece in which it starts."""

    name: str
    offset: int
    """Where it starts in its record, in bases."""
    length: int
    """How many bases it owns."""
    sequence: str
    """Those bases, and then the overlap."""


class _Selection(ABC, Generic[Item]):
    """A range of records, or of pairs. It can be read any number of times, unless it is a pipe."""

    def __init__(self, *files: Files) -> None:
        self._files = files
        self._first = 0
        self._stop: int | None = None
        self._passes: weakref.WeakSet[Generator[Batch, None, None]] = weakref.WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the files, for its slices too. Records and batches stay valid."""
        for files in self._files:
            files.close()
        for batches in list(self._passes):
            if not batches.gi_running:  # type: ignore[attr-defined]
                batches.close()

    @functools.cached_property
    def format(self) -> Format:
        return self._files[0].format()

    def count(self) -> int:
        """How many it holds. An archive knows; anything else is read through."""
        total = self._total()
        return max(0, (total if self._stop is None else min(self._stop, total)) - self._first)

    @overload
    def __getitem__(self, key: int) -> Item: ...
    @overload
    def __getitem__(self, key: slice) -> Self: ...
    def __getitem__(self, key: int | slice) -> Item | Self:
        """One by its number from 0, or a reader of a range. An archive is not scanned for it."""
        if isinstance(key, slice):
            return self._slice(key)
        for item in (
            self._slice(slice(key, key + 1 or None)) if key >= 0 or -key <= self.count() else ()
        ):
            return item
        raise IndexError(f"{self._files[0].name} has no record {key}")

    def _slice(self, key: slice) -> Self:
        first, stop = key.start or 0, key.stop
        if key.step not in (None, 1):
            raise UsageError("a range of records cannot have a step")
        if first < 0 or (stop or 0) < 0:
            first, stop, _ = key.indices(self.count())
        part = copy.copy(self)
        part._first = self._first + first
        if stop is not None:
            part._stop = (
                self._first + stop if self._stop is None else min(self._stop, self._first + stop)
            )
        return part

    def to_arrow(self, columns: Iterable[str] | None = None) -> "pyarrow.RecordBatchReader":
        """A stream of Arrow batches, by default with every column that the format has."""
        import pyarrow

        from fastdoopy.records import arrow

        chosen = column_set(COLUMNS if columns is None else columns)
        if columns is None and self.format == "fasta":
            chosen -= {"qualities"}
        prefixes = ("", arrow.MATE) if isinstance(self, PairedReader) else ("",)
        fields = [prefix + name for prefix in prefixes for name in COLUMNS if name in chosen]
        batches = (arrow.of_batches(group, fields) for group in self._groups(chosen))
        return pyarrow.RecordBatchReader.from_batches(arrow.schema(fields), batches)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets DuckDB, Polars and pyarrow read it as a table."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    @abstractmethod
    def __iter__(self) -> Iterator[Item]: ...

    @abstractmethod
    def _groups(self, columns: frozenset[str]) -> Iterator[tuple[Batch, ...]]: ...

    def _total(self) -> int:
        return self._files[0].count()

    def _pass(
        self, files: Files, columns: frozenset[str], for_python: bool = False, records_each: int = 1
    ) -> Iterator[Batch]:
        stop = None if self._stop is None else self._stop * records_each
        batches = files.batches(columns, self._first * records_each, stop, for_python)
        self._passes.add(batches)
        return _until_closed(batches, files)


def _until_closed(batches: Iterator[Batch], files: Files) -> Iterator[Batch]:
    yield from batches
    files.check_open()  # a pass that was cut short must not look complete


class Reader(_Selection[Record]):
    """Iterates over whole records."""

    def __iter__(self) -> Iterator[Record]:
        batches = self._pass(self._files[0], frozenset(COLUMNS), for_python=True)
        return itertools.chain.from_iterable(whole_records(batches))

    def batches(
        self, columns: Iterable[str] = COLUMNS, *, overlap: int | None = None
    ) -> Iterator[Batch]:
        """Batches of whole records, with only `columns` fetched and decoded.

        With an `overlap`, even 0, a long FASTA record comes in pieces instead, so that it need
        not fit in memory. Each piece is followed by that many more of its bases.
        """
        return arranged(self._pass(self._files[0], column_set(columns)), overlap)

    def pieces(self, overlap: int = 0) -> Iterator[Piece]:
        """Every sequence, the long ones in several pieces. For k-mers, the overlap is `k - 1`."""
        for batch in self.batches(("names", "bases"), overlap=overlap):
            for row, record in enumerate(replace(batch, format="fasta"), 1):
                length = len(record) - (batch.overlap if row == batch.rows else 0)
                yield Piece(record.name, batch.offset if row == 1 else 0, length, record.sequence)

    def _groups(self, columns: frozenset[str]) -> Iterator[tuple[Batch, ...]]:
        return zip(self.batches(columns))


class PairedReader(_Selection[tuple[Record, Record]]):
    """Iterates over pairs of mates, whose names it checks. Numbers count pairs."""

    def __iter__(self) -> Iterator[tuple[Record, Record]]:
        return itertools.chain.from_iterable(itertools.starmap(zip, self._mates(COLUMNS, True)))

    def batches(self, columns: Iterable[str] = COLUMNS) -> Iterator[tuple[Batch, Batch]]:
        """Pairs of batches whose rows are mates. They always have names."""
        return self._mates(columns, False)

    def _mates(self, columns: Iterable[str], for_python: bool) -> Iterator[tuple[Batch, Batch]]:
        chosen = column_set(columns) | {"names"}
        name = " and ".join(files.name for files in self._files)
        if len(self._files) == 1:
            return pairing.separated(
                whole_records(self._pass(self._files[0], chosen, for_python, 2)), name, self._first
            )
        firsts, seconds = (
            whole_records(self._pass(files, chosen, for_python)) for files in self._files
        )
        return pairing.in_step(firsts, seconds, name, self._first)

    _groups = batches

    def _total(self) -> int:
        counts = [files.count() for files in self._files]
        return pairing.count_pairs(counts, " and ".join(files.name for files in self._files))


@overload
def open(
    inputs: Paths,
    *,
    interleaved: Literal[False] = False,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
) -> Reader: ...
@overload
def open(
    inputs: Paths,
    mates: Paths | None = None,
    *,
    interleaved: bool = False,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
) -> PairedReader: ...
def open(
    inputs: Paths,
    mates: Paths | None = None,
    *,
    interleaved: bool = False,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
) -> Reader | PairedReader:
    """Read FASTA or FASTQ from any container, recognised by its content.

    Several paths, a folder or a glob are one input. With `mates`, or if `interleaved`, the reader
    gives pairs. `codecs` are looked at first when an archive names its codec.
    """
    pairing.check_one_source(interleaved, mates is not None)
    known, threads = Codecs(codecs), thread_count(threads)
    sides = [
        Files(storage.expand(paths), known, threads)
        for paths in (inputs, mates)
        if paths is not None
    ]
    return PairedReader(*sides) if interleaved or mates is not None else Reader(*sides)
