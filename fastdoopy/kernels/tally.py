"""Sorts and counts keys (see kmers.py).

A *run* is two raw buffers: sorted, distinct words of `word_size` bytes, 8 or 16, and a u64 count
for each.
"""

from typing import Any

import cython
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.fastdoopy.kernels.native import (
    Word,
    address,
    as_u8,
    as_u32,
    as_u64,
    i64,
    leading_zeros,
    load64,
    memcpy,
    memset,
    p_u8,
    p_u32,
    p_u64,
    p_u128,
    prefetch,
    u32,
    u64,
    u128,
)

from fastdoopy.kernels.memory import allocate

MOST_DIGIT_BITS = cython.declare(cython.const[cython.int], 11)
LONGEST_GROUP = cython.declare(cython.const[cython.int], 64)  # that insertion may be left to sort

Run: Any = cython.struct(words=cython.p_void, counts=p_u64, size=i64)


def widen(parts: list[memoryview], width: i64, word_size: i64, bits: cython.int) -> memoryview:
    """Join raw `parts` of numbers of `width` bytes into raw words, keeping their low `bits`."""
    total: i64 = sum([len(part) for part in parts]) // width
    words = allocate(word_size * total)
    out: p_u64 = as_u64(words)
    one: u128 = 1
    mask: u128 = (one << bits if bits < 128 else 0) - 1
    low_mask: u64 = cython.cast(u64, mask)
    high_mask: u64 = cython.cast(u64, mask >> 64)
    last = cython.declare(cython.uchar[48])
    at: i64
    for part in parts:
        source: p_u8 = as_u8(part)
        count: i64 = len(part) // width
        with cython.nogil:
            while count:
                # The last few are copied aside, where a whole word can be loaded for each.
                safe: i64 = count - (16 + width - 1) // width
                if safe <= 0:
                    memcpy(last, source, count * width)
                    source, safe = last, count
                for at in range(safe):
                    out[0] = load64(source + at * width) & low_mask
                    if word_size == 16:
                        out[1] = load64(source + at * width + 8) & high_mask
                    out += word_size // 8
                source += safe * width
                count -= safe
    return words


def narrow(words: memoryview, word_size: i64, width: i64) -> memoryview:
    """Return the low `width` bytes of each word, which `widen` reads."""
    count: i64 = words.nbytes // word_size
    stored = allocate(width * count + 16)
    source: p_u8 = as_u8(words)
    out: p_u8 = as_u8(stored)
    at: i64
    with cython.nogil:
        for at in range(count):
            if word_size == 8:
                memcpy(out + at * width, source + at * 8, 8)
            else:
                memcpy(out + at * width, source + at * 16, 16)
    return stored[: width * count]


def copy(view: memoryview) -> bytes:
    """Do as `bytes` does, but without the GIL: fresh memory is slow to touch."""
    size: i64 = view.nbytes
    copied = memoryview(PyBytes_FromStringAndSize(cython.NULL, size))
    source: p_u8 = as_u8(view)
    out: p_u8 = as_u8(copied)
    with cython.nogil:
        memcpy(out, source, size)
    return cython.cast(bytes, copied.obj)


def count(words: memoryview, word_size: i64, bits: cython.int) -> tuple[memoryview, memoryview]:
    """Return the run of fewer than 2**32 raw `words` of `bits` bits, which it overwrites."""
    size: i64 = len(words) // word_size
    spare, counts = allocate(len(words)), allocate(8 * size)
    word_at: cython.p_void = address(words)
    spare_at: cython.p_void = address(spare)
    count_at: p_u64 = as_u64(counts)
    with cython.nogil:
        if word_size == 8:
            size = _count(
                cython.cast(p_u64, word_at), cython.cast(p_u64, spare_at), count_at, size, bits
            )
        else:
            size = _count(
                cython.cast(p_u128, word_at), cython.cast(p_u128, spare_at), count_at, size, bits
            )
    return words[: size * word_size], counts[: 8 * size]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count(
    words: cython.pointer[Word],
    spare: cython.pointer[Word],
    counts: p_u64,
    size: i64,
    bits: cython.int,
) -> i64:
    """Turn `words` into a run, in place, and return its size."""
    if size == 0:
        return 0
    if bits < 32 and cython.cast(i64, 1) << bits <= 2 * size:
        return _count_directly(words, cython.cast(p_u32, spare), counts, size, bits)
    _nearly_sort(words, spare, size, bits)
    # Collapse equal neighbours without a branch, since runs are of any length.
    last: i64 = 0
    copies: u64 = 0
    before: Word = words[0]
    at: i64
    for at in range(size):
        word: Word = words[at]
        is_new: u64 = word != before
        last += is_new
        copies = (copies & (is_new - 1)) + 1
        words[last], counts[last], before = word, copies, word
    # Finish with an insertion sort, which adds up the equal words that it brings together.
    done: i64 = 1
    for at in range(1, last + 1):
        word, copies = words[at], counts[at]
        place: i64 = done
        while place and words[place - 1] > word:
            place -= 1
        if place and words[place - 1] == word:
            counts[place - 1] += copies
            continue
        moved: i64 = done
        while moved > place:
            words[moved], counts[moved] = words[moved - 1], counts[moved - 1]
            moved -= 1
        words[place], counts[place] = word, copies
        done += 1
    return done


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_directly(
    words: cython.pointer[Word], counters: p_u32, counts: p_u64, size: i64, bits: cython.int
) -> i64:
    """Do as `_count` does, with a counter for every possible word."""
    possible: i64 = cython.cast(i64, 1) << bits
    memset(counters, 0, 4 * possible)
    at: i64
    for at in range(size):
        counters[words[at] & (possible - 1)] += 1
    done: i64 = 0
    at = 0
    while at < possible and done < size:
        words[done], counts[done] = at, counters[at]
        done += counters[at] != 0
        at += 1
    return done


