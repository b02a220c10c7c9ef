"""Tells FASTA from FASTQ, and both from what is neither."""

import re

from fastdoopy.errors import FormatError
from fastdoopy.records.batch import Format
from fastdoopy.records.window import Window

LONGEST_PREAMBLE = 1 << 20
MOST_LINES_OF_TEXT = 100
_FIRST_LOOK = 4 << 10

_LINE = re.compile(rb"(?:\xef\xbb\xbf)*([^\r\n]*)(\r\n?|\n|\Z)")
_SEQUENCE = re.compile(rb"[ACGTUNacgtun]{8,}|[A-Z]{40,}\*?")
_FOREIGN = {
    b"\xff\xfe": "it is UTF-16 text; save it as UTF-8",
    b"\xfe\xff": "it is UTF-16 text; save it as UTF-8",
    b"BAM\x01": "it is BAM; convert it with 'samtools fastq'",
    b"CRAM\x03": "it is CRAM; convert it with 'samtools fastq'",
    b"@HD\tVN:": "it is SAM; convert it with 'samtools fastq'",
    b"@SQ\tSN:": "it is SAM; convert it with 'samtools fastq'",
    b"PK\x03\x04": "it is a zip archive or an Office document",
    b"\x1f\x8b": "it was compressed twice",
    b"{\\rtf": "it is rich text; save it as plain text",
    b"LOCUS  ": "it is GenBank",
}


def detect_format(window: Window) -> Format:
    """The format of the text at the start of a file. A text without records counts as FASTA."""
    for size in (_FIRST_LOOK, LONGEST_PREAMBLE):
        text, is_all = window.peek(size)
        if found := _first_header(window.stream.name, bytes(text), is_all):
            return found
    raise _refusal(window.stream.name, 1, "no header is in its first mebibyte")


def _first_header(name: str, text: bytes, is_all: bool) -> Format | None:
    for magic, cause in _FOREIGN.items():
        if text.startswith(magic):
            raise _refusal(name, 1, cause)
    if b"\0" in text[:_FIRST_LOOK]:
        raise _refusal(name, text.count(b"\n", 0, text.index(0)) + 1, "it holds binary data")
    lines_of_text: list[int] = []
    for number, match in enumerate(_LINE.finditer(text), 1):
        line = match[1]
        if line.startswith(b">"):
            return "fasta"
        if line.startswith(b"@") and not lines_of_text:
            return "fastq"
        if line.lstrip(b" \t").startswith(b">"):
            raise FormatError(
                name, number, "a header must start its line, with no blank before '>'"
            )
        if line.startswith((b"@", b"+")) or _SEQUENCE.fullmatch(line.strip()):
            # Taking this for a preamble would drop a record that has lost its header.
            raise _refusal(name, [*lines_of_text, number][0], "it does not start with a header")
        if line.strip(b" \t") and not line.startswith((b";", b"#", b"!")):
            lines_of_text.append(number)
        if len(lines_of_text) > MOST_LINES_OF_TEXT:
            break
    else:
        if not is_all:
            return None
        if not lines_of_text:
            return "fasta"
    raise _refusal(name, lines_of_text[0], "it does not start with '>' or '@'")


def _refusal(name: str, line: int, cause: str) -> FormatError:
    return FormatError(name, line, f"not FASTA or FASTQ: {cause}")
