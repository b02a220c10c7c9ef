"""Places reads on a genome, each as the stretches of it that are cheapest to store.

This is compression and not alignment, so any close place will do. A read's best stretch is found
near its mate or from a seed. The gaps on either side of that are then searched for more: nearby for
an indel, further off for a splice, and from seeds again for anything else.

A row's *origin* is the position that its first base has on the diagonal of its first stretch.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    address,
    as_i64,
    as_u8,
    i64,
    ones,
    p_const_void,
    p_i64,
    p_u8,
    prefetch,
    qsort,
    trailing_zeros,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length
    from fastdoopy.kernels.shared.extension import (
        MISMATCH_COST,
        SHORT_READ,
        Gap,
        extend,
        mismatches_at,
        no_stretch,
        whole_gain,
    )
    from fastdoopy.kernels.shared.genome import (
        NOWHERE,
        Genome,
        Stretch,
        as_stretches,
        open_genome,
        opposite,
        prefetch_position,
    )
    from fastdoopy.kernels.shared.packed import first_bases, reverse_complement, word_at
    from fastdoopy.kernels.shared.probing import PROBE_BASES, search
    from fastdoopy.kernels.shared.seeding import (
        SEED_BASES,
        STARTS_PER_WORD,
        Index,
        open_index,
        seed_starts,
        slot_of,
    )

BATCH = cython.declare(cython.const[cython.int], 64)  # rows, or seeds, whose cache misses overlap
AHEAD = cython.declare(cython.const[cython.int], 8)  # rows, in prefetching near mates
QUICK_ROUNDS = cython.declare(cython.const[cython.int], 4)  # of one seed from each short read
SEEDS_AT_ONCE = cython.declare(cython.const[cython.int], 24)  # that compete for a gap
LONGEST_INSERT = cython.declare(cython.const[cython.int], 1000)
LONGEST_INDEL = cython.declare(cython.const[cython.int], 48)
LONGEST_INTRON = cython.declare(cython.const[cython.int], 16384)  # without a seed beyond it
LONGEST_OVERHANG = cython.declare(cython.const[cython.int], 64)  # beyond such an intron
STRETCH_COST = cython.declare(cython.const[cython.int], 20)  # bits, with its clips
PROBES = cython.declare(cython.const[cython.int], 4)  # beside a stretch, or near a mate
SURE_LENGTH = cython.declare(cython.const[cython.int], 48)  # of a stretch that needs no rival
BASES_PER_LOST_BIT = cython.declare(cython.const[cython.int], 16)  # in such a stretch
SEED_STEP = cython.declare(cython.const[cython.int], 5)  # bases, at the least, in a dense index
LINE_BASES = cython.declare(cython.const[cython.int], 256)  # in a line of the cache
DEEPEST = cython.declare(cython.const[cython.int], 8)  # gaps within gaps

# A row's stretches in the pool.
Row: Any = cython.struct(first=u32, count=u32)
# A seed at base `at` of the reads, on its way through the index.
Lookup: Any = cython.struct(row=i64, at=i64, slot=u64, position=i64)


@cython.final
@cython.cclass
class Placer:
    """A placer places the rows of one member.

    Its packed `reads` must be followed by 8 spare bytes.
    """

    genome: Genome
    index: Index
    reads: p_u8
    offsets: p_i64
    row_count: i64
    rows: cython.pointer[Row]
    pool: cython.pointer[Stretch]
    used: i64
    room: i64
    lookups: cython.pointer[Lookup]
    best: cython.pointer[Stretch]  # so far, for each row of a batch
    buffers: list[memoryview]

    def __init__(
        self,
        padded: memoryview,
        size: i64,
        index: memoryview,
        reads: memoryview,
        offsets: memoryview,
    ) -> None:
        self.genome, self.index = open_genome(padded, size), open_index(index, size)
        self.reads, self.offsets, self.row_count = as_u8(reads), as_i64(offsets), len(offsets) - 1
        self.room = self.offsets[self.row_count] // SEED_BASES + BATCH
        rows = allocate_zeroed(self.row_count * cython.sizeof(Row))
        pool = allocate(self.room * cython.sizeof(Stretch))
        lookups = allocate(BATCH * cython.sizeof(Lookup))
        best = allocate(BATCH * cython.sizeof(Stretch))
        self.rows = cython.cast(cython.pointer[Row], address(rows))
        self.lookups = cython.cast(cython.pointer[Lookup], address(lookups))
        self.pool, self.best = as_stretches(pool), as_stretches(best)
        self.buffers = [padded, index, reads, offsets, rows, pool, lookups, best]

    def survey(self, samples: i64, least_share: cython.double) -> bool:
        """Say whether more than a share of some evenly spaced seeds are in the genome."""
        size: i64 = self.offsets[self.row_count]
        samples = min(samples, size // SEED_BASES)
        found: i64 = 0
        sample: i64 = 0
        place: i64
        with cython.nogil:
            while sample < samples and found <= least_share * samples:
                count: i64 = 0
                while sample < samples and count < BATCH:
                    start: i64 = size * sample // samples
                    count += self._next_seed(count, start, min(size, start + SHORT_READ))
                    sample += 1
                self._look_up(count)
                for place in range(count):
                    found += self._diagonal(self.lookups + place) != NOWHERE
        return found > least_share * samples

    def place(self, mates: object) -> None:
        """Place every row, first looking near the same row of the Placer `mates`, if not None."""
        has_mates: cython.bint = mates is not None
        partner: Placer = cython.cast(Placer, mates) if has_mates else self
        first: i64 = 0
        row: i64
        with cython.nogil:
            while first < self.row_count:
                end: i64 = min(first + BATCH, self.row_count)
                for row in range(first, end):
                    if has_mates and row + AHEAD < self.row_count:
                        self._prefetch_insert(partner.origin(row + AHEAD))
                    mate: i64 = partner.origin(row) if has_mates else NOWHERE
                    self.best[row - first] = self._near_mate(row, mate)
                self._try_seeds(first, end)
                for row in range(first, end):
                    self._finish_row(row, self.best[row - first])
                first = end

    def rescue(self, mates: object) -> None:
        """Move each row to near the same row of the Placer `mates`, where that is cheaper."""
        partner: Placer = cython.cast(Placer, mates)
        row: i64
        with cython.nogil:
            for row in range(self.row_count):
                mate: i64 = partner.origin(row)
                distance: i64 = abs(opposite(self.genome, mate) - self.origin(row))
                if mate == NOWHERE or distance <= LONGEST_INSERT:
                    continue
                near: Stretch = self._near_mate(row, mate)
                if near.gain:
                    before: Row = self.rows[row]
                    gain: i64 = self._row_gain(row, mate)
                    self._finish_row(row, near)
                    if self._row_gain(row, mate) <= gain:
                        self.rows[row] = before

    def stretches(self) -> tuple[memoryview, int]:
        """Return the raw stretches in the order of their bases, and how many rows have any."""
        ordered = allocate(self.used * cython.sizeof(Stretch))
        out: cython.pointer[Stretch] = as_stretches(ordered)
        count: i64 = 0
        placed: i64 = 0
        row: i64
        at: i64
        with cython.nogil:
            for row in range(self.row_count):
                placed += self.rows[row].count > 0
                for at in range(self.rows[row].count):
                    out[count] = self.pool[self.rows[row].first + at]
                    count += 1
        return ordered[: count * cython.sizeof(Stretch)], placed

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def origin(self, row: i64) -> i64:
        """Return a row's origin, or NOWHERE."""
        if not self.rows[row].count:
            return NOWHERE
        return self.offsets[row] + self.pool[self.rows[row].first].diagonal

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _gap(self, start: i64, end: i64) -> Gap:
        """Return the bases from `start` to `end` as a gap."""
        gap = cython.declare(Gap)
        gap.genome, gap.reads, gap.start, gap.end = self.genome, self.reads, start, end
        return gap

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _prefetch_insert(self, mate: i64) -> cython.void:
        """Start to load the bases on which the mate of a read with this origin may lie."""
        line: i64
        if mate != NOWHERE:
            for line in range(LONGEST_INSERT // LINE_BASES + 2):
                prefetch_position(self.genome, mate + LINE_BASES * line)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _near_mate(self, row: i64, mate: i64) -> Stretch:
        """Return a row's best stretch among those that face a mate with this origin."""
        gap: Gap = self._gap(self.offsets[row], self.offsets[row + 1])
        best: Stretch = no_stretch()
        spare: i64 = gap.end - gap.start - PROBE_BASES
        if mate == NOWHERE or spare < 0:
            return best
        diagonal: i64 = opposite(self.genome, mate) - gap.start
        probe: i64
        for probe in range(PROBES):
            anchor: i64 = gap.start + spare * probe // PROBES
            found: Stretch = search(cython.address(gap), anchor, diagonal, LONGEST_INSERT, 0)
            if found.gain > max(best.gain, 2 * PROBE_BASES + STRETCH_COST):
                best = found
                if 2 * best.gain > whole_gain(cython.address(gap)):
                    break
        if best.gain:  # the mate is spared a position
            best.gain += bit_length(self.genome.size)
        return best

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_settled(self, row: i64, best: Stretch) -> cython.bint:
        """Say whether a row's best stretch is so good that no seed is likely to better it."""
        length: i64 = best.end - best.start
        is_long: cython.bint = length >= min(SURE_LENGTH, self.offsets[row + 1] - self.offsets[row])
        return is_long and best.gain >= 2 * length - length // BASES_PER_LOST_BIT

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _next_seed(self, place: i64, at: i64, end: i64) -> cython.bint:
        """Begin a lookup of the first seed from `at` to `end`, and say whether there is one."""
        while at + SEED_BASES <= end:
            starts: u64 = seed_starts(self.index, self.reads, at, end)
            if starts:
                self.lookups[place].at = at + trailing_zeros(starts) // 2
                self.lookups[place].slot = slot_of(self.index, self.reads, self.lookups[place].at)
                return True
            at += STARTS_PER_WORD
        return False

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _look_up(self, count: i64) -> cython.void:
        """Read the slots of the lookups, and start to load the genome where they point.

        The loops are kept short, so that the processor looks up many pages side by side.
        """
        place: i64
        for place in range(count):
            prefetch(self.index.slots + self.lookups[place].slot)
        for place in range(count):
            position: i64 = self.index.slots[self.lookups[place].slot]
            position <<= self.index.lost_bits
            self.lookups[place].position = position
            # The rest of a short read may lie on either side of its seed.
            prefetch(self.genome.bases + (position >> 2) - 24)
            prefetch(self.genome.bases + (position >> 2) + 32)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _diagonal(self, lookup: cython.pointer[Lookup]) -> i64:
        """Return the diagonal on which the genome has a lookup's seed, or NOWHERE."""
        seed: u64 = first_bases(word_at(self.reads, lookup.at), SEED_BASES)
        end: i64 = lookup.position + (cython.cast(i64, 1) << self.index.lost_bits)
        position: i64
        for position in range(lookup.position, min(end, self.genome.size - SEED_BASES + 1)):
            there: u64 = first_bases(word_at(self.genome.bases, position), SEED_BASES)
            if there == seed:
                return position - lookup.at
            if there == reverse_complement(seed, SEED_BASES):
                return opposite(self.genome, position + SEED_BASES - 1) - lookup.at
        return NOWHERE

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _consider(
        self, lookup: cython.pointer[Lookup], gap: Gap, best: cython.pointer[Stretch]
    ) -> cython.void:
        """Make the stretch around a lookup's seed the best, if it has one that is better."""
        diagonal: i64 = self._diagonal(lookup)
        is_known: cython.bint = diagonal == best.diagonal and best.start <= lookup.at < best.end
        if diagonal != NOWHERE and not is_known:
            stretch: Stretch = extend(cython.address(gap), lookup.at, diagonal, best[0])
            if stretch.gain > best.gain:
                best[0] = stretch

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _try_seeds(self, first: i64, end: i64) -> cython.void:
        """Improve the best stretches of a batch's short reads, in rounds of one seed from each."""
        waiting = cython.declare(cython.uint[64])  # the rows of the BATCH that are not settled
        count: i64 = 0
        row: i64
        place: i64
        attempt: i64
        for row in range(first, end):
            waiting[count] = row
            is_short: cython.bint = self.offsets[row + 1] - self.offsets[row] <= SHORT_READ
            count += is_short and not self._is_settled(row, self.best[row - first])
        for attempt in range(QUICK_ROUNDS):
            seeds: i64 = 0
            for place in range(count):
                row = waiting[place]
                spare: i64 = max(0, self.offsets[row + 1] - self.offsets[row] - SEED_BASES)
                start: i64 = self.offsets[row] + spare * attempt // QUICK_ROUNDS
                self.lookups[seeds].row = row
                seeds += self._next_seed(seeds, start, self.offsets[row + 1])
            self._look_up(seeds)
            count = 0
            for place in range(seeds):
                row = self.lookups[place].row
                gap: Gap = self._gap(self.offsets[row], self.offsets[row + 1])
                self._consider(self.lookups + place, gap, self.best + (row - first))
                waiting[count] = row
                count += not self._is_settled(row, self.best[row - first])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _finish_row(self, row: i64, best: Stretch) -> cython.void:
        """Give a row its stretches, given the best one so far."""
        first: i64 = self.used
        gap: Gap = self._gap(self.offsets[row], self.offsets[row + 1])
        if not self._is_settled(row, best):
            self._cover(gap, best, 0)
        elif best.end - best.start < gap.end - gap.start:
            gap.start = self._add_with_neighbours(best, gap, gap.start, 0)
            self._cover(gap, no_stretch(), 0)
        elif best.gain:
            self._add(best)
        if self.used - first > 1:
            qsort(self.pool + first, self.used - first, cython.sizeof(Stretch), _compare_starts)
        self.rows[row] = Row(first, self.used - first)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add(self, stretch: Stretch) -> cython.void:
        """Add a stretch to the pool. If that is full, its bases are left as they are."""
        if self.used < self.room:
            self.pool[self.used] = stretch
            self.used += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _cover(self, gap: Gap, best: Stretch, depth: cython.int) -> cython.void:
        """Add the stretches of a gap, from left to right. `best` competes with the first seeds."""
        at: i64 = gap.start
        place: i64
        while best.gain or at + SEED_BASES <= gap.end:
            first_seed: i64 = at
            count: i64 = 0
            while count < SEEDS_AT_ONCE and self._next_seed(count, at, gap.end):
                at = self.lookups[count].at + (SEED_STEP if self.index.is_dense else 1)
                count += 1
            if count < SEEDS_AT_ONCE:
                at = gap.end
            self._look_up(count)
            for place in range(count):
                self._consider(self.lookups + place, gap, cython.address(best))
            if best.gain:
                gap.start = at = self._add_with_neighbours(best, gap, first_seed, depth)
                best = no_stretch()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_with_neighbours(self, best: Stretch, gap: Gap, untried: i64, depth: cython.int) -> i64:
        """Add a stretch, those that follow it, and all to its left. Return where they end.

        The seeds before the base `untried` are known to lead nowhere.
        """
        self._add(best)
        left_end: i64 = self._grow(best, gap, False)
        if depth < DEEPEST and left_end - untried >= SEED_BASES:
            self._cover(self._gap(gap.start, left_end), no_stretch(), depth + 1)
        return self._grow(best, gap, True)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _grow(self, stretch: Stretch, gap: Gap, is_rightwards: cython.bint) -> i64:
        """Add the stretches that follow one across indels and splices. Return where they stop."""
        while stretch.gain:
            if is_rightwards:
                gap.start = stretch.end
            else:
                gap.end = stretch.start
            stretch = _beside(cython.address(gap), stretch.diagonal, is_rightwards)
            if stretch.gain:
                self._add(stretch)
        return gap.start if is_rightwards else gap.end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _row_gain(self, row: i64, mate: i64) -> i64:
        """Estimate the bits that a row's stretches save, given its mate's origin."""
        if not self.rows[row].count:
            return 0
        distance: i64 = abs(opposite(self.genome, mate) - self.origin(row))
        gain: i64 = -bit_length(distance)
        at: i64
        for at in range(self.rows[row].count):
            stretch: Stretch = self.pool[self.rows[row].first + at]
            gain += 2 * (stretch.end - stretch.start) - MISMATCH_COST * stretch.mismatches
            gain -= STRETCH_COST if at else 0
        return gain


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _beside(gap: cython.pointer[Gap], diagonal: i64, is_rightwards: cython.bint) -> Stretch:
    """Find the stretch of a gap that goes on from a neighbour on `diagonal`, if one pays.

    Probes ever further from the neighbour are tried across an indel and then, in a short gap,
    across a splice.
    """
    spare: i64 = gap.end - gap.start - PROBE_BASES
    best: Stretch = no_stretch()
    probe: i64
    for probe in range(2 * PROBES):
        is_splice: cython.bint = probe >= PROBES
        inwards: i64 = probe % PROBES * PROBE_BASES
        if spare < 0 or (is_splice and spare > LONGEST_OVERHANG):
            break
        if inwards >= spare + PROBE_BASES:
            continue
        inwards = min(inwards + 2, spare)  # the bases next to the neighbour may be inserted ones
        anchor: i64 = gap.start + inwards if is_rightwards else gap.start + spare - inwards
        back: i64 = LONGEST_INTRON if is_splice and not is_rightwards else LONGEST_INDEL
        on: i64 = LONGEST_INTRON if is_splice and is_rightwards else LONGEST_INDEL
        best = search(gap, anchor, diagonal, back, on)
        if best.gain > STRETCH_COST:
            return _without_insertion(gap, best, diagonal, is_rightwards)
    return no_stretch()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _without_insertion(
    gap: cython.pointer[Gap], stretch: Stretch, diagonal: i64, is_rightwards: cython.bint
) -> Stretch:
    """Leave out of a stretch the inserted bases next to its neighbour, if they are mismatches."""
    inserted: i64 = diagonal - stretch.diagonal if is_rightwards else stretch.diagonal - diagonal
    taken: i64 = inserted - (stretch.start - gap.start if is_rightwards else gap.end - stretch.end)
    if 0 < taken < min(PROBE_BASES, stretch.end - stretch.start):
        at: i64 = stretch.start if is_rightwards else stretch.end - taken
        mismatches: i64 = ones(mismatches_at(gap, at, stretch.diagonal, taken))
        stretch.mismatches -= mismatches
        if mismatches and is_rightwards:
            stretch.start += taken
        elif mismatches:
            stretch.end -= taken
    return stretch


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compare_starts(one: p_const_void, other: p_const_void) -> cython.int:
    """Order two stretches by their starts, for `qsort`."""
    first: i64 = cython.cast(cython.pointer[Stretch], one).start
    second: i64 = cython.cast(cython.pointer[Stretch], other).start
    return (first > second) - (first < second)
