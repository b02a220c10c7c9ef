"""What binning takes from a read: a sample of its long k-mers, and a tally of its short ones."""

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

from fastdoopy.kernels import kmers
from fastdoopy.kernels.memory import allocate, allocate_zeroed

NOT_A_BASE = cython.declare(cython.const[cython.int], 4)
MIXER = cython.declare(cython.const[u64], 0x61C8864680B583EB)


def sample(
    bases: memoryview, offsets: memoryview, limit: u32, q: cython.int
) -> tuple[memoryview, memoryview]:
    """The hashes of some canonical q-mers, row after row, and how many each row has.

    A q-mer is kept if the high half of its hash is below `limit`, so all rows keep the same ones.
    """
    text: p_u8 = as_u8(bases)
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    codes: p_u8 = as_u8(kmers.CODES)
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
        larger[: 8 * kept], hashes = hashes[: 8 * kept], larger


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sample(text: p_u8, size: i64, codes: p_u8, q: cython.int, limit: u32, out: p_u64) -> i64:
    mask: u64 = ~cython.cast(u64, 0) >> (64 - 2 * q)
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
        forward = (forward << 2 | code) & mask
        reverse = reverse >> 2 | (code ^ 3) << (2 * q - 2)
        mixed: u64 = (min(forward, reverse) + 1) * MIXER  # + 1, or poly-A would always be kept
        out[kept] = mixed
        kept += (at >= first_whole) & (mixed >> 32 < limit)
    return kept


def scatter(
    hashes: memoryview, counts: memoryview, owners: memoryview, bits: cython.int
) -> list[memoryview]:
    """A word for each hash, with a key in its high half and its row's owner in the low.

    The words are divided among 2**`bits` partitions by more bits of the key.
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
def _key(mixed: u64) -> u64:
    """Mixed again, since the high bits of a sampled hash are biased and the low ones are poor."""
    return (mixed ^ mixed >> 32) * MIXER


def link(words: memoryview, most_sharers: i64, unscrambler: u32) -> memoryview:
    """Turn sorted words, in place, into links from each owner of a key to its first owner.

    Owners are multiplied by `unscrambler`. A link has the first owner in its low half, with the
    top bit of that half set if the key has over `most_sharers`.
    """
    word_at: p_u64 = as_u64(words)
    size: i64 = len(words) // 8
    start: i64 = 0
    done: i64 = 0
    with cython.nogil:
        while start < size:
            first: u64 = word_at[start]
            senior: u32 = cython.cast(u32, first) * unscrambler
            if start + most_sharers < size and (word_at[start + most_sharers] ^ first) >> 32 == 0:
                senior |= cython.cast(u32, 1) << 31
            start += 1
            while start < size and (word_at[start] ^ first) >> 32 == 0:
                word_at[done] = word_at[start] * unscrambler << 32 | senior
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
    """Add the l-mers of `rows` to the rows `targets` of the 32-bit matrix `counts`.

    Both lists are of 64 bits. `columns` has 4**l entries of 16, for where each l-mer is counted.
    """
    text: p_u8 = as_u8(bases)
    offset_at: p_i64 = as_i64(offsets)
    row_at: p_i64 = as_i64(rows)
    target_at: p_i64 = as_i64(targets)
    column_at: p_u16 = as_u16(columns)
    count_at: p_u32 = as_u32(counts)
    codes: p_u8 = as_u8(kmers.CODES)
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
