"""Finds the places near a pattern through its segments, of which one must be nearly exact.

A pattern is cut into segments, each with an allowance of errors. If the allowances, each plus one,
add up to more than the distance, then every hit has a segment that is within its allowance. A
*seed* is a q-gram that may begin such a segment, and every q-gram of the text is looked up.

A `Speller` lists the seeds, which are the neighbourhoods of the segments. A `PigeonholeFilter`
indexes them, and *sifts* their occurrences in the text by a lower bound on the errors in the bases
beside each. It then tests the pattern's first bases in the same way, before it gives a candidate.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    address,
    as_i64,
    as_u8,
    as_u32,
    i64,
    load16,
    load64,
    ones,
    p_i64,
    p_u8,
    p_u32,
    prefetch,
    trailing_zeros,
    u8,
    u16,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed
from fastdoopy.kernels.strands import SPELLINGS

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length
    from fastdoopy.kernels.shared.candidates import Candidate
    from fastdoopy.kernels.shared.marks import NO_ROOM
    from fastdoopy.kernels.shared.packed import WORD_BASES, word_at

LONGEST_GRAM = 12
LARGEST_ALLOWANCE = 2
# A gram of 11 bases holds two whole bytes of the packed text, wherever it lies. If the seeds are
# few, a table of those bytes rules out most places at a quarter of the look-ups.
SHORTEST_SIEVED_GRAM = 11
MOST_SIEVED_SEEDS = 3000
# The automaton of a segment has 16 bits for each number of errors. Bit i is for i letters read.
LEVEL = cython.declare(cython.const[cython.int], 16)
EACH_LEVEL = cython.declare(cython.const[u64], 0x100010001)
GRAMS_PER_LOAD = cython.declare(cython.const[cython.int], 16)
PLACES_AT_ONCE = cython.declare(cython.const[cython.int], 2048)
SIFTED_AT_ONCE = cython.declare(cython.const[cython.int], 256)
LOOK_AHEAD = cython.declare(cython.const[cython.int], 16)  # in places, for prefetching
FLANK = cython.declare(cython.const[cython.int], 16)  # the bases that a seed carries
TAG_SHIFT = cython.declare(cython.const[cython.int], 16)  # the fewest bits that choose a bucket
# On more diagonals than this to either side, nearly any base would find a match.
LARGEST_BOUNDED_SLACK = cython.declare(cython.const[cython.int], 2)

_SPELLINGS = memoryview(SPELLINGS)
# How much a letter tells, in half bits, by the number of bases that it stands for.
_INFORMATION = memoryview(bytes([(4, 2, 1, 0)[bases.bit_count() - 1] for bases in SPELLINGS]))

# A seed carries 16 bases of its pattern, so that most false ones are dropped with no other look-up.
Seed: Any = cython.struct(
    flank=u32,  # those bases, packed
    definite=u32,  # the low bit of each of them that is one base
    member=u32,  # its pattern's number in the filter
    lead=u16,  # the letters of its pattern that come before it
    overhang=u8,  # how far the flank's end is beyond the seed's start
    tag=u8,  # the bits of its gram that a bucket may not tell
)
# A seed has its gram beside it until it is in a bucket.
GramSeed: Any = cython.struct(gram=u32, seed=Seed)
# These are some packed bases of a pattern, and the low bit of each that is no IUPAC code.
Bases: Any = cython.struct(packed=u64, definite=u64)
# A member is a pattern that the filter has indexed.
Member: Any = cython.struct(
    head=Bases,
    code=u32,
    length=cython.int,
    farthest=u32,  # the greatest lead of its seeds
)
Occurrence: Any = cython.struct(seed=cython.pointer[Seed], place=i64)
# This is the state of one call of `find`.
Scan: Any = cython.struct(
    candidates=cython.pointer[Candidate],
    count=i64,
    room=i64,
    start=i64,  # the places that are wanted
    stop=i64,
    covered=p_u32,  # where each member's latest candidate ends, from `start`
    sifted=cython.pointer[Occurrence],  # those whose flanks fit, and that are still to be added
    sifted_count=i64,
)


@cython.final
@cython.cclass
class Speller:
    """A speller lists the seeds of oriented patterns, for one segment count and gram length."""

    buffers: list[memoryview]  # what the pointers below point into
    letters: p_u8
    offsets: p_i64
    spellings: p_u8
    information: p_u8
    distance: cython.int
    slack: cython.int  # how far insertions and deletions can shift a letter
    segments: cython.int
    q: cython.int

    def __init__(
        self,
        letters: memoryview,
        offsets: memoryview,
        distance: cython.int,
        has_indels: cython.bint,
        allowance: cython.int,
        q: cython.int,
    ) -> None:
        """Plan the fewest segments that have at most `allowance` errors each."""
        if not (0 <= allowance <= LARGEST_ALLOWANCE and 1 <= q <= LONGEST_GRAM):
            raise ValueError("the allowance or the gram is out of range")
        self.buffers = [letters, offsets]
        self.letters = as_u8(letters)
        self.offsets = as_i64(offsets)
        self.spellings = as_u8(_SPELLINGS)
        self.information = as_u8(_INFORMATION)
        self.distance = distance
        self.slack = distance if has_indels else 0
        self.segments = distance // (allowance + 1) + 1
        self.q = q

    def count(self, code: u32, most: i64) -> int:
        """Return how many seeds a pattern has, or a negative number if it is over `most`."""
        return self._spell(code, 0, cython.NULL, most)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _spell(self, code: u32, member: u32, out: cython.pointer[GramSeed], room: i64) -> i64:
        """Put a pattern's seeds in `out`, if there is one. Return their number, or NO_ROOM.

        The segments divide the pattern's information by their weights, which are their allowances
        plus 3. The allowances, each plus 1, add up to one more than the distance.
        """
        pattern: p_u8 = self.letters + self.offsets[code]
        length: i64 = self.offsets[code + 1] - self.offsets[code]
        total: i64 = 0
        at: i64
        for at in range(length):
            total += self.information[pattern[at]]
        total_weight: i64 = 2 * self.segments + self.distance + 1
        weight: i64 = 0
        taken: i64 = 0
        end: i64 = 0
        count: i64 = 0
        segment: cython.int
        for segment in range(self.segments):
            allowance: cython.int = (self.distance + 1 + segment) // self.segments - 1
            weight += 3 + allowance
            start: i64 = end
            # A letter tells up to 4 half bits, so adding 2 rounds to the nearest letter.
            while end < length and (taken + 2) * total_weight <= total * weight:
                taken += self.information[pattern[end]]
                end += 1
            width: i64 = min(end - start, self.q + min(allowance, self.slack))
            lead: i64 = start + self._best_window(pattern + start, end - start, width)
            seed: Seed = self._seed(pattern, length, member, lead)
            count = self._spell_window(pattern + lead, width, allowance, seed, out, count, room)
            if count == NO_ROOM:
                break
        return count

    @cython.cfunc
    @cython.exceptval(check=False)
    def _seed(self, pattern: p_u8, length: i64, member: u32, lead: i64) -> Seed:
        """Return a seed whose flank is on the side of it that has more letters."""
        is_after: cython.bint = length - lead - self.q > lead
        start: i64 = max(0, min(lead + self.q, length - FLANK) if is_after else lead - FLANK)
        flank: Bases = self._pack(pattern + start, min(FLANK, length - start))
        return Seed(flank.packed, flank.definite, member, lead, start + FLANK - lead, 0)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _pack(self, letters: p_u8, count: i64) -> Bases:
        """Pack up to 32 letters of a pattern, with an IUPAC code as the first of its bases."""
        bases: Bases = Bases(0, 0)
        at: i64
        for at in range(count):
            choices: u32 = self.spellings[letters[at]]
            bases.packed |= cython.cast(u64, trailing_zeros(choices)) << 2 * at
            bases.definite |= cython.cast(u64, choices & (choices - 1) == 0) << 2 * at
        return bases

    @cython.cfunc
    @cython.exceptval(check=False)
    def _best_window(self, segment: p_u8, length: i64, width: i64) -> i64:
        """Return where a segment's most informative `width` letters start."""
        best: i64 = 0
        gain: i64 = 0  # over the best window so far
        start: i64
        for start in range(1, length - width + 1):
            gain += self.information[segment[start + width - 1]]
            gain -= self.information[segment[start - 1]]
            if gain > 0:
                best = start
                gain = 0
        return best

    @cython.cfunc
    @cython.exceptval(check=False)
    def _spell_window(
        self,
        window: p_u8,
        width: i64,
        allowance: cython.int,
        seed: Seed,
        out: cython.pointer[GramSeed],
        count: i64,
        room: i64,
    ) -> i64:
        """Add a copy of `seed` for each q-gram that a window's Levenshtein automaton can read."""
        levels: u64 = EACH_LEVEL >> LEVEL * (2 - allowance)  # bit 0 of each level in use
        finished: u64 = levels << width  # these states read anything, to fill the gram
        valid: u64 = 2 * finished - levels  # bits 0 to `width` of each level
        indels: u64 = valid if self.slack else 0
        matches = cython.declare(cython.ulonglong[4], [0, 0, 0, 0])
        at: i64
        base: u32
        for at in range(width):
            for base in range(4):
                matches[base] |= (self.spellings[window[at]] >> base & 1) * levels << (at + 1)

        # A walk, depth first, of the tree of grams. A 1 above a gram's bases marks its length.
        grams = cython.declare(cython.uint[64])
        states = cython.declare(cython.ulonglong[64])
        grams[0] = 1
        states[0] = _with_deletions(levels, indels)
        top: i64 = 1
        while top:
            top -= 1
            gram: u32 = grams[top]
            state: u64 = states[top]
            marker: u32 = 1 << bit_length(gram) - 1
            if marker >> 2 * self.q:
                if count == room:
                    return NO_ROOM
                if out:
                    seed.tag = (gram - marker) >> TAG_SHIFT
                    out[count].gram = gram - marker
                    out[count].seed = seed
                count += 1
                continue
            substituted: u64 = state << LEVEL + 1 & valid
            inserted: u64 = (state & ~levels) << LEVEL & indels  # the next gram covers a first one
            for base in range(4):
                matched: u64 = state << 1 & matches[base] | state & finished
                grams[top] = gram + (3 + base) * marker  # the base, and the marker above it
                states[top] = _with_deletions(matched | substituted | inserted, indels)
                top += states[top] != 0
        return count


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _with_deletions(state: u64, indels: u64) -> u64:
    """Add the states that one or two letters missing from the text lead to."""
    state |= state << LEVEL + 1 & indels
    return state | state << LEVEL + 1 & indels


