"""Counts letters and adapters by their place in a read, and reads by their GC and quality.

Places are counted in *bins*: one for each of the first 512, and then 16 for each doubling.
Every function takes a column whose offsets have been checked, and returns i64 counts.
"""

from array import array

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    as_f64,
    as_i64,
    as_u8,
    equal,
    i64,
    leading_zeros,
    load32,
    load64,
    load_vector,
    log10,
    memset,
    ones,
    p_f64,
    p_i64,
    p_u8,
    prefetch,
    repeated,
    store_vector,
    top_bits,
    u8,
    u64,
)

from fastdoopy.kernels.memory import allocate_zeroed
from fastdoopy.kernels.rows import longest_row

if not cython.compiled:
    from fastdoopy.kernels.shared.vectors import LARGEST_TALLY, TALLIES
    from fastdoopy.kernels.shared.words import CASE_BITS, TEXT_MULTIPLIER


SINGLE_CYCLES = cython.declare(cython.const[cython.int], 512)
SINGLE_CYCLE_BITS = cython.declare(cython.const[cython.int], 9)  # its base-2 logarithm
BINS_PER_DOUBLING = cython.declare(cython.const[cython.int], 16)
BIN_BITS = cython.declare(cython.const[cython.int], 4)  # its base-2 logarithm
# With more letters than this, comparing with each is slower than a look-up for each byte.
FEW_LETTERS = cython.declare(cython.const[cython.int], 20)
ADAPTERS = cython.declare(cython.const[cython.int], 6)
ADAPTER_SIZE = cython.declare(cython.const[cython.int], 12)
# Wherever 12 bases lie, they hold the 8 that start at a fifth place, so only those are probed.
PROBE_SIZE = cython.declare(cython.const[cython.int], 8)
PROBE_STRIDE = cython.declare(cython.const[cython.int], 5)
PROBES_AT_ONCE = cython.declare(cython.const[cython.int], 8)
PROBE_HASH_BITS = cython.declare(cython.const[cython.int], 14)
# These are the bits in which G, C, g and c differ.
G_OR_C = cython.declare(cython.const[cython.int], 0x24)
EVEN_BYTES = cython.declare(cython.const[u64], 0x00FF00FF00FF00FF)

