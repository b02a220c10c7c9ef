"""Says which candidates of an approximate search are hits, and measures those.

With mismatches, every stretch of a row that is within the distance is a hit. With edits, one is a
hit unless a better one has the same start or the same end. The better has fewer edits, or as many
and more letters. So a hit depends only on the text within twice the distance before its start, and
within its pattern's length plus the distance after it.
"""

from typing import Any

import cython
from cython.cimports.fastdoopy.kernels.native import (
    VECTOR_SIZE,
    Vector,
    address,
    as_i64,
    as_u8,
    as_u32,
    as_u64,
    equal,
    i64,
    load_vector,
    ones,
    p_i64,
    p_u8,
    p_u32,
    p_u64,
    prefetch,
    repeated,
    top_bits,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels import strands
from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.candidates import Candidate
    from fastdoopy.kernels.shared.marks import CODE_BITS, NO_ROOM
    from fastdoopy.kernels.shared.nucleotides import LOWER_CASE
    from fastdoopy.kernels.shared.proteins import is_protein
    from fastdoopy.kernels.shared.vectors import plain_bases

LONGEST_PATTERN = 10_000
LARGEST_DISTANCE = 255
CANDIDATE_SIZE = cython.sizeof(Candidate)
WORD = cython.declare(cython.const[cython.int], 64)  # the letters of a pattern in one Column
UNREACHED = cython.declare(cython.const[cython.int], -2)  # of a diagonal, even after one more edit
# Each pattern is stored as its letters, then those last first, then its sets of bases last first.
COPIES = cython.declare(cython.const[cython.int], 3)
LOOK_AHEAD = cython.declare(cython.const[cython.int], 12)  # in patterns, for prefetching

# A pattern's letter matches the text's letter `t` if `letter & rule[t] == rule[256 + t]`.
_BY_SETS = memoryview(strands.BASE_SETS * 2)
_BY_LETTERS = memoryview(b"\xff" * 256 + bytes(range(256)).upper())

# A pattern as one row sees it. The rule is for its letters in `backwards`.
Pattern: Any = cython.struct(letters=p_u8, backwards=p_u8, length=i64, rule=p_u8)
Row: Any = cython.struct(number=i64, start=i64, end=i64, text_end=i64, is_protein=cython.bint)
Alignment: Any = cython.struct(distance=i64, length=i64)
# 64 cells of a column of the dynamic program: Myers's Pv and Mv, and the last cell's value.
Column: Any = cython.struct(rises=u64, falls=u64, score=i64)


@cython.final
@cython.cclass
class Verifier:
    """This verifier compares whole patterns with the letters of a text."""

    buffers: list[memoryview]  # what the pointers below point into
    offsets: p_i64
    are_literal: p_u8
    stored: p_u8
    by_letters: p_u8
    by_sets: p_u8
    distance: i64
    has_indels: cython.bint

    def __init__(
        self,
        literal: tuple[memoryview, memoryview],
        kinds: memoryview,
        letters: memoryview,
        distance: i64,
        has_indels: cython.bint,
    ) -> None:
        """Take the `kinds` and `letters` that `strands.orient` gives.

        `literal` holds its offsets and letters for a literal search, which proteins need.
        """
        offsets, literal_letters = literal
        stored = allocate_zeroed(COPIES * len(letters) + WORD)  # whole words are loaded
        is_literal_by_kind = bytes([kind == strands.LITERAL for kind in range(256)])
        are_literal = memoryview(kinds.tobytes().translate(is_literal_by_kind))
        self.buffers = [offsets, are_literal, stored]
        self.offsets = as_i64(offsets)
        self.are_literal = as_u8(are_literal)
        self.stored = as_u8(stored)
        self.by_letters = as_u8(_BY_LETTERS)
        self.by_sets = as_u8(_BY_SETS)
        self.distance = distance
        self.has_indels = has_indels
        literal_at: p_u8 = as_u8(literal_letters)
        letter_at: p_u8 = as_u8(letters)
        code: i64
        at: i64
        for code in range(len(kinds)):
            start: i64 = self.offsets[code]
            end: i64 = self.offsets[code + 1]
            if end > start and not 0 <= distance <= LARGEST_DISTANCE:
                raise ValueError("the distance is out of range")
            if end > start and not distance < end - start <= LONGEST_PATTERN:
                raise ValueError("a pattern is too short or too long")
            copies: p_u8 = self.stored + COPIES * start
            length: i64 = end - start
            for at in range(length):
                copies[at] = copies[2 * length - 1 - at] = literal_at[start + at]
                copies[3 * length - 1 - at] = self.by_sets[letter_at[start + at]]

    def verify(
        self, bases: tuple[memoryview, memoryview], found: memoryview, keys: memoryview
    ) -> int:
        """Put the keys of the hits among the raw candidates `found` in `keys`, and count them.

        `bases` are the offsets and data of a column. The keys are in no order, and may repeat. The
        result is negative if there is no room for them. With mismatches, a candidate of one start
        is seldom false, so it is left to `locate`, which has to count them anyway.
        """
        offsets: p_i64 = as_i64(bases[0])
        rows: i64 = len(bases[0]) - 1
        text: p_u8 = as_u8(bases[1])
        ranges: cython.pointer[Candidate] = cython.cast(cython.pointer[Candidate], address(found))
        size: i64 = len(found) // cython.sizeof(Candidate)
        out: p_u64 = as_u64(keys)
        room: i64 = len(keys)
        row: Row = Row(0, 0, 0, 0, False)
        count: i64 = 0
        at: i64
        with cython.nogil:
            for at in range(size):
                rest: Candidate = ranges[at]
                while rest.start < rest.stop and count != NO_ROOM:
                    if not row.start <= rest.start < row.end:
                        row = _row_at(rest.start, offsets, rows, text)
                    own: Candidate = Candidate(rest.code, rest.start, min(rest.stop, row.end))
                    rest.start = own.stop
                    if row.is_protein and own.code % 2:  # a protein has no reverse strand
                        continue
                    if self.has_indels:
                        count = self._add_by_edits(own, row, text, out, count, room)
                    else:
                        count = self._add_by_mismatches(own, row, text, out, count, room)
        return count

    def locate(
        self, keys: memoryview, bases: tuple[memoryview, memoryview], first_offset: i64
    ) -> tuple[memoryview, ...]:
        """Return the columns of `hits.locate` for the keys of hits, and then their i64 distances.

        Any key that is not within the distance is dropped.
        """
        key_at: p_u64 = as_u64(keys)
        offsets: p_i64 = as_i64(bases[0])
        rows: i64 = len(bases[0]) - 1
        text: p_u8 = as_u8(bases[1])
        size: i64 = len(keys)
        columns = [allocate(4 * size).cast("I") for _ in range(3)]
        columns += [allocate(8 * size).cast("q") for _ in range(3)]
        row_out: p_u32 = as_u32(columns[0])
        number_out: p_u32 = as_u32(columns[1])
        strand_out: p_u32 = as_u32(columns[2])
        start_out: p_i64 = as_i64(columns[3])
        end_out: p_i64 = as_i64(columns[4])
        distance_out: p_i64 = as_i64(columns[5])
        row: Row = Row(0, 0, 0, 0, False)
        best: Alignment
        count: i64 = 0
        at: i64
        with cython.nogil:
            for at in range(size):
                if at + 2 * LOOK_AHEAD < size:
                    self._prefetch(key_at[at + LOOK_AHEAD], key_at[at + 2 * LOOK_AHEAD])
                place: i64 = key_at[at] >> CODE_BITS
                code: u32 = cython.cast(u32, key_at[at])
                if not row.start <= place < row.end:
                    row = _row_at(place, offsets, rows, text)
                pattern: Pattern = self._pattern(code, row)
                if self.has_indels:
                    best = _align(pattern, text + place, row.end - place, 1, self.distance)
                else:
                    best = Alignment(self._mismatches(code, text, place, row), pattern.length)
                before: i64 = place - row.start + (0 if row.number else first_offset)
                row_out[count] = row.number
                number_out[count] = code // 2
                strand_out[count] = code % 2
                start_out[count] = before + 1
                end_out[count] = before + best.length
                distance_out[count] = best.distance
                count += best.distance <= self.distance
        return tuple([column[:count] for column in columns])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _pattern(self, code: i64, row: Row) -> Pattern:
        """Return an oriented pattern with the rule by which it matches in a row."""
        start: i64 = self.offsets[code]
        length: i64 = self.offsets[code + 1] - start
        copies: p_u8 = self.stored + COPIES * start
        if row.is_protein or self.are_literal[code]:
            return Pattern(copies, copies + length, length, self.by_letters)
        return Pattern(copies, copies + 2 * length, length, self.by_sets)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _prefetch(self, soon: u32, later: u32) -> cython.void:
        """Start to load the letters of the pattern with one code, and what leads to another's."""
        first: p_u8 = self.stored + COPIES * self.offsets[soon]
        last: p_u8 = self.stored + COPIES * self.offsets[soon + 1] - 1
        prefetch(first)
        prefetch(last if self.has_indels else first + VECTOR_SIZE - 1)
        prefetch(self.offsets + later)
        prefetch(self.are_literal + later)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _mismatches(self, code: i64, text: p_u8, start: i64, row: Row) -> i64:
        """Count the letters from `start` that a pattern does not match, until they are too many.

        A letter matches itself in either case, and no two of A, C, G and T match each other, so
        the rule is seldom asked.
        """
        pattern: Pattern = self._pattern(code, row)
        count: i64 = 0 if start + pattern.length <= row.end else self.distance + 1
        done: i64 = 0
        while done < pattern.length and count <= self.distance:
            seen: p_u8 = text + start + done
            others: u64 = (cython.cast(u64, 1) << min(VECTOR_SIZE, pattern.length - done)) - 1
            if start + done + VECTOR_SIZE <= row.text_end:
                upper_case: Vector = load_vector(seen) & repeated(~LOWER_CASE)
                wanted: Vector = load_vector(pattern.letters + done)
                others &= top_bits(~equal(upper_case, wanted))
                are_plain: Vector = plain_bases(upper_case, ord("T"))
                plain: u64 = top_bits(are_plain & plain_bases(wanted, ord("T")))
                count += ones(others & plain)
                others &= ~plain
            backwards: p_u8 = pattern.backwards + pattern.length - 1 - done
            while others and count <= self.distance:
                at: i64 = trailing_zeros(others)
                count += _differs(backwards[-at], seen[at], pattern.rule)
                others &= others - 1
            done += VECTOR_SIZE
        return count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_by_mismatches(
        self, own: Candidate, row: Row, text: p_u8, out: p_u64, count: i64, room: i64
    ) -> i64:
        """Add the hits of a candidate in one row to `count` keys. Return the new count."""
        is_likely: cython.bint = own.stop - own.start == 1
        at: i64
        for at in range(own.start, own.stop):
            if is_likely or self._mismatches(own.code, text, at, row) <= self.distance:
                if count == room:
                    return NO_ROOM
                out[count] = at << CODE_BITS | own.code
                count += 1
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_by_edits(
        self, own: Candidate, row: Row, text: p_u8, out: p_u64, count: i64, room: i64
    ) -> i64:
        """Add the hits of a candidate in one row to `count` keys. Return the new count.

        Myers's algorithm, run backwards, gives the least distance from each start. By Ukkonen's
        cut-off, it works out only the first `active` words of a long pattern's column.
        """
        pattern: Pattern = self._pattern(own.code, row)
        distance: i64 = self.distance
        words: i64 = (pattern.length - 1) // WORD + 1
        columns = cython.declare(Column[157])  # for LONGEST_PATTERN
        first: Column = _initial_column(pattern, 0, 0)  # kept apart, so that it stays in registers
        active: i64 = 1
        score: i64 = pattern.length
        word: i64
        at: i64
        for at in range(min(own.stop + pattern.length + distance, row.end) - 1, own.start - 1, -1):
            following: i64 = score  # that of the start after this one
            if words == 1:
                _advance(cython.address(first), pattern, 0, text[at], 0)
                score = first.score
            else:
                columns[0] = first
                while active < words and columns[active - 1].score <= distance:
                    columns[active] = _initial_column(pattern, active, columns[active - 1].score)
                    active += 1
                carry: i64 = _advance(cython.address(first), pattern, 0, text[at], 0)
                for word in range(1, active):
                    carry = _advance(columns + word, pattern, word, text[at], carry)
                while active > 1 and columns[active - 1].score >= distance + WORD:
                    active -= 1
                score = columns[words - 1].score if active == words else pattern.length
            # If the next start is closer, it is also closer for this one's end.
            if score > distance or score > following or at >= own.stop:
                continue
            if _is_best_for_its_end(pattern, text, at, row, score):
                if count == room:
                    return NO_ROOM
                out[count] = at << CODE_BITS | own.code
                count += 1
        return count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _row_at(place: i64, offsets: p_i64, rows: i64, text: p_u8) -> Row:
    """Return the row that holds a place, by a binary search without branches."""
    text_end: i64 = offsets[rows]
    number: i64 = 0
    while rows > 1:
        half: i64 = rows // 2
        number += half * (offsets[number + half] <= place)
        rows -= half
    start: i64 = offsets[number]
    end: i64 = offsets[number + 1]
    return Row(number, start, end, text_end, is_protein(text + start, end - start))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _differs(letter: u8, seen: u8, rule: p_u8) -> cython.bint:
    """Tell whether a pattern's `letter` fails to match the letter `seen` in the text."""
    return letter & rule[seen] != rule[256 + seen]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _initial_column(pattern: Pattern, word: i64, above: i64) -> Column:
    """Return a word of a column in which every cell is one more than the one above it."""
    return Column(~cython.cast(u64, 0), 0, above + min(WORD, pattern.length - WORD * word))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _advance(
    column: cython.pointer[Column], pattern: Pattern, word: i64, seen: u8, carry: i64
) -> i64:
    """Move a word of a column on by one letter of the text, and return the change in its score.

    `carry` is that change in the word above. In Myers's names, `matches` is Eq, `vertical` Xv,
    `horizontal` Xh, `gains` Ph and `losses` Mh.
    """
    mask: Vector = repeated(pattern.rule[seen])
    wanted: Vector = repeated(pattern.rule[256 + seen])
    matches: u64 = 0
    part: i64
    for part in range(WORD // VECTOR_SIZE):
        letters: Vector = load_vector(pattern.backwards + WORD * word + VECTOR_SIZE * part)
        matches |= cython.cast(u64, top_bits(equal(letters & mask, wanted))) << VECTOR_SIZE * part
    vertical: u64 = matches | column.falls
    matches |= carry < 0
    horizontal: u64 = ((matches & column.rises) + column.rises ^ column.rises) | matches
    gains: u64 = column.falls | ~(horizontal | column.rises)
    losses: u64 = column.rises & horizontal
    last: i64 = min(WORD, pattern.length - WORD * word) - 1
    change: i64 = (gains >> last & 1) - (losses >> last & 1)
    gains = gains << 1 | (carry > 0)
    column.rises = losses << 1 | (carry < 0) | ~(vertical | gains)
    column.falls = gains & vertical
    column.score += change
    return change


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_best_for_its_end(
    pattern: Pattern, text: p_u8, start: i64, row: Row, distance: i64
) -> cython.bint:
    """Tell whether the best stretch from `start`, at `distance`, is also the best up to its end."""
    if distance == 0:
        return True
    end: i64 = start + _align(pattern, text + start, row.end - start, 1, distance).length
    rival: Alignment = _align(pattern, text + end - 1, end - row.start, -1, distance)
    return cython.cast(cython.bint, rival.distance == distance and rival.length == end - start)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _align(pattern: Pattern, text: p_u8, size: i64, step: i64, most: i64) -> Alignment:
    """Return the best stretch that starts at `text` or, if `step` is -1, that ends there.

    There are `size` letters in that direction, and a stretch within `most` edits. This is Landau
    and Vishkin's algorithm: `reach` says how far down each diagonal so many edits get.
    """
    letters: p_u8 = pattern.backwards + (pattern.length - 1 if step > 0 else 0)
    cells = cython.declare(cython.long[513])  # for LARGEST_DISTANCE on each side, and one more
    reach: p_i64 = cells + 256
    reach[0] = -1
    edits: i64
    diagonal: i64
    for edits in range(most + 1):
        reach[edits + 1] = reach[-edits - 1] = UNREACHED
        before: i64 = UNREACHED  # the reach of the diagonal before, with one edit fewer
        longest: i64 = 0
        for diagonal in range(-edits, min(edits, size) + 1):
            end: i64 = min(pattern.length, size - diagonal)
            at: i64 = min(max(before, reach[diagonal] + 1, reach[diagonal + 1] + 1), end)
            while at < end and not _differs(
                letters[-step * at], text[step * (at + diagonal)], pattern.rule
            ):
                at += 1
            before = reach[diagonal]
            reach[diagonal] = at
            if at == pattern.length:
                longest = at + diagonal
        if longest:
            return Alignment(edits, longest)
    return Alignment(most + 1, 0)
