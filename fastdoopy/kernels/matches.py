"""Bases as copies, with edits, from either strand of an assembly that grows as they are read.

Bases that match nothing become a segment of the assembly. Where a row runs from one segment into
another, their ends are linked, so a later read needs one pointer however many segments it crosses.
Copies vote on each base, which mends sequencing errors. docs/format.md has the rules.

A base's code is bits 1 and 2 of its letter. A pointer is twice a cell's number, plus one to read
backwards, and 0 is none.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    as_u64,
    i64,
    memcpy,
    memset,
    ones,
    p_i64,
    p_u8,
    p_u64,
    prefetch,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.bits import HASH_MULTIPLIER, bit_length
    from fastdoopy.kernels.shared.nucleotides import (
        NOT_A_BASE,
        code_table,
        roll_forward,
        roll_reverse,
    )

# The actions. 1 to 3 substitute a base, by what they do to its code.
JUMP = cython.declare(cython.const[cython.int], 0)
INSERT = cython.declare(cython.const[cython.int], 4)
DELETE = cython.declare(cython.const[cython.int], 5)
LITERAL = cython.declare(cython.const[cython.int], 6)
BLANK = cython.declare(cython.const[cython.int], 7)
# The columns of a script.
ACTIONS = cython.declare(cython.const[cython.int], 0)
POINTERS = cython.declare(cython.const[cython.int], 1)
FIRST_RUNS = cython.declare(cython.const[cython.int], 2)
LATER_RUNS = cython.declare(cython.const[cython.int], 3)
LENGTHS = cython.declare(cython.const[cython.int], 4)
COLUMN_COUNT = 5

LINK = cython.declare(cython.const[cython.int], 5)  # cells, each with its top bit set
VOTE = cython.declare(cython.const[cython.int], 4)  # a cell is a code and up to three votes

WINDOW = cython.declare(cython.const[cython.int], 2048)  # bases that are looked up together
MOST_EDITS = cython.declare(cython.const[cython.int], 2048)
SHORTEST_BLANK = cython.declare(cython.const[cython.int], 16)
LOOKAHEAD = cython.declare(cython.const[cython.int], 16)
# In bits, against two for each base.
EDIT_COST = cython.declare(cython.const[cython.int], 6)
BREAK_COST = cython.declare(cython.const[cython.int], 10)  # of a copy that ends for no reason
X_DROP = cython.declare(cython.const[cython.int], 40)  # below its best gain, an extension stops

_CODES = code_table(b"ACTG")


@cython.final
@cython.cclass
class _Assembly:
    """Segments of cells, each with a link before it and after it."""

    buffer: memoryview
    cells: p_u8
    used: i64
    room: i64
    last: u32  # where the row's latest base is

    def __init__(self, room: i64) -> None:
        self.buffer, self.room = allocate(room), room
        self.cells = as_u8(self.buffer)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def base(self, pointer: u32) -> u32:
        """Return the code at a pointer, which is complemented when reading backwards."""
        return (self.cells[pointer >> 1] ^ pointer << 1 & 2) & 3

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def following(self, pointer: u32) -> u32:
        """Return the next pointer in the same direction, through a link if need be, or 0."""
        step: i64 = 1 - 2 * cython.cast(i64, pointer & 1)
        cell: p_u8 = self.cells + (pointer >> 1)
        if cell[step] < 128:
            return pointer + 2 * step
        link: u32 = 0
        place: i64
        for place in range(LINK):
            link = link << 7 | cell[(LINK - place) * step] & 127
        return link

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def confirm(self, pointer: u32) -> u32:
        """Vote for a base, and move on."""
        cell: p_u8 = self.cells + (pointer >> 1)
        cell[0] += VOTE * (cell[0] < 3 * VOTE)
        self.last = pointer
        return self.following(pointer)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def dispute(self, pointer: u32, change: u32) -> u32:
        """Take a vote from a base or, if it has none, change it. Then move on."""
        cell: p_u8 = self.cells + (pointer >> 1)
        cell[0] = cell[0] - VOTE if cell[0] >= VOTE else cell[0] ^ change
        self.last = pointer
        return self.following(pointer)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def link_to(self, pointer: u32) -> cython.void:
        """Link the row's latest base and `pointer` both ways, where they are loose ends."""
        if self.last:
            self._link(self.last, pointer)
            self._link(pointer ^ 1, self.last ^ 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _link(self, end: u32, target: u32) -> cython.void:
        step: i64 = 1 - 2 * cython.cast(i64, end & 1)
        place: i64
        if not self.following(end):
            for place in range(LINK):
                self.cells[(end >> 1) + (1 + place) * step] = target >> 7 * place | 128

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add(self, letters: p_u8, size: i64) -> u32:
        """Add letters as a new segment. Return a pointer to its start, or 0 if there is no room."""
        start: i64 = self.used + LINK
        if start + size + LINK > self.room:
            return 0
        cells: p_u8 = self.cells + start
        memset(cells - LINK, 128, LINK)
        memset(cells + size, 128, LINK)
        at: i64
        for at in range(size):
            cells[at] = letters[at] >> 1 & 3
        self.used = start + size + LINK
        self.link_to(2 * start)
        self.last = 2 * (start + size - 1)
        return 2 * start


@cython.final
@cython.cclass
class _Script:
    """Five u32 columns that are read or written from their start. Passing an end fails it."""

    starts = cython.declare(cython.p_uint[5])
    sizes = cython.declare(cython.longlong[5])
    done = cython.declare(cython.longlong[5])
    has_failed: cython.bint

    def __init__(self, columns: list[memoryview]) -> None:
        for column in range(COLUMN_COUNT):
            self.starts[column] = as_u32(columns[column])
            self.sizes[column] = len(columns[column])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def take(self, column: cython.int) -> u32:
        self.has_failed |= self.done[column] == self.sizes[column]
        if self.has_failed:
            return 0
        self.done[column] += 1
        return self.starts[column][self.done[column] - 1]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put(self, column: cython.int, value: u32) -> cython.void:
        self.has_failed |= self.done[column] == self.sizes[column]
        if not self.has_failed:
            self.starts[column][self.done[column]] = value
            self.done[column] += 1


def replay(
    columns: list[memoryview], literals: memoryview, cells: i64, offsets: memoryview, thymine: u8
) -> memoryview:
    """Return the upper-case letters that `parse` was given, with any base for each other letter."""
    assembly: _Assembly = _Assembly(min(cells, 2**31))
    script: _Script = _Script(columns)
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    bases = allocate(offset_at[rows])
    out: p_u8 = as_u8(bases)
    source: p_u8 = as_u8(literals)
    left: i64 = len(literals)
    letters = cython.declare(cython.uchar[4], [ord("A"), ord("C"), thymine, ord("G")])
    row: i64
    with cython.nogil:
        for row in range(rows):
            at: i64 = offset_at[row]
            end: i64 = offset_at[row + 1]
            cursor: u32 = 0
            assembly.last = 0
            while at < end and not script.has_failed:
                action: u32 = script.take(ACTIONS)
                if action >= LITERAL:
                    size: i64 = script.take(LENGTHS) or end - at
                    cursor = 0
                    if size > end - at or action > BLANK:
                        break
                    if action == BLANK:
                        memset(out + at, letters[0], size)
                        assembly.last = 0
                    elif size <= left and assembly.add(source, size):
                        memcpy(out + at, source, size)
                        source, left = source + size, left - size
                    else:
                        break
                    at += size
                    continue
                if action == JUMP:
                    cursor = script.take(POINTERS)
                    if cursor >> 1 >= assembly.used or assembly.cells[cursor >> 1] >= 128:
                        break
                    assembly.link_to(cursor)
                elif not cursor or (action == INSERT and not left):
                    break
                elif action == DELETE:
                    cursor = assembly.following(cursor)
                elif action == INSERT:
                    out[at] = source[0]
                    at, source, left = at + 1, source + 1, left - 1
                else:
                    out[at] = letters[assembly.base(cursor) ^ action]
                    at, cursor = at + 1, assembly.dispute(cursor, action)
                run: i64 = script.take(FIRST_RUNS if action == JUMP else LATER_RUNS)
                stop: i64 = min(end, at + run - 1) if run else end
                while at < stop and cursor:
                    out[at] = letters[assembly.base(cursor)]
                    at, cursor = at + 1, assembly.confirm(cursor)
            script.has_failed |= at < end
    if script.has_failed or left:
        raise ValueError("the matches do not add up to the bases")
    return bases


def parse(
    bases: memoryview, offsets: memoryview
) -> tuple[list[memoryview], memoryview, int] | None:
    """Describe a column of bases as a script of copies and literals.

    Returns the script's u32 columns, its u8 literal letters and the number of cells in the
    assembly. Returns None if the rows are so short that the script would not fit.
    """
    columns = [allocate(2 * len(bases) // 4 * 4).cast("I") for _ in range(COLUMN_COUNT)]
    literals = allocate(len(bases))
    parser: _Parser = _Parser(bases, columns, literals)
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    row: i64
    with cython.nogil:
        for row in range(rows):
            parser.parse_row(offset_at[row], offset_at[row + 1])
    if parser.script.has_failed:
        return None
    columns = [each[: parser.script.done[place]] for place, each in enumerate(columns)]
    return columns, literals[: parser.literal_count], parser.assembly.used


@cython.final
@cython.cclass
class _Parser:
    """Finds copies through anchors: a sample of the k-mers whose middle base is in the assembly."""

    assembly: _Assembly
    script: _Script
    text: p_u8
    codes: p_u8
    literals: p_u8
    literal_count: i64

    k: cython.int
    sampling: cython.int  # one k-mer in 2**sampling is an anchor
    slot_bits: cython.int
    buffer: memoryview
    slots: p_u64  # each has 32 bits of a hash, and a pointer for the canonical k-mer

    at: i64  # the first base that is not in the script
    row_end: i64
    anchor_count: i64
    next_anchor: i64  # the first that is not yet in the script
    anchor_places = cython.declare(cython.longlong[2048])
    anchor_hashes = cython.declare(cython.ulonglong[2048])  # bit 0 is set if it is not canonical
    has_other_letters: cython.bint

    # What `_extend` found.
    reach: i64
    reached: u32
    edit_count: i64
    edits = cython.declare(cython.longlong[2048])  # twice a base's place, plus one to delete

    def __init__(self, bases: memoryview, columns: list[memoryview], literals: memoryview) -> None:
        size: i64 = len(bases)
        self.assembly, self.script = _Assembly(size + size // 2), _Script(columns)
        self.text = as_u8(bases)
        self.codes = as_u8(_CODES)
        self.literals = as_u8(literals)
        # A larger assembly needs a longer k-mer, to keep chance matches rare.
        if size < 6 << 20:
            self.k, self.sampling = 13, 2
        elif size < 16 << 20:
            self.k, self.sampling = 15, 2
        else:
            self.k, self.sampling = 17, 3
        self.slot_bits = min(23, bit_length(size >> self.sampling | 1))
        self.buffer = allocate_zeroed(8 << self.slot_bits)
        self.slots = as_u64(self.buffer)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def parse_row(self, start: i64, end: i64) -> cython.void:
        """Add a row to the script, trying each anchor that an earlier copy has not covered."""
        self.at, self.row_end, self.assembly.last = start, end, 0
        anchor: i64
        while self.at < end and not self.script.has_failed:
            stop: i64 = min(end, self.at + WINDOW)
            self._find_anchors(max(start, self.at - self.k // 2), min(end, stop + self.k // 2))
            for anchor in range(self.anchor_count):
                hashed: u64 = self.anchor_hashes[anchor]
                if self.anchor_places[anchor] >= self.at:
                    entry: u64 = self._slot(hashed)[0]
                    if entry and entry >> 32 == cython.cast(u32, hashed >> 8):
                        self._try_anchor(
                            self.anchor_places[anchor], cython.cast(u32, entry ^ hashed & 1)
                        )
            self._flush(stop)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _slot(self, hashed: u64) -> p_u64:
        return self.slots + (hashed >> (64 - self.sampling - self.slot_bits))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_anchors(self, start: i64, stop: i64) -> cython.void:
        """List the anchors of a stretch of the text, and prefetch their slots."""
        text: p_u8 = self.text
        codes: p_u8 = self.codes
        k: cython.int = self.k
        limit: u64 = cython.cast(u64, 1) << (64 - self.sampling)
        forward: u64 = 0
        reverse: u64 = 0
        first_whole: i64 = start + k - 1
        count: i64 = 0
        at: i64
        for at in range(start, stop):
            code: u64 = codes[text[at]]
            if code == NOT_A_BASE:
                first_whole = at + k
                continue
            forward = roll_forward(forward, code, k)
            reverse = roll_reverse(reverse, code ^ 2, k)
            hashed: u64 = min(forward, reverse) * HASH_MULTIPLIER
            self.anchor_places[count] = at - k // 2
            self.anchor_hashes[count] = hashed >> 1 << 1 | (reverse < forward)
            count += (at >= first_whole) & (hashed < limit)
        self.anchor_count, self.next_anchor = count, 0
        self.has_other_letters = first_whole != start + k - 1
        for at in range(count):
            prefetch(self._slot(self.anchor_hashes[at]))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _try_anchor(self, place: i64, pointer: u32) -> cython.void:
        """Copy around an anchor, if that pays."""
        self._extend(place, self.at - 1, pointer ^ 1)
        start: i64 = place + 1 - max(self.reach, 1)
        first: u32 = self.reached ^ 1 if self.reach else pointer
        gain: i64 = self._extend(start, self.row_end, first)
        if start + self.reach <= place:  # the way back is not always the way forth
            start, first = place, pointer
            gain = self._extend(start, self.row_end, first)
        cost: i64 = 1 + bit_length(self.assembly.used) + BREAK_COST * (1 + (start > self.at))
        if gain > cost:
            self._flush(start)
            self._copy(first, start + self.reach)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _extend(self, start: i64, limit: i64, pointer: u32) -> i64:
        """Align greedily towards `limit`, in either direction, and return the best gain in bits.

        The alignment with that gain is left in `reach`, `reached` and `edits`.
        """
        step: i64 = 1 if limit > start else -1
        flip: u32 = 0 if limit > start else 2
        at: i64 = start
        previous: u32 = 0
        edits: i64 = 0
        gain: i64 = 0
        best: i64 = 0
        self.reach = self.edit_count = 0
        while True:
            while at != limit and pointer:
                code: u32 = self.codes[self.text[at]]
                if code ^ flip != self.assembly.base(pointer) and code != NOT_A_BASE:
                    break
                gain += 2 * (code != NOT_A_BASE)
                at, previous, pointer = at + step, pointer, self.assembly.following(pointer)
            is_over: cython.bint = at == limit or not pointer
            if gain + BREAK_COST * is_over > best:
                best = gain + BREAK_COST * is_over
                self.reach, self.reached, self.edit_count = (at - start) * step, previous, edits
            if is_over or gain < best - X_DROP or edits > MOST_EDITS - LOOKAHEAD:
                return best
            shift: i64 = self._realign(at, (limit - at) * step, step, pointer)
            gain -= EDIT_COST * max(1, abs(shift)) - 2 * (shift == 0)
            if shift == 0:
                at, previous, pointer = at + step, pointer, self.assembly.following(pointer)
            for _ in range(abs(shift)):
                self.edits[edits] = 2 * at + (shift < 0)
                edits += 1
                if shift < 0:
                    pointer = self.assembly.following(pointer)
                else:
                    at += step

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _realign(self, at: i64, left: i64, step: i64, pointer: u32) -> i64:
        """Choose the edit at a mismatch: the bases to insert, minus those to delete, or else 0."""
        read: u64 = 0
        assembled: u64 = 0
        size: i64 = 0
        while size < min(left, LOOKAHEAD) and pointer:
            read |= (
                cython.cast(u64, (self.text[at + size * step] >> 1 ^ (1 - step)) & 3) << 2 * size
            )
            assembled |= cython.cast(u64, self.assembly.base(pointer)) << 2 * size
            size, pointer = size + 1, self.assembly.following(pointer)
        best: i64 = _similarity(read >> 2, assembled >> 2, size - 1) + 2
        choice: i64 = 0
        shift: i64
        for shift in range(1, min(4, size - 1)):
            inserting: i64 = _similarity(read >> 2 * shift, assembled, size - shift) - 3 * (
                shift - 1
            )
            deleting: i64 = _similarity(read, assembled >> 2 * shift, size - shift) - 3 * (
                shift - 1
            )
            if max(inserting, deleting) > best:
                best, choice = max(inserting, deleting), shift if inserting > deleting else -shift
        return choice

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _copy(self, cursor: u32, stop: i64) -> cython.void:
        """Add the alignment that `_extend` found to the script.

        Only the insertions and deletions are as planned, since votes change the assembly on the
        way.
        """
        self.script.put(ACTIONS, JUMP)
        self.script.put(POINTERS, cursor)
        self.assembly.link_to(cursor)
        column: cython.int = FIRST_RUNS
        at: i64 = self.at
        edit: i64 = 0
        while True:
            start: i64 = at
            planned: i64 = self.edits[edit] >> 1 if edit < self.edit_count else stop
            change: u32 = 0
            while at < planned and cursor:
                code: u32 = self.codes[self.text[at]]
                change = code ^ self.assembly.base(cursor)
                if change and code != NOT_A_BASE:
                    break
                at, cursor = at + 1, self.assembly.confirm(cursor)
            self.script.put(column, at - start + 1 if at < self.row_end and cursor else 0)
            if at == stop or not cursor:
                self.at = at
                return
            column = LATER_RUNS
            if at < planned:
                self.script.put(ACTIONS, change)
                at, cursor = at + 1, self.assembly.dispute(cursor, change)
                continue
            if self.edits[edit] & 1:
                self.script.put(ACTIONS, DELETE)
                cursor = self.assembly.following(cursor)
            else:
                self.script.put(ACTIONS, INSERT)
                self.literals[self.literal_count] = self.text[at]
                self.literal_count, at = self.literal_count + 1, at + 1
            edit += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _flush(self, stop: i64) -> cython.void:
        """Add the bases up to `stop` as literals, and any long runs of other letters as blanks."""
        start: i64 = self.at
        while self.has_other_letters and start < stop:
            end: i64 = start
            while end < stop and self.codes[self.text[end]] == NOT_A_BASE:
                end += 1
            if end - start >= SHORTEST_BLANK:
                self._add_segment(start)
                self._advance(BLANK, end)
                self.assembly.last = 0
            start = end + 1
        self._add_segment(stop)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_segment(self, stop: i64) -> cython.void:
        """Add the bases up to `stop` to the literals and the assembly, and index their anchors."""
        size: i64 = stop - self.at
        if size <= 0:
            return
        first: u32 = self.assembly.add(self.text + self.at, size)
        self.script.has_failed |= not first
        memcpy(self.literals + self.literal_count, self.text + self.at, size)
        self.literal_count += size
        while self.next_anchor < self.anchor_count and self.anchor_places[self.next_anchor] < stop:
            hashed: u64 = self.anchor_hashes[self.next_anchor]
            place: i64 = self.anchor_places[self.next_anchor] - self.at
            if place >= 0 and first:
                self._slot(hashed)[0] = hashed >> 8 << 32 | (first + 2 * place) | hashed & 1
            self.next_anchor += 1
        self._advance(LITERAL, stop)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _advance(self, action: u32, stop: i64) -> cython.void:
        """Add an action that covers the bases up to `stop`."""
        self.script.put(ACTIONS, action)
        self.script.put(LENGTHS, stop - self.at if stop < self.row_end else 0)
        self.at = stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _similarity(read: u64, assembled: u64, size: i64) -> i64:
    """Score how alike the first `size` bases of two words are. A common start counts double."""
    size = min(size, LOOKAHEAD - 4)
    differences: u64 = (
        (read ^ assembled | (read ^ assembled) >> 1) & 0x55555555 & ((1 << 2 * size) - 1)
    )
    return trailing_zeros(differences | 1 << 2 * size) + size - ones(differences)
