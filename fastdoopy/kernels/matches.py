"""Describes bases as copies, with edits, from either strand of an assembly that grows on the way.

The two mates of a pair share one assembly, and the second is placed by its distance from the first.
shared/assembly.py has the assembly, and replay.py the way back.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u64,
    i64,
    load64,
    memcpy,
    ones,
    p_i64,
    p_u8,
    p_u64,
    prefetch,
    swap_bytes,
    trailing_zeros,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate, allocate_zeroed

if not cython.compiled:
    from fastdoopy.kernels.shared.assembly import (
        ACTIONS,
        BLANK,
        DELETE,
        DISTANCES,
        FIRST_RUNS,
        INSERT,
        JUMP,
        JUMP_NEAR_READ,
        LATER_RUNS,
        LENGTHS,
        LINK,
        LITERAL,
        MOST_STEPS,
        POINTERS,
        Assembly,
        Script,
        moved,
        spelt,
        straight_steps,
    )
    from fastdoopy.kernels.shared.bits import HASH_MULTIPLIER, bit_length
    from fastdoopy.kernels.shared.nucleotides import (
        LOWER_CASE,
        NOT_A_BASE,
        code_table,
        roll_forward,
        roll_reverse,
    )
    from fastdoopy.kernels.shared.words import EACH_BYTE

COLUMN_COUNTS = (5, 6)  # in the script of a single read or first mate, and of a second mate

WINDOW = cython.declare(cython.const[cython.int], 2048)  # bases that are looked up together
MOST_EDITS = cython.declare(cython.const[cython.int], 2048)
SEED = cython.declare(cython.const[cython.int], 10)  # bases by which a mate is sought near its read
SHORTEST_BLANK = cython.declare(cython.const[cython.int], 16)
LOOKAHEAD = cython.declare(cython.const[cython.int], 16)  # bases by which an edit is chosen
# In bits, against two for each base.
EDIT_COST = cython.declare(cython.const[cython.int], 6)
BREAK_COST = cython.declare(cython.const[cython.int], 10)  # of a copy that ends for no reason
X_DROP = cython.declare(cython.const[cython.int], 40)  # below its best gain, an extension stops

_CODES = code_table(b"ACTG")


def parse(
    bases: list[memoryview], offsets: list[memoryview]
) -> list[tuple[list[memoryview], memoryview, int]] | None:
    """Describe one column of bases, or those of two mates, as a script of copies and literals.

    Returns, for each, the script's u32 columns, its u8 literal letters and the number of cells that
    it adds to the assembly. Returns None if the rows are so short that a script would not fit.
    """
    size: i64 = sum([len(each) for each in bases])
    assembly: Assembly = Assembly(size + size // 2)
    index: _Index = _Index(size)
    parsers = [
        _Parser(assembly, index, text, rows, place)
        for place, (text, rows) in enumerate(zip(bases, offsets, strict=True))
    ]
    first: _Parser = parsers[0]
    second: _Parser = parsers[len(parsers) - 1]
    is_pair: cython.bint = len(parsers) == 2
    rows_in_each: i64 = min([len(each) for each in offsets]) - 1
    row: i64
    with cython.nogil:
        for row in range(rows_in_each):
            assembly.origin = 0
            first.parse_row(row)
            if is_pair:
                second.parse_row(row)
    if first.script.has_failed or second.script.has_failed:
        return None
    return [parser.result() for parser in parsers]


@cython.final
@cython.cclass
class _Index:
    """The index hashes anchors: a sample of the k-mers whose middle base is in the assembly."""

    k: cython.int
    sampling: cython.int  # one k-mer in 2**sampling is an anchor
    slot_bits: cython.int
    buffer: memoryview
    slots: p_u64  # each has 32 bits of a hash, and a pointer for the canonical k-mer

    def __init__(self, size: i64) -> None:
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
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def slot(self, hashed: u64) -> p_u64:
        """Return an anchor's slot. The top bits of its hash are zero, and the next choose it."""
        return self.slots + (hashed >> (64 - self.sampling - self.slot_bits))


