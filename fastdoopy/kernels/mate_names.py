"""Codes a mate's names as edits to the names of the first member (docs/format.md).

A name is divided into words before each blank or control character. The script has a step for each
word of the mate's name, which makes it from the word in the same place in the first's. Steps do not
mention the size of what is copied, so the script repeats from name to name and compresses to
almost nothing.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    i64,
    load16,
    load64,
    memcmp,
    memcpy,
    p_i64,
    p_u8,
    store16,
    u8,
    u64,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.words import is_digit, next_difference, word_size

# These are the steps. READ_LENGTH replaces the number that ends a word with the length of the
# mate's read, as in `length=151`. An edit says how many bytes it keeps at one end of the word, how
# many it removes next to those, and how many it adds in their place.
END_OF_NAME = cython.declare(cython.const[u8], 0)
SAME_WORD = cython.declare(cython.const[u8], 1)
READ_LENGTH = cython.declare(cython.const[u8], 2)
EDIT_FROM_START = cython.declare(cython.const[u8], 3)
EDIT_FROM_END = cython.declare(cython.const[u8], 4)
EDIT_HEADER_SIZE = cython.declare(cython.const[cython.int], 7)  # the step, and three 16-bit counts
LARGEST_COUNT_IN_EDIT = cython.declare(cython.const[cython.int], 0xFFFF)
MOST_DIGITS = cython.declare(cython.const[cython.int], 20)
LAST_MATE = cython.declare(cython.const[cython.int], 4)  # a number up to this is seldom a length

Text: Any = cython.struct(start=p_u8, size=i64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _row(names: p_u8, offsets: p_i64, row: i64) -> Text:
    """Return one name of a column."""
    return Text(names + offsets[row], offsets[row + 1] - offsets[row])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _take_word(name: cython.pointer[Text]) -> Text:
    """Remove the first word from what is left of a name, and return it. It may be empty."""
    size: i64 = 1 + word_size(name.start + 1, name.size - 1) if name.size else 0
    name.start += size
    name.size -= size
    return Text(name.start - size, size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _common_prefix(first: Text, second: Text) -> i64:
    """Return how many bytes two texts share at their starts."""
    return next_difference(first.start, second.start, 0, min(first.size, second.size))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _common_suffix(first: Text, second: Text, most: i64) -> i64:
    """Return how many bytes, up to `most`, two texts share at their ends."""
    first_end: p_u8 = first.start + first.size
    second_end: p_u8 = second.start + second.size
    size: i64 = 0
    while size + 8 <= most and load64(first_end - size - 8) == load64(second_end - size - 8):
        size += 8
    while size < most and first_end[-1 - size] == second_end[-1 - size]:
        size += 1
    return size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _size_without_last_number(word: Text) -> i64:
    """Return the size of a word without the digits that end it."""
    size: i64 = word.size
    while size and is_digit(word.start[size - 1]):
        size -= 1
    return size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _in_decimal(number: u64, buffer: p_u8) -> Text:
    """Spell a number at the end of a buffer of MOST_DIGITS bytes."""
    at: i64 = MOST_DIGITS
    while number or at == MOST_DIGITS:
        at -= 1
        buffer[at] = ord("0") + number % 10
        number //= 10
    return Text(buffer + at, MOST_DIGITS - at)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _ends_in_length(old: Text, new: Text, shared: i64, length: i64) -> cython.bint:
    """Tell whether the step READ_LENGTH makes `new` of `old`, which share a prefix of some size."""
    if new.start[new.size - 1] != ord("0") + length % 10:
        return False
    buffer = cython.declare(cython.uchar[20])  # MOST_DIGITS
    digits: Text = _in_decimal(length, buffer)
    stem: i64 = _size_without_last_number(old)
    if stem > shared or new.size != stem + digits.size:
        return False
    return memcmp(new.start + stem, digits.start, digits.size) == 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_edit(out: p_u8, old: Text, new: Text, before: i64) -> i64:
    """Write the edit between words that share `before` bytes, and return its size or else 0."""
    after: i64 = _common_suffix(old, new, min(old.size, new.size) - before)
    removed: i64 = old.size - before - after
    added: i64 = new.size - before - after
    # What varies in size, such as a coordinate, usually comes before the mate's number.
    is_from_start: cython.bint = 4 * before < after
    kept: i64 = before if is_from_start else after
    if max(kept, removed, added) > LARGEST_COUNT_IN_EDIT:
        return 0
    out[0] = EDIT_FROM_START if is_from_start else EDIT_FROM_END
    store16(out + 1, kept)
    store16(out + 3, removed)
    store16(out + 5, added)
    _xor(out + EDIT_HEADER_SIZE, Text(new.start + before, added), Text(old.start + before, removed))
    return EDIT_HEADER_SIZE + added


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _xor(out: p_u8, text: Text, removed: Text) -> cython.void:
    """Copy a text, XORed with what it replaces, so that what lies between two changes is zeros."""
    at: i64
    for at in range(text.size):
        out[at] = text.start[at] ^ (removed.start[at] if at < removed.size else 0)


def make_script(
    first_names: memoryview,
    first_offsets: memoryview,
    names: memoryview,
    offsets: memoryview,
    read_offsets: memoryview,
) -> tuple[memoryview, bool] | None:
    """Return the script for a mate's names, and whether it uses the lengths of the mate's reads.

    All three offsets are for the same rows. The result is None if the names have too little in
    common for a script to hold them.
    """
    rows: i64 = len(offsets) - 1
    if not len(first_offsets) == len(read_offsets) == rows + 1:
        raise ValueError("the members have different numbers of rows")
    first_text: p_u8 = as_u8(first_names)
    first_offset_at: p_i64 = as_i64(first_offsets)
    text: p_u8 = as_u8(names)
    offset_at: p_i64 = as_i64(offsets)
    read_offset_at: p_i64 = as_i64(read_offsets)
    room: i64 = 2 * len(names) + 16 * rows  # a longer script would be of no use
    script = allocate(room)
    out: p_u8 = as_u8(script)
    size: i64 = 0
    # Where SAME_WORD and READ_LENGTH would both do, a word keeps to the step that it had last.
    words_with_length: u64 = 0
    uses_lengths: cython.bint = False
    fits: cython.bint = True
    row: i64
    with cython.nogil:
        for row in range(rows):
            first_name: Text = _row(first_text, first_offset_at, row)
            name: Text = _row(text, offset_at, row)
            length: i64 = read_offset_at[row + 1] - read_offset_at[row]
            word_bit: u64 = 1
            while name.size and fits:
                old: Text = _take_word(cython.address(first_name))
                new: Text = _take_word(cython.address(name))
                shared: i64 = _common_prefix(old, new)
                is_same: cython.bint = shared == old.size == new.size
                had_length: cython.bint = (words_with_length & word_bit) != 0
                tries_length: cython.bint = had_length or (not is_same and length > LAST_MATE)
                if size + EDIT_HEADER_SIZE + new.size >= room:
                    fits = False
                elif tries_length and _ends_in_length(old, new, shared, length):
                    out[size] = READ_LENGTH
                    size += 1
                    words_with_length |= word_bit
                    uses_lengths = True
                elif is_same:
                    out[size] = SAME_WORD
                    size += 1
                    words_with_length &= ~word_bit
                else:
                    edit_size: i64 = _write_edit(out + size, old, new, shared)
                    size += edit_size
                    fits = edit_size > 0
                word_bit <<= 1
            if not fits or size == room:
                fits = False
                break
            out[size] = END_OF_NAME
            size += 1
    return (script[:size], uses_lengths) if fits else None


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _append(space: cython.pointer[Text], start: p_u8, size: i64) -> cython.bint:
    """Copy some bytes to the start of the space that is left, if they fit in it."""
    if size > space.size:
        return False
    memcpy(space.start, start, size)
    space.start += size
    space.size -= size
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _follow_edit(
    space: cython.pointer[Text], script: cython.pointer[Text], old: Text
) -> cython.bint:
    """Append the word that the script's next edit makes of `old`, if the edit is possible."""
    if script.size < EDIT_HEADER_SIZE:
        return False
    kept: i64 = load16(script.start + 1)
    removed: i64 = load16(script.start + 3)
    added: Text = Text(script.start + EDIT_HEADER_SIZE, load16(script.start + 5))
    if kept + removed > old.size or EDIT_HEADER_SIZE + added.size > script.size:
        return False
    before: i64 = kept if script.start[0] == EDIT_FROM_START else old.size - removed - kept
    script.start += EDIT_HEADER_SIZE + added.size
    script.size -= EDIT_HEADER_SIZE + added.size
    if not _append(space, old.start, before) or added.size > space.size:
        return False
    _xor(space.start, added, Text(old.start + before, removed))
    space.start += added.size
    space.size -= added.size
    return _append(space, old.start + before + removed, old.size - before - removed)


