"""Takes FASTA and FASTQ text apart into names, bases, qualities and layout."""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    BASES,
    COUNT_SHIFT,
    CR,
    CRLF,
    HEADER,
    LARGEST_COUNT,
    LF,
    LITERAL,
    PLUS,
    PLUS_NAME,
    QUALITIES,
    VECTOR_SIZE,
    Vector,
    address,
    as_u8,
    equal,
    i64,
    load_vector,
    memchr,
    memcmp,
    memcpy,
    p_i64,
    p_u8,
    p_u32,
    repeated,
    store_vector,
    top_bits,
    trailing_zeros,
    u8,
    u32,
)

from fastdoopy.kernels.memory import allocate

END = cython.declare(cython.const[cython.int], -1)  # what `_next` sees past the text
BOM_SIZE = cython.declare(cython.const[cython.int], 3)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_line_end(byte: cython.int) -> cython.bint:
    return byte in (ord("\n"), ord("\r"))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_blank(byte: cython.int) -> cython.bint:
    return byte in (ord(" "), ord("\t"))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_comment(byte: cython.int) -> cython.bint:
    """Tell whether a line that starts with this byte is a comment."""
    return byte in (ord(";"), ord("#"), ord("!"))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_fastq_marker(byte: cython.int) -> cython.bint:
    return byte in (ord("@"), ord("+"))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _line_end(text: p_u8, at: i64, size: i64) -> i64:
    """Return the offset of the next CR or LF from `at` on, or `size` if there is none."""
    while at + VECTOR_SIZE <= size:
        piece: Vector = load_vector(text + at)
        ends: u32 = top_bits(equal(piece, repeated(ord("\n"))) | equal(piece, repeated(ord("\r"))))
        if ends:
            return at + trailing_zeros(ends)
        at += VECTOR_SIZE
    while at < size and not _is_line_end(text[at]):
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_letters(source: p_u8, size: i64, target: p_u8, lowest: u8, barrier: u8) -> i64:
    """Count the leading bytes from `lowest` to `~` that are not `barrier`, and copy them.

    `target` is null, or has room for `size` bytes.
    """
    at: i64 = 0
    while at + VECTOR_SIZE <= size:
        piece: Vector = load_vector(source + at)
        if target:
            store_vector(target + at, piece)
        # The first term sets the top bit of a byte below `lowest`, and the second of one above "~".
        outside: Vector = (piece - repeated(lowest)) | (piece + repeated(1))
        if barrier:
            outside |= equal(piece, repeated(barrier))
        stops: u32 = top_bits(outside)
        if stops:
            return at + trailing_zeros(stops)
        at += VECTOR_SIZE
    while at < size and lowest <= source[at] <= ord("~") and source[at] != barrier:
        if target:
            target[at] = source[at]
        at += 1
    return at


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_line(text: p_u8, at: i64, size: i64, marker: u8) -> i64:
    """Do as `find_line` does, without the GIL."""
    while at < size:
        found: p_u8 = cython.cast(p_u8, memchr(text + at, marker, size - at))
        if not found:
            break
        at = found - text
        if at > 0 and _is_line_end(text[at - 1]):
            return at
        at += 1
    return size


def find_line(text: memoryview, start: i64, marker: u8) -> int:
    """Return the first offset from `start` where `marker` starts a line, or the text's size."""
    return _find_line(as_u8(text), max(start, 0), len(text), marker)


def find_digit(bases: memoryview) -> int:
    """Return the offset of the first digit among some bases, or -1."""
    text: p_u8 = as_u8(bases)
    size: i64 = len(bases)
    at: i64 = 0
    with cython.nogil:
        while at + 4 * VECTOR_SIZE <= size:
            first: Vector = _digits(text + at) | _digits(text + at + VECTOR_SIZE)
            rest: p_u8 = text + at + 2 * VECTOR_SIZE
            if top_bits(first | _digits(rest) | _digits(rest + VECTOR_SIZE)):
                break
            at += 4 * VECTOR_SIZE
        while at < size and not ord("0") <= text[at] <= ord("9"):
            at += 1
    return at if at < size else -1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _digits(text: p_u8) -> Vector:
    """Load a vector of text, and set the top bit of just those bytes that are digits."""
    vector: Vector = load_vector(text)
    return (vector + repeated(128 - ord("0"))) & (vector - repeated(ord("9") + 1))


