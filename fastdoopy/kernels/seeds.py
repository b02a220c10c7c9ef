"""Finds patterns with IUPAC codes, through seeds.

A *seed* is one *spelling*, in definite bases, of a window of a pattern. A filter marks where a seed
may lie, a table says whose seed is there, and a verifier compares that whole pattern with the text.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    address,
    as_i64,
    as_u8,
    as_u32,
    as_u64,
    equal,
    i64,
    load_vector,
    ones,
    p_i64,
    p_u8,
    p_u32,
    p_u64,
    repeated,
    top_bits,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed
from fastdoopy.kernels.strands import BASE_SETS, SPELLINGS

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import FINGERPRINT_MULTIPLIER, bit_length
    from fastdoopy.kernels.shared.marks import CODE_BITS, NO_ROOM, next_mark
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE
    from fastdoopy.kernels.shared.packed import WORD_BASES, word_at

ANY_BASE = cython.declare(cython.const[cython.int], 15)  # the set of N
SKIP = cython.declare(cython.const[cython.int], 128)  # a step that passes over up to 127 Ns
SHORTEST_SKIP = cython.declare(cython.const[cython.int], 32)  # fewer Ns are compared one by one

_SETS = memoryview(BASE_SETS)
_SPELLINGS = memoryview(SPELLINGS)

Seed: Any = cython.struct(
    fingerprint=u32,
    code=u32,
    lead=u32,  # the letters of its pattern that come before it
)
# This stretch of the text is known to hold only nucleotides.
Checked: Any = cython.struct(start=i64, end=i64)


def settle_codes(bases: memoryview, packed: memoryview) -> None:
    """Change `packed` so that each IUPAC code is one of its own bases, as seeds need.

    `packing.pack` already does that for all but R, Y, K, M and W.
    """
    text: p_u8 = as_u8(bases)
    out: p_u8 = as_u8(packed)
    spellings: p_u8 = as_u8(_SPELLINGS)
    size: i64 = len(bases)
    start: i64 = 0
    at: i64
    with cython.nogil:
        while start < size:
            end: i64 = min(start + VECTOR_SIZE, size)
            if end - start < VECTOR_SIZE or _has_unsettled(load_vector(text + start)):
                for at in range(start, end):
                    shift: cython.int = 2 * (at & 3)
                    code: cython.int = trailing_zeros(spellings[text[at]])
                    out[at >> 2] = out[at >> 2] & ~(3 << shift) | code << shift
            start = end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_unsettled(letters: Vector) -> cython.bint:
    """Tell whether any of some letters is R, Y, K, M or W, in either case."""
    letters |= repeated(LOWER_CASE)
    found: Vector = equal(letters, repeated(ord("r"))) | equal(letters, repeated(ord("y")))
    found |= equal(letters, repeated(ord("k"))) | equal(letters, repeated(ord("m")))
    return top_bits(found | equal(letters, repeated(ord("w")))) != 0


def longest_windows(
    letters: memoryview, offsets: memoryview, codes: memoryview, most_spellings: u64
) -> memoryview:
    """Return the length, up to 28, of each pattern's longest window of at most `most_spellings`.

    `most_spellings` is at least 4, so that every pattern has a window.
    """
    source: p_u8 = as_u8(letters)
    offset_at: p_i64 = as_i64(offsets)
    code_at: p_u32 = as_u32(codes)
    spellings: p_u8 = as_u8(_SPELLINGS)
    lengths = allocate(len(codes))
    out: p_u8 = as_u8(lengths)
    member: i64
    last: i64
    for member in range(len(codes)):
        first: i64 = offset_at[code_at[member]]
        count: u64 = 1
        longest: i64 = 0
        for last in range(first, offset_at[code_at[member] + 1]):
            count *= ones(spellings[source[last]])
            while count > most_spellings:
                count //= ones(spellings[source[first]])
                first += 1
            longest = max(longest, last + 1 - first)
            if longest == WORD_BASES:
                break
        out[member] = longest
    return lengths


def best_windows(
    letters: memoryview, offsets: memoryview, codes: memoryview, length: i64
) -> memoryview:
    """Return where in `letters` each pattern's first window of the fewest spellings starts.

    No pattern is shorter than the windows' `length`, which is at most 28.
    """
    source: p_u8 = as_u8(letters)
    offset_at: p_i64 = as_i64(offsets)
    code_at: p_u32 = as_u32(codes)
    spellings: p_u8 = as_u8(_SPELLINGS)
    starts = allocate(8 * len(codes)).cast("q")
    out: p_i64 = as_i64(starts)
    member: i64
    last: i64
    for member in range(len(codes)):
        first: i64 = offset_at[code_at[member]]
        count: u64 = 1
        fewest: u64 = 0
        for last in range(first, offset_at[code_at[member] + 1]):
            count *= ones(spellings[source[last]])
            if last + 1 - first < length:
                continue
            if fewest == 0 or count < fewest:
                fewest = count
                out[member] = first
            if fewest == 1:
                break
            count //= ones(spellings[source[first]])
            first += 1
    return starts


@cython.final
@cython.cclass
class Verifier:
    """This verifier compares whole patterns with a text.

    It has a step for each letter: its set, or a SKIP.
    """

    buffers: list[memoryview]  # what the pointers below point into
    offsets: p_i64
    steps: p_u8
    sets: p_u8

    def __init__(self, letters: memoryview, offsets: memoryview, codes: memoryview) -> None:
        """Prepare the oriented patterns that have these codes."""
        steps = allocate(len(letters))
        self.buffers = [offsets, steps]
        self.offsets = as_i64(offsets)
        self.steps = as_u8(steps)
        self.sets = as_u8(_SETS)
        source: p_u8 = as_u8(letters)
        code_at: p_u32 = as_u32(codes)
        member: i64
        at: i64
        for member in range(len(codes)):
            start: i64 = self.offsets[code_at[member]]
            end: i64 = self.offsets[code_at[member] + 1]
            has_gap: cython.bint = False
            for at in range(start, end):
                self.steps[at] = self.sets[source[at]]
                has_gap |= self.steps[at] > ANY_BASE
            run: i64 = 0  # of Ns from here on
            for at in range(end - 1, start - 1, -1):
                run = run + 1 if self.steps[at] == ANY_BASE else 0
                if run >= SHORTEST_SKIP and not has_gap:
                    self.steps[at] = SKIP | min(run, SKIP - 1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _matches(
        self, code: u32, text: p_u8, start: i64, size: i64, known: cython.pointer[Checked]
    ) -> cython.bint:
        """Tell whether a pattern matches at `start` in a text of `size` letters."""
        steps: p_u8 = self.steps + self.offsets[code]
        length: i64 = self.offsets[code + 1] - self.offsets[code]
        if start + length > size:
            return False
        has_skipped: cython.bint = False
        at: i64 = 0
        while at < length:
            step: u8 = steps[at]
            if step & SKIP:
                at += step - SKIP
                has_skipped = True
            elif self.sets[text[start + at]] & ~step:
                return False
            else:
                at += 1
        return not has_skipped or self._are_nucleotides(text, start, start + length, known)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _are_nucleotides(
        self, text: p_u8, start: i64, end: i64, known: cython.pointer[Checked]
    ) -> cython.bint:
        """Tell whether Ns match these letters. With `known`, neighbouring tries share the work."""
        if not known.start <= start <= known.end:
            known.start = known.end = start
        while known.end < end and self.sets[text[known.end]] <= ANY_BASE:
            known.end += 1
        return cython.cast(cython.bint, known.end >= end)


@cython.final
@cython.cclass
class SeedTable:
    """This table holds the seeds of one shape, by their hash.

    A shape has a byte for each letter of the window: 1 if seeds spell it, and 0 if they ignore it.
    """

    verifier: Verifier
    buffers: list[memoryview]  # what the pointers below point into
    length: i64
    masks: p_u64  # the shape, for each load of packed bases
    buckets: p_u32  # where each starts among the seeds
    shift: cython.int
    seeds: cython.pointer[Seed]
    # A filter looks for the part of each seed that starts at its letter number `anchor`.
    anchor: i64
    # The least and the greatest distance from the start of a pattern to its anchor.
    nearest = cython.declare(i64, visibility="readonly")
    farthest = cython.declare(i64, visibility="readonly")

    def __init__(self, verifier: Verifier, shape: bytes, anchor: i64) -> None:
        """Make an empty table, for `fill`."""
        self.verifier = verifier
        self.length = len(shape)
        self.anchor = anchor
        masks = allocate_zeroed(8 * (self.length // WORD_BASES + 1))
        self.buffers = [masks]
        self.masks = as_u64(masks)
        at: i64
        for at in range(self.length):
            if shape[at]:
                self.masks[at // WORD_BASES] |= cython.cast(u64, 3) << 2 * (at % WORD_BASES)

    def fill(
        self, letters: memoryview, codes: memoryview, starts: memoryview
    ) -> tuple[memoryview, memoryview]:
        """Spell each pattern's window, which begins at its place in `starts`, and index the seeds.

        Return the packed seeds and the place of each one's anchor among them, for a filter.
        """
        source: p_u8 = as_u8(letters)
        code_at: p_u32 = as_u32(codes)
        start_at: p_i64 = as_i64(starts)
        count: i64 = 0
        member: i64
        for member in range(len(codes)):
            count += self._count_spellings(source + start_at[member])
        width: i64 = (self.length + 3) // 4  # of a packed seed
        packed, anchors = allocate_zeroed(width * count + 8), allocate(8 * count).cast("q")
        unsorted = allocate(cython.sizeof(Seed) * count)
        seeds: cython.pointer[Seed] = cython.cast(cython.pointer[Seed], address(unsorted))
        out: p_u8 = as_u8(packed)
        anchor_out: p_i64 = as_i64(anchors)
        self.nearest = len(letters)
        done: i64 = 0
        spelling: i64
        for member in range(len(codes)):
            window: p_u8 = source + start_at[member]
            lead: i64 = start_at[member] - self.verifier.offsets[code_at[member]]
            self.nearest = min(self.nearest, lead + self.anchor)
            self.farthest = max(self.farthest, lead + self.anchor)
            for spelling in range(self._count_spellings(window)):
                self._spell(window, spelling, out + width * done)
                seeds[done] = Seed(self._hash(out + width * done, 0), code_at[member], lead)
                anchor_out[done] = 4 * width * done + self.anchor
                done += 1
        self._index(seeds, count)
        return packed, anchors

    def find(
        self,
        bases: memoryview,
        packed: memoryview,
        start: i64,
        stop: i64,
        marks: memoryview,
        keys: memoryview,
    ) -> int:
        """Put the keys of the hits from `start` up to `stop` in `keys`, and count them.

        `marks` are of anchors, from `start + nearest` up to `stop + farthest`. The keys are in no
        order. The result is negative if there is no room for them.
        """
        text: p_u8 = as_u8(bases)
        packed_text: p_u8 = as_u8(packed)
        mark_at: p_u8 = as_u8(marks)
        out: p_u64 = as_u64(keys)
        size: i64 = len(bases)
        room: i64 = len(keys)
        first: i64 = start + self.nearest - self.anchor  # the window of the first mark
        end: i64 = min(stop + self.farthest - self.anchor, size - self.length + 1)
        known: Checked = Checked(0, 0)
        count: i64 = 0
        number: i64
        with cython.nogil:
            at: i64 = first + next_mark(mark_at, 0, end - first)
            while at < end and count != NO_ROOM:
                hashed: u32 = self._hash(packed_text, at)
                bucket: i64 = hashed >> self.shift
                for number in range(self.buckets[bucket], self.buckets[bucket + 1]):
                    seed: cython.pointer[Seed] = self.seeds + number
                    place: i64 = at - seed.lead
                    if seed.fingerprint != hashed or not start <= place < stop:
                        continue
                    if self.verifier._matches(seed.code, text, place, size, cython.address(known)):
                        if count == room:
                            count = NO_ROOM
                            break
                        out[count] = place << CODE_BITS | seed.code
                        count += 1
                at = first + next_mark(mark_at, at + 1 - first, end - first)
        return count

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _is_spelled(self, at: i64) -> cython.bint:
        """Tell whether seeds spell this letter of the window."""
        return self.masks[at // WORD_BASES] >> 2 * (at % WORD_BASES) & 1 != 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _count_spellings(self, window: p_u8) -> i64:
        """Return how many seeds a window of a pattern has."""
        spellings: p_u8 = as_u8(_SPELLINGS)
        count: i64 = 1
        at: i64
        for at in range(self.length):
            choices: u32 = spellings[window[at]]
            if choices & (choices - 1) and self._is_spelled(at):
                count *= ones(choices)
        return count

    @cython.cfunc
    @cython.exceptval(check=False)
    def _spell(self, window: p_u8, number: u32, out: p_u8) -> cython.void:
        """Pack a spelling into zeroed bytes. Each IUPAC code takes a digit of its `number`."""
        spellings: p_u8 = as_u8(_SPELLINGS)
        at: i64
        for at in range(self.length):
            choices: u32 = spellings[window[at]]
            if choices & (choices - 1) and self._is_spelled(at):
                digit: u32 = number % ones(choices)
                number //= ones(choices)
                while digit:
                    choices &= choices - 1
                    digit -= 1
            out[at >> 2] |= trailing_zeros(choices) << 2 * (at & 3)

    @cython.cfunc
    def _index(self, unsorted: cython.pointer[Seed], count: i64) -> None:
        """Sort the seeds by bucket, with a counting sort."""
        bits: cython.int = min(bit_length(count) + 1, 31)
        bucket_count: i64 = cython.cast(i64, 1) << bits
        buckets = allocate_zeroed(4 * bucket_count + 8)
        seeds = allocate(cython.sizeof(Seed) * count)
        self.buffers += [buckets, seeds]
        self.shift = 32 - bits
        self.buckets = as_u32(buckets)
        self.seeds = cython.cast(cython.pointer[Seed], address(seeds))
        places: p_u32 = self.buckets + 1  # shifted by one, so that filling turns ends into starts
        at: i64
        for at in range(count):
            places[(unsorted[at].fingerprint >> self.shift) + 1] += 1
        for at in range(bucket_count):
            places[at + 1] += places[at]
        for at in range(count):
            bucket: i64 = unsorted[at].fingerprint >> self.shift
            self.seeds[places[bucket]] = unsorted[at]
            places[bucket] += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _hash(self, packed: p_u8, start: i64) -> u32:
        """Return the hash of the bases that the shape picks from the window at `start`."""
        mixed: u64 = 0
        mask: p_u64 = self.masks
        at: i64 = start
        while at < start + self.length:
            mixed ^= word_at(packed, at) & mask[0]
            mixed = (mixed ^ mixed >> 29) * FINGERPRINT_MULTIPLIER
            mask += 1
            at += WORD_BASES
        return mixed >> 32
