"""Converts between columns and records that are Python objects."""

from collections.abc import Callable, Iterable
from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    PyUnicode_DATA,
    PyUnicode_DecodeUTF8,
    PyUnicode_IS_ASCII,
    PyUnicode_New,
    Vector,
    as_i64,
    as_u8,
    i64,
    load_vector,
    memcpy,
    p_i64,
    p_u8,
    store_vector,
    top_bits,
    u8,
)

from fastdoopy.kernels.memory import allocate

FIRST_ROOM = cython.declare(cython.const[i64], 64 << 10)


@cython.final
@cython.no_gc
@cython.freelist(8)
@cython.cclass
class Record:
    """A record has a name (its header without the marker), a sequence and, in FASTQ, qualities.

    Bytes of a name that are not UTF-8 are kept as `surrogateescape` keeps them.
    """

    name = cython.declare(str, visibility="public")
    sequence = cython.declare(str, visibility="public")
    qualities: str | None = cython.declare(str, visibility="public")

    def __init__(self, name: str, sequence: str, qualities: str | None = None) -> None:
        self.name, self.sequence, self.qualities = name, sequence, qualities

    @property
    def id(self) -> str:
        """The ID is the first word of the name."""
        return self.name.replace("\t", " ").lstrip(" ").partition(" ")[0]

    @property
    def comment(self) -> str:
        """The comment is what follows the ID."""
        return self.name.lstrip(" \t")[len(self.id) :].lstrip(" \t")

    def __getitem__(self, bases: slice) -> "Record":
        """Return a record of the same name with some of the bases, as in `record[:100]`."""
        qualities = None if self.qualities is None else self.qualities[bases]
        return Record(self.name, self.sequence[bases], qualities)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.__reduce__() == other.__reduce__()

    def __len__(self) -> int:
        return len(self.sequence)

    def __bool__(self) -> bool:
        return True  # even when it has no bases

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, (self.name, self.sequence, self.qualities)

    def __repr__(self) -> str:
        fields = [self.sequence] if self.qualities is None else [self.sequence, self.qualities]
        shown = [field if len(field) <= 60 else field[:57] + "..." for field in fields]
        return f"Record({', '.join(map(repr, [self.name, *shown]))})"


@cython.final
@cython.cclass
class Records:
    """This iterator gives the rows of some columns as records.

    If a row's bases or qualities are not ASCII, it raises what `error` makes of a message.
    """

    buffers: tuple[memoryview | None, ...]
    name_offsets: p_i64
    names: p_u8
    offsets: p_i64
    bases: p_u8
    qualities: p_u8
    has_qualities: cython.bint
    row: i64
    rows: i64
    error: Any

    def __init__(
        self,
        name_offsets: memoryview,
        names: memoryview,
        offsets: memoryview,
        bases: memoryview,
        qualities: memoryview | None,
        error: Callable[[str], Exception],
    ) -> None:
        # Views of our own, which the caller cannot release under us.
        self.buffers = tuple(
            [
                each if each is None else each[:]
                for each in (name_offsets, names, offsets, bases, qualities)
            ]
        )
        self.name_offsets = as_i64(name_offsets)
        self.names = as_u8(names)
        self.offsets = as_i64(offsets)
        self.bases = as_u8(bases)
        if qualities is not None:
            self.qualities, self.has_qualities = as_u8(qualities), True
        self.rows = len(offsets) - 1
        self.error = error

    def __iter__(self) -> "Records":
        return self

    def __next__(self) -> Record:
        if self.row == self.rows:
            raise StopIteration
        start: i64 = self.name_offsets[self.row]
        size: i64 = self.name_offsets[self.row + 1] - start
        name = _ascii(self.names + start, size)
        if name is None:
            name = PyUnicode_DecodeUTF8(
                cython.cast(cython.p_const_char, self.names + start), size, "surrogateescape"
            )
        start = self.offsets[self.row]
        size = self.offsets[self.row + 1] - start
        sequence = _ascii(self.bases + start, size)
        qualities = _ascii(self.qualities + start, size) if self.has_qualities else None
        if sequence is None or (self.has_qualities and qualities is None):
            raise self.error("bases and qualities must be ASCII")
        record: Record = Record.__new__(Record)
        record.name, record.sequence, record.qualities = name, sequence, qualities
        self.row += 1
        return record