def follow_script(
    script: memoryview,
    first_names: memoryview,
    first_offsets: memoryview,
    read_offsets: memoryview | None,
    total: i64,
) -> tuple[memoryview, memoryview]:
    """Return a mate's names, `total` bytes in all, and their offsets: undo `make_script`.

    Raises ValueError if the script does not fit the other arguments.
    """
    rows: i64 = len(first_offsets) - 1
    first_text: p_u8 = as_u8(first_names)
    first_offset_at: p_i64 = as_i64(first_offsets)
    read_offset_at: p_i64 = as_i64(first_offsets if read_offsets is None else read_offsets)
    has_lengths: cython.bint = read_offsets is not None and len(read_offsets) == rows + 1
    names, offsets = allocate(total), allocate(8 * (rows + 1))
    offset_out: p_i64 = as_i64(offsets)
    space: Text = Text(as_u8(names), total)
    steps: Text = Text(as_u8(script), len(script))
    buffer = cython.declare(cython.uchar[20])  # MOST_DIGITS
    fits: cython.bint = True
    row: i64
    offset_out[0] = 0
    with cython.nogil:
        for row in range(rows):
            first_name: Text = _row(first_text, first_offset_at, row)
            while fits and steps.size and steps.start[0] != END_OF_NAME:
                step: u8 = steps.start[0]
                old: Text = _take_word(cython.address(first_name))
                if step in (EDIT_FROM_START, EDIT_FROM_END):
                    fits = _follow_edit(cython.address(space), cython.address(steps), old)
                    continue
                steps.start += 1
                steps.size -= 1
                if step == SAME_WORD:
                    fits = _append(cython.address(space), old.start, old.size)
                elif step == READ_LENGTH and has_lengths:
                    stem: i64 = _size_without_last_number(old)
                    length: i64 = read_offset_at[row + 1] - read_offset_at[row]
                    digits: Text = _in_decimal(length, buffer)
                    fits = _append(cython.address(space), old.start, stem)
                    fits = fits and _append(cython.address(space), digits.start, digits.size)
                else:
                    fits = False
            if not fits or not steps.size:
                fits = False
                break
            steps.start += 1
            steps.size -= 1
            offset_out[row + 1] = total - space.size
    if not fits or steps.size or space.size:
        raise ValueError("the edits of the names do not add up")
    return names, offsets.cast("q")