def add_counters(totals: memoryview, counters: memoryview, wraps: memoryview, first: u32) -> None:
    """Add to raw u64 `totals` the counters from the k-mer `first` on (see `kmers.count_all`)."""
    total_at: p_u64 = as_u64(totals)
    counter_at: p_u8 = as_u8(counters)
    wrap_at: p_u32 = as_u32(wraps)
    size: i64 = min(len(counters), len(totals) // 8)
    wrap_count: i64 = wraps.nbytes // 4
    at: i64
    with cython.nogil:
        for at in range(size):
            total_at[at] += counter_at[at]
        for at in range(wrap_count):
            key: u32 = wrap_at[at] - first
            if key < size:
                total_at[key] += 256


def run_of_totals(totals: memoryview) -> tuple[memoryview, memoryview]:
    """Return the run of the places at which raw u64 `totals` are not zero. It overwrites them."""
    words = allocate(len(totals))
    word_out: p_u64 = as_u64(words)
    total_at: p_u64 = as_u64(totals)
    size: i64 = len(totals) // 8
    done: i64 = 0
    at: i64
    with cython.nogil:
        for at in range(size):
            total: u64 = total_at[at]
            word_out[done], total_at[done] = at, total
            done += total != 0
    return words[: 8 * done], totals[: 8 * done]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _nearly_sort(
    words: cython.pointer[Word], spare: cython.pointer[Word], size: i64, bits: cython.int
) -> cython.void:
    """Order words that differ only in their low `bits`, until little is left for insertion to do.

    Two radix passes make groups by the leading bits. A long and varied group is ordered again.
    """
    size_bits: cython.int = 64 - leading_zeros(size + 1)
    # Two digits have about four bits more than the size, so that most groups have one word.
    digit: cython.int = min(MOST_DIGIT_BITS, (bits + 1) // 2, (size_bits + 4) // 2)
    rest: cython.int = max(0, bits - 2 * digit)
    _radix_sort(words, spare, size, rest, digit)
    at: i64 = 0
    while rest and at + LONGEST_GROUP < size:
        word: Word = words[at]
        end: i64 = at + LONGEST_GROUP
        if (word ^ words[end]) >> rest == 0:
            while at and (word ^ words[at - 1]) >> rest == 0:
                at -= 1
            while end < size and (word ^ words[end]) >> rest == 0:
                end += 1
            changes: i64 = 0
            place: i64
            for place in range(at + 1, end):
                changes += words[place] != words[place - 1]
            if changes > LONGEST_GROUP // 2:
                _nearly_sort(words + at, spare, end - at, rest)
        at = end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _radix_sort(
    words: cython.pointer[Word],
    spare: cython.pointer[Word],
    size: i64,
    shift: cython.int,
    digit: cython.int,
) -> cython.void:
    """Sort by the two digits, of `digit` bits each, above the lowest `shift` bits."""
    lows = cython.declare(cython.uint[2048])  # 2**MOST_DIGIT_BITS
    highs = cython.declare(cython.uint[2048])
    mask: u32 = (1 << digit) - 1
    memset(lows, 0, 4 << digit)
    memset(highs, 0, 4 << digit)
    at: i64
    digits: u32
    for at in range(size):
        digits = cython.cast(u32, words[at] >> shift)
        lows[digits & mask] += 1
        highs[digits >> digit & mask] += 1
    low_total: u32 = 0
    high_total: u32 = 0
    for at in range(mask + 1):
        lows[at], low_total = low_total, low_total + lows[at]
        highs[at], high_total = high_total, high_total + highs[at]
    _distribute(words, spare, size, shift, mask, lows)
    _distribute(spare, words, size, shift + digit, mask, highs)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distribute(
    source: cython.pointer[Word],
    target: cython.pointer[Word],
    size: i64,
    shift: cython.int,
    mask: u32,
    places: p_u32,
) -> cython.void:
    """Move each word to the next place for its digit: one pass of a radix sort."""
    at: i64
    for at in range(size):
        word: Word = source[at]
        digit: u32 = cython.cast(u32, word >> shift) & mask
        place: u32 = places[digit]
        places[digit] = place + 1
        target[place] = word
        prefetch(cython.cast(p_u8, target + place) + 64)


def merge(
    words: memoryview,
    counts: memoryview,
    more_words: memoryview,
    more_counts: memoryview,
    word_size: i64,
) -> tuple[memoryview, memoryview]:
    """Merge two runs into one, adding the counts of the words that both have."""
    size: i64 = len(counts) // 8
    more: i64 = len(more_counts) // 8
    new_words, new_counts = allocate(word_size * (size + more)), allocate(8 * (size + more))
    first: Run = Run(address(words), as_u64(counts), size)
    second: Run = Run(address(more_words), as_u64(more_counts), more)
    out: cython.p_void = address(new_words)
    count_out: p_u64 = as_u64(new_counts)
    with cython.nogil:
        if word_size == 8:
            size = _merge(first, second, cython.cast(p_u64, out), count_out)
        else:
            size = _merge(first, second, cython.cast(p_u128, out), count_out)
    return new_words[: word_size * size], new_counts[: 8 * size]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _merge(first: Run, second: Run, out: cython.pointer[Word], counts: p_u64) -> i64:
    """Write the union of two runs, without a branch on their order, and return its size."""
    first_words: cython.pointer[Word] = cython.cast(cython.typeof(out), first.words)
    second_words: cython.pointer[Word] = cython.cast(cython.typeof(out), second.words)
    one: i64 = 0
    other: i64 = 0
    done: i64 = 0
    while one < first.size and other < second.size:
        takes_first: u64 = first_words[one] <= second_words[other]
        takes_second: u64 = second_words[other] <= first_words[one]
        out[done] = min(first_words[one], second_words[other])
        counts[done] = takes_first * first.counts[one] + takes_second * second.counts[other]
        one += takes_first
        other += takes_second
        done += 1
    if one == first.size:  # what is left is then in the second run
        first, first_words, one = second, second_words, other
    left: i64 = first.size - one
    memcpy(out + done, first_words + one, left * cython.sizeof(out[0]))
    memcpy(counts + done, first.counts + one, left * 8)
    return done + left


def select(
    words: memoryview,
    counts: memoryview,
    word_size: i64,
    prefix: tuple[int, int],
    least: u64,
    most: u64,
) -> tuple[memoryview, memoryview]:
    """Keep, in place, the words of a run that were counted from `least` to `most` times.

    Each is given the bits of `prefix`, which is the low and the high half of a word.
    """
    word_at: p_u64 = as_u64(words)
    count_at: p_u64 = as_u64(counts)
    size: i64 = len(counts) // 8
    low: u64 = prefix[0]
    high: u64 = prefix[1]
    kept: i64 = 0
    at: i64
    with cython.nogil:
        for at in range(size):
            copies: u64 = count_at[at]
            if word_size == 8:
                word_at[kept] = word_at[at] | low
            else:
                word_at[2 * kept] = word_at[2 * at] | low
                word_at[2 * kept + 1] = word_at[2 * at + 1] | high
            count_at[kept] = copies
            kept += least <= copies <= most
    return words[: word_size * kept], counts[: 8 * kept]


def spectrum(counts: memoryview) -> dict[int, int]:
    """Return how many times each count occurs among raw u64 `counts`."""
    count_at: p_u64 = as_u64(counts)
    common = cython.declare(cython.ulonglong[1024])
    memset(common, 0, 8 * 1024)
    size: i64 = len(counts) // 8
    large = allocate(len(counts))
    large_at: p_u64 = as_u64(large)
    large_count: i64 = 0
    at: i64
    with cython.nogil:
        for at in range(size):
            if count_at[at] < 256:
                common[4 * count_at[at] + at % 4] += 1  # four tallies, so none waits for itself
            else:
                large_at[large_count] = count_at[at]
                large_count += 1
    times: dict[int, int] = {}
    for at in range(large_count):
        times[large_at[at]] = times.get(large_at[at], 0) + 1
    for at in range(256):
        if total := common[4 * at] + common[4 * at + 1] + common[4 * at + 2] + common[4 * at + 3]:
            times[at] = total
    return times


def largest(counts: memoryview) -> int:
    """Return the largest of raw u64 `counts`, or 0 if there are none."""
    count_at: p_u64 = as_u64(counts)
    most: u64 = 0
    at: i64
    size: i64 = len(counts) // 8
    with cython.nogil:
        for at in range(size):
            most = max(most, count_at[at])
    return most


def half(words: memoryview, which: i64) -> memoryview:
    """Return the low (0) or high (1) halves of raw 16-byte `words`, as raw u64."""
    source: p_u64 = as_u64(words)
    halves = allocate(len(words) // 2)
    out: p_u64 = as_u64(halves)
    at: i64
    size: i64 = len(words) // 16
    with cython.nogil:
        for at in range(size):
            out[at] = source[2 * at + which]
    return halves
