"""Turns k-mers into numbers: two bits a base (A 0, C 1, G 2, T 3), with the first base highest.

A key is a k-mer less the leading bits that name its partition. Keys are stored in as many bytes as
they need, their `width`, and are worked on as words of 8 bytes or, if that is too few, of 16.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    Word,
    as_i64,
    as_u8,
    i64,
    memset,
    p_i64,
    p_u8,
    store64,
    u64,
    u128,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.nucleotides import (
        NOT_A_BASE,
        code_table,
        roll_forward,
        roll_reverse,
    )

SLACK = cython.declare(cython.const[cython.int], 16)  # keys are loaded and stored as whole words
CANONICAL, FORWARD, BOTH = range(3)

CODES = code_table(b"ACGT")

# How to make the keys of a read.
KeyFormat: Any = cython.struct(
    codes=p_u8,
    k=cython.int,
    is_canonical=cython.bint,
    is_both=cython.bint,
    tag=u64,
    tag_bits=cython.int,
    key_bits=cython.int,
    width=i64,
)


def scatter(
    bases: memoryview,
    offsets: memoryview,
    k: cython.int,
    strand: cython.int,
    prefix_bits: cython.int,
    tag: u64,
    tag_bits: cython.int,
) -> list[memoryview]:
    """Return the raw keys of every k-mer in a column of bases, for each of the partitions.

    `strand` is CANONICAL, FORWARD or BOTH. The first `prefix_bits` of a k-mer name its partition.
    Each key ends with `tag`, in `tag_bits` bits.
    """
    key_bits: cython.int = 2 * k + tag_bits - prefix_bits
    codes: p_u8 = as_u8(CODES)
    form: KeyFormat = KeyFormat(
        codes, k, strand == CANONICAL, strand == BOTH, tag, tag_bits, key_bits, key_width(key_bits)
    )
    partitions: i64 = 1 << prefix_bits
    places = allocate(8 * partitions)
    place_at: p_i64 = as_i64(places)
    memset(place_at, 0, 8 * partitions)
    _walk_rows(bases, offsets, form, place_at, cython.NULL)
    starts, total = [], 0
    for partition in range(partitions):
        starts.append(total)
        total += place_at[partition] + SLACK
        place_at[partition] = starts[partition]
    keys = allocate(total)
    _walk_rows(bases, offsets, form, place_at, as_u8(keys))
    return [keys[start : place_at[partition]] for partition, start in enumerate(starts)]


def key_width(bits: cython.int) -> int:
    """Return how many bytes a stored key of so many bits takes."""
    return max(1, (bits + 7) // 8)


@cython.cfunc
def _walk_rows(
    bases: memoryview, offsets: memoryview, form: KeyFormat, places: p_i64, out: p_u8
) -> None:
    """Walk every row, in the narrowest word that holds a k-mer and its tag."""
    text: p_u8 = as_u8(bases)
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    narrow: u64 = 0
    wide: u128 = 0
    row: i64
    with cython.nogil:
        for row in range(rows):
            start: p_u8 = text + offset_at[row]
            size: i64 = offset_at[row + 1] - offset_at[row]
            if 2 * form.k + form.tag_bits <= 64:
                _walk(narrow, start, size, form, places, out)
            else:
                _walk(wide, start, size, form, places, out)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _walk(
    zero: Word, text: p_u8, size: i64, form: KeyFormat, places: p_i64, out: p_u8
) -> cython.void:
    """Put each k-mer of one row. `zero` only chooses the type of word."""
    k: cython.int = form.k
    forward: Word = zero
    reverse: Word = zero
    first_whole: i64 = k - 1  # where the next k-mer without an N ends
    at: i64
    for at in range(size):
        code: Word = form.codes[text[at]]
        if code == NOT_A_BASE:
            first_whole = at + k
            continue
        forward = roll_forward(forward, code, k)
        reverse = roll_reverse(reverse, code ^ 3, k)
        if at >= first_whole:
            _put(min(forward, reverse) if form.is_canonical else forward, form, places, out)
            if form.is_both:
                _put(reverse, form, places, out)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put(kmer: Word, form: KeyFormat, places: p_i64, out: p_u8) -> cython.void:
    """Advance the place of a k-mer's partition and, unless `out` is null, store its key there."""
    kmer = kmer << form.tag_bits | form.tag
    partition: i64 = cython.cast(i64, kmer >> form.key_bits)
    place: i64 = places[partition]
    places[partition] = place + form.width
    if out:
        store64(out + place, cython.cast(u64, kmer))
        if Word is u128:
            store64(out + place + 8, cython.cast(u64, kmer >> 64))
