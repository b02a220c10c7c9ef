"""Codes each read's name as changes to the name before.

A name is a series of fields. A field is a label without digits, then a number of up to nine digits
with its least width, where width 0 means that there is no number.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    as_i64,
    as_u8,
    as_u32,
    i64,
    load64,
    load_vector,
    memcpy,
    memset,
    p_i64,
    p_u8,
    p_u32,
    store64,
    store_vector,
    trailing_zeros,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.words import is_digit

MOST_FIELDS = cython.declare(cython.const[cython.int], 32)
MOST_DIGITS = cython.declare(cython.const[cython.int], 9)
SLACK = cython.declare(cython.const[cython.int], 32)  # the decoder copies whole vectors
HALVES = cython.declare(cython.const[u64], 0x0000007F0000007F)
QUARTERS = cython.declare(cython.const[u64], 0x000F000F000F000F)
ASCII_ZEROS = cython.declare(cython.const[u64], 0x3030303030303030)
LEADING_COLUMNS = 3  # those before the columns of new numbers

# A field as it was in the last name that had it. `size` is that of its label and its digits.
# `number_count` is the size of its column of new numbers or, in `join`, of the rest at `numbers`.
Field: Any = cython.struct(
    label=p_u8,
    text=p_u8,
    label_size=i64,
    width=u32,
    number=u32,
    size=i64,
    numbers=p_u32,
    number_count=i64,
)
# The names, where their next new label and number go, and the masks of the latest name.
Splitter: Any = cython.struct(
    text=p_u8,
    text_size=i64,
    fields=cython.pointer[Field],
    label_out=p_u8,
    number_out=p_u32,
    label_mask=u32,
    number_mask=u32,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _common_prefix(first: p_u8, second: p_u8, most: i64, readable: i64) -> i64:
    """Return how many bytes agree, up to `most`. It is safe to load `readable` bytes of both."""
    at: i64 = 0
    while at < most and at + 8 <= readable:
        difference: u64 = load64(first + at) ^ load64(second + at)
        if difference:
            return min(most, at + trailing_zeros(difference) // 8)
        at += 8
    while at < most and first[at] == second[at]:
        at += 1
    return min(most, at)


def split(names: memoryview, offsets: memoryview) -> tuple[memoryview, list[memoryview]] | None:
    """Split a column of names into their new u8 labels, and u32 columns of numbers.

    The first three columns hold each name's count of fields, a bit mask of the fields that have a
    new label or width, and one of those that have a new number. One column of new numbers follows
    for each field. Returns None if a name has too many fields.
    """
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    columns = [allocate(4 * rows).cast("I") for _ in range(LEADING_COLUMNS)]
    field_counts: p_u32 = as_u32(columns[0])
    label_masks: p_u32 = as_u32(columns[1])
    number_masks: p_u32 = as_u32(columns[2])
    labels = allocate(len(names) + rows)
    numbers = allocate(4 * min(len(names), MOST_FIELDS * rows))
    fields = cython.declare(Field[32])
    memset(fields, 0, cython.sizeof(fields))
    splitter: Splitter = Splitter(
        as_u8(names), len(names), cython.address(fields[0]), as_u8(labels), as_u32(numbers), 0, 0
    )
    count: cython.int = 0
    most_fields: cython.int = 0
    row: i64
    with cython.nogil:
        for row in range(rows):
            before: i64 = offset_at[row - 1] if row else 0
            count = _split_name(
                cython.address(splitter), before, count, offset_at[row], offset_at[row + 1]
            )
            most_fields = max(count, most_fields)
            if count > MOST_FIELDS:
                break
            field_counts[row] = count
            label_masks[row], number_masks[row] = splitter.label_mask, splitter.number_mask
    if most_fields > MOST_FIELDS:
        return None
    columns += _numbers_by_field(fields, as_u32(numbers), number_masks, rows, most_fields)
    return labels[: splitter.label_out - as_u8(labels)], columns


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _split_name(
    splitter: cython.pointer[Splitter], before: i64, count_before: i64, start: i64, end: i64
) -> cython.int:
    """Take the name from `start` to `end`, after one at `before` with `count_before` fields.

    Returns its count of fields, or one more than MOST_FIELDS if it has too many.
    """
    text: p_u8 = splitter.text
    at: i64 = start
    place: i64 = 0
    splitter.label_mask = splitter.number_mask = 0
    while at < end and place < MOST_FIELDS:
        # Fields that lie wholly inside an unchanged stretch need no look. The byte after a
        # field must be unchanged too, as it could be one more digit, unless both names end.
        if place < count_before:
            most: i64 = min(end - at, start - before)
            unchanged: i64 = _common_prefix(text + at, text + before, most, splitter.text_size - at)
            unchanged += at + unchanged == end and before + unchanged == start
            while place < count_before and splitter.fields[place].size < unchanged:
                size: i64 = splitter.fields[place].size
                unchanged -= size
                at += size
                before += size
                place += 1
            if at == end or place == MOST_FIELDS:
                break
            before += splitter.fields[place].size
        at = _split_field(splitter, place, at, end)
        place += 1
    return place if at == end else MOST_FIELDS + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _split_field(splitter: cython.pointer[Splitter], place: i64, start: i64, end: i64) -> i64:
    """Parse the field at `start`, write out what is new in it, and return where it ends."""
    text: p_u8 = splitter.text
    field: cython.pointer[Field] = splitter.fields + place
    at: i64 = start
    while at < end and not is_digit(text[at]):
        at += 1
    label_size: i64 = at - start
    number: u32 = 0
    limit: i64 = min(end, at + MOST_DIGITS)
    while at < limit and is_digit(text[at]):
        number = 10 * number + text[at] - ord("0")
        at += 1
    digits: u32 = at - start - label_size
    width: u32 = _choose_width(field.width, text + start + label_size, digits)

    readable: i64 = splitter.text_size - start
    if (
        width != field.width
        or label_size != field.label_size
        or _common_prefix(text + start, field.label, label_size, readable) < label_size
    ):
        splitter.label_mask |= cython.cast(u32, 1) << place
        memcpy(splitter.label_out, text + start, label_size)
        splitter.label_out[label_size] = ord("0") + width
        splitter.label_out += label_size + 1
        field.label, field.label_size, field.width = text + start, label_size, width
    if digits and number != field.number:
        splitter.number_mask |= cython.cast(u32, 1) << place
        splitter.number_out[0] = field.number = number
        splitter.number_out += 1
        field.number_count += 1
    field.size = at - start
    return at


@cython.cfunc
def _numbers_by_field(
    fields: cython.pointer[Field],
    numbers: p_u32,
    number_masks: p_u32,
    rows: i64,
    field_count: cython.int,
) -> list[memoryview]:
    """Deal the new numbers, which were written name by name, into a column for each field."""
    columns = [allocate(4 * fields[each].number_count).cast("I") for each in range(field_count)]
    place: i64
    row: i64
    for place in range(field_count):
        fields[place].numbers = as_u32(columns[place])
    with cython.nogil:
        for row in range(rows):
            mask: u32 = number_masks[row]
            while mask:
                place = trailing_zeros(mask)
                fields[place].numbers[0] = numbers[0]
                fields[place].numbers += 1
                numbers += 1
                mask &= mask - 1
    return columns


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _choose_width(width: u32, digit_at: p_u8, digits: u32) -> u32:
    """Return the least width that spells a number as it was written, keeping `width` if it does."""
    if digits > 1 and digit_at[0] == ord("0"):
        return digits
    return width if 0 < width <= digits else min(digits, 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _repeat(out: p_u8, room: i64, source: p_u8, size: i64) -> i64:
    """Copy `size` bytes, in whole vectors, and return that size, or -1 if it is over `room`."""
    if size > room:
        return -1
    at: i64 = 0
    while at < size:
        store_vector(out + at, load_vector(source + at))
        at += VECTOR_SIZE
    return size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spell(out: p_u8, number: u32, width: u32) -> i64:
    """Write a number of at least `width` digits, 1 to 9, and return how many it took."""
    ninth: i64 = number >= 100_000_000 or width == MOST_DIGITS
    if ninth:
        out[0] = ord("0") + number // 100_000_000 % 10
        number, width = number % 100_000_000, 8
    # Halve the digits three times, in parallel within one word. For numbers this small,
    # `* 10_486 >> 20` divides by 100, and `* 103 >> 10` by 10.
    digits: u64 = number // 10_000 | cython.cast(u64, number % 10_000) << 32
    upper: u64 = digits * 10_486 >> 20 & HALVES
    digits = upper | (digits - 100 * upper) << 16
    upper = digits * 103 >> 10 & QUARTERS
    digits = upper | (digits - 10 * upper) << 8
    dropped: cython.int = trailing_zeros(digits | cython.cast(u64, 1) << 8 * (8 - width)) // 8
    store64(out + ninth, (digits | ASCII_ZEROS) >> 8 * dropped)
    return ninth + 8 - dropped


def join(
    labels: memoryview, columns: list[memoryview], total: i64
) -> tuple[memoryview, memoryview]:
    """Return the names that `split` was given, `total` bytes in all, and their i64 offsets."""
    leading, numbers = columns[:LEADING_COLUMNS], columns[LEADING_COLUMNS:]
    is_in_step = len({len(column) for column in leading}) == 1
    if len(leading) < LEADING_COLUMNS or len(numbers) > MOST_FIELDS or not is_in_step:
        raise ValueError("the columns of the names do not match")
    rows: i64 = len(columns[0])
    field_counts: p_u32 = as_u32(columns[0])
    label_masks: p_u32 = as_u32(columns[1])
    number_masks: p_u32 = as_u32(columns[2])
    names, offsets = allocate(total + SLACK), allocate(8 * (rows + 1))
    start: p_u8 = as_u8(names)
    offset_out: p_i64 = as_i64(offsets)
    joiner: _Joiner = _Joiner(labels, numbers)
    out: p_u8 = start
    row: i64
    offset_out[0] = 0
    with cython.nogil:
        for row in range(rows):
            out = joiner.write_name(
                out, start + total, field_counts[row], label_masks[row], number_masks[row]
            )
            if not out:
                break
            offset_out[row + 1] = out - start
    if out != start + total:
        raise ValueError("the fields of the names do not add up")
    return names[:total], offsets.cast("q")


@cython.final
@cython.cclass
class _Joiner:
    """This decoder writes names from their fields.

    A field's `label` points at where that was new, and its `text` at where the field last changed.
    Copying from the name just before would be slower, as the processor is still storing it.
    """

    labels: p_u8  # the new labels that are still to come
    labels_left: i64
    fields = cython.declare(Field[32])

    def __init__(self, labels: memoryview, numbers: list[memoryview]) -> None:
        self.labels, self.labels_left = as_u8(labels), len(labels)
        place: cython.int
        for place in range(len(numbers)):
            self.fields[place].numbers = as_u32(numbers[place])
            self.fields[place].number_count = len(numbers[place])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def write_name(
        self, out: p_u8, limit: p_u8, count: u32, label_mask: u32, number_mask: u32
    ) -> p_u8:
        """Write a name of `count` fields, and return its end, or null if it cannot be right."""
        if count > MOST_FIELDS:
            return cython.NULL
        place: u32
        for place in range(count):
            field: cython.pointer[Field] = self.fields + place
            size: i64 = field.size
            if (label_mask | number_mask) >> place & 1:
                if label_mask >> place & 1:
                    size = self._write_new_label(field, out, limit - out)
                    field.label = out
                else:
                    size = _repeat(out, limit - out, field.label, field.label_size)
                if size < 0 or (number_mask >> place & 1 and not _take_number(field)):
                    return cython.NULL
                if field.width:
                    size += _spell(out + size, field.number, field.width)
                field.text, field.size = out, size
            elif _repeat(out, limit - out, field.text, size) < 0:
                return cython.NULL
            out += size
        return out

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _write_new_label(self, field: cython.pointer[Field], out: p_u8, room: i64) -> i64:
        """Take the field's next label and width. Return the label's size, or -1 on failure."""
        size: i64 = 0
        while size < self.labels_left and not is_digit(self.labels[size]):
            size += 1
        if size == self.labels_left or size > room:
            return -1
        memcpy(out, self.labels, size)
        field.label_size, field.width = size, self.labels[size] - ord("0")
        self.labels += size + 1
        self.labels_left -= size + 1
        return size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _take_number(field: cython.pointer[Field]) -> cython.bint:
    """Give a field the next number of its column, and say whether there was one."""
    if field.number_count == 0:
        return False
    field.number = field.numbers[0]
    field.numbers += 1
    field.number_count -= 1
    return True
