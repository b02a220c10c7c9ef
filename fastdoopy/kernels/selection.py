"""Chooses rows: by looking their IDs up in a hash table, or by a random key for each record."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    as_u64,
    i64,
    load64,
    memcmp,
    p_i64,
    p_u8,
    p_u32,
    p_u64,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import FINGERPRINT_MULTIPLIER
    from fastdoopy.kernels.shared.words import skip_blanks, word_size

# These are the constants of the generator SplitMix64, less 2**64 so that C takes them as written.
GAMMA = cython.declare(cython.const[u64], -0x61C8864680B583EB)
FIRST_MIXER = cython.declare(cython.const[u64], -0x40A7B892E31B1A47)
SECOND_MIXER = cython.declare(cython.const[u64], -0x6B2FB644ECCEEE15)

BUCKET_BITS = cython.declare(cython.const[cython.int], 12)
LEAST_SLOTS = 1 << 15  # in a sparse table, nearly every miss takes one predictable branch


@cython.final
@cython.cclass
class IdTable:
    """This hash table holds distinct IDs, which are the rows of a column."""

    buffers: tuple[memoryview, ...]
    offsets: p_i64
    ids: p_u8
    slots: p_u32  # the number of an ID plus one, or 0
    mask: u64

    def __init__(self, offsets: memoryview, ids: memoryview) -> None:
        count: i64 = len(offsets) - 1
        slots = allocate_zeroed(4 * max(LEAST_SLOTS, 2 << int(count).bit_length()))
        self.buffers = (offsets[:], ids[:], slots)
        self.offsets, self.ids, self.slots = as_i64(offsets), as_u8(ids), as_u32(slots)
        self.mask = len(slots) // 4 - 1
        number: i64
        with cython.nogil:
            for number in range(count):
                start: i64 = self.offsets[number]
                self._slot(self.ids + start, self.offsets[number + 1] - start)[0] = number + 1

    def matches(
        self, offsets: memoryview, names: memoryview, drops_mate_number: cython.bint
    ) -> list[tuple[int, int]]:
        """Return the row and the ID's number for each name whose first word is in the table.

        With `drops_mate_number`, a word such as `r7/1` is also looked up as `r7`.
        """
        offset_at: p_i64 = as_i64(offsets)
        name_at: p_u8 = as_u8(names)
        rows: i64 = len(offsets) - 1
        found = allocate(32 * rows + 16)  # up to two pairs of i64 for a row, and a spare one
        out: p_i64 = as_i64(found)
        count: i64 = 0
        row: i64
        with cython.nogil:
            for row in range(rows):
                start: i64 = skip_blanks(name_at, offset_at[row], offset_at[row + 1])
                word: p_u8 = name_at + start
                size: i64 = word_size(word, offset_at[row + 1] - start)
                count += self._note(out + count, row, word, size)
                if drops_mate_number and _has_mate_number(word, size):
                    count += self._note(out + count, row, word, size - 2)
        return [(out[2 * row], out[2 * row + 1]) for row in range(count // 2)]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _note(self, out: p_i64, row: i64, word: p_u8, size: i64) -> i64:
        """Write the row and the word's number, and return how many of the two are to be kept."""
        entry: i64 = self._slot(word, size)[0]
        out[0], out[1] = row, entry - 1
        return 2 if entry else 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _slot(self, word: p_u8, size: i64) -> p_u32:
        """Find the slot that holds a word, or the empty one where it belongs."""
        place: u64 = _hash(word, size) & self.mask
        while self.slots[place]:
            bounds: p_i64 = self.offsets + self.slots[place] - 1
            if bounds[1] - bounds[0] == size and memcmp(self.ids + bounds[0], word, size) == 0:
                break
            place = (place + 1) & self.mask
        return self.slots + place


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_mate_number(word: p_u8, size: i64) -> cython.bint:
    """Tell whether a word ends in `/1`, `/2`, `/3` or `/4`."""
    return size > 2 and word[size - 2] == ord("/") and ord("1") <= word[size - 1] <= ord("4")


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hash(word: p_u8, size: i64) -> u64:
    """Hash a word without reading past its end."""
    state: u64 = size
    at: i64 = 0
    if size < 8:
        for at in range(size):
            state = state << 8 | word[at]
        return _mix(state)
    while at + 8 < size:
        state = (state ^ load64(word + at)) * FINGERPRINT_MULTIPLIER
        state ^= state >> 32
        at += 8
    return _mix(state ^ load64(word + size - 8))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mix(value: u64) -> u64:
    """Scramble a number, one to one, with the finaliser of SplitMix64."""
    value = (value ^ value >> 30) * FIRST_MIXER
    value = (value ^ value >> 27) * SECOND_MIXER
    return value ^ value >> 31


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _key(seed: u64, number: u64) -> u64:
    """Return the random key of a record. For one seed, no two numbers have the same key."""
    return _mix(_mix(seed) + (number + 1) * GAMMA)


def rows_up_to(seed: u64, first: u64, rows: i64, limit: u64) -> memoryview:
    """Return the i64 rows whose keys are at most `limit`. Row 0 is the record numbered `first`."""
    chosen = allocate(8 * rows + 8).cast("q")
    out: p_i64 = as_i64(chosen)
    count: i64 = 0
    row: i64
    with cython.nogil:
        for row in range(rows):
            out[count] = row
            count += _key(seed, first + row) <= limit
    return chosen[:count]


def key_of_rank(seed: u64, ranges: list[tuple[int, int]], rank: i64) -> int:
    """Return the key that has `rank` smaller ones, among some ranges of records' numbers.

    A first pass counts the keys by their top bits, so that only one bucket has to be sorted.
    """
    counts = allocate_zeroed(8 << BUCKET_BITS)
    count_at: p_i64 = as_i64(counts)
    first: u64
    stop: u64
    number: u64
    for first, stop in ranges:
        with cython.nogil:
            for number in range(first, stop):
                count_at[_key(seed, number) >> 64 - BUCKET_BITS] += 1
    bucket: u64 = 0
    while bucket + 1 < 1 << BUCKET_BITS and rank >= count_at[bucket]:
        rank -= count_at[bucket]
        bucket += 1
    if not 0 <= rank < count_at[bucket]:
        raise ValueError("no key has that rank")
    keys = allocate(8 * count_at[bucket]).cast("Q")
    out: p_u64 = as_u64(keys)
    for first, stop in ranges:
        with cython.nogil:
            for number in range(first, stop):
                key: u64 = _key(seed, number)
                if key >> 64 - BUCKET_BITS == bucket:
                    out[0] = key
                    out += 1
    return sorted(keys)[rank]


def bounds_of(offsets: memoryview, rows: memoryview) -> tuple[memoryview, memoryview]:
    """Return the i64 offsets at which some i64 `rows` of a column start, and where they end."""
    offset_at: p_i64 = as_i64(offsets)
    row_at: p_i64 = as_i64(rows)
    count: i64 = len(rows)
    limit: i64 = len(offsets) - 1
    starts, stops = allocate(8 * count).cast("q"), allocate(8 * count).cast("q")
    start_out: p_i64 = as_i64(starts)
    stop_out: p_i64 = as_i64(stops)
    at: i64
    for at in range(count):
        if not 0 <= row_at[at] < limit:
            raise ValueError("a row lies outside the column")
        start_out[at], stop_out[at] = offset_at[row_at[at]], offset_at[row_at[at] + 1]
    return starts, stops
