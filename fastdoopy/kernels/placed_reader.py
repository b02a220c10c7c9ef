"""Rebuilds placed bases: first their stretches from a script, and then those from the genome."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    i64,
    p_i64,
    p_u8,
    p_u32,
    u32,
    u64,
)

from fastdoopy.kernels.memory import allocate

if not cython.compiled:
    from fastdoopy.kernels.shared.genome import (
        NOWHERE,
        Genome,
        Stretch,
        as_stretches,
        copy_bases,
        open_genome,
        opposite,
        prefetch_stretches,
    )
    from fastdoopy.kernels.shared.steps import (
        ADAPTER,
        BEHIND_MATE,
        DISTANCES,
        FACE_MATE,
        HAS_LENGTH,
        HAS_LITERALS,
        HIGH_PLACES,
        JUMP,
        LITERAL_LENGTHS,
        LOW_PLACES,
        SAME_DIAGONAL,
        SCRIPT_COLUMNS,
        SKIP_BACK,
        SKIP_ON,
        SKIPS,
        STEPS,
        STRETCH_LENGTHS,
        SUBSTITUTION_GAPS,
        SUBSTITUTIONS,
        UNPLACED,
        mate_origin,
    )

COLUMN_COUNT = SCRIPT_COLUMNS
LARGEST_GENOME = cython.declare(cython.const[i64], 1 << 48)  # so that no sum overflows


@cython.final
@cython.cclass
class Script:
    """This is one member's script, followed as far as it can be without the genome.

    It is made from its u32 columns, the rows' offsets, the sizes in bases of the genome and the
    adapter, and the `origins` of the mates' script. Without those, a row's mate is the row
    before it.
    """

    literal_offsets = cython.declare(memoryview, visibility="readonly")
    origins = cython.declare(memoryview, visibility="readonly")
    stretches: memoryview
    columns: list[memoryview]
    nexts = cython.declare(cython.p_uint[9])  # the next value of each of the SCRIPT_COLUMNS
    ends = cython.declare(cython.p_uint[9])
    is_malformed: cython.bint
    genome: Genome  # without its bases
    adapter_size: i64
    size: i64
    count: i64  # of stretches
    literal_count: i64

    def __init__(
        self,
        columns: list[memoryview],
        offsets: memoryview,
        genome_size: int,
        adapter_size: i64,
        mate_origins: memoryview | None,
    ) -> None:
        if genome_size > LARGEST_GENOME:
            raise ValueError("placed bases state an impossible size of reference")
        rows: i64 = len(offsets) - 1
        offset_at: p_i64 = as_i64(offsets)
        self.columns, self.size = columns, offset_at[rows]
        self.genome.size, self.adapter_size = genome_size, adapter_size
        if len(columns[STEPS]) > self.size:
            raise ValueError("placed bases have more steps than bases")
        column: cython.int
        for column in range(SCRIPT_COLUMNS):
            self.nexts[column] = as_u32(columns[column])
            self.ends[column] = self.nexts[column] + len(columns[column])
        self.stretches = allocate(len(columns[STEPS]) * cython.sizeof(Stretch))
        self.literal_offsets = allocate(8 * (rows + 1)).cast("q")
        self.origins = allocate(8 * rows)
        out: cython.pointer[Stretch] = as_stretches(self.stretches)
        literal_offset_at: p_i64 = as_i64(self.literal_offsets)
        origin_at: p_i64 = as_i64(self.origins)
        mate_at: p_i64 = cython.NULL if mate_origins is None else as_i64(mate_origins)
        row: i64
        with cython.nogil:
            for row in range(rows):
                mate: i64 = mate_origin(mate_at, origin_at, row)
                literal_offset_at[row] = self.literal_count
                origin_at[row] = self._follow_row(offset_at[row], offset_at[row + 1], mate, out)
            literal_offset_at[rows] = self.literal_count
        for column in range(SUBSTITUTION_GAPS):  # the last two are left for `rebuild`
            self.is_malformed |= self.nexts[column] != self.ends[column]
        if self.is_malformed or len(columns[SUBSTITUTION_GAPS]) != len(columns[SUBSTITUTIONS]):
            raise ValueError("the script of placed bases does not fit the reads and the reference")

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _take(self, column: cython.int) -> i64:
        """Return the next value of a column, or 0 if it has run out."""
        if self.nexts[column] == self.ends[column]:
            self.is_malformed = True
            return 0
        value: u32 = self.nexts[column][0]
        self.nexts[column] += 1
        return value

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _follow_row(self, start: i64, end: i64, mate: i64, out: cython.pointer[Stretch]) -> i64:
        """Add the stretches of one row, given its mate's origin, and return its own."""
        origin: i64 = NOWHERE
        diagonal: i64 = NOWHERE  # of the latest stretch; a step that needs one is then refused
        at: i64 = start
        while at < end and not self.is_malformed:
            step: i64 = self._take(STEPS)
            if step == UNPLACED:
                self.literal_count += end - at
                break
            literals: i64 = self._take(LITERAL_LENGTHS) if step & HAS_LITERALS else 0
            first: i64 = at + literals
            at = first + self._take(STRETCH_LENGTHS) if step & HAS_LENGTH else end
            action: i64 = step & ~(HAS_LITERALS | HAS_LENGTH)
            if action == JUMP:
                place: u64 = self._take(LOW_PLACES)
                high: u64 = min(self._take(HIGH_PLACES), 1 << 20)  # which is beyond LARGEST_GENOME
                place |= high << 32
                forward: i64 = place >> 1
                self.is_malformed |= forward >= self.genome.size
                diagonal = (opposite(self.genome, forward) if place & 1 else forward) - first
            elif action == FACE_MATE:
                diagonal = opposite(self.genome, mate) - self._take(DISTANCES) - start
            elif action == BEHIND_MATE:
                diagonal = opposite(self.genome, mate) + self._take(DISTANCES) - start
            elif action == SKIP_ON:
                diagonal += self._take(SKIPS) - literals
            elif action == SKIP_BACK:
                diagonal -= self._take(SKIPS) + literals
            elif action == ADAPTER:
                diagonal = 2 * self.genome.size - first
            elif action != SAME_DIAGONAL:
                self.is_malformed = True
            if first < at <= end and self._is_inside(first + diagonal, at - first, action):
                out[self.count] = Stretch(first, at, diagonal, 0, 0)
                self.count += 1
                self.literal_count += literals
            else:
                self.is_malformed = True
            if origin == NOWHERE and action != ADAPTER:
                origin = start + diagonal
        return origin

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_inside(self, position: i64, length: i64, action: i64) -> cython.bint:
        """Say whether a stretch lies on one strand, or within the adapter if that is its action."""
        size: i64 = self.genome.size
        if action == ADAPTER:
            return length <= self.adapter_size
        on_strand: i64 = position - (size if position >= size else 0)
        return on_strand >= 0 and on_strand + length <= size

    def rebuild(self, padded: memoryview, adapter: memoryview, literals: memoryview) -> memoryview:
        """Return the packed bases. The packed `adapter` and `literals` have 8 spare bytes."""
        genome: Genome = open_genome(padded, self.genome.size)
        if 4 * (len(literals) - 8) < self.literal_count:
            raise ValueError("the literals of placed bases are too few")
        if 4 * (len(adapter) - 8) < self.adapter_size:
            raise ValueError("the adapter of placed bases is too short")
        literal_source: Genome = Genome(as_u8(literals), self.literal_count)
        adapter_source: Genome = Genome(as_u8(adapter), self.adapter_size)
        packed = allocate(self.size // 4 + 16)
        out: p_u8 = as_u8(packed)
        stretch_at: cython.pointer[Stretch] = as_stretches(self.stretches)
        at: i64 = 0
        literals_used: i64 = 0
        taken: i64
        with cython.nogil:
            for taken in range(self.count):
                prefetch_stretches(genome, stretch_at, taken, self.count, 0)
                stretch: Stretch = stretch_at[taken]
                if stretch.start > at:
                    copy_bases(out, at, stretch.start, literal_source, literals_used)
                    literals_used += stretch.start - at
                position: i64 = stretch.start + stretch.diagonal
                if position < 2 * genome.size:
                    copy_bases(out, stretch.start, stretch.end, genome, position)
                else:
                    copy_bases(out, stretch.start, stretch.end, adapter_source, 0)
                at = stretch.end
            if at < self.size:
                copy_bases(out, at, self.size, literal_source, literals_used)
        self._substitute(out)
        return packed[: (self.size + 3) // 4]

    @cython.cfunc
    def _substitute(self, out: p_u8) -> None:
        """Change the packed bases that differ from the genome."""
        gaps: p_u32 = self.nexts[SUBSTITUTION_GAPS]
        changes: p_u32 = self.nexts[SUBSTITUTIONS]
        at: i64 = -1
        taken: i64
        for taken in range(self.ends[SUBSTITUTIONS] - changes):
            at += cython.cast(i64, gaps[taken]) + 1
            if at >= self.size:
                raise ValueError("a substitution lies outside the bases")
            out[at >> 2] ^= (changes[taken] & 3) << 2 * (at & 3)
