"""Turns k-mers into numbers: two bits a base (A 0, C 1, G 2, T 3), with the first base highest.

A key is a k-mer less the leading bits that name its partition. Keys are worked on as words of 8
bytes or, if that is too few, of 16, and are stored in as many bytes as they need, their `width`.

Until it is sorted, a k-mer is only a place in its batch's packed bases. That takes two bytes
whatever k is, and fresh memory costs more than reading the k-mer back does. If there are few
possible k-mers, a batch has a counter for each instead.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    Word,
    address,
    as_i64,
    as_u8,
    as_u16,
    as_u32,
    i64,
    load32,
    load64,
    memchr,
    memset,
    p_i64,
    p_u8,
    p_u16,
    p_u32,
    p_u64,
    p_u128,
    prefetch,
    u8,
    u16,
    u32,
    u64,
)

from fastdoopy.kernels.memory import HUGE_PAGE, allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.nucleotides import (
        LOWER_CASE,
        NOT_A_BASE,
        roll_forward,
        roll_reverse,
    )
    from fastdoopy.kernels.shared.packed import reversed_bases

CANONICAL, FORWARD, REVERSE = range(3)
PREFIX_BASES = cython.declare(cython.const[cython.int], 7)  # of which a partition's bits are taken
SKIP = cython.declare(cython.const[cython.int], 0xFFFF)  # a step this long reaches no k-mer
SLACK = cython.declare(cython.const[cython.int], 32)  # bases are loaded as whole words
PREFETCH_DISTANCE = cython.declare(cython.const[cython.int], 128)  # in k-mers

# Each step is the distance in the packed bases from one k-mer of a partition to the next.
Steps: Any = cython.struct(
    packed=p_u8,
    origin=i64,
    steps=p_u16,
    count=i64,
    is_forward=cython.bint,
    is_reverse=cython.bint,  # with both, the lesser spelling is meant
    tag=u64,
)
# While a batch is scattered, a partition has its next step and the place of its last k-mer.
Cursor: Any = cython.struct(step=p_u16, place=i64)


@cython.final
@cython.no_gc
@cython.cclass
class Places:
    """These are the places in one batch of the k-mers of one partition. They do not pickle."""

    buffer: memoryview
    steps: Steps
    nbytes = cython.declare(i64, visibility="readonly")  # its share of the batch's buffer

    def __len__(self) -> int:
        """Return the most k-mers that it may have."""
        return int(self.steps.count)

    @property
    def tag(self) -> int:
        """Its keys will end with this number."""
        return int(self.steps.tag)

    def split(self, count: i64) -> tuple["Places", "Places"]:
        """Return the first `count` of its length, and the rest."""
        head: Places = Places.__new__(Places)
        rest: Places = Places.__new__(Places)
        head.buffer = rest.buffer = self.buffer
        head.steps = rest.steps = self.steps
        head.steps.count = max(0, min(count, self.steps.count))
        rest.steps.count -= head.steps.count
        rest.steps.steps += head.steps.count
        at: i64
        for at in range(head.steps.count):
            rest.steps.origin += self.steps.steps[at]
        return head, rest


def key_width(bits: cython.int) -> int:
    """Return how many bytes a stored key of so many bits takes."""
    return max(1, (bits + 7) // 8)


def count_all(
    bases: memoryview, offsets: memoryview, k: cython.int, strand: cython.int
) -> tuple[memoryview, memoryview]:
    """Return a u8 counter for every possible k-mer, and a u32 k-mer for each time that one wrapped.

    Counters of one byte stay in the cache. `strand` is as in `scatter`, and k is at most 16.
    """
    size: i64 = len(bases)
    codes, wraps = allocate(size + SLACK), allocate(4 * (size // 256)).cast("I")
    counters = allocate_zeroed(cython.cast(i64, 1) << 2 * k)
    text: p_u8 = as_u8(bases)
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    code_at: p_u8 = as_u8(codes)
    counter_at: p_u8 = as_u8(counters)
    wrap_out: p_u32 = as_u32(wraps)
    no_forward: u64 = -1 if strand == REVERSE else 0
    no_reverse: u64 = -1 if strand == FORWARD else 0
    forward: u64 = 0
    reverse: u64 = 0
    wrap_count: i64 = 0
    row: i64
    at: i64
    with cython.nogil:
        _encode(text, size, code_at)
        for row in range(rows):
            first_end: i64 = offset_at[row] + k - 1
            for at in range(offset_at[row], offset_at[row + 1]):
                code: u64 = code_at[at]
                if code == NOT_A_BASE:
                    first_end = at + k
                    continue
                forward = roll_forward(forward, code, k)
                reverse = roll_reverse(reverse, code ^ 3, k)
                if at >= first_end:
                    kmer: u64 = min(forward | no_forward, reverse | no_reverse)
                    counter_at[kmer] += 1
                    if not counter_at[kmer]:
                        wrap_out[wrap_count] = kmer
                        wrap_count += 1
    return counters, wraps[:wrap_count]


def scatter(
    bases: memoryview,
    offsets: memoryview,
    k: cython.int,
    strand: cython.int,
    prefix_bits: cython.int,
    tag: u64,
) -> list[tuple[int, Places]]:
    """Return each partition that has k-mers in a column of bases, with their places.

    `strand` is CANONICAL, FORWARD or REVERSE. The first `prefix_bits` of a k-mer name its
    partition. They are up to 14, and must be none unless k is at least 7.
    """
    size: i64 = len(bases)
    if size < k:
        return []
    shared: Steps = Steps(cython.NULL, 0, cython.NULL, 0, strand != REVERSE, strand != FORWARD, tag)
    partitions: i64 = 1 << prefix_bits
    codes, prefixes = allocate(size + SLACK), allocate(2 * size)
    counts, cursors = allocate_zeroed(8 * partitions), allocate(cython.sizeof(Cursor) * partitions)
    text: p_u8 = as_u8(bases)
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    code_at: p_u8 = as_u8(codes)
    prefix_at: p_u16 = as_u16(prefixes)
    count_at: p_i64 = as_i64(counts)
    cursor_at: cython.pointer[Cursor] = cython.cast(cython.pointer[Cursor], address(cursors))
    most_skips: i64 = size // SKIP
    step_count: i64 = 0
    partition: i64
    with cython.nogil:
        _encode(text, size, code_at)
        _find_prefixes(code_at, size - k + 1, k, shared, prefix_bits, prefix_at)
        _walk(code_at, offset_at, rows, k, prefix_at, count_at, cython.NULL)
        for partition in range(partitions):
            count_at[partition] += most_skips if count_at[partition] else 0
            step_count += count_at[partition]

    buffer = allocate(2 * step_count + size // 4 + SLACK)
    step: p_u16 = as_u16(buffer)
    shared.packed = as_u8(buffer) + 2 * step_count
    with cython.nogil:
        for partition in range(partitions):
            cursor_at[partition] = Cursor(step, 0)
            step += count_at[partition]
        _walk(code_at, offset_at, rows, k, prefix_at, count_at, cursor_at)
        _pack(code_at, size, shared.packed)

    resident: i64 = len(buffer)
    if resident >= HUGE_PAGE // 2:
        resident += -len(buffer) % HUGE_PAGE
    found = []
    shared.steps = as_u16(buffer)
    for partition in range(partitions):
        if count_at[partition]:
            places: Places = Places.__new__(Places)
            shared.count = cursor_at[partition].step - shared.steps
            places.buffer, places.steps = buffer, shared
            places.nbytes = resident * count_at[partition] // step_count
            found.append((partition, places))
            shared.steps += count_at[partition]
    return found


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _encode(text: p_u8, size: i64, codes: p_u8) -> cython.void:
    """Give each letter its code, by arithmetic that the compiler can vectorise."""
    at: i64
    for at in range(size):
        letter: u8 = text[at] & ~LOWER_CASE
        # A and C differ only in bit 1, and T and U only in bit 0.
        is_base: u8 = (letter | 2 == ord("C")) | (letter == ord("G")) | (letter | 1 == ord("U"))
        codes[at] = (letter >> 1 ^ letter >> 2) & 3 if is_base else NOT_A_BASE
    memset(codes + size, 0, SLACK)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_prefixes(
    codes: p_u8, count: i64, k: cython.int, strands: Steps, bits: cython.int, out: p_u16
) -> cython.void:
    """Note the partition of each place, which is rubbish where no k-mer starts.

    The lesser of two spellings has the lesser prefix, so no whole k-mer is needed.
    """
    if bits == 0:
        memset(out, 0, 2 * count)
        return
    all_bits: u16 = (1 << 2 * PREFIX_BASES) - 1
    no_forward: u16 = 0 if strands.is_forward else all_bits
    no_reverse: u16 = 0 if strands.is_reverse else all_bits
    shift: cython.int = (2 * PREFIX_BASES - bits) & 15
    ends: p_u8 = codes + k - PREFIX_BASES
    at: i64
    for at in range(count):
        first: p_u8 = codes + at
        last: p_u8 = ends + at
        high: u8 = 16 * first[0] + 4 * first[1] + first[2]
        low: u8 = 64 * first[3] + 16 * first[4] + 4 * first[5] + first[6]
        forward: u16 = high << 8 | low | no_forward
        high = 16 * last[6] + 4 * last[5] + last[4]
        low = 64 * last[3] + 16 * last[2] + 4 * last[1] + last[0]
        reverse: u16 = (high << 8 | low) ^ all_bits | no_reverse
        out[at] = min(forward, reverse) >> shift


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _walk(
    codes: p_u8,
    offsets: p_i64,
    rows: i64,
    k: cython.int,
    prefixes: p_u16,
    counts: p_i64,
    cursors: cython.pointer[Cursor],
) -> cython.void:
    """Count the k-mers of each partition or, with `cursors`, write the steps to them."""
    row: i64
    at: i64
    for row in range(rows):
        start: i64 = offsets[row]
        end: i64 = offsets[row + 1]
        while start + k <= end:
            if codes[start + k - 1] == NOT_A_BASE:  # so a run of N is passed quickly
                start += k
                continue
            other: p_u8 = cython.cast(p_u8, memchr(codes + start, NOT_A_BASE, end - start))
            stop: i64 = other - codes if other else end
            if cursors:
                for at in range(start, stop - k + 1):
                    _step_to(at, cursors + prefixes[at])
            else:
                for at in range(start, stop - k + 1):
                    counts[prefixes[at]] += 1
            start = stop + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step_to(place: i64, cursor: cython.pointer[Cursor]) -> cython.void:
    """Write the steps from a partition's latest k-mer to the one at `place`."""
    step: p_u16 = cursor.step
    distance: i64 = place - cursor.place
    while distance >= SKIP:
        step[0] = SKIP
        step += 1
        distance -= SKIP
    step[0] = distance
    cursor.step, cursor.place = step + 1, place


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _pack(codes: p_u8, size: i64, packed: p_u8) -> cython.void:
    """Pack codes four to a byte, the first in the lowest bits."""
    at: i64
    for at in range(size // 4 + 1):
        four: u32 = load32(codes + 4 * at) & 0x03030303
        packed[at] = four * 0x01041040 >> 24  # which shifts each code into the top byte


def gather(
    parts: list[Places], k: cython.int, tag_bits: cython.int, word_size: i64, bits: cython.int
) -> memoryview:
    """Return the raw words of some k-mers: the low `bits` of each one followed by its tag."""
    part_count: i64 = len(parts)
    described = allocate(cython.sizeof(Steps) * part_count)
    part_at: cython.pointer[Steps] = cython.cast(cython.pointer[Steps], address(described))
    total: i64 = 0
    at: i64
    for at in range(part_count):
        places: Places = parts[at]
        part_at[at] = places.steps
        total += places.steps.count
    words = allocate(word_size * total)
    narrow: p_u64 = cython.cast(p_u64, address(words))
    wide: p_u128 = cython.cast(p_u128, address(words))
    total = 0
    with cython.nogil:
        for at in range(part_count):
            if word_size == 8:
                total += _gather(part_at[at], k, tag_bits, bits, narrow + total)
            else:
                total += _gather(part_at[at], k, tag_bits, bits, wide + total)
    return words[: word_size * total]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _gather(
    part: Steps, k: cython.int, tag_bits: cython.int, bits: cython.int, out: cython.pointer[Word]
) -> i64:
    """Write the keys of one part, and return their number.

    Fetching waits for memory, so it does nothing else. The later passes can then be vectorised.
    """
    halves: p_u64 = cython.cast(p_u64, out)
    stride: i64 = cython.sizeof(out[0]) // 8
    count: i64 = _fetch(part, k, halves, stride)
    if stride == 2 and k > 32:
        _spell_long(part, k, halves, count)
    else:
        _spell_short(part, k, halves, count, stride)
    nothing: Word = 0
    key_mask: Word = ~nothing >> (64 * stride - bits)
    at: i64
    if tag_bits:
        for at in range(count):
            out[at] = out[at] << tag_bits | part.tag
    for at in range(count):
        out[at] &= key_mask
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fetch(part: Steps, k: cython.int, out: p_u64, stride: i64) -> i64:
    """Copy the first 32 bases at each place and, if the `stride` is 2, a long k-mer's last 32."""
    ahead: i64 = part.origin
    place: i64 = part.origin
    count: i64 = 0
    at: i64
    for at in range(min(PREFETCH_DISTANCE, part.count)):
        ahead += part.steps[at]
        prefetch(part.packed + (ahead >> 2))
    for at in range(part.count):
        if at + PREFETCH_DISTANCE < part.count:
            ahead += part.steps[at + PREFETCH_DISTANCE]
            prefetch(part.packed + (ahead >> 2))
            if stride == 2:
                prefetch(part.packed + (ahead >> 2) + 16)
        step: i64 = part.steps[at]
        place += step
        out[stride * count] = _bases_at(part.packed, place)
        if stride == 2:
            out[2 * count + 1] = _bases_at(part.packed, place + k - 32) if k > 32 else 0
        count += step != SKIP
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spell_short(part: Steps, k: cython.int, words: p_u64, count: i64, stride: i64) -> cython.void:
    """Turn fetched bases into k-mers of up to 32."""
    spare_bits: cython.int = 64 - 2 * k
    no_forward: u64 = 0 if part.is_forward else -1
    no_reverse: u64 = 0 if part.is_reverse else -1
    at: i64
    for at in range(count):
        bases: u64 = words[stride * at]
        forward: u64 = reversed_bases(bases) | no_forward
        reverse: u64 = ~bases << spare_bits | no_reverse
        words[stride * at] = min(forward, reverse) >> spare_bits


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _spell_long(part: Steps, k: cython.int, halves: p_u64, count: i64) -> cython.void:
    """Turn fetched bases into k-mers of over 32."""
    spare_bits: cython.int = 128 - 2 * k
    no_forward: u64 = 0 if part.is_forward else -1
    no_reverse: u64 = 0 if part.is_reverse else -1
    at: i64
    for at in range(count):
        first: u64 = halves[2 * at]
        last: u64 = halves[2 * at + 1]
        # Two spellings that agree in their first half are the same, so 32 bases decide.
        forward: u64 = reversed_bases(first)
        is_reverse: u64 = (-cython.cast(u64, ~last < forward) | no_forward) & ~no_reverse
        halves[2 * at] = reversed_bases(last) & ~is_reverse | ~first & is_reverse
        halves[2 * at + 1] = (forward & ~is_reverse | ~last & is_reverse) >> spare_bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bases_at(packed: p_u8, place: i64) -> u64:
    """Return 32 bases, with the one at `place` lowest."""
    start: p_u8 = packed + (place >> 2)
    shift: cython.int = 2 * (place & 3)
    return load64(start) >> shift | load64(start + 1) << (8 - shift)
