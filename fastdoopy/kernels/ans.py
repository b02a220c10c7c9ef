"""Codes a static context model with tabled asymmetric numeral systems (docs/format.md).

Symbols are coded in tuples of 1, 2 or 4. A tuple's context is the class of the tuple before it and
the zone of its position in the read. The data is cut into lanes that are coded side by side, so
that the processor always has several table look-ups under way.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    address,
    as_i64,
    as_u8,
    as_u16,
    as_u32,
    i64,
    load16,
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

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import bit_length
    from fastdoopy.kernels.shared.tans import (
        HEADER_SIZE,
        LANES,
        LANES_PER_WORD,
        BitReader,
        next_state,
        start_decoding,
    )

MOST_BITS = cython.declare(cython.const[cython.int], 12)
MOST_CONTEXTS = cython.declare(cython.const[cython.int], 2048)
MOST_CELLS = cython.declare(cython.const[cython.int], 65536)
PADDING = cython.declare(cython.const[cython.int], 16)  # lets the decoder load whole words
STRETCH = cython.declare(cython.const[cython.int], 1024)  # symbols of a lane, decoded at once
TILE_ROW = cython.declare(cython.const[cython.int], 1056)  # holds those, and one more tuple

# The zones of the first `known` positions in a row, and the offsets of a column's rows.
Zoning: Any = cython.struct(zones=p_u8, known=i64, offsets=p_i64)
# Each cell has one, as in Finite State Entropy. Added to a state, its first number gives the number
# of bits to emit, and its second the place of the next state.
Transform: Any = cython.struct(bits=u32, place=u32)
# A lane has the table's entry for its next tuple, and is in some row of the column. In an array of
# their own, the entries would be gathered into a vector by the compiler, which is a fifth slower.
Lane: Any = cython.struct(entry=u32, row=i64)
# The code has `end` bits.
Decoder: Any = cython.struct(table=p_u32, spellings=p_u32, lanes=cython.pointer[Lane], end=i64)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _normalise(counts: p_u32, tuples: cython.int, slots: i64, frequencies: p_u16) -> cython.void:
    """Scale the counts to frequencies that add up to `slots`. No count above 0 becomes 0."""
    total: i64 = 0
    tuple_id: cython.int
    for tuple_id in range(tuples):
        total += counts[tuple_id]
    common_total: i64 = total
    common_slots: i64 = slots
    for tuple_id in range(tuples):
        if 0 < counts[tuple_id] * slots < total:
            common_total -= counts[tuple_id]
            common_slots -= 1
    scale: cython.double = common_slots / cython.cast(cython.double, max(common_total, 1))
    spare: i64 = slots if total else 0
    for tuple_id in range(tuples):
        frequency: i64 = cython.cast(i64, counts[tuple_id] * scale + 0.5)
        frequencies[tuple_id] = max(frequency, 1) if counts[tuple_id] else 0
        spare -= frequencies[tuple_id]
    # Rounding has left too few or too many slots, which costs the commonest tuples least.
    while spare:
        largest: cython.int = 0
        for tuple_id in range(tuples):
            if frequencies[tuple_id] > frequencies[largest]:
                largest = tuple_id
        change: i64 = spare if spare > 0 else max(spare, -1 - frequencies[largest] // 16)
        frequencies[largest] += change
        spare -= change


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _spread(frequencies: p_u16, tuples: cython.int, bits: cython.int, slots: p_u16) -> cython.void:
    """Give each tuple as many slots as its frequency, as evenly spaced as the others allow."""
    starts = cython.declare(cython.ushort[4096])  # 2**MOST_BITS
    memset(starts, 0, 2 << bits)
    count: i64 = 0
    tuple_id: cython.int
    rank: cython.int
    for tuple_id in range(tuples):
        if frequencies[tuple_id]:
            stride: u32 = (cython.cast(u32, 1) << (bits + 16)) // frequencies[tuple_id]
            for rank in range(frequencies[tuple_id]):
                slots[count + rank] = (stride // 2 + rank * stride) >> 16
            count += frequencies[tuple_id]
    # Several may have the same ideal slot, so a counting sort gives each one of its own.
    at: i64
    for at in range(count):
        starts[slots[at]] += 1
    total: u16 = 0
    for at in range(count):
        starts[at], total = total, total + starts[at]
    for at in range(count):
        ideal: u16 = slots[at]
        slots[at] = starts[ideal]
        starts[ideal] += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _fill_zones(zoning: Zoning, row: i64, start: i64, stop: i64, out: p_u8) -> i64:
    """Write the zones of a column's symbols from `start` up to `stop`.

    Returns the row of `start`, which is looked for from `row` on.
    """
    while start < stop and zoning.offsets[row + 1] <= start:
        row += 1
    bounds: p_i64 = zoning.offsets + row
    while start < stop:
        end: i64 = min(stop, bounds[1])
        listed: i64 = max(0, min(end, bounds[0] + zoning.known) - start)
        if listed:
            memcpy(out, zoning.zones + start - bounds[0], listed)
        if start + listed < end:
            memset(out + listed, zoning.zones[zoning.known - 1], end - start - listed)
        out += end - start
        start = end
        bounds += 1
    return row


def zone_map(zones: bytes, offsets: memoryview) -> memoryview:
    """Return the u8 zone of each symbol of a column, given the zone of each position in a row."""
    zoning: Zoning = Zoning(cython.cast(p_u8, zones), len(zones), as_i64(offsets))
    size: i64 = offsets[len(offsets) - 1]
    mapped = allocate(size)
    out: p_u8 = as_u8(mapped)
    with cython.nogil:
        _fill_zones(zoning, 0, 0, size, out)
    return mapped


@cython.final
@cython.cclass
class Model:
    """A model's shape says what the tuples and contexts are, and how precise its tables are.

    A tuple is `width` of the `letters`, and a *cell* is a tuple in a context. `classes` gives each
    tuple's class, and `zones` the zone of each position; later positions are in the last one given.
    The normalised frequencies of a context add up to 2**`bits`.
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
        has_a_class_each = 0 < tuples <= 256 and len(classes) == tuples
        if width not in (1, 2, 4) or not has_a_class_each or not zones:
            raise ValueError("a context model has an impossible shape")
        self.letters, self.classes, self.zones = letters, classes, zones
        self.width, self.bits, self.tuples = width, bits, len(classes)
        self.class_count, self.zone_count = max(classes) + 1, max(zones) + 1
        self.cell_count = self.zone_count * self.class_count * self.tuples
        if not 8 <= bits <= MOST_BITS or self.cell_count > MOST_CELLS:
            raise ValueError("a context model has an impossible size")
        if self.zone_count * self.class_count > MOST_CONTEXTS:
            raise ValueError("a context model has too many contexts")

    def encode(
        self, symbols: memoryview, offsets: memoryview
    ) -> tuple[memoryview, memoryview, dict[int, int]]:
        """Code a column of u8 `symbols`.

        Returns the u32 frequency of each cell, the u8 code, and how often each letter occurs.
        """
        size: i64 = len(symbols)
        steps: i64 = size // (LANES * self.width)
        cells, counts = self._tally(symbols, self._zone_map(size, offsets), steps)
        letter_counts = self._count_letters(as_u32(counts), symbols[steps * LANES * self.width :])
        return *self.encode_cells(symbols, cells, counts.cast("I")), letter_counts

    def encode_cells(
        self, symbols: memoryview, cells: memoryview, counts: memoryview
    ) -> tuple[memoryview, memoryview]:
        """Encode, given the raw u16 cell of each tuple and the u32 count of each cell.

        The counts are overwritten with the frequencies.
        """
        size: i64 = len(symbols)
        steps: i64 = size // (LANES * self.width)
        tail: i64 = size - steps * LANES * self.width
        frequencies = allocate(2 * self.cell_count)
        transforms = allocate(cython.sizeof(Transform) * self.cell_count)
        next_states = allocate(2 * self.zone_count * self.class_count << self.bits)
        room: i64 = 8 + HEADER_SIZE + tail + steps * LANES * MOST_BITS // 8 + 1 + PADDING
        code = allocate(room)

        cell_at: p_u16 = as_u16(cells)
        count_at: p_u32 = as_u32(counts)
        frequency_at: p_u16 = as_u16(frequencies)
        transform_at: cython.pointer[Transform] = cython.cast(
            cython.pointer[Transform], address(transforms)
        )
        next_state_at: p_u16 = as_u16(next_states)
        source: p_u8 = as_u8(symbols)
        out: p_u8 = as_u8(code)
        cell: i64
        with cython.nogil:
            self._prepare_encoding(count_at, frequency_at, transform_at, next_state_at)
            end: p_u8 = out + room - PADDING - tail
            start: p_u8 = _encode(cell_at, steps, transform_at, next_state_at, self.bits, end)
            memcpy(end, source + size - tail, tail)
            memset(end + tail, 0, PADDING)
            for cell in range(self.cell_count):
                count_at[cell] = frequency_at[cell]
        return counts, code[start - out :]

    def decode(
        self, frequencies: memoryview, code: memoryview, size: i64, offsets: memoryview
    ) -> memoryview:
        """Return the `size` symbols that `encode` was given."""
        tables = self.tables(frequencies)
        code, tail = self.divide(code, size)
        self._check_rows(size, offsets)
        zoning: Zoning = Zoning(cython.cast(p_u8, self.zones), len(self.zones), as_i64(offsets))
        symbols = allocate(size)
        table_at: p_u32 = as_u32(tables)
        source: p_u8 = as_u8(code)
        out: p_u8 = as_u8(symbols)
        coded: i64 = len(code)
        with cython.nogil:
            steps: i64 = size // (LANES * self.width)
            intact: cython.bint = self._decode(source, coded, table_at, zoning, out, steps)
        if not intact:
            raise ValueError("a context model's table and code do not match")
        symbols[size - len(tail) :] = tail
        return symbols

    def divide(self, code: memoryview, size: i64) -> tuple[memoryview, memoryview]:
        """Divide the code of `size` symbols into its header and bits, and the uncoded tail.

        A word can safely be loaded from the end of the first part.
        """
        coded: i64 = len(code) - PADDING - size % (LANES * self.width)
        if coded < HEADER_SIZE:
            raise ValueError("a context model's code is cut short")
        return code[:coded], code[coded : len(code) - PADDING]

    def tables(self, frequencies: memoryview) -> memoryview:
        """Build the raw u32 decoding tables, of 2**bits entries for each context."""
        tables = allocate(4 * self.zone_count * self.class_count << self.bits)
        frequency_at: p_u32 = as_u32(frequencies)
        table_at: p_u32 = as_u32(tables)
        letters: p_u8 = cython.cast(p_u8, self.letters)
        classes: p_u8 = cython.cast(p_u8, self.classes)
        radix: cython.int = len(self.letters)
        intact: cython.bint = len(frequencies) == self.cell_count
        tuple_id: cython.int
        with cython.nogil:
            for tuple_id in range(256):
                spelling: u32 = 0
                rest: cython.int = tuple_id
                for _ in range(self.width):
                    spelling = spelling << 8 | letters[rest % radix]
                    rest //= radix
                self.spellings[tuple_id] = spelling
            intact = intact and self._prepare_decoding(
                frequency_at, classes, self.spellings, table_at
            )
        if not intact:
            raise ValueError("a context model's frequencies do not add up")
        return tables

    def _zone_map(self, size: i64, offsets: memoryview) -> memoryview:
        """Return the zone of each symbol. The buffer is left unset if there is only one zone."""
        self._check_rows(size, offsets)
        return allocate(size) if self.zone_count == 1 else zone_map(self.zones, offsets)

    def _check_rows(self, size: i64, offsets: memoryview) -> None:
        """Raise ValueError if the model has zones, and the rows do not hold `size` symbols."""
        if self.zone_count > 1 and (offsets[0] != 0 or offsets[len(offsets) - 1] != size):
            raise ValueError("a context model has zones, but no reads")

    def _tally(
        self, symbols: memoryview, zoned: memoryview, steps: i64
    ) -> tuple[memoryview, memoryview]:
        """Return the raw u16 cell of each tuple, step by step, and each cell's raw u32 count."""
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
            # Constants let the compiler make a tight loop for each case.
            if self.width == 1 and not zone_cells:
                _tally(source, zones, steps, 1, rank_at, pairs, rows, 0, cell_at, count_at)
            elif self.width == 1:
                _tally(source, zones, steps, 1, rank_at, pairs, rows, zone_cells, cell_at, count_at)
            elif self.width == 2:
                _tally(source, zones, steps, 2, rank_at, pairs, rows, zone_cells, cell_at, count_at)
            else:
                _tally(source, zones, steps, 4, rank_at, pairs, rows, zone_cells, cell_at, count_at)
        return cells, counts

    @cython.cfunc
    def _count_letters(self, cell_counts: p_u32, tail: memoryview) -> dict[int, int]:
        """Return how often each letter occurs, given each cell's count and the uncoded tail."""
        of_tuples, of_ranks = cython.declare(cython.uint[256]), cython.declare(cython.long[256])
        memset(of_tuples, 0, cython.sizeof(of_tuples))
        memset(of_ranks, 0, cython.sizeof(of_ranks))
        radix: cython.int = len(self.letters)
        tuples: cython.int = self.tuples
        context: cython.int
        tuple_id: cython.int
        for context in range(self.zone_count * self.class_count):
            for tuple_id in range(tuples):
                of_tuples[tuple_id] += cell_counts[context * tuples + tuple_id]
        for tuple_id in range(tuples):
            rest: cython.int = tuple_id
            for _ in range(self.width):
                of_ranks[rest % radix] += of_tuples[tuple_id]
                rest //= radix
        counts = {self.letters[rank]: of_ranks[rank] for rank in range(radix)}
        for letter in tail:
            counts[letter] += 1
        return counts

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _prepare_encoding(
        self,
        counts: p_u32,
        frequencies: p_u16,
        transforms: cython.pointer[Transform],
        next_states: p_u16,
    ) -> cython.void:
        """Normalise the counts, and build the encoding tables."""
        context: cython.int
        tuple_id: cython.int
        at: cython.int
        for context in range(self.zone_count * self.class_count):
            cell: cython.int = context * self.tuples
            first: cython.int = context << self.bits
            _normalise(counts + cell, self.tuples, 1 << self.bits, frequencies + cell)
            place: cython.int = first
            for tuple_id in range(cell, cell + self.tuples):
                frequency: u32 = frequencies[tuple_id]
                if frequency:
                    most: u32 = self.bits + 1 - bit_length(frequency)
                    transforms[tuple_id].bits = (most << 16) - (frequency << most)
                    transforms[tuple_id].place = place - frequency
                    place += frequency
            if place > first:
                _spread(frequencies + cell, self.tuples, self.bits, next_states + first)
                for at in range(first, place):
                    next_states[at] += 1 << self.bits

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _prepare_decoding(
        self, all_frequencies: p_u32, classes: p_u8, spellings: p_u32, table: p_u32
    ) -> cython.bint:
        """Fill the tables (see shared/tans.py), and say whether the frequencies add up.

        The next state of an entry includes its class, so that it leads into the right table.
        """
        frequencies = cython.declare(cython.ushort[256])
        slots = cython.declare(cython.ushort[4096])
        bits: cython.int = self.bits
        context: cython.int
        tuple_id: cython.int
        rank: u32
        for context in range(self.zone_count * self.class_count):
            entries: p_u32 = table + (context << bits)
            total: i64 = 0
            for tuple_id in range(self.tuples):
                frequencies[tuple_id] = all_frequencies[context * self.tuples + tuple_id]
                total += all_frequencies[context * self.tuples + tuple_id]
            if total == 0:
                memset(entries, 0, 4 << bits)
                continue
            if total != 1 << bits:
                return False
            _spread(frequencies, self.tuples, bits, slots)
            place: cython.int = 0
            for tuple_id in range(self.tuples):
                output: u32 = spellings[tuple_id] if self.width == 1 else tuple_id
                common: u32 = output + ((classes[tuple_id] - 1) << bits << 8)
                length: u32 = bit_length(frequencies[tuple_id])  # or one less than a rank's
                for rank in range(frequencies[tuple_id], 2 * frequencies[tuple_id]):
                    new_bits: u32 = bits + 1 - length - (rank >> length)
                    entries[slots[place]] = common + (rank << new_bits << 8) + (new_bits << 28)
                    place += 1
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _decode(
        self, code: p_u8, size: i64, table: p_u32, zoning: Zoning, out: p_u8, steps: i64
    ) -> cython.bint:
        """Write the symbols to `out`, and say whether exactly all bits were used.

        A stretch of each lane is decoded in a tile, which stays in the cache.
        """
        tile = cython.declare(cython.uchar[8448])  # a TILE_ROW for each lane
        states, lanes = cython.declare(cython.uint[8]), cython.declare(Lane[8])
        memset(lanes, 0, cython.sizeof(lanes))
        memset(tile, 0, cython.sizeof(tile))
        reader: BitReader = start_decoding(code, self.bits, states)
        spellings: p_u32 = self.spellings
        decoder: Decoder = Decoder(table, spellings, cython.address(lanes[0]), 8 * size)
        zone: u32 = self.class_count << self.bits if self.zone_count > 1 else 0
        lane_size: i64 = steps * self.width
        done: i64 = 0
        lane: cython.int
        while done < lane_size:
            count: i64 = min(STRETCH, lane_size - done)
            for lane in range(LANES if zone else 0):
                start: i64 = lane * lane_size + done
                stop: i64 = min(start + count + 1, (lane + 1) * lane_size)
                own: p_u8 = tile + lane * TILE_ROW
                own[count] = 0  # the zone after a lane's end
                lanes[lane].row = _fill_zones(zoning, lanes[lane].row, start, stop, own)
            if done == 0:
                for lane in range(LANES):
                    lanes[lane].entry = table[states[lane] + tile[lane * TILE_ROW] * zone]
            # Constants let the compiler make a tight loop for each case.
            if self.width == 4:
                reader = _decode_tile(decoder, reader, tile, count, zone, 4)
            elif self.width == 2:
                reader = _decode_tile(decoder, reader, tile, count, zone, 2)
            elif zone:
                reader = _decode_tile(decoder, reader, tile, count, zone, 1)
            else:
                reader = _decode_tile(decoder, reader, tile, count, 0, 1)
            for lane in range(LANES):
                memcpy(out + lane * lane_size + done, tile + lane * TILE_ROW, count)
            done += count
        return bool(reader.position == decoder.end)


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
    """Write the cell of each tuple, and count it."""
    before = cython.declare(cython.uint[4])
    group: cython.int
    lane: cython.int
    step: i64
    tuple_id: u32
    # With one lane at a time, each count would wait for the last; with all, registers run out.
    for group in range(LANES // LANES_PER_WORD):
        for lane in range(LANES_PER_WORD):
            before[lane] = 0
        for step in range(steps):
            for lane in range(LANES_PER_WORD):
                at: i64 = ((group * LANES_PER_WORD + lane) * steps + step) * width
                if width == 1:
                    tuple_id = ranks[source[at]]
                elif width == 2:
                    tuple_id = ranks[load16(source + at)]
                else:
                    tuple_id = ranks[load16(source + at)] * pairs + ranks[load16(source + at + 2)]
                cell: u32 = zones[at] * zone_cells + before[lane] + tuple_id
                cells[step * LANES + group * LANES_PER_WORD + lane] = cell
                counts[cell] += 1
                before[lane] = rows[tuple_id]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _encode(
    cells: p_u16,
    steps: i64,
    transforms: cython.pointer[Transform],
    next_states: p_u16,
    bits: cython.int,
    out: p_u8,
) -> p_u8:
    """Code the last tuple first, writing backwards from `out`, and return where the code starts."""
    states = cython.declare(cython.ulong[8])  # narrower types would be widened in every step
    lane: cython.int
    for lane in range(LANES):
        states[lane] = 1 << bits
    pending: u64 = 0  # its low `count` bits are not yet in whole bytes
    count: u64 = 0
    step: i64
    for step in range(steps - 1, -1, -1):
        for lane in range(LANES - 1, -1, -1):
            cell: i64 = cells[step * LANES + lane]
            state: u64 = states[lane]
            emitted: u64 = cython.cast(u32, state + transforms[cell].bits) >> 16
            pending = pending << emitted | (state & ((cython.cast(u64, 1) << emitted) - 1))
            count += emitted
            states[lane] = next_states[
                cython.cast(u32, (state >> emitted) + transforms[cell].place)
            ]
            if lane % LANES_PER_WORD == 0:
                store64(out - 8, pending << (-count & 63))
                out -= count >> 3
                count &= 7
    out -= HEADER_SIZE + 1
    out[0] = 8 - count
    for lane in range(LANES):
        store16(out + 1 + 2 * lane, states[lane] - (1 << bits))
    out[HEADER_SIZE] = pending << (8 - count)
    return out


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode_tile(
    decoder: Decoder,
    reader: BitReader,
    tile: p_u8,
    count: i64,
    zone_entries: u32,
    width: cython.int,
) -> BitReader:
    """Replace `count` zones in each row of a tile with symbols, and return the reader after them.

    A lane's entry is fetched a whole step before it is needed, so one more zone must follow.
    """
    lane: cython.int
    end: p_u8 = tile + count
    while tile < end and reader.position <= decoder.end:
        for lane in range(LANES):
            target: p_u8 = tile + lane * TILE_ROW
            entry: u32 = decoder.lanes[lane].entry
            state: u32 = next_state(cython.address(reader), lane, entry)
            decoder.lanes[lane].entry = decoder.table[state + target[width] * zone_entries]
            if width == 1:
                target[0] = entry
            elif width == 2:
                store16(target, decoder.spellings[entry & 0xFF])
            else:
                store32(target, decoder.spellings[entry & 0xFF])
        tile += width
    return reader
