"""A static context model, coded with tabled asymmetric numeral systems (docs/format.md).

Symbols are coded in tuples of 1, 2 or 4. A tuple's context is the class of the tuple before it and
the zone of its position in the read. The data is cut into lanes that are coded side by side, so
that the processor always has several table look-ups under way.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u16,
    as_u32,
    i64,
    leading_zeros,
    load16,
    load64,
    memcpy,
    memset,
    p_i64,
    p_u8,
    p_u16,
    p_u32,
    store16,
    store32,
    store64,
    u16,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

LANES = cython.declare(cython.const[cython.int], 8)
GROUP = cython.declare(cython.const[cython.int], 4)  # lanes whose bits fit in one word
MOST_BITS = cython.declare(cython.const[cython.int], 12)
MOST_CELLS = cython.declare(cython.const[cython.int], 65536)
PADDING = cython.declare(cython.const[cython.int], 16)  # lets the decoder load whole words


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _top_bit(value: u32) -> cython.int:
    return 63 - leading_zeros(value)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _normalise(counts: p_u32, tuples: cython.int, slots: i64, shares: p_u16) -> cython.void:
    """Share out the slots in proportion to the counts, with at least one for any that is not 0."""
    total: i64 = 0
    which: cython.int
    for which in range(tuples):
        total += counts[which]
    common_total: i64 = total
    common_slots: i64 = slots
    for which in range(tuples):
        if 0 < counts[which] * slots < total:
            common_total -= counts[which]
            common_slots -= 1
    scale: cython.double = common_slots / cython.cast(cython.double, max(common_total, 1))
    spare: i64 = slots if total else 0
    for which in range(tuples):
        share: i64 = cython.cast(i64, counts[which] * scale + 0.5)
        shares[which] = max(share, 1) if counts[which] else 0
        spare -= shares[which]
    while spare:
        largest: cython.int = 0
        for which in range(tuples):
            if shares[which] > shares[largest]:
                largest = which
        change: i64 = spare if spare > 0 else max(spare, -1 - shares[largest] // 16)
        shares[largest] += change
        spare -= change


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _spread(shares: p_u16, tuples: cython.int, bits: cython.int, slots: p_u16) -> cython.void:
    """Give every tuple's shares their slots, as evenly spaced as the others allow."""
    starts = cython.declare(cython.ushort[4096])
    memset(starts, 0, 2 << bits)
    count: i64 = 0
    which: cython.int
    share: cython.int
    for which in range(tuples):
        if shares[which]:
            stride: u32 = (cython.cast(u32, 1) << (bits + 16)) // shares[which]
            for share in range(shares[which]):
                slots[count + share] = (stride // 2 + share * stride) >> 16
            count += shares[which]
    at: i64
    for at in range(count):
        starts[slots[at]] += 1
    total: u16 = 0
    for at in range(count):
        starts[at], total = total, total + starts[at]
    for at in range(count):
        wish: u16 = slots[at]
        slots[at] = starts[wish]
        starts[wish] += 1


def zone_map(zones: bytes, offsets: memoryview) -> memoryview:
    """The zone of each symbol of some reads."""
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    mapped = allocate(offset_at[rows])
    out: p_u8 = as_u8(mapped)
    zone_at: p_u8 = cython.cast(p_u8, zones)
    known: i64 = len(zones)
    row: i64
    with cython.nogil:
        for row in range(rows):
            length: i64 = offset_at[row + 1] - offset_at[row]
            memcpy(out + offset_at[row], zone_at, min(length, known))
            if length > known:
                memset(out + offset_at[row] + known, zone_at[known - 1], length - known)
    return mapped


@cython.final
@cython.cclass
class Model:
    """The shape of a model: what the tuples and contexts are, and the precision of its tables.

    A cell is a tuple in a context. `classes` gives each tuple's class, and `zones` the zone of each
    position; later positions are in the last one given.
    """

    letters: bytes
    classes: bytes
    zones: bytes
    width: cython.int
    bits: cython.int
    tuples: cython.int
    class_count: cython.int
    zone_count: cython.int
    spellings = cython.declare(cython.uint[256])
    cell_count = cython.declare(i64, visibility="readonly")

    def __init__(
        self, letters: bytes, width: cython.int, bits: cython.int, classes: bytes, zones: bytes
    ) -> None:
        tuples = len(letters) ** min(width, 4)
        if width not in (1, 2, 4) or not 0 < tuples == len(classes) <= 256 or not zones:
            raise ValueError("a context model has an impossible shape")
        self.letters, self.classes, self.zones = letters, classes, zones
        self.width, self.bits, self.tuples = width, bits, len(classes)
        self.class_count, self.zone_count = max(classes) + 1, max(zones) + 1
        self.cell_count = self.zone_count * self.class_count * self.tuples
        if not 8 <= bits <= MOST_BITS or self.cell_count > MOST_CELLS:
            raise ValueError("a context model has an impossible size")
        if self.zone_count * self.class_count > 2048:
            raise ValueError("a context model has too many contexts")

    def encode(self, symbols: memoryview, offsets: memoryview) -> tuple[memoryview, memoryview]:
        """Each cell's share of its context's slots, and the code. `offsets` delimit the reads."""
        size: i64 = len(symbols)
        steps: i64 = size // (LANES * self.width)
        cells, counts = self._tally(symbols, self._zone_map(size, offsets), steps)
        return self.encode_cells(symbols, cells, counts.cast("I"))

    def encode_cells(
        self, symbols: memoryview, cells: memoryview, counts: memoryview
    ) -> tuple[memoryview, memoryview]:
        """The same, given each tuple's cell and each cell's count, which it overwrites."""
        size: i64 = len(symbols)
        steps: i64 = size // (LANES * self.width)
        tail: i64 = size - steps * LANES * self.width
        shares = allocate(2 * self.cell_count)
        rules = allocate(8 * self.cell_count)
        successors = allocate(2 * self.zone_count * self.class_count << self.bits)
        room: i64 = 8 + 1 + 2 * LANES + tail + steps * LANES * MOST_BITS // 8 + 1 + PADDING
        code = allocate(room)

        cell_at: p_u16 = as_u16(cells)
        count_at: p_u32 = as_u32(counts)
        share_at: p_u16 = as_u16(shares)
        rule_at: p_u32 = as_u32(rules)
        successor_at: p_u16 = as_u16(successors)
        source: p_u8 = as_u8(symbols)
        out: p_u8 = as_u8(code)
        cell: i64
        with cython.nogil:
            self._prepare_encoding(count_at, share_at, rule_at, successor_at)
            end: p_u8 = out + room - PADDING - tail
            start: p_u8 = _encode(cell_at, steps, rule_at, successor_at, self.bits, end)
            memcpy(end, source + size - tail, tail)
            memset(end + tail, 0, PADDING)
            for cell in range(self.cell_count):
                count_at[cell] = share_at[cell]
        return counts, code[start - out :]

    def decode(
        self, shares: memoryview, code: memoryview, size: i64, offsets: memoryview
    ) -> memoryview:
        """The `size` symbols that `encode` took."""
        tables, (code, tail) = self.tables(shares), self.divide(code, size)
        symbols = self._zone_map(size, offsets)  # each zone is read just before it is overwritten
        table_at: p_u32 = as_u32(tables)
        source: p_u8 = as_u8(code)
        out: p_u8 = as_u8(symbols)
        coded: i64 = len(code)
        with cython.nogil:
            steps: i64 = size // (LANES * self.width)
            intact: cython.bint = self._decode(source, coded, table_at, self.spellings, out, steps)
        if not intact:
            raise ValueError("a context model's table and code do not match")
        symbols[size - len(tail) :] = tail
        return symbols

    def divide(self, code: memoryview, size: i64) -> tuple[memoryview, memoryview]:
        """The states and bits, after which words can still be loaded, and the tail."""
        coded: i64 = len(code) - PADDING - size % (LANES * self.width)
        if coded < 1 + 2 * LANES:
            raise ValueError("a context model's code is cut short")
        return code[:coded], code[coded : len(code) - PADDING]

    def tables(self, shares: memoryview) -> memoryview:
        """For decoding: 2**bits entries for each context."""
        tables = allocate(4 * self.zone_count * self.class_count << self.bits)
        share_at: p_u32 = as_u32(shares)
        table_at: p_u32 = as_u32(tables)
        letters: p_u8 = cython.cast(p_u8, self.letters)
        classes: p_u8 = cython.cast(p_u8, self.classes)
        radix: cython.int = len(self.letters)
        intact: cython.bint = len(shares) == self.cell_count
        which: cython.int
        with cython.nogil:
            for which in range(256):
                spelling: u32 = 0
                rest: cython.int = which
                for _ in range(self.width):
                    spelling = spelling << 8 | letters[rest % radix]
                    rest //= radix
                self.spellings[which] = spelling
            intact = intact and self._prepare_decoding(share_at, classes, self.spellings, table_at)
        if not intact:
            raise ValueError("a context model's shares do not add up")
        return tables

    def _zone_map(self, size: i64, offsets: memoryview) -> memoryview:
        """Left unset when there is only one zone."""
        if self.zone_count == 1:
            return allocate(size)
        if offsets[0] != 0 or offsets[len(offsets) - 1] != size:
            raise ValueError("a context model has zones, but no reads")
        return zone_map(self.zones, offsets)

    def _tally(
        self, symbols: memoryview, zoned: memoryview, steps: i64
    ) -> tuple[memoryview, memoryview]:
        """The cell of each tuple, step by step, and how often each cell occurs."""
        cells, counts = allocate(2 * LANES * steps), allocate(4 * self.cell_count)
        ranks = allocate(65536)  # of one letter or of two; only those in the alphabet are read
        rank_at: p_u8 = as_u8(ranks)
        letters: p_u8 = cython.cast(p_u8, self.letters)
        classes: p_u8 = cython.cast(p_u8, self.classes)
        radix: cython.int = len(self.letters)
        first: cython.int
        second: cython.int
        for first in range(radix):
            if self.width == 1:
                rank_at[letters[first]] = first
            else:
                for second in range(radix):
                    rank_at[letters[first] | letters[second] << 8] = first * radix + second
        rows = cython.declare(cython.uint[256])
        for first in range(self.tuples):
            rows[first] = classes[first] * self.tuples

        source: p_u8 = as_u8(symbols)
        zones: p_u8 = as_u8(zoned)
        cell_at: p_u16 = as_u16(cells)
        count_at: p_u32 = as_u32(counts)
        zone_cells: u32 = self.class_count * self.tuples if self.zone_count > 1 else 0
        pairs: u32 = radix * radix
        with cython.nogil:
            memset(count_at, 0, 4 * self.cell_count)
            # A constant width lets the compiler make three tight loops of one.
            if self.width == 1:
                _tally(source, zones, steps, 1, rank_at, pairs, rows, zone_cells, cell_at, count_at)
            elif self.width == 2:
                _tally(source, zones, steps, 2, rank_at, pairs, rows, zone_cells, cell_at, count_at)
            else:
                _tally(source, zones, steps, 4, rank_at, pairs, rows, zone_cells, cell_at, count_at)
        return cells, counts

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _prepare_encoding(
        self, counts: p_u32, shares: p_u16, rules: p_u32, successors: p_u16
    ) -> cython.void:
        """A cell's rule says how many bits a state sheds, and where to find the next state."""
        context: cython.int
        which: cython.int
        at: cython.int
        for context in range(self.zone_count * self.class_count):
            cell: cython.int = context * self.tuples
            first: cython.int = context << self.bits
            _normalise(counts + cell, self.tuples, 1 << self.bits, shares + cell)
            place: cython.int = first
            for which in range(cell, cell + self.tuples):
                share: u32 = shares[which]
                if share:
                    most: u32 = self.bits - _top_bit(share)
                    rules[2 * which] = (most << 16) - (share << most)
                    rules[2 * which + 1] = place - share
                    place += share
            if place > first:
                _spread(shares + cell, self.tuples, self.bits, successors + first)
                for at in range(first, place):
                    successors[at] += 1 << self.bits

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _prepare_decoding(
        self, all_shares: p_u32, classes: p_u8, spellings: p_u32, table: p_u32
    ) -> cython.bint:
        """An entry holds a tuple, the next state before its new bits, and how many those are."""
        shares = cython.declare(cython.ushort[256])
        slots = cython.declare(cython.ushort[4096])
        bits: cython.int = self.bits
        context: cython.int
        which: cython.int
        rank: u32
        for context in range(self.zone_count * self.class_count):
            entries: p_u32 = table + (context << bits)
            total: i64 = 0
            for which in range(self.tuples):
                shares[which] = all_shares[context * self.tuples + which]
                total += all_shares[context * self.tuples + which]
            if total == 0:
                memset(entries, 0, 4 << bits)
                continue
            if total != 1 << bits:
                return False
            _spread(shares, self.tuples, bits, slots)
            place: cython.int = 0
            for which in range(self.tuples):
                symbol: u32 = spellings[which] if self.width == 1 else which
                common: u32 = symbol + ((classes[which] - 1) << bits << 8)
                for rank in range(shares[which], 2 * shares[which]):
                    fresh: u32 = bits - _top_bit(rank)
                    entries[slots[place]] = common + (rank << fresh << 8) + (fresh << 28)
                    place += 1
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _decode(
        self, code: p_u8, size: i64, table: p_u32, spellings: p_u32, out: p_u8, steps: i64
    ) -> cython.bint:
        zone: u32 = self.class_count << self.bits if self.zone_count > 1 else 0
        if self.width == 1:
            if zone:
                return _decode(code, size, table, self.bits, zone, spellings, 1, out, steps)
            return _decode(code, size, table, self.bits, 0, spellings, 1, out, steps)
        if self.width == 2:
            return _decode(code, size, table, self.bits, zone, spellings, 2, out, steps)
        return _decode(code, size, table, self.bits, zone, spellings, 4, out, steps)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tally(
    source: p_u8,
    zones: p_u8,
    steps: i64,
    width: cython.int,
    ranks: p_u8,
    pairs: u32,
    rows: p_u32,
    zone_cells: u32,
    cells: p_u16,
    counts: p_u32,
) -> cython.void:
    before = cython.declare(cython.uint[4])
    group: cython.int
    lane: cython.int
    step: i64
    which: u32
    # With one lane at a time, each count would wait for the last; with all, registers run out.
    for group in range(LANES // GROUP):
        for lane in range(GROUP):
            before[lane] = 0
        for step in range(steps):
            for lane in range(GROUP):
                at: i64 = ((group * GROUP + lane) * steps + step) * width
                if width == 1:
                    which = ranks[source[at]]
                elif width == 2:
                    which = ranks[load16(source + at)]
                else:
                    which = ranks[load16(source + at)] * pairs + ranks[load16(source + at + 2)]
                cell: u32 = zones[at] * zone_cells + before[lane] + which
                cells[step * LANES + group * GROUP + lane] = cell
                counts[cell] += 1
                before[lane] = rows[which]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _encode(
    cells: p_u16, steps: i64, rules: p_u32, successors: p_u16, bits: cython.int, out: p_u8
) -> p_u8:
    """Code the last tuple first, writing backwards from `out`, and return where the code starts."""
    states = cython.declare(cython.uint[8])
    lane: cython.int
    for lane in range(LANES):
        states[lane] = 1 << bits
    pending: u64 = 0
    count: u32 = 0
    step: i64
    for step in range(steps - 1, -1, -1):
        for lane in range(LANES - 1, -1, -1):
            rule: p_u32 = rules + 2 * cells[step * LANES + lane]
            state: u32 = states[lane]
            shed: u32 = (state + rule[0]) >> 16
            pending = pending << shed | (state & ((cython.cast(u32, 1) << shed) - 1))
            count += shed
            states[lane] = successors[cython.cast(u32, (state >> shed) + rule[1])]
            if lane % GROUP == 0:
                store64(out - 8, pending << (-count & 63))
                out -= count >> 3
                count &= 7
    out -= 2 + 2 * LANES
    out[0] = 8 - count
    for lane in range(LANES):
        store16(out + 1 + 2 * lane, states[lane] - (1 << bits))
    out[1 + 2 * LANES] = pending << (8 - count)
    return out


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode(
    code: p_u8,
    size: i64,
    table: p_u32,
    bits: cython.int,
    zone_entries: u32,
    spellings: p_u32,
    width: cython.int,
    out: p_u8,
    steps: i64,
) -> cython.bint:
    states = cython.declare(cython.uint[8])
    lane: cython.int
    for lane in range(LANES):
        states[lane] = load16(code + 1 + 2 * lane) & ((1 << bits) - 1)
    position: i64 = 8 * (1 + 2 * LANES) + code[0]
    fresh: u64 = 0
    step: i64
    for step in range(steps):
        if position > 8 * size:
            return False
        for lane in range(LANES):
            if lane % GROUP == 0:
                fresh = load64(code + (position >> 3)) >> (position & 7)
            target: p_u8 = out + (lane * steps + step) * width
            entry: u32 = table[states[lane] + target[0] * zone_entries]
            count: u32 = entry >> 28
            states[lane] = (entry >> 8 & 0xFFFFF) + (fresh & ((cython.cast(u64, 1) << count) - 1))
            fresh >>= count
            position += count
            if width == 1:
                target[0] = entry
            elif width == 2:
                store16(target, spellings[entry & 0xFF])
            else:
                store32(target, spellings[entry & 0xFF])
    return position == 8 * size
