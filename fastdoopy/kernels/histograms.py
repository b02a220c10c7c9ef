"""Counts the bytes of a column and the lengths of its rows, and adds such counts up."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    as_i64,
    as_u8,
    equal,
    i64,
    load64,
    load_vector,
    memset,
    p_i64,
    p_u8,
    prefetch,
    repeated,
    u64,
)

if not cython.compiled:
    from fastdoopy.kernels.shared.vectors import LARGEST_TALLY, TALLIES, sum_of_tally


FEW_BYTES = cython.declare(cython.const[cython.int], 15)  # kinds of byte, up to which it compares
FIRST_CHUNK = cython.declare(cython.const[cython.int], 512)  # bytes, from which it learns the kinds
PREFETCH_DISTANCE = cython.declare(cython.const[cython.int], 2048)  # bytes
SHORT = cython.declare(cython.const[cython.int], 1024)  # lengths below it are counted in an array
# This is a little over 256 counters, so that those of one byte do not share a set of the cache.
TABLE_STRIDE = cython.declare(cython.const[cython.int], 264)


def count_bytes(data: memoryview) -> dict[int, int]:
    """Return the count of each byte that occurs in u8 `data`."""
    data_at: p_u8 = as_u8(data)
    size: i64 = len(data)
    counts = cython.declare(cython.long[256])
    known = cython.declare(cython.uchar[256])
    known_count: cython.int = 0
    at: i64 = 0
    byte: cython.int
    with cython.nogil:
        memset(counts, 0, cython.sizeof(counts))
        memset(known, 0, cython.sizeof(known))
        # While the bytes are of few kinds, it is quicker to compare with each than to note each.
        while at < size and known_count <= FEW_BYTES:
            chunk: i64 = min(size - at, LARGEST_TALLY * VECTOR_SIZE if at else FIRST_CHUNK)
            if not _count_known(data_at + at, chunk, known, known_count, counts):
                _count_any(data_at + at, chunk, counts)
                known_count = 0
                for byte in range(256):
                    known[known_count] = byte
                    known_count += counts[byte] > 0
            at += chunk
        _count_any(data_at + at, size - at, counts)
    return {byte: counts[byte] for byte in range(256) if counts[byte]}


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_known(
    data: p_u8, size: i64, known: p_u8, known_count: cython.int, counts: p_i64
) -> cython.bint:
    """Count up to 255 whole vectors if they hold only known bytes, and say whether they do."""
    found = cython.declare(cython.long[20])  # FEW_BYTES, and TALLIES to spare
    wanted = cython.declare(Vector[5])  # TALLIES
    tallies = cython.declare(Vector[5])
    first: cython.int
    which: cython.int
    step: i64
    for first in range(0, known_count, 5):  # TALLIES; Cython needs a literal
        for which in range(TALLIES):
            wanted[which], tallies[which] = repeated(known[first + which]), repeated(0)
        for step in range(size // VECTOR_SIZE):
            prefetch(data + step * VECTOR_SIZE + PREFETCH_DISTANCE)
            vector: Vector = load_vector(data + step * VECTOR_SIZE)
            for which in range(TALLIES):
                tallies[which] -= equal(vector, wanted[which])
        for which in range(TALLIES):
            found[first + which] = sum_of_tally(tallies[which])
    total: i64 = 0
    for which in range(known_count):
        total += found[which]
    if total < size:
        return False
    for which in range(known_count):
        counts[known[which]] += found[which]
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_any(data: p_u8, size: i64, counts: p_i64) -> cython.void:
    """Add bytes of any kind to their `counts`."""
    # Each place in a word has a table, so that a run of one byte does not wait on one counter.
    tables = cython.declare(cython.long[2112])  # 8 * TABLE_STRIDE
    memset(tables, 0, cython.sizeof(tables))
    at: i64 = 0
    place: cython.int
    byte: cython.int
    while at + 8 <= size:
        word: u64 = load64(data + at)
        for place in range(8):
            tables[TABLE_STRIDE * place + (word >> 8 * place & 255)] += 1
        at += 8
    for place in range(size - at):
        counts[data[at + place]] += 1
    for place in range(8):
        for byte in range(256):
            counts[byte] += tables[TABLE_STRIDE * place + byte]


def count_lengths(offsets: memoryview) -> dict[int, int]:
    """Return how many rows have each length, given their i64 `offsets`."""
    offsets_at: p_i64 = as_i64(offsets)
    of_short = cython.declare(cython.long[1024])  # SHORT
    memset(of_short, 0, cython.sizeof(of_short))
    counts: dict[int, int] = {}
    row: i64
    length: u64
    for row in range(len(offsets) - 1):
        length = offsets_at[row + 1] - offsets_at[row]
        if length < cython.cast(u64, SHORT):
            of_short[length] += 1
        else:
            counts[length] = counts.get(length, 0) + 1
    return counts | {short: of_short[short] for short in range(SHORT) if of_short[short]}


def add_counts(totals: memoryview, counts: memoryview) -> None:
    """Add i64 `counts` to the first of as many or more i64 `totals`."""
    if len(counts) > len(totals):
        raise ValueError("there are more counts than totals")
    totals_at: p_i64 = as_i64(totals)
    counts_at: p_i64 = as_i64(counts)
    at: i64
    for at in range(len(counts)):
        totals_at[at] += counts_at[at]
