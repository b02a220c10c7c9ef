"""Turns the stretches of placed reads into a script, and gathers the bases that are in none."""

from collections.abc import Sequence

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    i64,
    p_i64,
    p_u8,
    p_u32,
    trailing_zeros,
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
        genome_word,
        open_genome,
        opposite,
        prefetch_stretches,
    )
    from fastdoopy.kernels.shared.packed import WORD_BASES, differences, word_at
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

FARTHEST = cython.declare(cython.const[i64], 1 << 19)  # from a mate or a stretch, in bases


@cython.final
@cython.cclass
class _Writer:
    """This writer appends to the columns of a script."""

    genome: Genome
    adapter: p_u8
    reads: Genome  # so that literals are copied as a genome's bases are
    ends = cython.declare(cython.p_uint[9])  # of the SCRIPT_COLUMNS
    literals: p_u8
    literal_count: i64
    substituted: i64  # the base after the latest substitution
    farthest: i64
    # These are the runs of other letters that are still to come, and then the latest one reached.
    run_gaps: p_u32
    run_lengths: p_u32
    runs_left: i64
    run_start: i64
    run_end: i64

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put(self, column: cython.int, value: u32) -> cython.void:
        """Append a value to a column."""
        self.ends[column][0] = value
        self.ends[column] += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put_literals(self, start: i64, end: i64) -> cython.void:
        """Append some bases of the reads to the literals."""
        total: i64 = self.literal_count + end - start
        copy_bases(self.literals, self.literal_count, total, self.reads, start)
        self.literal_count = total

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put_jump(self, position: i64) -> u32:
        """Append a position, and return the action that takes it."""
        forward: i64 = min(position, opposite(self.genome, position))
        place: u64 = 2 * forward + (position >= self.genome.size)
        self.put(LOW_PLACES, place)
        self.put(HIGH_PLACES, place >> 32)
        return JUMP

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put_first(self, stretch: Stretch, row_start: i64, mate: i64) -> u32:
        """Say where a row's first stretch is, given its mate's origin, and return the action."""
        distance: i64 = opposite(self.genome, mate) - (row_start + stretch.diagonal)
        if abs(distance) > self.farthest:
            return self.put_jump(stretch.start + stretch.diagonal)
        self.put(DISTANCES, abs(distance))
        return FACE_MATE if distance >= 0 else BEHIND_MATE

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put_later(self, stretch: Stretch, before: Stretch) -> u32:
        """Say where a stretch is, given the one before it in its row, and return the action."""
        if stretch.diagonal == before.diagonal:
            return SAME_DIAGONAL
        skip: i64 = stretch.start + stretch.diagonal - (before.end + before.diagonal)
        if abs(skip) > self.farthest:
            return self.put_jump(stretch.start + stretch.diagonal)
        self.put(SKIPS, abs(skip))
        return SKIP_ON if skip >= 0 else SKIP_BACK

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_in_run(self, base: i64) -> cython.bint:
        """Say whether a run will overwrite a base, which is later than any that was asked about."""
        while self.run_end <= base and self.runs_left:
            self.run_start = self.run_end + self.run_gaps[0]
            self.run_end = self.run_start + self.run_lengths[0]
            self.run_gaps, self.run_lengths = self.run_gaps + 1, self.run_lengths + 1
            self.runs_left -= 1
        return self.run_start <= base < self.run_end

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put_substitutions(self, stretch: Stretch, is_adapter: cython.bint) -> cython.void:
        """Append the bases of a stretch that differ, but for those that runs will overwrite."""
        left: i64 = stretch.mismatches
        at: i64 = stretch.start
        while left > 0 and at < stretch.end:
            word: u64 = word_at(self.reads.bases, at)
            if is_adapter:
                word ^= word_at(self.adapter, at - stretch.start)
            else:
                word ^= genome_word(self.genome, at + stretch.diagonal)
            found: u64 = differences(word, 0, stretch.end - at)
            while found and left > 0:
                base: i64 = at + trailing_zeros(found) // 2
                if not self.is_in_run(base):
                    self.put(SUBSTITUTION_GAPS, base - self.substituted)
                    self.put(SUBSTITUTIONS, word >> trailing_zeros(found) & 3)
                    self.substituted = base + 1
                found &= found - 1
                left -= 1
            at += WORD_BASES


