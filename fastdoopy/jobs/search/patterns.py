"""Reads the patterns to search for."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_container
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.kernels import integers, lines
from fastdoopy.records.batch import Column
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import ChunkStream

LARGEST_FILE = 1 << 30  # of text

_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ*-."
_DNA, _IUPAC = re.compile(rb"(?i)[ACGTUN]{4,}"), re.compile(rb"(?i)[ACGTUNRYSWKMBDHV]*")
_IGNORED = rb"(?:\xef\xbb\xbf|[ \t\r\n]|[;#!][^\r\n]*+)*+"
_RECORDS = re.compile(_IGNORED + rb"[>@]|(?:[^\r\n]*+[\r\n]){1,200}?>")


class Patterns(NamedTuple):
    names: Column
    letters: Column  # in upper case


def given(patterns: Iterable[str] | Mapping[str, str]) -> Patterns:
    """Sequences, which are their own names, or names and their sequences."""
    pairs = (
        patterns.items() if isinstance(patterns, Mapping) else ((each, each) for each in patterns)
    )
    names, sequences = [], []
    for name, sequence in pairs:
        names.append(b"".join(name.encode(errors="surrogateescape").split()))
        sequences.append(b"".join(sequence.encode(errors="surrogateescape").split()))
    return _checked(Column.of(names), Column.of(sequences), None)


def read(path: str, codecs: Codecs) -> Patterns:
    """FASTA, FASTQ, or a list: on each line a sequence, or a name, a tab and a sequence."""
    text = bytearray()
    with open_container(path, codecs) as container:
        for chunk in container.text():
            text += chunk
            if len(text) > LARGEST_FILE:
                raise FormatError(path, None, "patterns may take up to 1 GiB")
    if not _RECORDS.match(text):
        return _listed(bytes(text), path)
    (block,) = Cutter(
        ChunkStream(path, [memoryview(text)]), frozenset({"names", "bases"}), len(text)
    )
    names = block.batch.column("names")
    return _checked(
        Column(*lines.first_words(names.offsets, names.data)), block.batch.column("bases"), path
    )


def _listed(text: bytes, path: str) -> Patterns:
    names, sequences = list[bytes](), list[bytes]()
    for number, line in enumerate(text.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        name = sequence = line
        if not line.isalpha():
            line = line.strip()
            if not line or line.startswith((b"#", b";")):
                continue
            name, sequence = _cells(line, path, number)
        if sequences or sequence.lower() != b"sequence":  # a heading
            names.append(name)
            sequences.append(sequence)
    return _checked(Column.of(names), Column.of(sequences), path)


def _cells(line: bytes, path: str, number: int) -> tuple[bytes, bytes]:
    """A name and a sequence, which a spreadsheet may have quoted."""
    name, _, sequence = (cell.strip().strip(b'"') for cell in line.rpartition(b"\t"))
    if b"\t" in name or sequence.upper().translate(None, _LETTERS):
        problem = "expected a sequence, or a name, a tab and a sequence"
    elif _DNA.fullmatch(name) and not _IUPAC.fullmatch(sequence):
        problem = "the name must come before the sequence"
    else:
        return name or sequence, sequence
    raise FormatError(path, number, f"{problem}: {line[:60].decode(errors='replace')!r}")


def _checked(names: Column, sequences: Column, path: str | None) -> Patterns:
    letters = sequences.data.tobytes().upper()
    patterns = Patterns(names, Column(sequences.offsets, memoryview(letters)))
    problem = "there are no patterns" if not len(names) else None
    if letters.translate(None, _LETTERS) or 0 in integers.lengths(sequences.offsets):
        row = next(
            row
            for row, each in enumerate(patterns.letters)
            if not each or each.translate(None, _LETTERS)
        )
        name = names[row][:60].decode(errors="replace")
        problem = f"pattern {row + 1} ({name!r}) must be one or more letters"
    if problem:
        raise FormatError(path, None, problem) if path else UsageError(problem)
    return patterns
