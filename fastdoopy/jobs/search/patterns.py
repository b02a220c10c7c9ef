"""Gathers the patterns to search for, and refuses those that cannot be what was meant."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import promise_of
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.jobs.search import pattern_tables
from fastdoopy.kernels import integers
from fastdoopy.kernels.rows import first_words
from fastdoopy.kernels.strands import NUCLEOTIDES
from fastdoopy.reading.lists import read_list
from fastdoopy.records.batch import Column
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import ChunkStream

Sequences = str | Iterable[str] | Mapping[str, str]

NO_PATTERN = "give a pattern with -p, or a file of them with --patterns"

_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ*-."
_ADVICE = {"I": "write N for inosine", "*": "take it out"}
# FASTA and FASTQ start with a header, after any comments. FASTA may have other lines before it.
_RECORDS = rb"(?:[ \t\r\n]|[;#!][^\r\n]*+)*+[>@]|(?:[^\r\n]*+[\r\n]){1,200}?>"


class Patterns(NamedTuple):
    """These are the names and the letters of some patterns."""

    names: Column
    """They hold no tab or line end."""
    letters: Column
    """They are in upper case."""


def gather_patterns(
    files: Sequence[str], sequences: Sequences, literal: bool, codecs: Codecs
) -> Patterns:
    """Return the patterns of each file in turn, and then the `sequences`.

    Raises FormatError for a file's mistakes, and UsageError for those of the `sequences`.
    """
    sources = [_checked(*_read(path, literal, codecs), literal, path) for path in files]
    names, letters = _typed([sequences] if isinstance(sequences, str) else sequences, literal)
    if names:
        sources.append(_checked(names, letters, literal, None))
    if not sources:
        raise UsageError(NO_PATTERN)
    if len(sources) == 1:
        return sources[0]
    return Patterns(
        Column.of([name for source in sources for name in source.names]),
        Column.of([pattern for source in sources for pattern in source.letters]),
    )


def _typed(sequences: Iterable[str] | Mapping[str, str], literal: bool) -> tuple[Column, Column]:
    """Return the names and letters of a mapping, or of sequences that are their own names."""
    if isinstance(sequences, Mapping):
        names = [b" ".join(_encoded(name).split()) for name in sequences]
        patterns = [b"".join(_encoded(sequence).split()) for sequence in sequences.values()]
    else:
        names = patterns = [_one_pattern(sequence) for sequence in sequences]
    letters = Column.of(patterns)
    for gap, advice in pattern_tables.GAP_ADVICE.items():
        if not literal and gap in letters.data.tobytes():
            pattern = next(each for each in patterns if gap in each)
            raise UsageError(f"{pattern_tables.shown(pattern)}: {advice}")
    return Column.of(names), letters


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _one_pattern(sequence: str) -> bytes:
    """Return the letters of a pattern that was typed, unless it is a file or several patterns."""
    pattern = _encoded(sequence).strip()
    if not pattern.upper().translate(None, b"ACGTUN"):
        return pattern
    is_word = bool(pattern.upper().translate(None, NUCLEOTIDES))
    names_a_format = "." in sequence and any(promise_of(sequence))
    if names_a_format or (is_word and os.path.isfile(sequence)):
        raise UsageError(f"{sequence} is the name of a file, not a sequence; use --patterns")
    if len(pattern.split()) > 1 and not pattern_tables.is_in_triplets(pattern):
        raise UsageError(
            f"{pattern_tables.shown(pattern)} holds a blank; give several patterns one by one or "
            "with commas, and write one pattern without blanks"
        )
    return b"".join(pattern.split())


def _read(path: str, literal: bool, codecs: Codecs) -> tuple[Column, Column]:
    """Return the names and letters in a file of FASTA or FASTQ, a list or a table."""
    text = read_list(path, codecs)
    if not re.match(_RECORDS, text):
        names, patterns = pattern_tables.read(text, path, literal)
        return Column.of(names), Column.of(patterns)
    stream = ChunkStream(path, [memoryview(text)])
    (block,) = Cutter(stream, frozenset({"names", "bases"}), len(text))
    headers = block.batch.column("names")
    return Column(*first_words(headers.offsets, headers.data)), block.batch.column("bases")


def _checked(names: Column, sequences: Column, literal: bool, path: str | None) -> Patterns:
    """Return the patterns in upper case, or raise an error that names the first bad one."""
    if not names:
        raise FormatError(str(path), None, "there are no patterns")
    letters = sequences.data.tobytes().upper()
    patterns = Patterns(names, Column(sequences.offsets, memoryview(letters)))
    if not letters.translate(None, NUCLEOTIDES) and 0 not in integers.lengths(sequences.offsets):
        return patterns
    sample = list(itertools.islice(patterns.letters, pattern_tables.SAMPLE_ROWS))
    takes_any_letter = literal or 2 * sum(map(_is_protein, sample)) > len(sample)
    for row, pattern in enumerate(patterns.letters):
        if not pattern or pattern.translate(None, _LETTERS):
            problem = "must be one or more letters"
        elif not takes_any_letter and (stray := _stray_letter(pattern)):
            advice = _ADVICE.get(stray, "write N for any base")
            problem = (
                f"holds {stray}, which is no IUPAC code; {advice}, or for a peptide use --literal"
            )
        else:
            continue
        problem = f"pattern {row + 1} ({pattern_tables.shown(names[row])}) {problem}"
        raise FormatError(path, None, problem) if path else UsageError(problem)
    return patterns


def _is_protein(pattern: bytes) -> bool:
    return bool(pattern.translate(None, NUCLEOTIDES)) and not _stray_letter(pattern)


def _stray_letter(pattern: bytes) -> str:
    """Return the first letter that is no IUPAC code, unless the pattern looks like a peptide."""
    foreign, letters = pattern.translate(None, NUCLEOTIDES), pattern.replace(b"*", b"")
    is_mostly_bases = 3 * len(letters.translate(None, b"ACGTUN")) <= len(letters.replace(b"N", b""))
    is_starred = pattern.startswith(b"*") and not foreign.strip(b"*")  # a stop comes last
    is_rich_in_amino_acids = 10 * sum(map(foreign.count, b"EFLPQ")) > len(letters)
    is_short_peptide = b"I" in foreign and len(letters) < 10
    if is_starred or (is_mostly_bases and not is_rich_in_amino_acids and not is_short_peptide):
        return foreign[:1].decode("latin-1")
    return ""