@cython.final
@cython.cclass
class _Parser:
    """The parser writes the script of one column, finding copies through anchors."""

    assembly: Assembly
    index: _Index
    is_second_mate: cython.bint
    text: p_u8
    text_size: i64
    offsets: p_i64
    codes: p_u8

    columns: list[memoryview]
    script: Script
    literal_buffer: memoryview
    literals: p_u8
    literal_count: i64
    cell_count: i64

    near: u32  # the pointer that `_try_near_read` is trying, or 0
    near_distance: i64
    total_distance: i64  # of the jumps near a read so far
    distance_count: i64

    at: i64  # the first base that is not in the script
    row_start: i64
    row_end: i64
    anchor_count: i64
    next_anchor: i64  # the first that is not yet in the script
    anchor_places = cython.declare(cython.longlong[2048])  # of one WINDOW
    anchor_hashes = cython.declare(cython.ulonglong[2048])  # bit 0 is set if it is not canonical
    has_other_letters: cython.bint

    # What `_extend` found.
    reach: i64
    reached: u32
    edit_count: i64
    edits = cython.declare(cython.longlong[2048])  # twice a base's place, plus one to delete

    def __init__(
        self, assembly: Assembly, index: _Index, bases: memoryview, offsets: memoryview, mate: int
    ) -> None:
        self.assembly, self.index, self.is_second_mate = assembly, index, mate == 1
        self.text, self.offsets, self.codes = as_u8(bases), as_i64(offsets), as_u8(_CODES)
        self.text_size = len(bases)
        room = len(bases) // 2
        self.columns = [allocate(4 * room).cast("I") for _ in range(COLUMN_COUNTS[mate])]
        self.script = Script(self.columns)
        self.literal_buffer = allocate(len(bases))
        self.literals = as_u8(self.literal_buffer)

    def result(self) -> tuple[list[memoryview], memoryview, int]:
        """Return what has been written of the columns and the literals, and the cells added."""
        columns = [each[: self.script.done[place]] for place, each in enumerate(self.columns)]
        return columns, self.literal_buffer[: self.literal_count], self.cell_count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def parse_row(self, row: i64) -> cython.void:
        """Add a row to the script, trying each anchor that an earlier copy has not covered."""
        start: i64 = self.offsets[row]
        end: i64 = self.offsets[row + 1]
        self.at, self.row_start, self.row_end, self.assembly.last = start, start, end, 0
        if self.is_second_mate and end - start >= SEED:
            self._try_near_read()
        anchor: i64
        while self.at < end and not self.script.has_failed:
            stop: i64 = min(end, self.at + WINDOW)
            self._find_anchors(
                max(start, self.at - self.index.k // 2), min(end, stop + self.index.k // 2)
            )
            for anchor in range(self.anchor_count):
                hashed: u64 = self.anchor_hashes[anchor]
                if self.anchor_places[anchor] >= self.at:
                    entry: u64 = self.index.slot(hashed)[0]
                    if entry and entry >> 32 == cython.cast(u32, hashed >> 8):
                        self._try_anchor(
                            self.anchor_places[anchor], cython.cast(u32, entry ^ hashed & 1)
                        )
            self._flush(stop)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _try_near_read(self) -> cython.void:
        """Seek the start of a second mate on the path that leads on from the first, and copy it.

        An anchor might lead to another copy of the same bases, whose pointer would cost more.
        """
        seed: u64 = 0
        at: i64
        for at in range(self.at, self.at + SEED):
            complement: u64 = (self.text[at] >> 1 & 3) ^ 2
            seed = roll_reverse(seed, complement, SEED)
        pointer: u32 = self.assembly.origin
        most: i64 = self._most_steps()
        kmer: u64 = 0
        steps: i64 = 0
        while pointer and steps + 7 <= most:
            cells: u64 = self.assembly.word(pointer)
            straight: i64 = straight_steps(cells)
            for at in range(straight + 1):
                kmer = roll_forward(kmer, cells & 3, SEED)
                cells >>= 8
                if kmer == seed:
                    self.near = moved(pointer, at) ^ 1
                    self.near_distance = self.assembly.origin_place + steps + at
                    self._try_anchor(self.at, self.near)
                    self.near = 0
                    return
            pointer = self.assembly.following(moved(pointer, straight))
            steps += straight + 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _most_steps(self) -> i64:
        """Return how far to seek a mate: to three times the mean distance, once that is known."""
        if self.distance_count < 100:
            return MOST_STEPS
        return min(MOST_STEPS, 3 * self.total_distance // self.distance_count + SEED)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_anchors(self, start: i64, stop: i64) -> cython.void:
        """List the anchors of a stretch of the text, and prefetch their slots."""
        text: p_u8 = self.text
        codes: p_u8 = self.codes
        k: cython.int = self.index.k
        limit: u64 = cython.cast(u64, 1) << (64 - self.index.sampling)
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
            prefetch(self.index.slot(self.anchor_hashes[at]))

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
                agreeing: i64 = self._agreeing(at, step, pointer, (limit - at) * step - 1)
                if agreeing:
                    gain += 2 * agreeing
                    at, previous = at + agreeing * step, moved(pointer, agreeing - 1)
                    pointer = moved(pointer, agreeing)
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
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _agreeing(self, at: i64, step: i64, pointer: u32, most: i64) -> i64:
        """Count bases that surely agree with one segment, up to seven and `most`, in one go."""
        first: i64 = at if step > 0 else at - 7
        if first < 0 or first + 8 > self.text_size:
            return 0
        letters: u64 = load64(self.text + first) & ~(LOWER_CASE * EACH_BYTE)
        cells: u64 = self.assembly.word(pointer)
        if step < 0:
            letters, cells = swap_bytes(letters), cells ^ 2 * EACH_BYTE
        differences: u64 = letters ^ spelt(cells, ord("T")) | cython.cast(u64, 1) << 56
        return min(trailing_zeros(differences) // 8, straight_steps(cells), most)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _realign(self, at: i64, left: i64, step: i64, pointer: u32) -> i64:
        """Choose the edit at a mismatch: the bases to insert, minus those to delete, or else 0."""
        read: u64 = 0
        assembled: u64 = 0
        size: i64 = 0
        while size < min(left, LOOKAHEAD) and pointer:
            code: u64 = (self.text[at + size * step] >> 1 ^ (1 - step)) & 3  # backwards, flipped
            read |= code << 2 * size
            assembled |= cython.cast(u64, self.assembly.base(pointer)) << 2 * size
            size, pointer = size + 1, self.assembly.following(pointer)
        best: i64 = _similarity(read >> 2, assembled >> 2, size - 1) + 2  # to substitute
        choice: i64 = 0
        shift: i64
        for shift in range(1, min(4, size - 1)):
            penalty: i64 = 3 * (shift - 1)  # for an indel of over one base
            inserting: i64 = _similarity(read >> 2 * shift, assembled, size - shift) - penalty
            deleting: i64 = _similarity(read, assembled >> 2 * shift, size - shift) - penalty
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
        self._jump(cursor)
        column: cython.int = FIRST_RUNS
        at: i64 = self.at
        edit: i64 = 0
        while True:
            start: i64 = at
            planned: i64 = self.edits[edit] >> 1 if edit < self.edit_count else stop
            change: u32 = 0
            while at < planned and cursor:
                agreeing: i64 = self._agreeing(at, 1, cursor, planned - at - 1)
                if agreeing:
                    self.assembly.last = moved(cursor, agreeing - 1)
                    at, cursor = at + agreeing, self.assembly.confirm_straight(cursor, agreeing)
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
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _jump(self, pointer: u32) -> cython.void:
        """Add a jump to the script: by its distance from the first mate, if it is near that."""
        distance: i64 = self._distance_from_read(pointer) if self.is_second_mate else -1
        if distance >= 0:
            self.script.put(ACTIONS, JUMP_NEAR_READ)
            self.script.put(DISTANCES, distance)
            self.total_distance += distance
            self.distance_count += 1
        else:
            self.script.put(ACTIONS, JUMP)
            self.script.put(POINTERS, pointer)
        self.assembly.link_to(pointer)
        if not self.is_second_mate:
            self.assembly.origin, self.assembly.origin_place = pointer, self.at - self.row_start

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _distance_from_read(self, pointer: u32) -> i64:
        """Return how far a pointer that faces the first mate is from that one's start, or -1."""
        origin: u32 = self.assembly.origin
        place: i64 = self.assembly.origin_place
        if not origin:
            return -1
        if pointer == self.near:
            return self.near_distance
        steps: i64 = self.assembly.steps_to(origin, pointer ^ 1, self._most_steps())
        if steps >= 0:
            return place + steps
        steps = self.assembly.steps_to(origin ^ 1, pointer, min(place, MOST_STEPS))
        return place - steps if steps >= 0 else -1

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
        self.cell_count += size + 2 * LINK
        if not self.is_second_mate and not self.assembly.origin:
            self.assembly.origin, self.assembly.origin_place = first, self.at - self.row_start
        while self.next_anchor < self.anchor_count and self.anchor_places[self.next_anchor] < stop:
            hashed: u64 = self.anchor_hashes[self.next_anchor]
            place: i64 = self.anchor_places[self.next_anchor] - self.at
            if place >= 0 and first:
                self.index.slot(hashed)[0] = hashed >> 8 << 32 | (first + 2 * place) | hashed & 1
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
    changed: u64 = read ^ assembled
    differences: u64 = (changed | changed >> 1) & 0x55555555 & ((1 << 2 * size) - 1)
    return trailing_zeros(differences | 1 << 2 * size) + size - ones(differences)