@cython.final
@cython.cclass
class PigeonholeFilter:
    """This filter gives the candidates of all its oriented patterns in one pass over the text."""

    buffers: list[memoryview]  # what the pointers below point into
    members: cython.pointer[Member]
    seeds: cython.pointer[Seed]
    present: p_u32  # a bit for each q-gram
    sieve: p_u8  # a flag for each pair of bytes, or NULL
    buckets: p_u32  # where each starts among the seeds
    gram_mask: u32
    bucket_mask: u32
    distance: cython.int
    slack: cython.int
    farthest: i64
    size = cython.declare(i64, visibility="readonly")
    seed_count = cython.declare(i64, visibility="readonly")
    fullest_bucket = cython.declare(i64, visibility="readonly")
    left_out = cython.declare(memoryview, visibility="readonly")

    def __init__(self, speller: Speller, codes: memoryview, most_each: i64, most: i64) -> None:
        """Index up to `most` seeds of the patterns that have these u32 `codes`.

        The codes of those that do not fit, or have more than `most_each`, are `left_out`.
        """
        code_at: p_u32 = as_u32(codes)
        members = allocate_zeroed(cython.sizeof(Member) * len(codes))
        unsorted = allocate(cython.sizeof(GramSeed) * min(most, most_each * len(codes)))
        left_out = allocate(4 * len(codes)).cast("I")
        seeds: cython.pointer[GramSeed] = cython.cast(cython.pointer[GramSeed], address(unsorted))
        self.buffers = [members]
        self.members = cython.cast(cython.pointer[Member], address(members))
        self.distance = speller.distance
        self.slack = speller.slack
        self.gram_mask = (1 << 2 * speller.q) - 1
        at: i64
        for at in range(len(codes)):
            room: i64 = min(most_each, most - self.seed_count)
            count: i64 = speller._spell(code_at[at], self.size, seeds + self.seed_count, room)
            if count == NO_ROOM:
                left_out[at - self.size] = code_at[at]
            else:
                self.seed_count += count
                self._add_member(speller, code_at[at], seeds[self.seed_count - 1].seed.lead)
        self.left_out = left_out[: len(codes) - self.size]
        self._index(seeds)
        if speller.q >= SHORTEST_SIEVED_GRAM and self.seed_count <= MOST_SIEVED_SEEDS:
            self._make_sieve(seeds)

    def find(self, packed: memoryview, size: i64, start: i64, stop: i64, found: memoryview) -> int:
        """Put the candidates from `start` up to `stop` in raw `found`, and count them.

        `packed` holds `size` bases and 8 spare bytes. The result is negative if there is no room.
        """
        text: p_u8 = as_u8(packed)
        out: cython.pointer[Candidate] = cython.cast(cython.pointer[Candidate], address(found))
        room: i64 = len(found) // cython.sizeof(Candidate)
        covered = allocate_zeroed(4 * self.size)
        sifted = cython.declare(Occurrence[256])  # SIFTED_AT_ONCE
        scan: Scan = Scan(out, 0, room, start, stop, as_u32(covered), cython.address(sifted[0]), 0)
        state: cython.pointer[Scan] = cython.address(scan)
        places = cython.declare(cython.long[2048])  # PLACES_AT_ONCE
        grams = cython.declare(cython.uint[2048])
        first: i64 = max(0, start - self.slack) // 4 * 4
        end: i64 = min(stop + self.farthest + self.slack, size + 1)
        at: i64
        with cython.nogil:
            while first < end and scan.count != NO_ROOM:
                seen: i64 = self._places_of_seeds(
                    text, first, min(first + PLACES_AT_ONCE, end), places
                )
                first += PLACES_AT_ONCE
                # A bucket is fetched two steps ahead of its use, and its seeds one step ahead.
                for at in range(-2 * LOOK_AHEAD, seen):
                    if at + 2 * LOOK_AHEAD < seen:
                        gram: u32 = word_at(text, places[at + 2 * LOOK_AHEAD]) & self.gram_mask
                        grams[at + 2 * LOOK_AHEAD] = gram
                        prefetch(self.buckets + (gram & self.bucket_mask))
                    if 0 <= at + LOOK_AHEAD < seen:
                        bucket: p_u32 = self.buckets + (grams[at + LOOK_AHEAD] & self.bucket_mask)
                        prefetch(self.seeds + bucket[0])
                        prefetch(self.seeds + (bucket[0] + bucket[1]) // 2)
                        prefetch(self.seeds + bucket[1] - 1)
                    if at < 0:
                        continue
                    if self.slack:
                        self._sift(grams[at], places[at], self.slack, text, size, state)
                    else:  # the constant lets the compiler make a tighter loop
                        self._sift(grams[at], places[at], 0, text, size, state)
            self._add_sifted(text, size, state)
        return cython.cast(i64, scan.count)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _add_member(self, speller: Speller, code: u32, farthest: i64) -> cython.void:
        """Note a pattern whose seeds have been listed, with the greatest of their leads."""
        member: cython.pointer[Member] = self.members + self.size
        member.code = code
        member.length = speller.offsets[code + 1] - speller.offsets[code]
        member.farthest = farthest
        letters: p_u8 = speller.letters + speller.offsets[code]
        member.head = speller._pack(letters, min(member.length, WORD_BASES))
        self.farthest = max(self.farthest, farthest)
        self.size += 1

    @cython.cfunc
    def _index(self, unsorted: cython.pointer[GramSeed]) -> None:
        """Sort the seeds by bucket, and note which grams they have."""
        bits: cython.int = max(TAG_SHIFT, bit_length(self.seed_count) + 1)
        self.bucket_mask = self.gram_mask & (cython.cast(i64, 1) << bits) - 1
        present = allocate_zeroed(self.gram_mask // 8 + 4)
        buckets = allocate_zeroed(4 * self.bucket_mask + 12)
        seeds = allocate(cython.sizeof(Seed) * self.seed_count)
        self.buffers += [present, buckets, seeds]
        self.present = as_u32(present)
        self.buckets = as_u32(buckets)
        self.seeds = cython.cast(cython.pointer[Seed], address(seeds))
        places: p_u32 = self.buckets + 1  # shifted by one, so that filling turns ends into starts
        at: i64
        for at in range(self.seed_count):
            gram: u32 = unsorted[at].gram
            self.present[gram >> 5] |= cython.cast(u32, 1) << (gram & 31)
            places[(gram & self.bucket_mask) + 1] += 1
        for at in range(self.bucket_mask + 1):
            self.fullest_bucket = max(self.fullest_bucket, places[at + 1])
            places[at + 1] += places[at]
        for at in range(self.seed_count):
            bucket: u32 = unsorted[at].gram & self.bucket_mask
            self.seeds[places[bucket]] = unsorted[at].seed
            places[bucket] += 1

    @cython.cfunc
    def _make_sieve(self, spellings: cython.pointer[GramSeed]) -> None:
        """Flag the two whole bytes that each seed has, for each of the four places in a byte."""
        sieve = allocate_zeroed(1 << 16)
        self.buffers.append(sieve)
        self.sieve = as_u8(sieve)
        at: i64
        skipped: cython.int
        for at in range(self.seed_count):
            for skipped in range(4):
                self.sieve[spellings[at].gram >> 2 * skipped & 0xFFFF] = True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _places_of_seeds(self, text: p_u8, start: i64, stop: i64, places: p_i64) -> i64:
        """List the places whose grams are seeds, and count them. `start` is a multiple of 4."""
        present: p_u32 = self.present
        sieve: p_u8 = self.sieve
        mask: u32 = self.gram_mask
        count: i64 = 0
        at: cython.int
        while start < stop:
            if sieve:
                passes: u32 = 0
                for at in range(GRAMS_PER_LOAD // 4 + 1):
                    passes |= sieve[load16(text + (start >> 2) + at)]
                if not passes:
                    start += GRAMS_PER_LOAD
                    continue
            bases: u64 = load64(text + (start >> 2))
            found: u32 = 0
            for at in range(GRAMS_PER_LOAD - 1, -1, -1):
                gram: u32 = bases >> 2 * at & mask
                found = 2 * found + (present[gram >> 5] >> (gram & 31) & 1)
            while found:
                places[count] = start + trailing_zeros(found)
                count += places[count] < stop
                found &= found - 1
            start += GRAMS_PER_LOAD
        return count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _sift(
        self,
        gram: u32,
        place: i64,
        slack: i64,
        text: p_u8,
        size: i64,
        scan: cython.pointer[Scan],
    ) -> cython.void:
        """Note the seeds of the gram at `place` whose flanks fit the text.

        In a repeat, a branch on that would often be mispredicted, so each is written down and only
        those are counted.
        """
        bucket: p_u32 = self.buckets + (gram & self.bucket_mask)
        seeds: cython.pointer[Seed] = self.seeds
        sifted: cython.pointer[Occurrence] = scan.sifted
        count: i64 = scan.sifted_count
        distance: cython.int = self.distance
        number: i64
        for number in range(bucket[0], bucket[1]):
            seed: cython.pointer[Seed] = seeds + number
            flank: Bases = Bases(seed.flank, seed.definite)
            start: i64 = place + seed.overhang - FLANK
            fits: cython.bint = _least_errors(flank, text, size, start, slack) <= distance
            sifted[count].seed, sifted[count].place = seed, place
            count += fits & (seed.tag == gram >> TAG_SHIFT)
            if count == SIFTED_AT_ONCE:
                scan.sifted_count = count
                self._add_sifted(text, size, scan)
                count = 0
        scan.sifted_count = count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_sifted(self, text: p_u8, size: i64, scan: cython.pointer[Scan]) -> cython.void:
        """Add the candidates of the sifted seeds, whose members are fetched some steps ahead."""
        sifted: cython.pointer[Occurrence] = scan.sifted
        at: i64
        for at in range(-LOOK_AHEAD, scan.sifted_count):
            if at + LOOK_AHEAD < scan.sifted_count:
                prefetch(self.members + sifted[at + LOOK_AHEAD].seed.member)
                prefetch(scan.covered + sifted[at + LOOK_AHEAD].seed.member)
            if at < 0 or scan.count == NO_ROOM:
                continue
            if scan.count == scan.room:
                scan.count = NO_ROOM
            elif self.slack:
                self._add_starts(sifted[at], text, size, scan)
            else:
                self._add_start(sifted[at], text, size, scan)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_start(
        self, found: Occurrence, text: p_u8, size: i64, scan: cython.pointer[Scan]
    ) -> cython.void:
        """Add the one start that a seed points to, unless it was also its pattern's latest.

        As in `_sift`, the candidate is written down whether or not it is then counted.
        """
        member: cython.pointer[Member] = self.members + found.seed.member
        covered: p_u32 = scan.covered + found.seed.member
        start: i64 = found.place - found.seed.lead
        if not scan.start <= start < scan.stop:
            return
        fits: cython.bint = _least_errors(member.head, text, size, start, 0) <= self.distance
        is_new: cython.bint = covered[0] != start + 1 - scan.start
        scan.candidates[scan.count] = Candidate(member.code, start, start + 1)
        scan.count += fits & is_new
        covered[0] = start + 1 - scan.start

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_starts(
        self, found: Occurrence, text: p_u8, size: i64, scan: cython.pointer[Scan]
    ) -> cython.void:
        """Add the starts that a seed points to, with edits.

        They go back as far as any later seed could point, so that no start is verified twice.
        """
        member: cython.pointer[Member] = self.members + found.seed.member
        likeliest: i64 = found.place - found.seed.lead
        if _least_errors(member.head, text, size, likeliest, self.slack) > self.distance:
            return
        covered: i64 = scan.start + scan.covered[found.seed.member]
        start: i64 = found.place - member.farthest - self.slack
        stop: i64 = likeliest + self.slack + 1
        if start < covered < stop:  # in a repeat, spread the verifier's run-up over more starts
            stop += member.length
        start, stop = max(start, covered), min(stop, scan.stop)
        if start < stop:
            scan.candidates[scan.count] = Candidate(member.code, start, stop)
            scan.count += 1
            scan.covered[found.seed.member] = stop - scan.start


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least_errors(bases: Bases, text: p_u8, size: i64, place: i64, slack: i64) -> cython.int:
    """Return a lower bound on the errors of some bases of a pattern, if they lie near `place`.

    It counts those that match on no diagonal within `slack`. It is 0 where that would tell nothing,
    or the text is too short.
    """
    if slack > LARGEST_BOUNDED_SLACK or not slack <= place <= size - slack:
        return 0
    unmatched: u64 = bases.definite & _differences(bases, text, place)
    shift: i64
    for shift in range(1, slack + 1):
        unmatched &= _differences(bases, text, place - shift)
        unmatched &= _differences(bases, text, place + shift)
    return ones(unmatched)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _differences(bases: Bases, packed: p_u8, at: i64) -> u64:
    """Return a word in which the low bit of each base says whether the text differs from it."""
    bits: u64 = word_at(packed, at) ^ bases.packed
    return bits | bits >> 1
