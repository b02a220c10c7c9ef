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


def other_strand(bases):
    """The reverse complement of upper-case nucleotides, or None for anything else."""
    letters, complements = b"ACGTURYKMBVDHSWN.-", b"TGCAAYRMKVBHDSWN.-"
    if not set(bases) <= set(letters):
        return None
    reverse = bases[::-1].translate(bytes.maketrans(letters, complements))
    return reverse.replace(b"T", b"U") if b"U" in bases and b"T" not in bases else reverse


def kmers(records, k, strand):
    counts = Counter()
    for _, bases, _ in records:
        for run in re.findall(rb"[ACGT]+", bases.upper().replace(b"U", b"T")):
            reverse = other_strand(run)
            for end in range(k, len(run) + 1):
                pair = run[end - k : end], reverse[len(run) - end :][:k]
                counts.update({"canonical": [min(pair)], "forward": pair[:1], "both": pair}[strand])
    return counts


COVERED = {"T": "TU", "U": "TU", "R": "AGR", "Y": "CTUY", "K": "GTUK", "M": "ACM", "S": "CGS"}
COVERED |= {"W": "ATUW", "B": "CGTUYKSB", "D": "AGTURKWD", "H": "ACTUYMWH", "V": "ACGRMSV"}
COVERED |= {"N": "ACGTURYKMSWBDHVN"}


def is_protein(text):
    """Whether a tenth of its first 64 letters are among the amino acids that no IUPAC code is."""
    return 10 * sum(letter in b"EFILPQ" for letter in text[:64]) >= len(text[:64])


def starts(pattern, text, literal):
    """Where an upper-case pattern matches an upper-case text."""
    if literal:
        expression = re.escape(pattern)
    else:
        expression = "".join(f"[{COVERED.get(each, each)}]" for each in pattern.decode()).encode()
    return [match.start() for match in re.finditer(b"(?=%s)" % expression, text)]


def hits(records, patterns, strand, literal=False):
    """Each as (record, pattern, strand, start, end), in the order that search promises."""
    found = []
    for name, bases, _ in records:
        text, own = bases.upper(), []
        for number, (label, pattern) in enumerate(patterns.items()):
            reverse = None if is_protein(text) else other_strand(pattern.upper())
            strands = {b"+": pattern.upper(), b"-": reverse if strand == "both" else None}
            own += [
                (start, number, sign, label, start + len(letters))
                for sign, letters in strands.items()
                if letters
                for start in starts(letters, text, literal or not reverse)
            ]
        record = re.split(rb"[ \t]", name.lstrip(b" \t"))[0]
        found += [
            (record, label, sign, start + 1, end) for start, _, sign, label, end in sorted(own)
        ]
    return found
