"""Reads patterns from a list, or from a table as people and spreadsheets write one."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

from fastdoopy.errors import FormatError
from fastdoopy.kernels.strands import NUCLEOTIDES

log = logging.getLogger(__name__)

Row = list[bytes]

GAP_ADVICE = {
    b".": "a dot is no wildcard; write N for any base, or use --literal to search for the dot",
    b"-": "a hyphen matches only a gap; take it out, or use --literal to search for the gap",
}
SAMPLE_ROWS = 200  # by which a table's columns are told apart
HEADING_ROWS = 10  # in which a heading may be, below titles
LONGEST_IUPAC_WORD = 8  # letters; a longer run of codes is a motif

_QUOTE = ord('"')
_EXPECTED = "expected a sequence, or a name and a sequence"
_SEQUENCE_WORDS = {b"sequence", b"seq", b"pattern"}
_HEADING_WORDS = _SEQUENCE_WORDS | set(
    b"adapter adaptor barcode bases dna forward guide index kmer motif oligo peptide primer probe "
    b"protein query reverse rna sgrna spacer target".split()
)
_IUPAC_WORDS = set(b"cdna crrna data grna mrna shrna strand tag".split())  # these could be bases
_NAME_WORDS = {b"name", b"id", b"label"}
_MISSING = {b"", b"-", b"NA", b"NaN", b"nan", b"NULL", b"None"}  # as programs write an empty cell


class _Look(IntEnum):
    """This says how much a cell looks like a sequence."""

    OTHER = 0
    LETTERS = 1  # in one case, as a peptide is
    BASES = 2


def shown(text: bytes) -> str:
    """Return the start of what a user wrote, in quotes, for a message."""
    return repr(text[:60].decode(errors="replace"))


def is_in_triplets(text: bytes) -> bool:
    """Tell whether a text is one sequence in groups of three, as makers of primers print them."""
    return text[3:4] == b" " and bool(re.fullmatch(rb"(?:[A-Za-z]{3} ){2,}[A-Za-z]{1,3}", text))


def read(text: bytes, path: str, literal: bool) -> tuple[list[bytes], list[bytes]]:
    """Return the names and the sequences of a list or a table.

    Raises FormatError, with the line, for a row that has no sequence where the others have theirs.
    """
    if sequences := _plain_list(text):
        return sequences, sequences
    lines = text.splitlines()
    numbered = _rows(lines, path)
    sample = list(itertools.islice(numbered, SAMPLE_ROWS))
    if not sample:
        return [], []
    columns = _Columns([row for _, row in sample], path)
    names, sequences = [], []
    for number, row in itertools.chain(sample[columns.first_row :], numbered):
        try:
            name, sequence = columns.pattern_in(row, literal)
        except ValueError as error:
            raise FormatError(path, number, f"{error}: {shown(lines[number - 1])}") from None
        names.append(name)
        sequences.append(sequence)
    return names, sequences


def _plain_list(text: bytes) -> list[bytes]:
    """Return the sequences of a list that holds nothing else, which is quick, or else none."""
    if text.translate(None, b"ABCDEFGHIJKLMNOPQRSTUVWXYZacgtun\r\n"):
        return []
    sequences = text.split()
    has_heading = any(_has_word(first, _HEADING_WORDS) for first in sequences[:1])
    has_heading |= _starts_with_iupac_heading(sequences[:SAMPLE_ROWS], is_list=True)
    return [] if has_heading or b"\nNA\n" in text.replace(b"\r", b"\n") else sequences


def _rows(lines: Sequence[bytes], path: str) -> Iterator[tuple[int, Row]]:
    """Yield the number and the cells of each line that is neither empty nor a comment."""
    sample = [line for line in lines[:SAMPLE_ROWS] if not line.lstrip().startswith((b"#", b";"))]
    shares = {each: sum(each in line for line in sample) for each in (b"\t", b";", b",")}
    delimiter = max(shares, key=shares.__getitem__)
    has_delimiter = 3 * shares[delimiter] >= sum(map(bool, sample))
    comments = (b"#",) if delimiter == b";" else (b"#", b";")
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if line.lstrip().startswith(comments):
            continue
        if _QUOTE in line:
            rest = itertools.chain([line.rstrip()], (later for _, later in numbered))
            row = _quoted_cells(rest, delimiter, path, number)
        elif has_delimiter or delimiter in line or line.isalpha():
            row = line.split(delimiter)
        else:
            row = list(_words(line))
        if any(row := list(map(bytes.strip, row))):
            yield number, row


def _quoted_cells(lines: Iterable[bytes], delimiter: bytes, path: str, number: int) -> Row:
    """Return the cells of one row, taking only as many lines as its quotes span."""
    import csv

    texts = (line.decode("latin-1") + "\n" for line in lines)  # which gives back the same bytes
    reader = csv.reader(texts, delimiter=delimiter.decode(), skipinitialspace=True, strict=True)
    try:
        return [b" ".join(cell.encode("latin-1").split()) for cell in next(reader)]
    except csv.Error as error:
        raise FormatError(path, number, f"the quotes do not match: {error}") from None


def _words(line: bytes) -> Iterator[bytes]:
    """Yield the cells of a line that has only blanks between them."""
    for at, word in enumerate(words := line.split()):
        if is_in_triplets(rest := b" ".join(words[at:])):
            yield rest
            return
        yield word


def _letters(cell: bytes) -> bytes:
    """Return a sequence without its blanks, and without the 5'- and -3' around it."""
    return b"".join(cell.removeprefix(b"5'-").removesuffix(b"-3'").split())


def _look(cell: bytes) -> _Look:
    letters = _letters(cell)
    if not letters.rstrip(b"*").replace(b"-", b"").isalpha():
        return _Look.OTHER
    has_one_case = letters.isupper() or letters.islower()
    is_nucleic = not letters.upper().translate(None, NUCLEOTIDES)
    is_unlike_a_word = _is_mostly_bases(letters) or (has_one_case and len(letters) >= 6)
    if is_nucleic and is_unlike_a_word and len(letters) >= 4 and not letters.istitle():
        return _Look.BASES
    return _Look.LETTERS if has_one_case else _Look.OTHER


def _has_word(cell: bytes, words: set[bytes]) -> bool:
    found = re.findall(rb"[a-z]+", cell.lower())
    return any(word in words or word.removesuffix(b"s") in words for word in found)


def _cell(row: Row, column: int | None) -> bytes:
    return row[column] if column is not None and column < len(row) else b""


def _has_several_cells(row: Row) -> bool:
    """Tell whether a row has several cells that are not empty, which a title has not."""
    return sum(map(bool, row)) > 1


def _usual_look(rows: Sequence[Row], column: int) -> _Look:
    looks = sorted(_look(cell) for row in rows if (cell := _cell(row, column)))
    return looks[len(looks) // 2] if looks else _Look.OTHER


def _has_letters(rows: Sequence[Row], column: int) -> bool:
    """Tell whether a column has a letter below its first row, which may be a heading."""
    return any(re.search(rb"[A-Za-z]", _cell(row, column)) for row in rows[1:] or rows)


def _is_word(cell: bytes) -> bool:
    """Tell a word from bases with a slip in them, and from a peptide, which is in upper case."""
    letters = cell.upper()
    is_nucleic = not letters.translate(None, NUCLEOTIDES)
    return cell != letters and not is_nucleic and not _is_mostly_bases(letters)


def _starts_with_iupac_heading(cells: Sequence[bytes], is_list: bool) -> bool:
    """Tell whether the first cell of a column is a word, such as `tag`, that could be bases."""
    if len(cells) < 2 or not cells[0] or cells[0].upper().translate(None, NUCLEOTIDES):
        return False
    first, *below = cells
    differs_in_case = not first.isupper() and all(map(bytes.isupper, below))
    if _has_word(first, _IUPAC_WORDS):  # among other codons, TAG is a pattern
        return differs_in_case or (is_list and len(first) < min(map(len, below)))
    return differs_in_case and len(first) <= LONGEST_IUPAC_WORD and not _is_mostly_bases(first)


def _is_mostly_bases(letters: bytes) -> bool:
    return 2 * len(letters.translate(None, b"ACGTUNacgtun")) < len(letters)


class _Columns:
    """It works out which columns hold the sequences and their names, and where the rows start."""

    def __init__(self, rows: Sequence[Row], path: str) -> None:
        self._width = max(map(len, rows))
        if 2 * sum(len(row) > 1 for row in rows) < len(rows):  # a list
            self._width = 1
        full = [row for row in rows if len(row) > 1 or self._width == 1]
        looks = [_usual_look(full, column) for column in range(self._width)]

        def rank(column: int) -> tuple[_Look, bool, bool]:
            cells = (_cell(row, column) for row in rows[:HEADING_ROWS])
            is_named = any(_has_word(cell, _SEQUENCE_WORDS) for cell in cells)
            return looks[column], is_named, column == 1

        self._sequence = max(range(self._width), key=rank)
        self._are_bases = looks[self._sequence] == _Look.BASES

        # Rows above the first that holds bases may be titles and a heading.
        above = rows[: HEADING_ROWS if self._are_bases else 1]
        above = list(itertools.takewhile(lambda row: not self._holds_bases(row), above))
        headings = [at for at, row in enumerate(above) if self._is_heading(row)]
        # Below a heading of several columns, a row with a word in place of bases is a mistake.
        certain = [at for at in headings if self._names_the_columns(rows[at])]
        if certain:
            headings = [
                at for at in headings if at <= certain[-1] or not _has_several_cells(rows[at])
            ]
        self.first_row = headings[-1] + 1 if headings else 0
        cells = [self._sequence_cell(row) for row in rows[self.first_row :]]
        if not headings and _starts_with_iupac_heading(cells, is_list=self._width == 1):
            log.warning("%s: %s is taken for a heading, and not a pattern", path, shown(cells[0]))
            self.first_row = 1
        heading = rows[self.first_row - 1] if self.first_row else []

        others = [
            column
            for column in range(self._width)
            if column != self._sequence and any(_cell(row, column) for row in full)
        ]
        named = [column for column in others if _has_word(_cell(heading, column), _NAME_WORDS)]
        # After the sequence, a column of numbers is some measure of it.
        likely = [at for at in others if at < self._sequence or _has_letters(full, at)]
        self._name = next(iter(named + likely), None)
        for column in others:
            is_copy = all(_cell(row, column) == _cell(row, self._sequence) for row in full)
            if looks[column] == _Look.BASES and not is_copy and column not in named:
                self._check_second_column(column, heading, path)

    def pattern_in(self, row: Row, literal: bool) -> tuple[bytes, bytes]:
        """Return a row's name and sequence. Raises ValueError if it has no sequence."""
        cell = self._sequence_cell(row)
        if len(row) == 1:
            name = b""
        elif self._width > 1:
            name = _cell(row, self._name)
        elif len(row) == 2 and _look(row[0]) != _Look.BASES:
            name = row[0]
        else:
            raise ValueError(_EXPECTED)
        if len(cell) >= 4 and not cell.strip(b"ACGTURYKMSWBDHVNacgt") and not cell.istitle():
            return name or cell, cell  # the usual case, made quick

        sequence = _letters(cell)
        if not cell or (self._are_bases and cell in _MISSING):
            raise ValueError("the sequence is missing")
        for gap, advice in GAP_ADVICE.items():
            if gap in sequence and not literal:
                raise ValueError(f"expected a sequence, in which {advice}")
        # Among sequences of bases, a word is a name that has lost its own.
        is_word = _is_word(sequence) or (len(row) == 1 < self._width and not self._holds_bases(row))
        if not re.fullmatch(rb"[A-Za-z*.-]+", sequence) or (self._are_bases and is_word):
            raise ValueError(_EXPECTED)
        return name or sequence, sequence

    def _sequence_cell(self, row: Row) -> bytes:
        """A table may have sequences without names, and a list may have some with names."""
        return row[-1] if 1 in (len(row), self._width) else _cell(row, self._sequence)

    def _holds_bases(self, row: Row) -> bool:
        return _look(self._sequence_cell(row)) == _Look.BASES

    def _names_the_columns(self, row: Row) -> bool:
        has_name_heading = any(cell.lower() in _NAME_WORDS for cell in row)
        has_sequence_heading = _has_word(self._sequence_cell(row), _HEADING_WORDS)
        return _has_several_cells(row) and (has_name_heading or has_sequence_heading)

    def _is_heading(self, row: Row) -> bool:
        cell = self._sequence_cell(row)
        if _has_word(cell, _HEADING_WORDS):
            return True
        has_name_heading = any(other.lower() in _NAME_WORDS for other in row)
        return self._are_bases and (has_name_heading or _is_word(cell))

    def _check_second_column(self, column: int, heading: Row, path: str) -> None:
        """Refuse a second column of sequences, or report it if the first is plainly meant."""
        ours, theirs = (
            _has_word(_cell(heading, at), _SEQUENCE_WORDS) for at in (self._sequence, column)
        )
        is_plain = (ours and not theirs) if heading else column != self._name
        if not is_plain:
            raise FormatError(
                path,
                None,
                "two columns hold sequences; put each pattern on a line of its own, or head only "
                "one of the columns 'sequence'",
            )
        log.warning(
            "%s: the patterns are in column %d; the sequences in column %d are not searched for",
            path,
            self._sequence + 1,
            column + 1,
        )