@cython.final
@cython.cclass
class _Bytes:
    """These bytes grow at their end."""

    buffer: memoryview
    start: p_u8
    size: i64
    room: i64

    def __init__(self, room: i64) -> None:
        self.buffer, self.room = allocate(room), room
        self.start = as_u8(self.buffer)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def fits(self, size: i64) -> cython.bint:
        """Tell whether so many more bytes need no allocation."""
        return self.size + size <= self.room

    @cython.cfunc
    def grow(self, size: i64) -> None:
        """Move to a buffer with room to spare after `size` more bytes."""
        self.room = max(2 * (self.size + size), FIRST_ROOM)
        larger = allocate(self.room)
        memcpy(as_u8(larger), as_u8(self.buffer), self.size)
        self.buffer, self.start = larger, as_u8(larger)

    @cython.cfunc
    @cython.inline
    def append(self, source: cython.p_void, size: i64) -> None:
        if not self.fits(size):
            self.grow(size)
        memcpy(self.start + self.size, source, size)
        self.size += size

    @cython.cfunc
    @cython.inline
    def append_number(self, number: i64) -> None:
        """Append an i64."""
        self.append(cython.address(number), 8)

    def view(self) -> memoryview:
        return self.buffer[: self.size]


@cython.final
@cython.cclass
class _MemberBuffer:
    """This holds the columns of one member while they grow."""

    name_offsets: _Bytes
    names: _Bytes
    offsets: _Bytes
    bases: _Bytes
    qualities: _Bytes

    def __init__(self, rooms: list[int]) -> None:
        self.name_offsets, self.names, self.offsets, self.bases, self.qualities = map(_Bytes, rooms)
        self.name_offsets.append_number(0)
        self.offsets.append_number(0)

    def rooms_for_next(self) -> list[int]:
        """Return a little more than each column's size, so that the next batch's need not grow."""
        columns = self.name_offsets, self.names, self.offsets, self.bases, self.qualities
        return [len(column.view()) * 9 // 8 for column in columns]

    @cython.cfunc
    @cython.inline
    def takes_as_is(self, record: Record, is_fastq: cython.bint) -> cython.bint:
        """Tell whether a record is well formed, all ASCII, and fits with no allocation."""
        if record.name is None or record.sequence is None:
            return False
        size: i64 = len(record.sequence)
        if record.qualities is None:
            if is_fastq:
                return False
        elif not (
            is_fastq
            and len(record.qualities) == size
            and PyUnicode_IS_ASCII(record.qualities)
            and self.qualities.fits(size)
        ):
            return False
        return (
            PyUnicode_IS_ASCII(record.name)
            and PyUnicode_IS_ASCII(record.sequence)
            and self.names.fits(len(record.name))
            and self.bases.fits(size)
            and self.name_offsets.fits(8)
            and self.offsets.fits(8)
        )

    @cython.cfunc
    def add(self, record: Record) -> None:
        """Append a record that has been checked. Its name loses any blanks at its end."""
        size: i64 = len(record.name)
        name: p_u8 = cython.cast(p_u8, PyUnicode_DATA(record.name))
        if not PyUnicode_IS_ASCII(record.name):
            encoded = memoryview(record.name.encode("utf-8", "surrogateescape"))
            name, size = as_u8(encoded), len(encoded)
        while size and name[size - 1] in (ord(" "), ord("\t")):
            size -= 1
        self.names.append(name, size)
        self.name_offsets.append_number(self.names.size)
        self.bases.append(PyUnicode_DATA(record.sequence), len(record.sequence))
        self.offsets.append_number(self.bases.size)
        if record.qualities is not None:
            self.qualities.append(PyUnicode_DATA(record.qualities), len(record.qualities))


@cython.final
@cython.cclass
class RecordBuffer:
    """It gathers records by column, until they take about `batch_size` bytes.

    Allocating lets other threads run, so `add` and `take` need a lock if it is shared.
    """

    rows = cython.declare(i64, visibility="readonly")
    members: list[_MemberBuffer]
    rooms: list[list[int]]  # with which the columns of each member start
    member_count: i64
    is_fastq: cython.bint
    size: i64
    batch_size: i64
    is_busy: cython.bint
    is_closed: cython.bint

    def __init__(self, batch_size: i64) -> None:
        self.members, self.rooms, self.batch_size = [], [], batch_size

    def close(self) -> None:
        """Make `try_add` refuse every record from now on."""
        self.is_closed = True

    @cython.ccall
    def try_add(self, records: Any) -> cython.bint:
        """Add a record or a tuple of mates that needs no allocation, and tell whether it did.

        It holds the GIL throughout, and so needs no lock. It leaves the rest to `add`.
        """
        if self.is_busy or self.is_closed or not self.members or self.size >= self.batch_size:
            return False
        is_tuple: cython.bint = type(records) is tuple
        group: tuple[Any, ...] = cython.cast(tuple, records) if is_tuple else ()
        if self.member_count != (len(group) if is_tuple else 1):
            return False
        member: _MemberBuffer
        place: i64
        for place in range(self.member_count):
            member, record = self.members[place], group[place] if is_tuple else records
            if not isinstance(record, Record) or not member.takes_as_is(record, self.is_fastq):
                return False
        for place in range(self.member_count):
            self._append(place, group[place] if is_tuple else records)
        self.rows += 1
        return True

    def try_all(self, items: Iterable[Any], otherwise: Callable[[Any], object]) -> None:
        """Pass each item to `try_add` and, if that refuses it, to a function."""
        for item in items:
            if not self.try_add(item):
                otherwise(item)

    def add(self, records: object) -> bool:
        """Add a record or a tuple of mates, and tell whether the buffer is then full.

        Raises ValueError, and adds nothing, for records that are unlike the first or malformed.
        """
        group: tuple[Any, ...] = records if isinstance(records, tuple) else (records,)
        if not group:
            raise ValueError("cannot be written: it is an empty tuple")
        record: Record = group[0]
        is_fastq: cython.bint = record is not None and record.qualities is not None
        for record in group:
            self._check(record, len(group), self.is_fastq if self.member_count else is_fastq)
        self.member_count, self.is_fastq = len(group), is_fastq
        self.is_busy = True
        try:
            if not self.members:
                rooms = self.rooms or [[0] * 5] * len(group)
                self.members = [_MemberBuffer(each) for each in rooms[: len(group)]]
            for place in range(len(group)):
                self._append(place, group[place])
            self.rows += 1
        finally:
            self.is_busy = False
        return self.size >= self.batch_size

    @cython.cfunc
    @cython.inline
    def _append(self, place: i64, record: Record) -> None:
        """Add a record to one member, and its size to that of the batch."""
        member: _MemberBuffer = self.members[place]
        member.add(record)
        self.size += len(record.name) + 2 * len(record.sequence) + 16  # with two offsets

    @cython.cfunc
    def _check(self, record: Record, member_count: i64, wants_fastq: cython.bint) -> None:
        """Raise an error if a record is malformed, or unlike those that have been added."""
        if record is None or record.name is None or record.sequence is None:
            raise TypeError("a record needs a name and a sequence")
        is_fastq: cython.bint = record.qualities is not None
        if self.member_count not in (0, member_count):
            cause = "reads with and without mates cannot be mixed"
        elif is_fastq != wants_fastq:
            cause = "FASTA and FASTQ records cannot be mixed"
        elif record.qualities is not None and len(record.qualities) != len(record.sequence):
            cause = "its sequence and qualities differ in length"
        elif not PyUnicode_IS_ASCII(record.sequence) or (
            is_fastq and not PyUnicode_IS_ASCII(record.qualities)
        ):
            cause = "its sequence or qualities are not ASCII"
        else:
            if not PyUnicode_IS_ASCII(record.name):
                record.name.encode("utf-8", "surrogateescape")  # this may fail, so before any copy
            return
        raise ValueError(f"({record.name[:200]!r}) cannot be written: {cause}")

    def take(
        self,
    ) -> list[tuple[memoryview, memoryview, memoryview, memoryview, memoryview | None]]:
        """Empty it, and return each member's name offsets, names, offsets, bases and qualities."""
        empty: list[_MemberBuffer] = []
        members, self.members, self.rows, self.size = self.members, empty, 0, 0
        member: _MemberBuffer
        self.rooms = [member.rooms_for_next() for member in members]
        columns = []
        for member in members:
            name_offsets, offsets = member.name_offsets.view(), member.offsets.view()
            qualities = member.qualities.view() if self.is_fastq else None
            names, bases = member.names.view(), member.bases.view()
            columns.append((name_offsets.cast("q"), names, offsets.cast("q"), bases, qualities))
        return columns


@cython.cfunc
@cython.inline
def _ascii(source: p_u8, size: i64) -> str | None:
    """Return some bytes as a string, or None if they are not all ASCII."""
    text = PyUnicode_New(size, 127)
    return text if _copy_ascii(cython.cast(p_u8, PyUnicode_DATA(text)), source, size) else None


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _copy_ascii(target: p_u8, source: p_u8, size: i64) -> cython.bint:
    """Copy some bytes, and tell whether they are all ASCII. One pass does both."""
    at: i64 = 0
    if size < VECTOR_SIZE:
        bits: u8 = 0
        for at in range(size):
            target[at] = source[at]
            bits |= source[at]
        return bits < 0x80
    last: i64 = size - VECTOR_SIZE  # this vector may overlap the one before it
    seen: Vector = load_vector(source + last)
    store_vector(target + last, seen)
    while at < last:
        piece: Vector = load_vector(source + at)
        store_vector(target + at, piece)
        seen |= piece
        at += VECTOR_SIZE
    return top_bits(seen) == 0
