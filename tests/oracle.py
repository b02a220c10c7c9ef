"""A plain-Python reading of valid FASTA and FASTQ, which shares nothing with the product."""

import re
from collections import Counter

BOM = b"\xef\xbb\xbf"


def parse(text):
    """Each record as (name, sequence, qualities or None)."""
    lines = [line.removeprefix(BOM) for line in re.split(rb"\r\n|\r|\n", text)]
    first = next((line for line in lines if line.startswith((b">", b"@"))), b">")
    return _fastq(lines) if first.startswith(b"@") else _fasta(lines)


def _fasta(lines):
    records = []
    for line in lines:
        if line.startswith(b">"):
            records.append((line[1:].rstrip(b" \t"), []))
        elif records and not line.startswith((b";", b"#", b"!")):
            records[-1][1].extend(line.split())
    return [(name, b"".join(parts), None) for name, parts in records]


def _fastq(lines):
    records = []
    lines = (line.rstrip(b" \t") for line in lines)
    for header in lines:
        if header.startswith(b"@"):
            sequence = qualities = b""
            while not (line := next(lines)).startswith(b"+"):
                sequence += line
            while len(qualities) < len(sequence):
                qualities += next(lines)
            records.append((header[1:], sequence, qualities))
    return records


def count(records):
    letters = Counter(b"".join(sequence for _, sequence, _ in records).upper().decode())
    counts = {letter: letters.pop(letter, 0) for letter in "ACGTN"}
    return counts | {"other": letters.total()}


def clean_text(records):
    return b"".join(
        b">%s\n%s\n" % (name, sequence)
        if qualities is None
        else b"@%s\n%s\n+\n%s\n" % (name, sequence, qualities)
        for name, sequence, qualities in records
    )
