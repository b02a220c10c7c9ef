"""Rebuilds bases from the scripts of matches.py."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    i64,
    memcpy,
    memset,
    p_i64,
    p_u8,
    store64,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.assembly import (
        ACTIONS,
        BLANK,
        DELETE,
        DISTANCES,
        FIRST_RUNS,
        IN_LINK,
        INSERT,
        JUMP,
        JUMP_NEAR_READ,
        LATER_RUNS,
        LENGTHS,
        LITERAL,
        MOST_STEPS,
        POINTERS,
        Assembly,
        Script,
        spelt,
        straight_steps,
    )


def replay(
    scripts: list[tuple[list[memoryview], memoryview, int]],
    offsets: list[memoryview],
    thymines: bytes,
) -> list[memoryview]:
    """Return the u8 bases of the one column, or the two mates, that `matches.parse` was given.

    Literals are written as they are. Copies are in upper case, with the column's letter of
    `thymines` for T and U, and any base where `parse` had another letter.
    """
    if len({len(each) for each in offsets}) > 1:
        raise ValueError("mates have different numbers of rows")
    assembly: Assembly = Assembly(sum([cells for _, _, cells in scripts]))
    players = [
        _Player(assembly, columns, literals, rows, thymine)
        for (columns, literals, _), rows, thymine in zip(scripts, offsets, thymines, strict=True)
    ]
    first: _Player = players[0]
    second: _Player = players[len(players) - 1]
    is_pair: cython.bint = len(players) == 2
    is_intact: cython.bint = True
    rows_in_each: i64 = len(offsets[0]) - 1
    row: i64
    with cython.nogil:
        for row in range(rows_in_each):
            assembly.origin = 0
            is_intact = first.play_row(row, True) and (not is_pair or second.play_row(row, False))
            if not is_intact:
                break
    if not is_intact or first.literals_left or second.literals_left:
        raise ValueError("the matches do not add up to the bases")
    return [first.bases, second.bases] if is_pair else [first.bases]


@cython.final
@cython.cclass
class _Player:
    """The player writes the rows of one column, by following its script."""

    assembly: Assembly
    script: Script
    literals: p_u8
    literals_left: i64
    offsets: p_i64
    bases: memoryview
    out: p_u8
    letters = cython.declare(cython.uchar[4])

    def __init__(
        self,
        assembly: Assembly,
        columns: list[memoryview],
        literals: memoryview,
        offsets: memoryview,
        thymine: u8,
    ) -> None:
        self.assembly, self.script = assembly, Script(columns)
        self.literals, self.literals_left = as_u8(literals), len(literals)
        self.offsets = as_i64(offsets)
        size: i64 = self.offsets[len(offsets) - 1]
        self.bases = allocate(size + 8)[:size]  # whole words are stored
        self.out = as_u8(self.bases)
        for code, letter in enumerate([ord("A"), ord("C"), thymine, ord("G")]):
            self.letters[code] = letter

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def play_row(self, row: i64, is_first_mate: cython.bint) -> cython.bint:
        """Write one row, and say whether the script made sense."""
        start: p_u8 = self.out + self.offsets[row]
        end: p_u8 = self.out + self.offsets[row + 1]
        out: p_u8 = start
        cursor: u32 = 0
        self.assembly.last = 0
        while out != end and not self.script.has_failed:
            action: u32 = self.script.take(ACTIONS)
            if action in (LITERAL, BLANK):
                size: i64 = self.script.take(LENGTHS) or end - out  # 0 is the rest of the row
                if size > end - out or not self._write_unmatched(action, out, size):
                    return False
                if is_first_mate and action == LITERAL and not self.assembly.origin:
                    self.assembly.origin = self.assembly.last - 2 * (size - 1)
                    self.assembly.origin_place = out - start
                out, cursor = out + size, 0
                continue

            is_jump: cython.bint = action in (JUMP, JUMP_NEAR_READ)
            if is_jump:
                cursor = self._take_pointer() if action == JUMP else self._find_near_read()
                if not cursor:
                    return False
                self.assembly.link_to(cursor)
                if is_first_mate:
                    self.assembly.origin, self.assembly.origin_place = cursor, out - start
            elif not cursor or action > DELETE or (action == INSERT and not self.literals_left):
                return False
            elif action == DELETE:
                cursor = self.assembly.following(cursor)
            elif action == INSERT:
                out[0] = self.literals[0]
                self.literals += 1
                self.literals_left -= 1
                out += 1
            else:
                out[0] = self.letters[self.assembly.base(cursor) ^ action]
                out, cursor = out + 1, self.assembly.dispute(cursor, action)

            run: i64 = self.script.take(FIRST_RUNS if is_jump else LATER_RUNS)
            # A run is stored as its length plus one, or as 0 if it goes on as far as it can.
            stop: p_u8 = out + min(end - out, run - 1) if run else end
            while out != stop and cursor:
                # Take up to seven bases at once, and then one that a link may follow.
                word: u64 = self.assembly.word(cursor)
                steps: i64 = min(straight_steps(word), stop - out - 1)
                store64(out, spelt(word, self.letters[2]))
                cursor = self.assembly.confirm(self.assembly.confirm_straight(cursor, steps))
                out += steps + 1
        return not self.script.has_failed

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _write_unmatched(self, action: u32, out: p_u8, size: i64) -> cython.bint:
        """Write a blank or a new segment, and say whether there were literals and room for it."""
        if action == BLANK:
            memset(out, self.letters[0], size)
            self.assembly.last = 0
            return True
        if size > self.literals_left or not self.assembly.add(self.literals, size):
            return False
        memcpy(out, self.literals, size)
        self.literals += size
        self.literals_left -= size
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _take_pointer(self) -> u32:
        """Return the next pointer of the script, or 0 if it does not point at a base."""
        pointer: u32 = self.script.take(POINTERS)
        cell: u32 = pointer >> 1
        is_base: cython.bint = cell < self.assembly.used and self.assembly.cells[cell] < IN_LINK
        return pointer if is_base else 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_near_read(self) -> u32:
        """Return the pointer, facing the first mate, at the next distance from it, or else 0."""
        steps: i64 = self.script.take(DISTANCES) - self.assembly.origin_place
        origin: u32 = self.assembly.origin
        if not origin or abs(steps) > MOST_STEPS:
            return 0
        if steps < 0:
            return self.assembly.walk(origin ^ 1, -steps)
        found: u32 = self.assembly.walk(origin, steps)
        return found ^ 1 if found else 0