def write_script(
    padded: memoryview,
    size: i64,
    adapter: memoryview,
    reads: memoryview,
    offsets: memoryview,
    runs: Sequence[memoryview],
    stretches: memoryview,
    mate_origins: memoryview | None,
) -> tuple[list[memoryview], memoryview, memoryview, memoryview]:
    """Write the script of packed `reads`, whose other letters have `runs`: their gaps and lengths.

    `reads` and the packed `adapter` are followed by 8 spare bytes. Without `mate_origins`, a row's
    mate is the row before it. Returns the script's u32 columns, the packed literals, the i64
    offsets of each row's literals, and the i64 origin of each row.
    """
    offset_at: p_i64 = as_i64(offsets)
    rows: i64 = len(offsets) - 1
    stretch_at: cython.pointer[Stretch] = as_stretches(stretches)
    count: i64 = len(stretches) // cython.sizeof(Stretch)
    mismatches: i64 = 0
    literal_count: i64 = offset_at[rows]
    taken: i64
    for taken in range(count):
        mismatches += stretch_at[taken].mismatches
        literal_count -= stretch_at[taken].end - stretch_at[taken].start
    # Each row may end in a step with no stretch. The last two columns are of substitutions.
    rooms = [count + rows] + [count] * (SUBSTITUTION_GAPS - 1) + [mismatches] * 2
    columns = [allocate(4 * room).cast("I") for room in rooms]
    literals = allocate(literal_count // 4 + 16)
    literal_offsets, origins = allocate(8 * (rows + 1)).cast("q"), allocate(8 * rows).cast("q")
    literal_offset_at: p_i64 = as_i64(literal_offsets)
    origin_at: p_i64 = as_i64(origins)
    mate_at: p_i64 = cython.NULL if mate_origins is None else as_i64(mate_origins)

    writer: _Writer = _Writer()
    writer.genome, writer.adapter = open_genome(padded, size), as_u8(adapter)
    writer.reads = Genome(as_u8(reads), offset_at[rows])
    writer.run_gaps, writer.run_lengths = as_u32(runs[0]), as_u32(runs[1])
    writer.runs_left = len(runs[0])
    writer.literals = as_u8(literals)
    writer.farthest = min(FARTHEST, size // 64 + 1024)  # in a small genome, a jump costs less
    column: cython.int
    for column in range(SCRIPT_COLUMNS):
        writer.ends[column] = as_u32(columns[column])

    row: i64
    taken = 0
    with cython.nogil:
        for row in range(rows):
            at: i64 = offset_at[row]
            end: i64 = offset_at[row + 1]
            mate: i64 = mate_origin(mate_at, origin_at, row)
            literal_offset_at[row], origin_at[row] = writer.literal_count, NOWHERE
            while taken < count and stretch_at[taken].start < end:
                prefetch_stretches(writer.genome, stretch_at, taken, count, 1)
                stretch: Stretch = stretch_at[taken]
                is_adapter: cython.bint = stretch.start + stretch.diagonal == 2 * size
                step: u32 = ADAPTER
                if not is_adapter and origin_at[row] == NOWHERE:
                    step = writer.put_first(stretch, offset_at[row], mate)
                    origin_at[row] = offset_at[row] + stretch.diagonal
                elif not is_adapter:
                    step = writer.put_later(stretch, stretch_at[taken - 1])
                if stretch.start > at:
                    step |= HAS_LITERALS
                    writer.put(LITERAL_LENGTHS, stretch.start - at)
                    writer.put_literals(at, stretch.start)
                if stretch.end < end:
                    step |= HAS_LENGTH
                    writer.put(STRETCH_LENGTHS, stretch.end - stretch.start)
                writer.put(STEPS, step)
                writer.put_substitutions(stretch, is_adapter)
                at = stretch.end
                taken += 1
            if at < end:
                writer.put(STEPS, UNPLACED)
                writer.put_literals(at, end)
        literal_offset_at[rows] = writer.literal_count
    for column in range(SCRIPT_COLUMNS):
        columns[column] = columns[column][: writer.ends[column] - as_u32(columns[column])]
    return columns, literals[: (literal_count + 3) // 4], literal_offsets, origins
