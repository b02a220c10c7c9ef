"""Tells mates by their names, and gives both reads of a pair one ID.

A read's ID is the first word of its name. Two reads are mates if their IDs are equal, or differ
only in the mate's number. That is a lone digit from 1 to 4, after punctuation or after a label such
as `R`, as in `r7/1`, `SRR1.7.1`, `r7/1_CAG` and `r7_R1`. It may stand in several places.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    i64,
    load32,
    memcpy,
    p_i64,
    p_u8,
    u8,
    u32,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE
    from fastdoopy.kernels.shared.words import is_digit, next_difference, skip_blanks, word_size

READ = cython.declare(cython.const[u32], 0x64616572)  # "read", as `load32` gives it
MATE = cython.declare(cython.const[u32], 0x6574616D)  # "mate"

# These are the results of `_compare` that are not two mates' numbers.
EQUAL = cython.declare(cython.const[cython.int], 0)
UNRELATED = cython.declare(cython.const[cython.int], -1)

LONGEST_ID = 254  # in BAM
STAND_IN = b"^"  # starts the IDs that a mapper is given in place of unusual ones

Id: Any = cython.struct(letters=p_u8, size=i64)


def count_paired(
    offsets: memoryview, names: memoryview, mate_offsets: memoryview, mate_names: memoryview
) -> int:
    """Return how many rows of two columns, from the first on, have the names of mates."""
    offset_at: p_i64 = as_i64(offsets)
    name_at: p_u8 = as_u8(names)
    mate_offset_at: p_i64 = as_i64(mate_offsets)
    mate_name_at: p_u8 = as_u8(mate_names)
    rows: i64 = min(len(offsets), len(mate_offsets)) - 1
    row: i64 = 0
    trusted: cython.int = EQUAL  # the numbers of the row before
    with cython.nogil:
        while row < rows:
            read: Id = _id(offset_at + row, name_at)
            mate: Id = _id(mate_offset_at + row, mate_name_at)
            numbers: cython.int = _compare(read, mate)
            if numbers == UNRELATED:
                break
            # A number that counts the reads changes from row to row, and a mate's does not.
            if numbers != EQUAL and numbers != trusted:
                if row + 1 < rows and _is_read_counter(
                    read, mate, _id(offset_at + row + 1, name_at)
                ):
                    break
                if row > 0 and _is_read_counter(read, mate, _id(offset_at + row - 1, name_at)):
                    break
            trusted = numbers
            row += 1
    return row


def without_numbers(
    offsets: memoryview, names: memoryview, mate_offsets: memoryview, mate_names: memoryview
) -> tuple[memoryview, memoryview]:
    """Return the offsets and data of names without leading blanks or their mate's numbers.

    A number's label goes with it, so `r7/1 text` becomes `r7 text`.
    """
    offset_at: p_i64 = as_i64(offsets)
    name_at: p_u8 = as_u8(names)
    mate_offset_at: p_i64 = as_i64(mate_offsets)
    mate_name_at: p_u8 = as_u8(mate_names)
    rows: i64 = min(len(offsets), len(mate_offsets)) - 1
    new_offsets, new_names = allocate(8 * (rows + 1)), allocate(len(names))
    offset_out: p_i64 = as_i64(new_offsets)
    out: p_u8 = as_u8(new_names)
    done: i64 = 0
    row: i64
    offset_out[0] = 0
    with cython.nogil:
        for row in range(rows):
            read: Id = _id(offset_at + row, name_at)
            mate: Id = _id(mate_offset_at + row, mate_name_at)
            copied: i64 = 0
            has_numbers: cython.bint = _compare(read, mate) > EQUAL
            at: i64 = _next_difference(read, mate, 0) if has_numbers else read.size
            while at < read.size:
                at += not is_digit(read.letters[at])  # from a label to its number
                kept: i64 = max(0, at - _label_size(read, at) - copied)
                memcpy(out + done, read.letters + copied, kept)
                done, copied = done + kept, at + 1
                at = _next_difference(read, mate, copied)
            rest: i64 = name_at + offset_at[row + 1] - (read.letters + copied)
            memcpy(out + done, read.letters + copied, rest)
            done += rest
            offset_out[row + 1] = done
    return new_offsets.cast("q"), new_names[:done]


def unusual_rows(offsets: memoryview, names: memoryview, base_offsets: memoryview) -> list[int]:
    """Return the rows that some mapper would not take, or not give back, as they are.

    They have no bases, an ID that is no plain QNAME, or what looks like a SAM tag after the ID.
    """
    offset_at: p_i64 = as_i64(offsets)
    name_at: p_u8 = as_u8(names)
    base_offset_at: p_i64 = as_i64(base_offsets)
    rows: i64 = min(len(offsets), len(base_offsets)) - 1
    longest: i64 = LONGEST_ID
    stand_in: u8 = STAND_IN[0]
    found = allocate(8 * rows)
    found_out: p_i64 = as_i64(found)
    count: i64 = 0
    row: i64
    at: i64
    with cython.nogil:
        for row in range(rows):
            read: Id = _id(offset_at + row, name_at)
            rest: p_u8 = read.letters + read.size
            bits: u8 = 0
            for at in range(read.size):
                bits |= read.letters[at]
            found_out[count] = row
            count += (
                base_offset_at[row] == base_offset_at[row + 1]
                or not 0 < read.size <= longest
                or read.letters[0] in (ord("@"), stand_in)
                or bits >= 0x80
                or _has_tag(rest, name_at + offset_at[row + 1] - rest)
            )
    return list(found[: 8 * count].cast("q"))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_tag(text: p_u8, size: i64) -> cython.bint:
    """Tell whether a blank is followed by something like `MM:Z:`."""
    at: i64
    for at in range(size - 5):
        is_framed: cython.bint = text[at] <= ord(" ") and text[at + 3] == text[at + 5] == ord(":")
        if is_framed and _is_letter(text[at + 4]):
            return True
    return False


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _id(row: p_i64, names: p_u8) -> Id:
    """Find the first word of the name whose offsets are at `row`."""
    start: i64 = skip_blanks(names, row[0], row[1])
    found = cython.declare(Id)
    found.letters = names + start
    found.size = word_size(names + start, row[1] - start)
    return found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next_difference(read: Id, mate: Id, at: i64) -> i64:
    """Return where two IDs of one size next differ, or that size."""
    return next_difference(read.letters, mate.letters, at, read.size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compare(read: Id, mate: Id) -> cython.int:
    """Return EQUAL, UNRELATED, or the digits of the two mates' numbers as two bytes."""
    if read.size != mate.size:
        return UNRELATED
    numbers: cython.int = EQUAL
    at: i64 = _next_difference(read, mate, 0)
    while at < read.size:
        if not is_digit(read.letters[at]):
            at += 1  # only a label can differ, as in I1 and R1, and then the number follows
            if at == read.size or not (_is_label(read, at - 1) and _is_label(mate, at - 1)):
                return UNRELATED
        if _label_size(read, at) < 0 or _label_size(mate, at) < 0:
            return UNRELATED
        here: cython.int = read.letters[at] << 8 | mate.letters[at]
        if numbers != EQUAL and numbers != here:
            return UNRELATED
        numbers = here
        at = _next_difference(read, mate, at + 1)
    return numbers


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _label_size(read: Id, at: i64) -> i64:
    """Return how many bytes introduce the mate's number at `at`, or -1 if there is none."""
    letters: p_u8 = read.letters
    if at < 2 or not ord("1") <= letters[at] <= ord("4"):
        return -1
    if at + 1 < read.size and is_digit(letters[at + 1]):
        return -1
    if _is_punctuation(letters[at - 1]):
        return -1 if letters[at - 1] == ord(".") and _is_accession(letters, at - 1) else 1
    if _is_label(read, at - 1):
        return 1 + _is_punctuation(letters[at - 2])
    if at > 5 and _is_punctuation(letters[at - 5]) and load32(letters + at - 4) in (READ, MATE):
        return 5  # as in `_read1`
    return -1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_label(read: Id, at: i64) -> cython.bint:
    """Tell whether a lone R, for a read, or I, for an index read, stands at `at`."""
    if at == 0 or _is_letter(read.letters[at - 1]):
        return False
    return (read.letters[at] | LOWER_CASE) in (ord("r"), ord("i"))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_accession(text: p_u8, size: i64) -> cython.bint:
    """Tell whether a text is that of an SRA run, such as `SRR123`. A spot's number follows one."""
    if size < 4 or text[1] != ord("R") or text[2] != ord("R"):
        return False
    while size > 3 and is_digit(text[size - 1]):
        size -= 1
    return size == 3 and text[0] in (ord("S"), ord("E"), ord("D"))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_read_counter(read: Id, mate: Id, neighbour: Id) -> cython.bint:
    """Tell whether what looks like a mate's number counts the reads instead.

    It does if a read differs from its neighbour, but only where it differs from `mate`.
    """
    if neighbour.size != read.size or _next_difference(read, neighbour, 0) == read.size:
        return False
    at: i64
    for at in range(read.size):
        if read.letters[at] == mate.letters[at] and read.letters[at] != neighbour.letters[at]:
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_letter(byte: u8) -> cython.bint:
    """Tell whether a byte is an ASCII letter."""
    return ord("a") <= (byte | LOWER_CASE) <= ord("z")


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_punctuation(byte: u8) -> cython.bint:
    """Tell whether a byte is ASCII, and neither a letter nor a digit."""
    return byte < 0x80 and not is_digit(byte) and not _is_letter(byte)
