"""Puts text together again from its columns and layout."""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    ACTION_MASK,
    BASES,
    COUNT_SHIFT,
    CRLF,
    ENDING_MASK,
    HEADER,
    LF,
    LITERAL,
    PLUS,
    PLUS_NAME,
    QUALITIES,
    address,
    as_i64,
    as_u8,
    as_u32,
    i64,
    memcmp,
    memcpy,
    p_i64,
    p_u8,
    p_u32,
    u8,
    u32,
)

from fastdoopy.kernels.memory import allocate

CLEAN_FASTA = (HEADER | LF, BASES | LF)
CLEAN_FASTQ = (HEADER | LF, BASES | LF, PLUS | LF, QUALITIES | LF)
UNENDED_BASES = BASES

# The columns of one member. `offsets` are those of its bases and of its qualities.
Member: Any = cython.struct(
    name_offsets=p_i64, names=p_u8, offsets=p_i64, bases=p_u8, qualities=p_u8
)


def render(
    size: i64,
    marker: u8,
    resumes: cython.bint,
    steps: memoryview,
    literals: memoryview,
    name_offsets: memoryview,
    names: memoryview,
    offsets: memoryview,
    bases: memoryview,
    qualities: memoryview,
) -> memoryview:
    """Return the `size` bytes of text that the u32 `steps` of a layout describe (docs/format.md).

    `marker` starts each header, and `resumes` says that the text starts inside the first row.
    `literals` are the u8 that belong to no column. The qualities, which are empty for FASTA, have
    the same `offsets` as the bases. The caller must have checked that offsets suit their columns.
    """
    text = allocate(size)
    out: p_u8 = as_u8(text)
    step_at: p_u32 = as_u32(steps)
    literal_at: p_u8 = as_u8(literals)
    name_offset_at: p_i64 = as_i64(name_offsets)
    name_at: p_u8 = as_u8(names)
    offset_at: p_i64 = as_i64(offsets)
    base_at: p_u8 = as_u8(bases)
    quality_at: p_u8 = as_u8(qualities)
    step_count: i64 = len(steps)
    literals_left: i64 = len(literals)
    rows: i64 = len(offsets) - 1
    has_qualities: cython.bint = len(qualities) == len(bases)
    if resumes and rows == 0:
        raise ValueError("the layout resumes a record that is not there")

    row: i64 = 0 if resumes else -1
    base: i64 = 0
    quality: i64 = 0
    row_end: i64 = offset_at[1] if resumes else 0
    written: i64 = 0
    done: i64 = 0
    source: p_u8
    with cython.nogil:
        while done < step_count:
            step: u32 = step_at[done]
            action: u32 = step & ACTION_MASK
            count: i64 = step >> COUNT_SHIFT
            ending: u32 = step & ENDING_MASK
            prefix: u8 = 0
            if action == BASES:
                count = count or row_end - base
                source = base_at + base
                base += count
            elif action == QUALITIES and has_qualities:
                count = count or row_end - quality
                source = quality_at + quality
                quality += count
            elif action == HEADER and row + 1 < rows:
                row += 1
                row_end = offset_at[row + 1]
                prefix, source = marker, name_at + name_offset_at[row]
                count = name_offset_at[row + 1] - name_offset_at[row]
            elif action == PLUS:
                prefix, source, count = ord("+"), out, 0
            elif action == PLUS_NAME and row >= 0:
                prefix, source = ord("+"), name_at + name_offset_at[row]
                count = name_offset_at[row + 1] - name_offset_at[row]
            elif action == LITERAL and count <= literals_left:
                source = literal_at
                literal_at += count
                literals_left -= count
            else:
                break
            needed: i64 = (prefix != 0) + count + (ending != 0) + (ending == CRLF)
            if base > row_end or quality > row_end or written + needed > size:
                break
            if prefix:
                out[written] = prefix
                written += 1
            if count:
                memcpy(out + written, source, count)
                written += count
            if ending > LF:
                out[written] = ord("\r")
                written += 1
            if ending in (LF, CRLF):
                out[written] = ord("\n")
                written += 1
            done += 1
    if done < step_count or written < size:
        raise ValueError("the layout does not fit the columns")
    return text


def render_clean(
    size: i64, marker: u8, rows: i64, members: list[tuple[memoryview, ...]]
) -> memoryview:
    """Return the clean text of the first row of each member, then of the second, and so on.

    A member is the last five buffers that `render` takes, and has qualities if `marker` is "@".
    The caller must have checked that each has `rows` rows, whose text adds up to `size`.
    """
    text, table = allocate(size), allocate(cython.sizeof(Member) * len(members))
    first: cython.pointer[Member] = cython.cast(cython.pointer[Member], address(table))
    count: i64 = len(members)
    place: i64
    for place in range(count):
        name_offsets, names, offsets, bases, qualities = members[place]
        first[place] = Member(
            as_i64(name_offsets), as_u8(names), as_i64(offsets), as_u8(bases), as_u8(qualities)
        )
    out: p_u8 = as_u8(text)
    row: i64
    with cython.nogil:
        for row in range(rows):
            for place in range(count):
                member: Member = first[place]
                out[0] = marker
                out = _write_line(out + 1, member.names, member.name_offsets + row)
                out = _write_line(out, member.bases, member.offsets + row)
                if marker == ord("@"):
                    out[0], out[1] = ord("+"), ord("\n")
                    out = _write_line(out + 2, member.qualities, member.offsets + row)
    return text


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_line(out: p_u8, data: p_u8, bounds: p_i64) -> p_u8:
    """Write one row of a column with a line feed, and return where that ends."""
    size: i64 = bounds[1] - bounds[0]
    memcpy(out, data + bounds[0], size)
    out[size] = ord("\n")
    return out + size + 1


def same(first: memoryview, second: memoryview) -> bool:
    """Say whether two buffers hold the same bytes. `==` would compare them one item at a time."""
    size: i64 = first.nbytes
    if size != second.nbytes:
        return False
    first_at: cython.p_void = address(first)
    second_at: cython.p_void = address(second)
    with cython.nogil:
        difference: cython.int = memcmp(first_at, second_at, size)
    return difference == 0
