"""Read names as changes to the name before.

A name is a series of fields. A field is a label without digits, then a number of up to nine digits
with its least width, where width 0 means that there is no number.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    i64,
    load64,
    memcpy,
    p_i64,
    p_u8,
    p_u32,
    store64,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

MOST_FIELDS = cython.declare(cython.const[cython.int], 32)
MOST_DIGITS = cython.declare(cython.const[cython.int], 9)
SLACK = cython.declare(cython.const[cython.int], 32)  # the decoder copies whole words
HALVES = cython.declare(cython.const[u64], 0x0000007F0000007F)
QUARTERS = cython.declare(cython.const[u64], 0x000F000F000F000F)
ZEROS = cython.declare(cython.const[u64], 0x3030303030303030)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_digit(byte: u8) -> cython.bint:
    return ord("0") <= byte <= ord("9")


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _common_prefix(first: p_u8, second: p_u8, most: i64, readable: i64) -> i64:
    at: i64 = 0
    while at < most and at + 8 <= readable:
        difference: u64 = load64(first + at) ^ load64(second + at)
        if difference:
            return min(most, at + trailing_zeros(difference) // 8)
        at += 8
    while at < most and first[at] == second[at]:
        at += 1
    return min(most, at)


@cython.final
@cython.cclass
class _Fields:
    """The state of each field, as of the last name that had it."""

    label = cython.declare(cython.p_uchar[32])
    label_size = cython.declare(cython.longlong[32])
    width = cython.declare(cython.uint[32])
    number = cython.declare(cython.uint[32])
    size = cython.declare(cython.longlong[32])  # of the label and the digits
    next_number = cython.declare(cython.p_uint[32])
    numbers_left = cython.declare(cython.longlong[32])


def split(names: memoryview, offsets: memoryview) -> tuple[memoryview, list[memoryview]] | None:
    """The new labels, and columns of numbers; None if a name has too many fields.

    The first three columns hold each name's count of fields, and bit masks of the fields that have
    a new label or width, and a new number. One column of new numbers follows for each field.
    """
    text: p_u8 = as_u8(names)
    offset_at: p_i64 = as_i64(offsets)
    total: i64 = len(names)
    rows: i64 = len(offsets) - 1
    columns = [allocate(4 * rows).cast("I") for _ in range(3)]
    field_counts: p_u32 = as_u32(columns[0])
    label_masks: p_u32 = as_u32(columns[1])
    number_masks: p_u32 = as_u32(columns[2])
    labels = allocate(total + rows)
    label_out: p_u8 = as_u8(labels)
    changes = allocate(4 * min(total, MOST_FIELDS * rows))
    change_out: p_u32 = as_u32(changes)
    state: _Fields = _Fields()
    label_bytes: i64 = 0
    change_count: i64 = 0
    previous_count: cython.int = 0
    most_fields: cython.int = 0
    field: cython.int = 0
    row: i64
    with cython.nogil:
        for row in range(rows):
            at: i64 = offset_at[row]
            end: i64 = offset_at[row + 1]
            before: i64 = offset_at[row - 1] if row else 0  # the same field in the name before
            label_mask: u32 = 0
            number_mask: u32 = 0
            field = 0
            while at < end and field < MOST_FIELDS:
                # Fields that lie wholly inside an unchanged stretch need no look.
                if field < previous_count:
                    most: i64 = min(end - at, offset_at[row] - before)
                    unchanged: i64 = _common_prefix(text + at, text + before, most, total - at)
                    unchanged += at + unchanged == end and before + unchanged == offset_at[row]
                    while field < previous_count and state.size[field] < unchanged:
                        unchanged -= state.size[field]
                        at += state.size[field]
                        before += state.size[field]
                        field += 1
                    if at == end or field == MOST_FIELDS:
                        break
                    before += state.size[field]

                start: i64 = at
                while at < end and not _is_digit(text[at]):
                    at += 1
                label_size: i64 = at - start
                number: u32 = 0
                limit: i64 = min(end, at + MOST_DIGITS)
                while at < limit and _is_digit(text[at]):
                    number = 10 * number + text[at] - ord("0")
                    at += 1
                digits: u32 = at - start - label_size
                padded: cython.bint = digits > 1 and text[start + label_size] == ord("0")
                width: u32 = state.width[field]
                if not (digits == width or (0 < width < digits and not padded)):
                    width = digits if padded else min(digits, 1)

                if (
                    width != state.width[field]
                    or label_size != state.label_size[field]
                    or _common_prefix(text + start, state.label[field], label_size, total - start)
                    < label_size
                ):
                    label_mask |= cython.cast(u32, 1) << field
                    memcpy(label_out + label_bytes, text + start, label_size)
                    label_out[label_bytes + label_size] = ord("0") + width
                    label_bytes += label_size + 1
                    state.label[field], state.label_size[field] = text + start, label_size
                    state.width[field] = width
                if digits and number != state.number[field]:
                    number_mask |= cython.cast(u32, 1) << field
                    change_out[change_count] = state.number[field] = number
                    change_count += 1
                    state.numbers_left[field] += 1
                state.size[field] = at - start
                field += 1
            if at < end:
                most_fields = MOST_FIELDS + 1
                break
            field_counts[row], label_masks[row], number_masks[row] = field, label_mask, number_mask
            previous_count, most_fields = field, max(field, most_fields)
    if most_fields > MOST_FIELDS:
        return None

    for field in range(most_fields):
        columns.append(allocate(4 * state.numbers_left[field]).cast("I"))
        state.next_number[field] = as_u32(columns[3 + field])
    for row in range(rows):
        number_mask = number_masks[row]
        while number_mask:
            field = trailing_zeros(number_mask)
            state.next_number[field][0] = change_out[0]
            state.next_number[field] += 1
            change_out += 1
            number_mask &= number_mask - 1
    return labels[:label_bytes], columns


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_words(target: p_u8, source: p_u8, size: i64) -> cython.void:
    at: i64 = 0
    while at < size:
        store64(target + at, load64(source + at))
        at += 8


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
    # Halve the digits three times, in parallel within one word.
    digits: u64 = number // 10_000 | cython.cast(u64, number % 10_000) << 32
    upper: u64 = digits * 10_486 >> 20 & HALVES
    digits = upper | (digits - 100 * upper) << 16
    upper = digits * 103 >> 10 & QUARTERS
    digits = upper | (digits - 10 * upper) << 8
    dropped: cython.int = trailing_zeros(digits | cython.cast(u64, 1) << 8 * (8 - width)) // 8
    store64(out + ninth, (digits | ZEROS) >> 8 * dropped)
    return ninth + 8 - dropped


def join(
    labels: memoryview, columns: list[memoryview], total: i64
) -> tuple[memoryview, memoryview]:
    """The names, `total` bytes in all, and their offsets: the inverse of `split`."""
    if not 3 <= len(columns) <= 3 + MOST_FIELDS or len({len(each) for each in columns[:3]}) > 1:
        raise ValueError("the columns of the names do not match")
    rows: i64 = len(columns[0])
    field_counts: p_u32 = as_u32(columns[0])
    label_masks: p_u32 = as_u32(columns[1])
    number_masks: p_u32 = as_u32(columns[2])
    label_at: p_u8 = as_u8(labels)
    labels_left: i64 = len(labels)
    names, offsets = allocate(total + SLACK), allocate(8 * (rows + 1))
    out: p_u8 = as_u8(names)
    offset_out: p_i64 = as_i64(offsets)
    state: _Fields = _Fields()
    field: u32
    for field in range(len(columns) - 3):
        state.next_number[field] = as_u32(columns[3 + field])
        state.numbers_left[field] = len(columns[3 + field])

    # A field's `label` points at where it was last written out, digits and all.
    at: i64 = 0
    row: i64 = 0
    fits: cython.bint = True
    offset_out[0] = 0
    with cython.nogil:
        while row < rows and fits:
            label_mask: u32 = label_masks[row]
            number_mask: u32 = number_masks[row]
            fits = field_counts[row] <= MOST_FIELDS
            for field in range(field_counts[row] if fits else 0):
                source: p_u8 = state.label[field]
                state.label[field] = out + at
                if not (label_mask | number_mask) >> field & 1:
                    size: i64 = state.size[field]
                    if at + size > total:
                        fits = False
                        break
                    _copy_words(out + at, source, size)
                    at += size
                    continue

                size = state.label_size[field]
                if label_mask >> field & 1:
                    size = 0
                    while size < labels_left and not _is_digit(label_at[size]):
                        size += 1
                    if size == labels_left or at + size > total:
                        fits = False
                        break
                    memcpy(out + at, label_at, size)
                    state.label_size[field], state.width[field] = size, label_at[size] - ord("0")
                    label_at += size + 1
                    labels_left -= size + 1
                elif at + size <= total:
                    _copy_words(out + at, source, size)
                else:
                    fits = False
                    break
                if number_mask >> field & 1:
                    if state.numbers_left[field] == 0:
                        fits = False
                        break
                    state.number[field] = state.next_number[field][0]
                    state.next_number[field] += 1
                    state.numbers_left[field] -= 1
                if state.width[field]:
                    size += _spell(out + at + size, state.number[field], state.width[field])
                state.size[field] = size
                at += size
            row += 1
            offset_out[row] = at
    if not fits or at != total:
        raise ValueError("the fields of the names do not add up")
    return names[:total], offsets.cast("q")
