"""Finds which exact patterns start at a marked place, in time that does not grow with their number.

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
    as_u64,
    equal,
    i64,
    load_vector,
    memcmp,
    p_const_void,
    p_i64,
    p_u8,
    p_u16,
    p_u32,
    p_u64,
    prefetch,
    qsort,
    repeated,
    top_bits,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import FINGERPRINT_MULTIPLIER, bit_length
    from fastdoopy.kernels.shared.marks import CODE_BITS, NO_ROOM, next_mark
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE
    from fastdoopy.kernels.shared.packed import WORD_BASES, word_at

LONG = cython.declare(cython.const[cython.int], 256)  # from here, comparisons reuse earlier ones
TRIES_AT_ONCE = cython.declare(cython.const[cython.int], 256)
FEW_KEYS = cython.declare(cython.const[cython.int], 32)  # which insertion sorts faster than qsort
NONE = cython.declare(cython.const[cython.int], -1)

Entry: Any = cython.struct(
    letters=p_u8,
    length=cython.int,
    code=u32,
    prefix=cython.int,  # the longest earlier entry that it starts with
    long=cython.int,  # its number among the long ones, or NONE
)
Group: Any = cython.struct(codes=p_u32, starts=p_i64, ends=p_i64, size=i64)
Try: Any = cython.struct(place=i64, hashed=i64)  # a marked place, and its hash in one group


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _by_letters(first: p_const_void, second: p_const_void) -> cython.int:
    """Order two entries by their letters, for `qsort`."""
    one: cython.pointer[Entry] = cython.cast(cython.pointer[Entry], first)
    other: cython.pointer[Entry] = cython.cast(cython.pointer[Entry], second)
    order: cython.int = memcmp(one.letters, other.letters, min(one.length, other.length))
    return order if order else one.length - other.length


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _by_key(first: p_const_void, second: p_const_void) -> cython.int:
    """Order two distinct keys, for `qsort`."""
    return -1 if cython.cast(p_u64, first)[0] < cython.cast(p_u64, second)[0] else 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sort_keys(keys: p_u64, count: i64) -> cython.void:
    """Sort the keys of the hits at one place."""
    if count > FEW_KEYS:
        qsort(keys, count, 8, _by_key)
        return
    at: i64
    for at in range(1, count):
        key: u64 = keys[at]
        place: i64 = at
        while place and keys[place - 1] > key:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key


@cython.final
@cython.cclass
class Dictionary:
    """A dictionary holds up to 8 groups of oriented patterns: capitals, `*`, `-` and `.`."""

    buffers: list[memoryview]  # what the pointers below point into
    entries: cython.pointer[Entry]
    size: i64
    buckets: p_u32  # where each starts among the entries
    fingerprints: p_u16  # which of 16 finer hashes each bucket holds; most tries end here
    # For each group:
    shortest = cython.declare(cython.longlong[8])
    first_bucket = cython.declare(cython.longlong[8])
    shift = cython.declare(cython.longlong[8])
    # The Z-array of each long pattern: how far it agrees with itself from each of its places.
    z_arrays: p_u32
    z_starts: p_i64
    long_count: i64
    # How a letter of the text is read.
    u_is_t: cython.bint
    folded = cython.declare(cython.uchar[256])

    def __init__(
        self,
        letters: memoryview,
        packed: memoryview,
        groups: list[tuple[memoryview, memoryview, memoryview, int]],
        u_is_t: cython.bint,
    ) -> None:
        """Index the groups, each as `strands.select` gives it.

        `packed` is `packing.pack` of the letters, with 8 spare bytes.
        """
        self.u_is_t = u_is_t
        upper = bytes(range(256)).upper()
        for byte, letter in enumerate(upper.replace(b"U", b"T") if u_is_t else upper):
            self.folded[byte] = letter
        bucket_count: i64 = 0
        for group, (codes, _, _, shortest) in enumerate(groups):
            bits: cython.int = bit_length(len(codes)) + 2
            self.shortest[group] = shortest
            self.first_bucket[group] = bucket_count
            self.shift[group] = 60 - bits  # which leaves four more bits, for the finer hash
            self.size += len(codes)
            bucket_count += cython.cast(i64, 1) << bits
        entries = allocate(cython.sizeof(Entry) * self.size)
        buckets = allocate_zeroed(4 * bucket_count + 8)
        fingerprints = allocate_zeroed(2 * bucket_count)
        self.buffers = [letters, entries, buckets, fingerprints]
        self.entries = cython.cast(cython.pointer[Entry], address(entries))
        self.buckets = as_u32(buckets)
        self.fingerprints = as_u16(fingerprints)
        described = cython.declare(Group[8])
        group_count: i64 = len(groups)
        for group, (codes, starts, ends, _) in enumerate(groups):
            described[group] = Group(as_u32(codes), as_i64(starts), as_i64(ends), len(codes))
        letter_at: p_u8 = as_u8(letters)
        packed_at: p_u8 = as_u8(packed)
        with cython.nogil:
            self._fill_buckets(letter_at, packed_at, described, group_count, bucket_count)
            self._sort_buckets(bucket_count)
        self._make_z_arrays()

    def find(
        self,
        bases: memoryview,
        packed: memoryview,
        start: i64,
        stop: i64,
        marks: memoryview,
        keys: memoryview,
    ) -> int:
        """Put the keys of the hits from `start` up to `stop` in `keys`, in order, and count them.

        Bit `i` of a mark is for group `i`. The result is negative if there is no room for them.
        """
        text: p_u8 = as_u8(bases)
        packed_text: p_u8 = as_u8(packed)
        mark_at: p_u8 = as_u8(marks)
        out: p_u64 = as_u64(keys)
        z_boxes = allocate_zeroed(16 * self.long_count)
        z_box_at: p_i64 = as_i64(z_boxes)
        size: i64 = len(bases)
        room: i64 = len(keys)
        count: i64 = 0
        at: i64 = start
        tries = cython.declare(Try[264])  # TRIES_AT_ONCE, and the other groups of the last place
        with cython.nogil:
            while at < stop and count != NO_ROOM:
                tried: i64 = 0
                while tried < TRIES_AT_ONCE:
                    at = start + next_mark(mark_at, at - start, stop - start)
                    if at == stop:
                        break
                    tried += self._tries_at(
                        at, mark_at[at - start], packed_text, size, tries + tried
                    )
                    at += 1
                tried = self._sift(tries, tried)
                count = self._verify(tries, tried, text, size, z_box_at, out, count, room)
        return count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _tries_at(
        self, place: i64, groups: u32, packed: p_u8, size: i64, out: cython.pointer[Try]
    ) -> i64:
        """Note a try for each of the marked groups that fit at a place, and return how many."""
        count: i64 = 0
        while groups:
            group: i64 = trailing_zeros(groups)
            groups &= groups - 1
            if place + self.shortest[group] <= size:
                out[count] = Try(place, self._hash(group, packed, place))
                prefetch(self.fingerprints + (out[count].hashed >> 4))
                count += 1
        return count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _sift(self, tries: cython.pointer[Try], count: i64) -> i64:
        """Keep the tries whose fingerprints are known, and fetch what verifying them reads first.

        Each table leads to the next. A pass for each lets the cache misses of many tries overlap.
        """
        kept: i64 = 0
        at: i64
        for at in range(count):
            tries[kept] = tries[at]
            kept += self.fingerprints[tries[at].hashed >> 4] >> (tries[at].hashed & 15) & 1
        for at in range(kept):
            prefetch(self.buckets + (tries[at].hashed >> 4))
        bounds: p_u32
        for at in range(kept):
            bounds = self.buckets + (tries[at].hashed >> 4)
            prefetch(self.entries + (bounds[0] + bounds[1]) // 2)
        for at in range(kept):
            bounds = self.buckets + (tries[at].hashed >> 4)
            entry: cython.pointer[Entry] = self.entries + (bounds[0] + bounds[1]) // 2
            prefetch(entry.letters)
            prefetch(entry.letters + entry.length - 1)
        return kept

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _verify(
        self,
        tries: cython.pointer[Try],
        tried: i64,
        text: p_u8,
        size: i64,
        z_boxes: p_i64,
        keys: p_u64,
        count: i64,
        room: i64,
    ) -> i64:
        """Add the hits among some tries to `count` keys. Return the new count, or NO_ROOM."""
        at: i64 = 0
        while at < tried:
            if count + self.size > room:  # one place may match every pattern
                return NO_ROOM
            place: i64 = tries[at].place
            first: i64 = count
            while at < tried and tries[at].place == place:
                found: cython.int = self._longest(tries[at].hashed >> 4, text, place, size, z_boxes)
                while found != NONE:
                    keys[count] = place << CODE_BITS | self.entries[found].code
                    count += 1
                    found = self.entries[found].prefix
                at += 1
            if count - first > 1:
                _sort_keys(keys + first, count - first)
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fill_buckets(
        self,
        letters: p_u8,
        packed: p_u8,
        groups: cython.pointer[Group],
        group_count: i64,
        bucket_count: i64,
    ) -> cython.void:
        """Sort the entries by bucket: one pass counts them, and a second puts them in place."""
        places: p_u32 = self.buckets + 1  # shifted by one, so that filling turns ends into starts
        is_filling: cython.int
        group: i64
        at: i64
        for is_filling in range(2):
            for group in range(group_count):
                codes: p_u32 = groups[group].codes
                starts: p_i64 = groups[group].starts
                ends: p_i64 = groups[group].ends
                for at in range(groups[group].size):
                    hashed: i64 = self._hash(group, packed, starts[at])
                    bucket: i64 = hashed >> 4
                    if is_filling:
                        entry: cython.pointer[Entry] = self.entries + places[bucket]
                        entry.letters = letters + starts[at]
                        entry.length = ends[at] - starts[at]
                        entry.code = codes[at]
                        places[bucket] += 1
                    else:
                        self.fingerprints[bucket] |= 1 << (hashed & 15)
                        places[bucket + 1] += 1
            if not is_filling:
                for at in range(bucket_count):
                    places[at + 1] += places[at]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sort_buckets(self, bucket_count: i64) -> cython.void:
        """Sort each bucket by letters, and link each entry to its longest prefix."""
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
                while prefix != NONE and not _starts_with(entry, self.entries + prefix):
                    prefix = self.entries[prefix].prefix
                entry.prefix = prefix

    @cython.cfunc
    def _make_z_arrays(self) -> None:
        """Number the long patterns, and match each against itself to get its Z-array."""
        total: i64 = 0
        at: i64
        for at in range(self.size):
            self.entries[at].long = NONE
            if self.entries[at].length >= LONG:
                self.entries[at].long = self.long_count
                self.long_count += 1
                total += self.entries[at].length
        z_arrays, z_starts = allocate(4 * total), allocate(8 * self.long_count)
        self.buffers += [z_arrays, z_starts]
        self.z_arrays = as_u32(z_arrays)
        self.z_starts = as_i64(z_starts)
        total = 0
        z_box = cython.declare(cython.long[2])
        place: i64
        for at in range(self.size):
            entry: cython.pointer[Entry] = self.entries + at
            if entry.long != NONE:
                self.z_starts[entry.long] = total
                self.z_arrays[total] = entry.length
                z_box[0] = z_box[1] = 0
                for place in range(1, entry.length):
                    self.z_arrays[total + place] = self._long_agreement(
                        entry, entry.letters, place, entry.length, z_box
                    )
                total += entry.length

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _hash(self, group: i64, packed: p_u8, start: i64) -> i64:
        """Return sixteen times the bucket of the text at `start`, plus its finer hash."""
        count: i64 = min(self.shortest[group], WORD_BASES)
        last: i64 = start + self.shortest[group] - count
        head: u64 = word_at(packed, start) << (64 - 2 * count)
        tail: u64 = word_at(packed, last) << (64 - 2 * count)
        mixed: u64 = (head ^ head >> 31) * FINGERPRINT_MULTIPLIER + (tail ^ tail >> 29)
        return 16 * self.first_bucket[group] + (mixed * FINGERPRINT_MULTIPLIER >> self.shift[group])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _agreement(self, letters: p_u8, text: p_u8, known: i64, most: i64) -> i64:
        """Return how far a pattern agrees with a text, given that it does up to `known`."""
        while known + VECTOR_SIZE <= most:
            wanted: Vector = load_vector(letters + known)
            # Only letters have the bit 0x40, and only they may differ in case.
            case: Vector = equal(wanted & repeated(0x40), repeated(0x40)) & repeated(LOWER_CASE)
            seen: Vector = load_vector(text + known) & ~case
            seen -= equal(seen, repeated(ord("U"))) & repeated(self.u_is_t)  # U follows T
            differences: u32 = top_bits(~equal(wanted, seen))
            if differences:
                return known + trailing_zeros(differences)
            known += VECTOR_SIZE
        while known < most and letters[known] == self.folded[text[known]]:
            known += 1
        return known

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _long_agreement(
        self, entry: cython.pointer[Entry], text: p_u8, start: i64, end: i64, z_box: p_i64
    ) -> i64:
        """Return the `_agreement` of a long pattern by the Z algorithm, which keeps repeats linear.

        `z_box` holds the start and the end of the stretch that last agreed with the pattern.
        """
        known: i64 = 0
        if start < z_box[1]:
            known = self.z_arrays[self.z_starts[entry.long] + start - z_box[0]]
            if known < z_box[1] - start:
                return known
            known = z_box[1] - start
        known = self._agreement(entry.letters, text + start, known, min(entry.length, end - start))
        z_box[0] = start
        z_box[1] = start + known
        return known

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _longest(self, bucket: i64, text: p_u8, start: i64, end: i64, z_boxes: p_i64) -> cython.int:
        """Return the last entry of a bucket that matches at `start`, or NONE."""
        low: cython.int = self.buckets[bucket]
        high: cython.int = self.buckets[bucket + 1]
        best: cython.int = NONE
        best_agreement: i64 = 0
        while low < high:
            middle: cython.int = (low + high) // 2
            entry: cython.pointer[Entry] = self.entries + middle
            agreed: i64
            if entry.long == NONE:
                most: i64 = min(entry.length, end - start)
                agreed = self._agreement(entry.letters, text + start, 0, most)
            else:
                agreed = self._long_agreement(entry, text, start, end, z_boxes + 2 * entry.long)
            is_before_text: cython.bint = agreed == entry.length
            if not is_before_text and start + agreed < end:
                letter: u8 = self.folded[text[start + agreed]]
                is_before_text = entry.letters[agreed] < letter
            if is_before_text:
                best = middle
                best_agreement = agreed
                low = middle + 1
            else:
                high = middle
        while best != NONE and self.entries[best].length > best_agreement:
            best = self.entries[best].prefix
        return best


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _starts_with(entry: cython.pointer[Entry], prefix: cython.pointer[Entry]) -> cython.bint:
    """Tell whether one entry's letters begin with all of another's."""
    if prefix.length > entry.length:
        return False
    return memcmp(prefix.letters, entry.letters, prefix.length) == 0
