"""Records as Python objects."""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    PyUnicode_DATA,
    PyUnicode_DecodeUTF8,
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

TOP_BITS = cython.declare(cython.const[i64], -0x7F7F7F7F7F7F7F80)  # 0x80 in each byte


@cython.final
@cython.no_gc
@cython.freelist(8)
@cython.cclass
class Record:
    """A name (the header without its marker), a sequence and, in FASTQ, its qualities.

    Bytes of a name that are not UTF-8 are kept as `surrogateescape` keeps them.
    """

    name = cython.declare(str, visibility="public")
    sequence = cython.declare(str, visibility="public")
    qualities: str | None = cython.declare(str, visibility="public")

    def __init__(self, name: str, sequence: str, qualities: str | None = None) -> None:
        self.name, self.sequence, self.qualities = name, sequence, qualities

    @property
    def id(self) -> str:
        """The name up to its first blank."""
        return self.name.replace("\t", " ").partition(" ")[0]

    @property
    def comment(self) -> str:
        """The rest of the name."""
        return self.name[len(self.id) :].lstrip(" \t")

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
    """Iterates over the rows of some columns."""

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