@cython.final
@cython.cclass
class Parser:
    """A parser makes one pass over text that begins a file or a record, or resumes a sequence.

    Afterwards, exactly one of these holds: `starved`, and the answer lies beyond the text; `fault`
    says what is wrong on line `lines` (from 0); or the first `at` bytes, `lines` lines, are parsed.
    """

    starved = cython.declare(cython.bint, visibility="readonly")
    at = cython.declare(i64, visibility="readonly")
    lines = cython.declare(i64, visibility="readonly")
    rows = cython.declare(i64, visibility="readonly")
    is_cut = cython.declare(cython.bint, visibility="readonly")  # its last record goes on
    has_symbols = cython.declare(cython.bint, visibility="readonly")  # a base is below "A"

    most_rows = cython.declare(i64, visibility="public")  # it stops before any more; -1 for all

    source: memoryview
    text: p_u8
    size: i64
    final: cython.bint
    resumed_size: i64
    complaint: cython.p_const_char
    found: i64
    expected: i64

    # A column that is not wanted has a null pointer. The offsets, steps and literals are counted on
    # when they have no room, so that a second pass can give them exactly enough.
    buffers: dict[str, memoryview]
    names: p_u8
    name_bytes: i64
    bases: p_u8
    qualities: p_u8
    base_count: i64
    name_offsets: p_i64
    base_offsets: p_i64
    row_room: i64
    steps: p_u32
    step_count: i64
    step_room: i64
    literals: p_u8
    literal_bytes: i64
    literal_room: i64

    def __init__(
        self, text: memoryview, final: cython.bint, columns: frozenset[str], resumed: bytes | None
    ) -> None:
        """`final` says that nothing follows the text. "layout" counts as a column.

        `resumed` is the name of the FASTA record in which the text begins, if it does.
        """
        self.source, self.size, self.final = text, len(text), final
        self.text = as_u8(text)
        self.buffers, self.most_rows = {}, -1
        self.resumed_size = -1 if resumed is None else len(resumed)
        if "names" in columns:
            self.names = cython.cast(p_u8, self._reserve("names", self.size + len(resumed or b"")))
            if resumed:
                self.buffers["names"][: len(resumed)] = resumed
        if "bases" in columns:
            self.bases = cython.cast(p_u8, self._reserve("bases", self.size))
        if "qualities" in columns:
            self.qualities = cython.cast(p_u8, self._reserve("qualities", self.size))
        # These guesses suit most text. `_finish` makes up for one that is too small.
        self._reserve_rows(self.size // 64)
        if "layout" in columns:
            self._reserve_layout(self.size // 16, self.size // 64)

    def fastq(self, stop: i64) -> None:
        """Parse the records that start before `stop`."""
        while True:
            with cython.nogil:
                self._fastq(stop)
            if self._finish():
                return

    def fasta(self, stop: i64, cut: i64, longest: i64) -> None:
        """Parse the records that start before `stop`.

        A record of more than `longest` bytes is cut at its first letter from `cut` on.
        """
        while True:
            with cython.nogil:
                self._fasta(stop, cut, longest)
            if self._finish():
                return

    @property
    def fault(self) -> str | None:
        """This says what is wrong with the text, if anything is."""
        if not self.complaint:
            return None
        complaint: bytes = self.complaint
        byte = ascii(chr(self.found & 0xFF))
        return complaint.decode().format(found=self.found, expected=self.expected, byte=byte)

    def result(self) -> dict[str, memoryview]:
        """Return the filled part of each buffer, as bytes."""
        sizes = {
            "names": self.name_bytes,
            "bases": self.base_count,
            "qualities": self.base_count,
            "name_offsets": 8 * (self.rows + 1),
            "base_offsets": 8 * (self.rows + 1),
            "steps": 4 * self.step_count,
            "literals": self.literal_bytes,
        }
        return {name: buffer[: sizes[name]] for name, buffer in self.buffers.items()}

    @cython.cfunc
    @cython.exceptval(check=True)
    def _reserve(self, name: str, size: i64) -> cython.p_void:
        """Give the buffer of this name `size` new bytes, and return their address."""
        buffer = self.buffers[name] = allocate(size)
        return address(buffer)

    def _reserve_rows(self, rows: i64) -> None:
        """Make room for the offsets of so many rows."""
        self.name_offsets = cython.cast(p_i64, self._reserve("name_offsets", 8 * (rows + 1)))
        self.base_offsets = cython.cast(p_i64, self._reserve("base_offsets", 8 * (rows + 1)))
        self.row_room = rows

    def _reserve_layout(self, steps: i64, literal_bytes: i64) -> None:
        """Make room for a layout."""
        self.steps = cython.cast(p_u32, self._reserve("steps", 4 * steps))
        self.literals = cython.cast(p_u8, self._reserve("literals", literal_bytes))
        self.step_room, self.literal_room = steps, literal_bytes

    def _finish(self) -> bool:
        """Settle the outcome of a pass, or make room for another and return False."""
        # What looks wrong at the very end may be the start of a CRLF or a byte order mark.
        near_end = self.at + (BOM_SIZE if self.complaint else 1) > self.size
        self.starved = not self.final and (self.starved or near_end)
        if self.starved or self.complaint:
            return True
        fits = True
        if self.rows > self.row_room:
            self._reserve_rows(self.rows)
            fits = False
        if self.steps and (
            self.step_count > self.step_room or self.literal_bytes > self.literal_room
        ):
            self._reserve_layout(self.step_count, self.literal_bytes)
            fits = False
        if fits:
            self._mark_row()
        else:
            self.at = self.lines = self.rows = self.name_bytes = self.base_count = 0
            self.step_count = self.literal_bytes = 0
            self.is_cut = False
        return fits

    # FASTQ

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fastq(self, stop: i64) -> cython.bint:
        """Make one pass for `fastq`, and say whether the text was well formed."""
        # After an empty or a wrapped quality, what looks like a comment may be more quality.
        comment_is_safe: cython.bint = True
        while self.at < self.size:
            byte: cython.int = self._next()
            if byte == ord("@"):
                if self.at >= stop or self.rows == self.most_rows:
                    break
                quality_lines: i64 = self._fastq_record()
                if self.complaint:
                    return False
                comment_is_safe = quality_lines == 1
            elif _is_comment(byte) and comment_is_safe:
                self._literal_line()
            elif not self._skip_bom() and not self._end_line():
                if self._is_grep_separator():
                    return self._fail_at_separator()
                return self._fail(
                    "expected a header that starts with '@', found {byte}; "
                    "the quality before it may be longer than its sequence",
                    byte,
                    0,
                )
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _fastq_record(self) -> i64:
        """Parse one record, and return how many lines its quality takes."""
        first_base: i64 = self.base_count
        name: i64 = self.at + 1
        name_size: i64 = self._header()

        last_step: i64 = -1
        while self._next() != ord("+"):
            if self._next() == END:
                return self._fail("the file ends inside a record, before its '+' line", 0, 0)
            if self._next() == ord("@"):
                return self._fail("a record has no '+' line before this header", 0, 0)
            count: i64 = self._bases(0)
            self.base_count += count
            if count:
                last_step = self._step(BASES, count)
            if not self._end_line():
                return self._fail("a sequence holds the character {byte}", self._next(), 0)
        self._take_rest(last_step)

        self.at += 1
        if _is_line_end(self._next()):
            self._step(PLUS, 0)
        elif self._repeats(name, name_size):
            self._step(PLUS_NAME, 0)
            self.at += name_size
        else:
            self._step(PLUS, 0)
        if not self._end_line():
            self._literal_line()
        return self._quality(first_base, self.base_count - first_base)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _quality(self, first: i64, length: i64) -> i64:
        """Parse the `length` values that go with the bases from `first`, and count their lines."""
        line_count: i64 = 0
        have: i64 = 0
        last_step: i64 = -1
        last_line: i64 = self.lines
        while have < length:
            byte: cython.int = self._next()
            if byte == END:
                self.lines = last_line
                return self._fail(
                    "the file ends inside a record, after {found} of {expected} quality values",
                    have,
                    length,
                )
            count: i64 = self._letters(self.qualities, first + have, ord("!"), 0)
            if have + count > length:
                if byte == ord("@") and self.lines > last_line:  # the next record's header
                    self.lines, count = last_line, 0
                return self._fail(
                    "the quality has {found} values, but the sequence has {expected} bases",
                    have + count,
                    length,
                )
            if count:
                have += count
                line_count += 1
                last_step, last_line = self._step(QUALITIES, count), self.lines
            is_short: cython.bint = count > 0 and have < length
            if (is_short and _is_blank(self._next())) or not self._end_line():
                if byte == ord("@") and line_count > 1:
                    self.lines -= 1
                    return self._fail(
                        "the quality has {found} values, but the sequence has {expected} bases",
                        have - count,
                        length,
                    )
                return self._fail(
                    "a quality holds {byte}, which is outside '!' to '~'", self._next(), 0
                )
        self._take_rest(last_step)
        return line_count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _repeats(self, name: i64, name_size: i64) -> cython.bint:
        """Say whether the text here repeats the name that is at offset `name`."""
        return (
            self.at + name_size <= self.size
            and memcmp(self.text + self.at, self.text + name, name_size) == 0
        )

    # FASTA

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fasta(self, stop: i64, cut: i64, longest: i64) -> cython.bint:
        """Make one pass for `fasta`, and say whether the text was well formed."""
        record: i64 = -longest - 1  # a record that was cut before is known to be long
        header_line: i64 = -3  # none yet, so no line is two after it
        last_step: i64 = -1
        if self.resumed_size >= 0:
            self._mark_row()
            self.rows, self.name_bytes = 1, self.resumed_size
        while self.at < self.size:
            byte: cython.int = self._next()
            if byte == ord(">"):
                if self.at >= stop or self.rows == self.most_rows:
                    break
                self._take_rest(last_step)
                record, header_line = self.at, self.lines
                self._header()
            elif self._skip_bom():
                pass
            elif self.rows == 0 or _is_comment(byte):
                self._literal_line()
            elif _is_fastq_marker(byte):
                return self._fail("a FASTA sequence line starts with {byte}, as in FASTQ", byte, 0)
            elif byte == ord("-") and self.lines == header_line + 2 and self._separates_records():
                return self._fail_at_separator()
            else:
                while True:
                    count: i64 = self._bases(ord(">"))
                    if self.at > cut and count:
                        if self._is_long(record, longest):
                            count -= self._cut(max(cut, self.at - count))
                        else:
                            cut = self.size
                    self.base_count += count
                    if count:
                        last_step = self._step(BASES, count)
                    if self.is_cut:
                        self._take_rest(last_step)
                        return True
                    if self._end_line():
                        break
                    if not _is_blank(self._next()):
                        return self._fail_in_sequence()
                    self._literal(self._blanks_end() - self.at)
        self._take_rest(last_step)
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fail_in_sequence(self) -> cython.bint:
        """Fail at a byte that a FASTA sequence cannot hold."""
        if self._next() == ord(">"):
            return self._fail("'>' is inside a sequence line; a header must start its line", 0, 0)
        return self._fail("a sequence holds the character {byte}", self._next(), 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_long(self, record: i64, longest: i64) -> cython.bint:
        """Say whether the record that starts at `record` takes more than `longest` bytes."""
        reach: i64 = record + longest + 1
        if reach <= self.at:
            return True
        limit: i64 = min(reach, self.size)
        if _find_line(self.text, self.at, limit, ord(">")) < limit:
            return False
        self.starved = reach > self.size
        return reach <= self.size

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _cut(self, place: i64) -> i64:
        """Step back to the first letter from `place` that may start a line, and say how far."""
        end: i64 = self.at
        while place < end and (_is_comment(self.text[place]) or _is_fastq_marker(self.text[place])):
            place += 1
        self.at, self.is_cut = place, place < end
        return end - place

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _separates_records(self) -> cython.bint:
        """Say whether this line is grep's, rather than the last two gaps of an aligned sequence."""
        if not self._is_grep_separator():
            return False
        at: i64 = self.at + 2
        while at < self.size and _is_line_end(self.text[at]):
            at += 1
        if at == self.size or self.text[at] != ord(">"):
            return False
        at = self.at - 1
        while at > 0 and _is_line_end(self.text[at]):
            at -= 1
        while at > 0 and not _is_line_end(self.text[at]) and self.text[at] != ord("-"):
            at -= 1
        return self.text[at] != ord("-")  # the line before has no gap

    # What both formats are made of

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_grep_separator(self) -> cython.bint:
        """Say whether the line here is `--`, which grep puts between its matches."""
        return (
            self.at + 2 < self.size
            and self.text[self.at] == ord("-")
            and self.text[self.at + 1] == ord("-")
            and _is_line_end(self.text[self.at + 2])
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fail_at_separator(self) -> cython.bint:
        return self._fail(
            "a '--' line lies between records, as grep -A leaves it; use its --no-group-separator",
            0,
            0,
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _next(self) -> cython.int:
        """Return the byte here without passing it, or END."""
        return self.text[self.at] if self.at < self.size else END

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fail(self, complaint: cython.p_const_char, found: i64, expected: i64) -> cython.bint:
        """Note a fault, and the numbers for its message. Return False, to be passed on."""
        self.complaint, self.found, self.expected = complaint, found, expected
        return False

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _mark_row(self) -> cython.void:
        """Write the offsets at which the next row starts, if there is room for them."""
        if self.rows <= self.row_room:
            self.name_offsets[self.rows] = self.name_bytes
            self.base_offsets[self.rows] = self.base_count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _header(self) -> i64:
        """Start a row with the header line here, and return the size of its name."""
        self._mark_row()
        self.rows += 1
        start: i64 = self.at + 1
        end: i64 = _line_end(self.text, start, self.size)
        while end > start and _is_blank(self.text[end - 1]):
            end -= 1
        if self.names:
            memcpy(self.names + self.name_bytes, self.text + start, end - start)
        self.name_bytes += end - start
        self.at = end
        self._step(HEADER, 0)
        self._end_line()
        return end - start

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _bases(self, barrier: u8) -> i64:
        """Pass a run of bases, and return its length. Note whether it has more than letters."""
        count: i64 = self._letters(self.bases, self.base_count, ord("A"), 0)
        if self._next() > ord(" "):
            count += self._bases_with_symbols(self.base_count + count, barrier)
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _bases_with_symbols(self, used: i64, barrier: u8) -> i64:
        """Pass the rest of such a run. Inlining this rare case would slow the usual one."""
        self.has_symbols = True
        return self._letters(self.bases, used, ord("!"), barrier)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _letters(self, column: p_u8, used: i64, lowest: u8, barrier: u8) -> i64:
        """Pass a run of letters, copy it to a column if that is wanted, and return its length."""
        target: p_u8 = column + used if column else cython.NULL
        rest: i64 = self.size - self.at
        count: i64 = _copy_letters(self.text + self.at, rest, target, lowest, barrier)
        self.at += count
        return count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _step(self, action: u32, count: i64) -> i64:
        """Add to the layout, and return the step's number."""
        while True:
            part: i64 = min(count, LARGEST_COUNT)
            if self.step_count < self.step_room:
                self.steps[self.step_count] = action | part << COUNT_SHIFT
            self.step_count += 1
            count -= part
            if count == 0:
                return self.step_count - 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _take_rest(self, step: i64) -> cython.void:
        """Drop the count of a row's last letters, so that rows of any length have equal steps."""
        if 0 <= step < self.step_room:
            self.steps[step] &= (1 << COUNT_SHIFT) - 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _literal(self, size: i64) -> cython.void:
        """Pass `size` bytes that belong to no column, and keep them in the layout."""
        if self.literal_bytes + size <= self.literal_room and size:
            memcpy(self.literals + self.literal_bytes, self.text + self.at, size)
        self.literal_bytes += size
        self.at += size
        self._step(LITERAL, size)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _literal_line(self) -> cython.void:
        """Keep the rest of the line in the layout, and pass its ending."""
        if not _is_line_end(self._next()):
            self._literal(_line_end(self.text, self.at, self.size) - self.at)
        self._end_line()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _blanks_end(self) -> i64:
        """Return the offset after any blanks that are here."""
        end: i64 = self.at
        while end < self.size and _is_blank(self.text[end]):
            end += 1
        return end

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _end_line(self) -> cython.bint:
        """Pass the end of the line, unless more than blanks come before it."""
        if self._next() == ord("\n"):
            return self._pass_ending(LF, 1)
        return self._end_unusual_line()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _end_unusual_line(self) -> cython.bint:
        """Do as `_end_line` does, for a line that ends in blanks, in a CR or with the text."""
        end: i64 = self._blanks_end()
        if end < self.size and not _is_line_end(self.text[end]):
            return False
        if end > self.at:
            self._literal(end - self.at)
        if end == self.size:
            return True
        if self.text[end] == ord("\n"):
            return self._pass_ending(LF, 1)
        if end + 1 < self.size and self.text[end + 1] == ord("\n"):
            return self._pass_ending(CRLF, 2)
        return self._pass_ending(CR, 1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _pass_ending(self, ending: u32, size: i64) -> cython.bint:
        """Add a line's ending to its last step. A blank line gets a step for the purpose."""
        if self.at == 0 or _is_line_end(self.text[self.at - 1]):
            self._step(LITERAL, 0)
        if self.step_count <= self.step_room:
            self.steps[self.step_count - 1] |= ending
        self.at += size
        self.lines += 1
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _skip_bom(self) -> cython.bint:
        """Pass a byte order mark, if one is here. Joined files carry them on any line."""
        if self._next() != 0xEF or self.at + BOM_SIZE > self.size:
            return False
        if self.text[self.at + 1] != 0xBB or self.text[self.at + 2] != 0xBF:
            return False
        self._literal(BOM_SIZE)
        return True
