"""Finds which patterns start at a marked place, in time that does not grow with their number.

A group's patterns are in buckets by a hash of their beginning, and sorted within each. A binary
search finds the longest that matches; the others that match are its prefixes.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    address,
    as_i64,
    as_u8,
    as_u16,
    as_u32,
    equal,
    i64,
    leading_zeros,
    load64,
    load_vector,
    memcmp,
    p_const_void,
    p_i64,
    p_u8,
    p_u16,
    p_u32,
    qsort,
    repeated,
    top_bits,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

SCRAMBLE = cython.declare(cython.const[u64], 0x1E3779B97F4A7C15)
HASHED = cython.declare(cython.const[cython.int], 28)  # bases that one load gives
LONG = cython.declare(cython.const[cython.int], 256)  # from here, comparisons reuse earlier ones
NONE = cython.declare(cython.const[cython.int], -1)

Entry: Any = cython.struct(
    letters=p_u8,
    length=cython.int,
    code=u32,  # its row in the column of patterns
    prefix=cython.int,  # the longest earlier entry that it starts with
    long=cython.int,  # its number among the long ones
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _by_letters(first: p_const_void, second: p_const_void) -> cython.int:
    one: cython.pointer[Entry] = cython.cast(cython.pointer[Entry], first)
    other: cython.pointer[Entry] = cython.cast(cython.pointer[Entry], second)
    return (
        memcmp(one.letters, other.letters, min(one.length, other.length))
        or one.length - other.length
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _by_number(first: p_const_void, second: p_const_void) -> cython.int:
    return cython.cast(p_u32, first)[0] - cython.cast(p_u32, second)[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _upper(letter: u8) -> u8:
    return letter - 32 if ord("a") <= letter <= ord("z") else letter


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _agreement(letters: p_u8, text: p_u8, known: i64, most: i64) -> i64:
    """How far a pattern agrees with a text of either case, given that it does up to `known`."""
    while known + VECTOR_SIZE <= most:
        wanted: Vector = load_vector(letters + known)
        # Only letters have the bit 0x40, and only they may differ in the bit 0x20.
        case: Vector = equal(wanted & repeated(0x40), repeated(0x40)) & repeated(0x20)
        differences: u32 = top_bits(~equal(wanted, load_vector(text + known) & ~case))
        if differences:
            return known + trailing_zeros(differences)
        known += VECTOR_SIZE
    while known < most and letters[known] == _upper(text[known]):
        known += 1
    return known


@cython.final
@cython.cclass
class Dictionary:
    """Patterns of letters, `*`, `-` and `.`, as the rows of a column, in up to 8 groups."""

    kept: list[memoryview]
    entries: cython.pointer[Entry]
    buckets: p_u32  # where each starts among the entries
    signs: p_u16  # which of 16 finer hashes each bucket holds; most tries end here
    lengths: p_i64  # the column's offsets
    shortest = cython.declare(cython.longlong[8])
    first_bucket = cython.declare(cython.longlong[8])
    shift = cython.declare(cython.longlong[8])
    # For each long pattern, how far it agrees with itself from each of its places.
    echoes: p_u32
    echo_starts: p_i64
    long_count: i64
    size: i64

    def __init__(
        self, letters: memoryview, packed: memoryview, offsets: memoryview, groups: list[memoryview]
    ) -> None:
        """`packed` is `packing.pack` of the letters, and 8 spare bytes. A group lists its rows."""
        self.size = sum([len(rows) for rows in groups])
        self.lengths = as_i64(offsets)
        bucket_count: i64 = 0
        group: i64
        for group in range(len(groups)):
            bits: cython.int = 66 - leading_zeros(len(groups[group]))
            self.first_bucket[group], self.shift[group] = bucket_count, 60 - bits
            bucket_count += cython.cast(i64, 1) << bits
        self.kept = [
            letters,
            offsets,
            allocate(cython.sizeof(Entry) * self.size),
            allocate_zeroed(4 * bucket_count + 8),
            allocate_zeroed(2 * bucket_count),
        ]
        self.entries = cython.cast(cython.pointer[Entry], address(self.kept[2]))
        self.buckets = as_u32(self.kept[3])
        self.signs = as_u16(self.kept[4])
        self._fill_buckets(
            as_u8(letters),
            as_u8(packed),
            groups,
            bucket_count,
        )
        self._sort_buckets(bucket_count)
        self._measure_echoes()

    @cython.cfunc
    def _fill_buckets(
        self, letters: p_u8, packed: p_u8, groups: list[memoryview], bucket_count: i64
    ) -> None:
        starts: p_u32 = self.buckets + 1  # shifted by one, so that filling turns ends into starts
        group: i64
        at: i64
        for filling in (False, True):
            for group in range(len(groups)):
                rows: p_u32 = as_u32(groups[group])
                count: i64 = len(groups[group])
                shortest: i64 = 1 << 30
                for at in range(count):
                    shortest = min(shortest, self.lengths[rows[at] + 1] - self.lengths[rows[at]])
                self.shortest[group] = shortest
                for at in range(count):
                    start: i64 = self.lengths[rows[at]]
                    hashed: i64 = self._hash(group, packed, start)
                    bucket: i64 = hashed >> 4
                    self.signs[bucket] |= 1 << (hashed & 15)
                    if filling:
                        entry: cython.pointer[Entry] = self.entries + starts[bucket]
                        entry.letters, entry.code = letters + start, rows[at]
                        entry.length = self.lengths[rows[at] + 1] - start
                        starts[bucket] += 1
                    else:
                        starts[bucket + 1] += 1
            if not filling:
                for at in range(bucket_count):
                    starts[at + 1] += starts[at]

    @cython.cfunc
    def _sort_buckets(self, bucket_count: i64) -> None:
        bucket: i64
        at: cython.int
        for bucket in range(bucket_count):
            first: cython.int = self.buckets[bucket]
            end: cython.int = self.buckets[bucket + 1]
            if end - first > 1:
                qsort(self.entries + first, end - first, cython.sizeof(Entry), _by_letters)
            for at in range(first, end):
                entry: cython.pointer[Entry] = self.entries + at
                prefix: cython.int = at - 1 if at > first else NONE
                while prefix != NONE and (
                    self.entries[prefix].length > entry.length
                    or memcmp(
                        self.entries[prefix].letters, entry.letters, self.entries[prefix].length
                    )
                ):
                    prefix = self.entries[prefix].prefix
                entry.prefix = prefix

    @cython.cfunc
    def _measure_echoes(self) -> None:
        total: i64 = 0
        at: i64
        for at in range(self.size):
            self.entries[at].long = NONE
            if self.entries[at].length >= LONG:
                self.entries[at].long = self.long_count
                self.long_count += 1
                total += self.entries[at].length
        self.kept += [allocate(4 * total), allocate(8 * self.long_count)]
        self.echoes = as_u32(self.kept[5])
        self.echo_starts = as_i64(self.kept[6])
        total = 0
        memory = cython.declare(cython.long[2])
        place: i64
        for at in range(self.size):
            entry: cython.pointer[Entry] = self.entries + at
            if entry.long != NONE:
                self.echo_starts[entry.long] = total
                self.echoes[total] = entry.length
                memory[0] = memory[1] = 0
                for place in range(1, entry.length):
                    self.echoes[total + place] = self._recall(
                        entry, entry.letters, place, entry.length, memory
                    )
                total += entry.length

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _hash(self, group: i64, packed: p_u8, start: i64) -> i64:
        """Sixteen times the bucket of the text at `start`, plus its finer hash."""
        count: i64 = min(self.shortest[group], HASHED)
        last: i64 = start + self.shortest[group] - count
        head: u64 = load64(packed + (start >> 2)) >> 2 * (start & 3) << (64 - 2 * count)
        tail: u64 = load64(packed + (last >> 2)) >> 2 * (last & 3) << (64 - 2 * count)
        mixed: u64 = ((head ^ head >> 31) * SCRAMBLE + (tail ^ tail >> 29)) * SCRAMBLE
        return 16 * self.first_bucket[group] + (mixed >> self.shift[group])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _recall(
        self, entry: cython.pointer[Entry], text: p_u8, start: i64, end: i64, memory: p_i64
    ) -> i64:
        """`_agreement` for a long pattern, by the Z algorithm, which keeps repeats linear.

        `memory` holds the start and the end of the stretch that last agreed with the pattern.
        """
        known: i64 = 0
        if start < memory[1]:
            known = self.echoes[self.echo_starts[entry.long] + start - memory[0]]
            if known < memory[1] - start:
                return known
            known = memory[1] - start
        known = _agreement(entry.letters, text + start, known, min(entry.length, end - start))
        memory[0], memory[1] = start, start + known
        return known

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _longest(
        self, bucket: i64, text: p_u8, start: i64, end: i64, memories: p_i64
    ) -> cython.int:
        """The last entry of a bucket that matches at `start`, within a row that stops at `end`."""
        low: cython.int = self.buckets[bucket]
        high: cython.int = self.buckets[bucket + 1]
        best: cython.int = NONE
        best_agreement: i64 = 0
        while low < high:
            middle: cython.int = (low + high) // 2
            entry: cython.pointer[Entry] = self.entries + middle
            agreed: i64
            if entry.long == NONE:
                agreed = _agreement(entry.letters, text + start, 0, min(entry.length, end - start))
            else:
                agreed = self._recall(entry, text, start, end, memories + 2 * entry.long)
            if agreed == entry.length or (
                start + agreed < end and entry.letters[agreed] < _upper(text[start + agreed])
            ):
                best, best_agreement, low = middle, agreed, middle + 1
            else:
                high = middle
        while best != NONE and self.entries[best].length > best_agreement:
            best = self.entries[best].prefix
        return best


@cython.final
@cython.cclass
class Hits:
    """Iterates over the hits in some rows, in order of their start and then of their pattern.

    Each item is columns of up to about `most` rows, patterns, starts (from 1) and ends.
    """

    kept: list[memoryview]
    dictionary: Dictionary
    first_offset: i64
    most: i64
    at: i64
    row: i64

    def __init__(
        self,
        dictionary: Dictionary,
        bases: memoryview,
        packed: memoryview,
        offsets: memoryview,
        marks: memoryview,
        first_offset: i64,
        most: i64,
    ) -> None:
        """Only places that `marks` covers are tried. The first row starts at `first_offset`."""
        memories = allocate_zeroed(16 * dictionary.long_count)
        self.kept = [bases, packed, offsets, marks, memories]
        self.dictionary, self.first_offset, self.most = dictionary, first_offset, most

    def __iter__(self) -> "Hits":
        return self

    def __next__(self) -> tuple[memoryview, memoryview, memoryview, memoryview]:
        dictionary: Dictionary = self.dictionary
        text: p_u8 = as_u8(self.kept[0])
        packed: p_u8 = as_u8(self.kept[1])
        offsets: p_i64 = as_i64(self.kept[2])
        marks: p_u8 = as_u8(self.kept[3])
        memories: p_i64 = as_i64(self.kept[4])
        size: i64 = len(self.kept[3])
        room: i64 = self.most + dictionary.size  # one place may match every pattern
        rows, codes = allocate(4 * room).cast("I"), allocate(4 * room).cast("I")
        starts, ends = allocate(8 * room).cast("q"), allocate(8 * room).cast("q")
        row_out: p_u32 = as_u32(rows)
        code_out: p_u32 = as_u32(codes)
        start_out: p_i64 = as_i64(starts)
        end_out: p_i64 = as_i64(ends)
        count: i64 = 0
        at: i64 = self.at
        hit: i64
        with cython.nogil:
            while count < self.most:
                at = _next_mark(marks, at, size)
                if at == size:
                    break
                while offsets[self.row + 1] <= at:
                    self.row += 1
                end: i64 = offsets[self.row + 1]
                first: i64 = count
                groups: u32 = marks[at]
                while groups:
                    group: i64 = trailing_zeros(groups)
                    groups &= groups - 1
                    if at + dictionary.shortest[group] > end:
                        continue
                    hashed: i64 = dictionary._hash(group, packed, at)
                    if dictionary.signs[hashed >> 4] >> (hashed & 15) & 1:
                        found: cython.int = dictionary._longest(
                            hashed >> 4, text, at, end, memories
                        )
                        while found != NONE:
                            code_out[count] = dictionary.entries[found].code
                            count += 1
                            found = dictionary.entries[found].prefix
                if count - first > 1:
                    qsort(code_out + first, count - first, 4, _by_number)
                before: i64 = at - offsets[self.row] + (0 if self.row else self.first_offset)
                for hit in range(first, count):
                    length: i64 = (
                        dictionary.lengths[code_out[hit] + 1] - dictionary.lengths[code_out[hit]]
                    )
                    row_out[hit], start_out[hit], end_out[hit] = (
                        self.row,
                        before + 1,
                        before + length,
                    )
                at += 1
        self.at = at
        if count == 0:
            raise StopIteration
        return rows[:count], codes[:count], starts[:count], ends[:count]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next_mark(marks: p_u8, at: i64, size: i64) -> i64:
    while at + VECTOR_SIZE <= size:
        found: u32 = top_bits(~equal(load_vector(marks + at), repeated(0)))
        if found:
            return at + trailing_zeros(found)
        at += VECTOR_SIZE
    while at < size and not marks[at]:
        at += 1
    return at