# A vector that is loaded from `_masks + 32 - n` keeps the first n bytes of another.
_masks = cython.declare(cython.uchar[64])
memset(_masks, 255, 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bin_of(place: i64) -> i64:
    """Return the bin of a place in a read. The place -1, the last of no bases, has the bin -1."""
    if place < SINGLE_CYCLES:
        return place
    power: i64 = 63 - leading_zeros(place)
    within_doubling: i64 = place >> (power - BIN_BITS) & (BINS_PER_DOUBLING - 1)
    return SINGLE_CYCLES + BINS_PER_DOUBLING * (power - SINGLE_CYCLE_BITS) + within_doubling


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _start_of(bin: i64) -> i64:
    """Return the first place of a bin."""
    if bin < SINGLE_CYCLES:
        return bin
    power: i64 = SINGLE_CYCLE_BITS + (bin - SINGLE_CYCLES) // BINS_PER_DOUBLING
    return (BINS_PER_DOUBLING + bin % BINS_PER_DOUBLING) << (power - BIN_BITS)


def bin_edges(length: i64) -> list[int]:
    """Return where each bin of a read of this length starts, from 0, and then the length."""
    return [_start_of(bin) for bin in range(_bin_of(length - 1) + 1)] + [length]


def count_by_cycle(offsets: memoryview, data: memoryview, letters: bytes) -> list[memoryview]:
    """Count each of `letters` in each bin. They must be distinct, and all that `data` holds.

    The rows are taken in *tiles* of as many as a tally can count, a vector of cycles at a time.
    """
    offsets_at: p_i64 = as_i64(offsets)
    data_at: p_u8 = as_u8(data)
    rows: i64 = len(offsets) - 1
    size: i64 = len(data)
    longest: i64 = longest_row(offsets)
    bins: i64 = _bin_of(longest - 1) + 1
    stride: i64 = bins + VECTOR_SIZE | 8  # with room for a whole vector, and no power of two
    letter_count: cython.int = len(letters)
    counts = allocate_zeroed(8 * stride * (letter_count + TALLIES)).cast("q")
    counts_at: p_i64 = as_i64(counts)
    padded = memoryview(letters + bytes(TALLIES))
    letters_at: p_u8 = as_u8(padded)
    starts = cython.declare(cython.long[256])  # of each letter's counts
    which: cython.int
    memset(starts, 0, cython.sizeof(starts))
    for which in range(letter_count):
        starts[letters_at[which]] = which * stride
    has_few: cython.bint = letter_count <= FEW_LETTERS and 0 not in letters  # 0 is what masks leave
    first: i64 = 0
    row: i64
    with cython.nogil:
        while first < rows:
            stop: i64 = min(rows, first + LARGEST_TALLY)
            while stop > first + 1 and offsets_at[stop] + VECTOR_SIZE > size:
                stop -= 1  # a vector would reach past the data
            tile: p_i64 = offsets_at + first
            cycle: i64 = 0
            while cycle < min(longest, SINGLE_CYCLES):
                if has_few and offsets_at[stop] + VECTOR_SIZE <= size:
                    for which in range(0, letter_count, 5):  # TALLIES; Cython needs a literal
                        five: p_u8 = letters_at + which
                        target: p_i64 = counts_at + which * stride
                        _count_few(
                            tile, stop - first, longest, data_at, cycle, five, target, stride
                        )
                else:
                    _count_any(tile, stop - first, data_at, cycle, starts, counts_at)
                cycle += VECTOR_SIZE
            if longest > SINGLE_CYCLES:
                for row in range(first, stop):
                    length: i64 = offsets_at[row + 1] - offsets_at[row]
                    _count_far(data_at + offsets_at[row], length, starts, counts_at)
            first = stop
    return [counts[which * stride : which * stride + bins] for which in range(letter_count)]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_few(
    offsets: p_i64,
    rows: i64,
    longest: i64,
    data: p_u8,
    cycle: i64,
    letters: p_u8,
    counts: p_i64,
    stride: i64,
) -> cython.void:
    """Count five letters in one vector of cycles, down the rows of a tile."""
    wanted = cython.declare(Vector[5])  # TALLIES
    tallies = cython.declare(Vector[5])
    spilled = cython.declare(cython.uchar[64])
    which: cython.int
    lane: cython.int
    row: i64
    for which in range(TALLIES):
        wanted[which], tallies[which] = repeated(letters[which]), repeated(0)
    start: i64
    vector: Vector
    if offsets[rows] - offsets[0] == rows * longest:  # all are as long, so none needs a mask
        # What lies beyond these rows is counted past the last bin, where nobody looks.
        for row in range(rows):
            start = offsets[0] + row * longest + cycle
            prefetch(data + start + rows * longest)  # for the next tile
            vector = load_vector(data + start)
            for which in range(TALLIES):
                tallies[which] -= equal(vector, wanted[which])
    else:
        for row in range(rows):
            start = min(offsets[row] + cycle, offsets[row + 1])
            prefetch(data + start + offsets[rows] - offsets[0])
            kept: i64 = min(offsets[row + 1] - start, 32)
            vector = load_vector(data + start) & load_vector(_masks + 32 - kept)
            for which in range(TALLIES):
                tallies[which] -= equal(vector, wanted[which])
    for which in range(TALLIES):
        store_vector(spilled, tallies[which])
        for lane in range(VECTOR_SIZE):
            counts[which * stride + cycle + lane] += spilled[lane]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_any(
    offsets: p_i64, rows: i64, data: p_u8, cycle: i64, starts: p_i64, counts: p_i64
) -> cython.void:
    """Count any letters in one vector of cycles, down the rows of a tile."""
    row: i64
    lane: i64
    for row in range(rows):
        start: i64 = offsets[row] + cycle
        for lane in range(min(offsets[row + 1] - start, VECTOR_SIZE)):
            counts[starts[data[start + lane]] + cycle + lane] += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_far(read: p_u8, length: i64, starts: p_i64, counts: p_i64) -> cython.void:
    """Count the letters of a long read that lie beyond the single cycles."""
    bin: i64
    at: i64
    for bin in range(SINGLE_CYCLES, _bin_of(length - 1) + 1):
        for at in range(_start_of(bin), min(length, _start_of(bin + 1))):
            counts[starts[read[at]] + bin] += 1


def count_by_gc(offsets: memoryview, bases: memoryview) -> memoryview:
    """Count reads by their percentage of GC, from 0 to 100. Each read counts 200 in all.

    A read stands for all percentages within half a base of its own, or else some would be out of
    reach of short reads, and the distribution would look like a comb.
    """
    offsets_at: p_i64 = as_i64(offsets)
    bases_at: p_u8 = as_u8(bases)
    rows: i64 = len(offsets) - 1
    size: i64 = len(bases)
    # This is a difference array: each percentage's count less the one before, from -50 to 152.
    steps = cython.declare(cython.long[203])
    memset(steps, 0, cython.sizeof(steps))
    row: i64
    with cython.nogil:
        for row in range(rows):
            length: i64 = offsets_at[row + 1] - offsets_at[row]
            if length:
                gc: i64 = _gc_in(bases_at + offsets_at[row], length, size - offsets_at[row + 1])
                # In these units a base is 200 wide, and the read covers `low` to `high`. They
                # are moved up by half a percent to round them, and by 50 to index `steps`.
                percent: i64 = 2 * length
                low: i64 = 200 * gc - 100 + length + 50 * percent
                high: i64 = low + 200
                steps[low // percent] += percent - low % percent
                steps[low // percent + 1] += low % percent
                steps[high // percent] -= percent - high % percent
                steps[high // percent + 1] -= high % percent
    counts = allocate_zeroed(8 * 101).cast("q")
    counts_at: p_i64 = as_i64(counts)
    height: i64 = 0
    step: i64
    for step in range(203):
        height += steps[step]
        counts_at[min(max(step - 50, 0), 100)] += height
    return counts


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _gc_in(read: p_u8, length: i64, spare: i64) -> i64:
    """Count G and C in either case. It is safe to load `spare` bytes after the read."""
    count: i64 = 0
    at: i64 = 0
    if spare < VECTOR_SIZE:
        for at in range(length):
            count += read[at] | G_OR_C == ord("g")
        return count
    while at < length:
        vector: Vector = load_vector(read + at) & load_vector(_masks + 32 - min(length - at, 32))
        count += ones(top_bits(equal(vector | repeated(G_OR_C), repeated(ord("g")))))
        at += VECTOR_SIZE
    return count


def count_by_mean(offsets: memoryview, qualities: memoryview) -> memoryview:
    """Count reads by the mean of their qualities' bytes, rounded down."""
    offsets_at: p_i64 = as_i64(offsets)
    qualities_at: p_u8 = as_u8(qualities)
    rows: i64 = len(offsets) - 1
    counts = allocate_zeroed(8 * 256).cast("q")
    counts_at: p_i64 = as_i64(counts)
    row: i64
    with cython.nogil:
        for row in range(rows):
            length: i64 = offsets_at[row + 1] - offsets_at[row]
            if length:
                counts_at[_sum_of(qualities_at + offsets_at[row], length) // length] += 1
    return counts


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_of(read: p_u8, length: i64) -> i64:
    """Add up some bytes, eight at a time, in four 16-bit sums that share a word."""
    total: i64 = 0
    at: i64 = 0
    step: i64
    while at + 8 <= length:
        words: i64 = min((length - at) // 8, 32)  # whose bytes add up to less than 2 ** 16
        sums: u64 = 0
        for step in range(words):
            word: u64 = load64(read + at + 8 * step)
            sums += (word & EVEN_BYTES) + (word >> 8 & EVEN_BYTES)
        total += sums * cython.cast(u64, 0x0001000100010001) >> 48  # adds the four
        at += 8 * words
    for step in range(at, length):
        total += read[step]
    return total


def count_by_error(offsets: memoryview, qualities: memoryview, least: i64) -> memoryview:
    """Count reads of `least` bases or more by the byte, rounded down, of their mean error rate."""
    offsets_at: p_i64 = as_i64(offsets)
    qualities_at: p_u8 = as_u8(qualities)
    rows: i64 = len(offsets) - 1
    counts = allocate_zeroed(8 * 256).cast("q")
    counts_at: p_i64 = as_i64(counts)
    # Any offset of the scores scales all rates alike, and so comes out again with the logarithm.
    rates = memoryview(array("d", [10 ** (-score / 10.0) for score in range(256)]))
    rates_at: p_f64 = as_f64(rates)
    row: i64
    at: i64
    with cython.nogil:
        for row in range(rows):
            length: i64 = offsets_at[row + 1] - offsets_at[row]
            if length >= max(least, 1):
                errors: cython.double = 0
                for at in range(offsets_at[row], offsets_at[row + 1]):
                    errors += rates_at[qualities_at[at]]
                # Without the 1e-6, rounding errors could put a read of one score just below it.
                byte: i64 = cython.cast(i64, 1e-6 - 10 * log10(errors / length))
                counts_at[min(max(byte, 0), 255)] += 1
    return counts


def count_adapters(offsets: memoryview, bases: memoryview, adapters: bytes) -> list[memoryview]:
    """Count, for each of six adapters, the reads in which it first starts in each bin.

    `adapters` is the 12 letters of each, joined. Case does not matter.
    """
    if len(adapters) != ADAPTERS * ADAPTER_SIZE:
        raise ValueError("there must be six adapters of 12 bases")
    offsets_at: p_i64 = as_i64(offsets)
    bases_at: p_u8 = as_u8(bases)
    size: i64 = len(bases)
    bins: i64 = _bin_of(longest_row(offsets) - 1) + 1
    counts = allocate_zeroed(8 * bins * ADAPTERS).cast("q")
    counts_at: p_i64 = as_i64(counts)
    joined = memoryview(adapters)
    adapters_at: p_u8 = as_u8(joined)
    last_rows = cython.declare(cython.long[6], [-1, -1, -1, -1, -1, -1])  # where each was last seen
    in_adapter = cython.declare(cython.uchar[16384])  # a flag for each hash of PROBE_HASH_BITS
    memset(in_adapter, 0, cython.sizeof(in_adapter))
    which: cython.int
    start: i64
    for which in range(ADAPTERS):
        for start in range(PROBE_STRIDE):
            in_adapter[_probe_hash(adapters_at + which * ADAPTER_SIZE + start)] = True
    row: i64 = 0
    probe: i64 = PROBE_STRIDE - 1
    last_probe: i64 = size - PROBE_SIZE
    last_group: i64 = last_probe - (PROBES_AT_ONCE - 1) * PROBE_STRIDE
    with cython.nogil:
        while probe <= last_probe:
            while probe <= last_group and not _any_probe_hits(bases_at + probe, in_adapter):
                probe += PROBES_AT_ONCE * PROBE_STRIDE
            while probe <= last_probe and not in_adapter[_probe_hash(bases_at + probe)]:
                probe += PROBE_STRIDE
            for start in range(probe - PROBE_STRIDE + 1, min(probe, size - ADAPTER_SIZE) + 1):
                which = _adapter_at(bases_at + start, adapters_at)
                if which < 0:
                    continue
                while offsets_at[row + 1] <= start:
                    row += 1
                if last_rows[which] != row and start + ADAPTER_SIZE <= offsets_at[row + 1]:
                    last_rows[which] = row
                    counts_at[which * bins + _bin_of(start - offsets_at[row])] += 1
            probe += PROBE_STRIDE
    return [counts[which * bins : (which + 1) * bins] for which in range(ADAPTERS)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _any_probe_hits(bases: p_u8, in_adapter: p_u8) -> cython.bint:
    """Tell whether any of the next few probes may be in an adapter, with no branch for each."""
    found: u8 = 0
    probe: cython.int
    for probe in range(PROBES_AT_ONCE):
        found |= in_adapter[_probe_hash(bases + PROBE_STRIDE * probe)]
    return found != 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _probe_hash(bases: p_u8) -> u64:
    """Hash the eight bases of a probe, in either case."""
    return (load64(bases) | CASE_BITS) * TEXT_MULTIPLIER >> (64 - PROBE_HASH_BITS)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _adapter_at(bases: p_u8, adapters: p_u8) -> cython.int:
    """Return the number of the adapter that starts here, or -1."""
    which: cython.int
    for which in range(ADAPTERS):
        adapter: p_u8 = adapters + which * ADAPTER_SIZE
        head: u64 = load64(bases) ^ load64(adapter)
        tail: u64 = load32(bases + 8) ^ load32(adapter + 8)
        if not (head | tail) & ~CASE_BITS:
            return which
    return -1
