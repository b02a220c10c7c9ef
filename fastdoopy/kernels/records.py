"""Converts between columns and records that are Python objects."""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    PyUnicode_DATA,
    PyUnicode_DecodeUTF8,
    PyUnicode_IS_ASCII,
    PyUnicode_New,
    as_i64,
    as_u8,
    i64,
    load64,
    memcpy,
    p_i64,
    p_u8,
    u64,
)

from fastdoopy.kernels.memory import allocate

FIRST_ROOM = cython.declare(cython.const[i64], 64 << 10)
TOP_BITS = cython.declare(cython.const[i64], -0x7F7F7F7F7F7F7F80)  # 0x80 in each byte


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
    """This iterator gives the rows of some columns as records."""

    buffers: tuple[memoryview | None, ...]
    name_offsets: p_i64
    names: p_u8
    offsets: p_i64
    bases: p_u8
    qualities: p_u8
    has_qualities: cython.bint
    row: i64
    rows: i64

    def __init__(
        self,
        name_offsets: memoryview,
        names: memoryview,
        offsets: memoryview,
        bases: memoryview,
        qualities: memoryview | None,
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
        if not _is_ascii(self.bases, len(bases)) or (
            qualities is not None and not _is_ascii(self.qualities, len(qualities))
        ):
            raise ValueError("bases and qualities must be ASCII")

    def __iter__(self) -> "Records":
        return self

    def __next__(self) -> Record:
        if self.row == self.rows:
            raise StopIteration
        record: Record = Record.__new__(Record)
        start: i64 = self.name_offsets[self.row]
        size: i64 = self.name_offsets[self.row + 1] - start
        if _is_ascii(self.names + start, size):
            record.name = _ascii(self.names + start, size)
        else:
            record.name = PyUnicode_DecodeUTF8(
                cython.cast(cython.p_const_char, self.names + start), size, "surrogateescape"
            )
        start = self.offsets[self.row]
        size = self.offsets[self.row + 1] - start
        record.sequence = _ascii(self.bases + start, size)
        if self.has_qualities:
            record.qualities = _ascii(self.qualities + start, size)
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

    def __init__(self) -> None:
        self.buffer = allocate(0)

    @cython.cfunc
    def append(self, source: cython.p_void, size: i64) -> None:
        if self.size + size > self.room:
            self.room = max(2 * (self.size + size), FIRST_ROOM)
            larger = allocate(self.room)
            memcpy(as_u8(larger), as_u8(self.buffer), self.size)
            self.buffer, self.start = larger, as_u8(larger)
        memcpy(self.start + self.size, source, size)
        self.size += size

    @cython.cfunc
    def append_number(self, number: i64) -> None:
        self.append(cython.address(number), 8)

    def view(self) -> memoryview:
        return self.buffer[: self.size]


@cython.final
@cython.cclass
class _MemberBuffer:
    name_offsets: _Bytes
    names: _Bytes
    offsets: _Bytes
    bases: _Bytes
    qualities: _Bytes

    def __init__(self) -> None:
        self.name_offsets, self.names = _Bytes(), _Bytes()
        self.offsets, self.bases, self.qualities = _Bytes(), _Bytes(), _Bytes()
        self.name_offsets.append_number(0)
        self.offsets.append_number(0)

    @cython.cfunc
    def add(self, record: Record) -> None:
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
    """It gathers records by column. Allocating lets other threads run, so sharing needs a lock."""

    rows = cython.declare(i64, visibility="readonly")
    members: list[_MemberBuffer]
    member_count: i64
    is_fastq: cython.bint
    size: i64

    def __init__(self) -> None:
        self.members = []

    def add(self, records: object) -> int:
        """Add a record or a tuple of mates, and return about how many bytes are then held.

        Raises ValueError, and adds nothing, for records that are unlike the first or malformed.
        """
        group: tuple[Any, ...] = records if isinstance(records, tuple) else (records,)
        record: Record
        for record in group:
            self._check(record, len(group))
        if not self.members:
            self.members = [_MemberBuffer() for _ in group]
        member: _MemberBuffer
        place: i64
        for place in range(len(group)):
            member, record = self.members[place], group[place]
            member.add(record)
            self.size += len(record.name) + 2 * len(record.sequence) + 16
        self.rows += 1
        return self.size

    @cython.cfunc
    def _check(self, record: Record, member_count: i64) -> None:
        if record is None or record.name is None or record.sequence is None:
            raise TypeError("a record needs a name and a sequence")
        is_fastq: cython.bint = record.qualities is not None
        if self.member_count == 0:
            self.member_count, self.is_fastq = member_count, is_fastq
        if member_count != self.member_count:
            cause = "reads with and without mates cannot be mixed"
        elif is_fastq != self.is_fastq:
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
        members, self.members, self.rows, self.size = self.members, [], 0, 0
        member: _MemberBuffer
        columns = []
        for member in members:
            name_offsets, offsets = member.name_offsets.view(), member.offsets.view()
            qualities = member.qualities.view() if self.is_fastq else None
            names, bases = member.names.view(), member.bases.view()
            columns.append((name_offsets.cast("q"), names, offsets.cast("q"), bases, qualities))
        return columns


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_ascii(source: p_u8, size: i64) -> cython.bint:
    bits: u64 = 0
    at: i64
    if size < 8:
        for at in range(size):
            bits |= source[at]
    else:
        bits = load64(source + size - 8)
        for at in range(size // 8):
            bits |= load64(source + 8 * at)
    return bits & TOP_BITS == 0


@cython.cfunc
@cython.inline
def _ascii(source: p_u8, size: i64) -> str:
    text = PyUnicode_New(size, 127)
    memcpy(PyUnicode_DATA(text), source, size)
    return text
