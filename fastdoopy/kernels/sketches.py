"""Takes what binning needs from a read: a sample of its long k-mers, and a tally of short ones."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u16,
    as_u32,
    as_u64,
    i64,
    p_i64,
    p_u8,
    p_u16,
    p_u32,
    p_u64,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import HASH_MULTIPLIER
    from fastdoopy.kernels.shared.nucleotides import (
        NOT_A_BASE,
        code_table,
        roll_forward,
        roll_reverse,
    )

CODES = code_table(b"ACGT")


def sample(
    bases: memoryview, offsets: memoryview, limit: u32, q: cython.int
) -> tuple[memoryview, memoryview]:
    """Sample the canonical q-mers of a column of bases, as FracMinHash does.

    A q-mer is kept if the high half of its hash is below `limit`, so all rows keep the same ones.
    Returns the u64 hashes, row after row, and the u32 number that each row has.
    """
    text: p_u8 = as_u8(bases)
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    codes: p_u8 = as_u8(CODES)
    hashes, counts = allocate(8 * (len(bases) // 4 + 1)), allocate(4 * rows)
    count_out: p_u32 = as_u32(counts)
    row: i64 = 0
    kept: i64 = 0
    while True:
        out: p_u64 = as_u64(hashes)
        room: i64 = len(hashes) // 8
        with cython.nogil:
            while row < rows and kept + offset_at[row + 1] - offset_at[row] < room:
                size: i64 = offset_at[row + 1] - offset_at[row]
                count_out[row] = _sample(text + offset_at[row], size, codes, q, limit, out + kept)
                kept += count_out[row]
                row += 1
        if row == rows:
            return hashes[: 8 * kept].cast("Q"), counts.cast("I")
        larger = allocate(8 * (2 * kept + offset_at[row + 1] - offset_at[row] + 1))
        larger[: 8 * kept] = hashes[: 8 * kept]
        hashes = larger


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sample(text: p_u8, size: i64, codes: p_u8, q: cython.int, limit: u32, out: p_u64) -> i64:
    """Write the hashes that one row keeps, and return how many they are."""
    forward: u64 = 0
    reverse: u64 = 0
    first_whole: i64 = q - 1
    kept: i64 = 0
    at: i64
    for at in range(size):
        code: u64 = codes[text[at]]
        if code == NOT_A_BASE:
            first_whole = at + q
            continue
        forward = roll_forward(forward, code, q)
        reverse = roll_reverse(reverse, code ^ 3, q)
        # Without the 1, poly-A would hash to 0 and always be kept.
        hashed: u64 = (min(forward, reverse) + 1) * HASH_MULTIPLIER
        out[kept] = hashed
        kept += (at >= first_whole) & (hashed >> 32 < limit)
    return kept


def scatter(
    hashes: memoryview, counts: memoryview, owners: memoryview, bits: cython.int
) -> list[memoryview]:
    """Divide the result of `sample` among 2**`bits` partitions of raw u64 words.

    A word has 32 bits of a hash's key in its high half, and in its low half the owner of the hash's
    row, from u32 `owners`. Other bits of the key choose the partition.
    """
    hash_at: p_u64 = as_u64(hashes)
    count_at: p_u32 = as_u32(counts)
    owner_at: p_u32 = as_u32(owners)
    total: i64 = len(hashes)
    rows: i64 = min(len(counts), len(owners))
    last: i64 = (1 << bits) - 1
    words, ends = allocate(8 * total), allocate_zeroed(8 * (last + 2)).cast("q")
    out: p_u64 = as_u64(words)
    places: p_i64 = as_i64(ends)
    at: i64
    row: i64
    with cython.nogil:
        for at in range(total):
            places[(_key(hash_at[at]) >> (32 - bits) & last) + 1] += 8
        for at in range(last):
            places[at + 1] += places[at]
        at = 0
        for row in range(rows):
            for _ in range(min(count_at[row], total - at)):
                key: u64 = _key(hash_at[at])
                place: p_i64 = places + (key >> (32 - bits) & last)
                out[place[0] // 8] = key >> 32 << 32 | owner_at[row]
                place[0] += 8
                at += 1
    return [words[ends[at - 1] if at else 0 : ends[at]] for at in range(last + 1)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _key(hashed: u64) -> u64:
    """Hash again, since the high bits of a sampled hash are biased and the low ones are poor."""
    return (hashed ^ hashed >> 32) * HASH_MULTIPLIER


def link(words: memoryview, most_owners: i64, inverse_multiplier: u32) -> memoryview:
    """Turn sorted raw u64 `words` into raw u64 links, from each owner of a key to its first owner.

    Owners are multiplied by `inverse_multiplier`, which undoes the caller's shuffle of them. A link
    has the later owner in its high half and the first in its low half, whose top bit is set if the
    key has over `most_owners`. `words` is overwritten.
    """
    word_at: p_u64 = as_u64(words)
    size: i64 = len(words) // 8
    start: i64 = 0
    done: i64 = 0
    with cython.nogil:
        while start < size:
            first: u64 = word_at[start]
            first_owner: u32 = cython.cast(u32, first) * inverse_multiplier
            if start + most_owners < size and (word_at[start + most_owners] ^ first) >> 32 == 0:
                first_owner |= cython.cast(u32, 1) << 31
            start += 1
            while start < size and (word_at[start] ^ first) >> 32 == 0:
                word_at[done] = word_at[start] * inverse_multiplier << 32 | first_owner
                done, start = done + 1, start + 1
    return memoryview(bytes(words[: 8 * done]))


def tally(
    bases: memoryview,
    offsets: memoryview,
    rows: memoryview,
    targets: memoryview,
    columns: memoryview,
    counts: memoryview,
) -> None:
    """Add the l-mers of some `rows` of a column of bases to the u32 matrix `counts`.

    `rows` and `targets` are i64, and `targets` names the row of the matrix for each of `rows`.
    `columns` has a u16 for each of the 4**l l-mers: the column in which it is counted.
    """
    text: p_u8 = as_u8(bases)
    offset_at: p_i64 = as_i64(offsets)
    row_at: p_i64 = as_i64(rows)
    target_at: p_i64 = as_i64(targets)
    column_at: p_u16 = as_u16(columns)
    count_at: p_u32 = as_u32(counts)
    codes: p_u8 = as_u8(CODES)
    mask: u32 = len(columns) - 1
    length: i64 = len(columns).bit_length() // 2
    width: i64 = counts.shape[1] if counts.shape else 0
    size: i64 = len(rows)
    place: i64
    at: i64
    with cython.nogil:
        for place in range(size):
            out: p_u32 = count_at + target_at[place] * width
            lmer: u32 = 0
            first_whole: i64 = offset_at[row_at[place]] + length - 1
            for at in range(offset_at[row_at[place]], offset_at[row_at[place] + 1]):
                if codes[text[at]] == NOT_A_BASE:
                    first_whole = at + length
                lmer = (lmer << 2 | codes[text[at]] & 3) & mask
                out[column_at[lmer]] += at >= first_whole
