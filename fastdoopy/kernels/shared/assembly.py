"""Holds the assembly that matches.py and replay.py both build, and the script between them.

Bases that match nothing become a segment of the assembly. Where a row runs from one segment into
another, their ends are linked, so a later read needs one pointer however many segments it crosses.
Copies vote on each base, which mends sequencing errors. docs/format.md has the rules.

A base's code is bits 1 and 2 of its letter. A pointer is twice a cell's number, plus one to read
backwards, and 0 is none.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_u8,
    as_u32,
    i64,
    load64,
    memset,
    p_u8,
    store64,
    swap_bytes,
    trailing_zeros,
    u8,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.words import EACH_BYTE


# The actions. 1 to 3 substitute a base, by what they do to its code.
JUMP = cython.declare(cython.const[cython.int], 0)
INSERT = cython.declare(cython.const[cython.int], 4)
DELETE = cython.declare(cython.const[cython.int], 5)
LITERAL = cython.declare(cython.const[cython.int], 6)
BLANK = cython.declare(cython.const[cython.int], 7)
JUMP_NEAR_READ = cython.declare(cython.const[cython.int], 8)
# The columns of a script. Only the second mate of a pair has the last.
ACTIONS = cython.declare(cython.const[cython.int], 0)
POINTERS = cython.declare(cython.const[cython.int], 1)
FIRST_RUNS = cython.declare(cython.const[cython.int], 2)
LATER_RUNS = cython.declare(cython.const[cython.int], 3)
LENGTHS = cython.declare(cython.const[cython.int], 4)
DISTANCES = cython.declare(cython.const[cython.int], 5)

LINK = cython.declare(cython.const[cython.int], 5)  # cells, each with 7 bits of a pointer
IN_LINK = cython.declare(cython.const[cython.int], 128)  # the bit that such a cell has set
VOTE = cython.declare(cython.const[cython.int], 4)  # a cell is a code and up to three votes
MOST_STEPS = cython.declare(cython.const[cython.int], 1023)  # from a read to its mate


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def straight_steps(word: u64) -> i64:
    """Return how many steps, up to seven, lead through a word of cells without meeting a link."""
    links: u64 = word >> 7 & EACH_BYTE
    return trailing_zeros(links >> 8 | cython.cast(u64, 1) << 56) // 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def moved(pointer: u32, steps: i64) -> u32:
    """Return the pointer so many steps further on in the same segment."""
    return pointer - 2 * steps if pointer & 1 else pointer + 2 * steps


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def spelt(word: u64, thymine: u8) -> u64:
    """Return the upper-case letters of a word of cells."""
    # A, C, E and G are two apart, so only code 2 needs a correction.
    is_thymine: u64 = word >> 1 & ~word & EACH_BYTE
    return ord("A") * EACH_BYTE + 2 * (word & 3 * EACH_BYTE) + (thymine - ord("E")) * is_thymine


@cython.final
@cython.cclass
class Assembly:
    """An assembly is segments of cells, each with a link before it and after it."""

    buffer: memoryview
    cells: p_u8
    used: i64
    room: i64
    last: u32  # where the row's latest base is
    origin: u32  # where the first mate is, for the second to be found from, or 0
    origin_place: i64  # of that base in its row

    def __init__(self, room: i64) -> None:
        self.room = min(room, 2**31)  # so that a pointer fits in a u32
        self.buffer = allocate(self.room + 16)  # a word may be loaded on either side of a cell
        self.cells = as_u8(self.buffer) + 8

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
        if cell[step] < IN_LINK:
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
    def word(self, pointer: u32) -> u64:
        """Return eight cells from a pointer on, the first lowest, with codes as it reads them.

        They are bases only as far as `straight_steps` says.
        """
        cell: p_u8 = self.cells + (pointer >> 1)
        return swap_bytes(load64(cell - 7)) ^ 2 * EACH_BYTE if pointer & 1 else load64(cell)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def confirm_straight(self, pointer: u32, steps: i64) -> u32:
        """Vote for up to seven bases at once, and move on. There must be no link among them."""
        start: p_u8 = self.cells + (pointer >> 1) - 7 * (pointer & 1)
        chosen: u64 = EACH_BYTE & ((cython.cast(u64, 1) << 8 * steps) - 1)
        cells: u64 = load64(start)
        have_all_votes: u64 = cells >> 2 & cells >> 3
        store64(
            start,
            cells + VOTE * ((swap_bytes(chosen) if pointer & 1 else chosen) & ~have_all_votes),
        )
        return moved(pointer, steps)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def walk(self, pointer: u32, steps: i64) -> u32:
        """Return the pointer so many steps further on, or 0 if a loose end comes first."""
        while steps and pointer:
            straight: i64 = min(straight_steps(self.word(pointer)), steps - 1)
            pointer, steps = self.following(moved(pointer, straight)), steps - straight - 1
        return pointer

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def steps_to(self, pointer: u32, target: u32, most: i64) -> i64:
        """Return the steps that `walk` takes to `target`, or -1 if they are over `most`."""
        steps: i64 = 0
        while pointer and pointer != target and steps <= most:
            straight: i64 = straight_steps(self.word(pointer))
            if abs(cython.cast(i64, target) - pointer) <= 2 * straight:
                straight = 0
            pointer, steps = self.following(moved(pointer, straight)), steps + straight + 1
        return steps if pointer == target and steps <= most else -1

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
        """Write `target` into the link that follows the base at `end`, if that is a loose end."""
        step: i64 = 1 - 2 * cython.cast(i64, end & 1)
        place: i64
        if not self.following(end):
            for place in range(LINK):
                self.cells[(end >> 1) + (1 + place) * step] = target >> 7 * place | IN_LINK

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add(self, letters: p_u8, size: i64) -> u32:
        """Add letters as a new segment. Return a pointer to its start, or 0 if there is no room."""
        start: i64 = self.used + LINK
        if start + size + LINK > self.room:
            return 0
        cells: p_u8 = self.cells + start
        memset(cells - LINK, IN_LINK, LINK)
        memset(cells + size, IN_LINK, LINK)
        at: i64
        for at in range(size):
            cells[at] = letters[at] >> 1 & 3
        self.used = start + size + LINK
        self.link_to(2 * start)
        self.last = 2 * (start + size - 1)
        return 2 * start


@cython.final
@cython.cclass
class Script:
    """A script is up to six u32 columns that are read or written from their start.

    Passing an end fails it.
    """

    starts = cython.declare(cython.p_uint[6])
    sizes = cython.declare(cython.longlong[6])
    done = cython.declare(cython.longlong[6])
    has_failed: cython.bint

    def __init__(self, columns: list[memoryview]) -> None:
        for column in range(len(columns)):
            self.starts[column] = as_u32(columns[column])
            self.sizes[column] = len(columns[column])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def take(self, column: cython.int) -> u32:
        """Return the next value of a column, or 0 if the script has failed."""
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
        """Append a value to a column, unless the script has failed."""
        self.has_failed |= self.done[column] == self.sizes[column]
        if not self.has_failed:
            self.starts[column][self.done[column]] = value
            self.done[column] += 1
