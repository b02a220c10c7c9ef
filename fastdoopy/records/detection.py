"""Tells FASTA from FASTQ, and both from what is neither."""

import re

from fastdoopy.errors import FormatError
from fastdoopy.records.batch import Format
from fastdoopy.records.window import Window

LONGEST_PREAMBLE = 1 << 20
MOST_LINES_OF_PREAMBLE = 100
FIRST_LOOK = 4 << 10

_BOM = b"\xef\xbb\xbf"
_COMMENT_MARKERS = (b";", b"#", b"!")
_NUCLEOTIDES = b"ACGTURYKMSWBDHVNacgturykmswbdhvn"
_NOT_RESIDUES = b" \t0123456789*.-"  # position numbers, stops and gaps
_KEEPING_TAGS = "convert it with: samtools fastq -T '*', which keeps tags such as MM and ML"

# Patterns for the start of a file. They are compiled only when one is not plainly sequences.
_OTHER_FORMATS = {
    rb"\xff\xfe|\xfe\xff": "UTF-16 text; save it as UTF-8",
    rb"BAM\x01": f"BAM; {_KEEPING_TAGS}",
    rb"CRAM[\x01-\x04]": f"CRAM; {_KEEPING_TAGS}",
    rb"@(HD|SQ|RG|PG)\t[A-Z]{2}:": f"SAM; {_KEEPING_TAGS}",
    rb"NCBI\.sra": "an SRA run; convert it with fasterq-dump",
    rb"\x8bPOD\r\n": "POD5, which is raw signal",
    rb"\x89HDF\r\n": "HDF5, such as FAST5",
    rb"PK\x03\x04": "a zip archive or an Office document",
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive; unpack it first",
    rb"\x1f\x8b": "compressed twice",
    rb"\x02\x21\x4c\x18": "in the legacy format of lz4; decompress it with lz4 -d",
    rb"\{\\rtf": "rich text; save it as plain text",
    rb"\x89FDPYREF": "a packed reference, which archives need beside them",
    rb"LOCUS  ": "GenBank",
}


def detect_format(window: Window) -> Format:
    """Return the format of the text at the start of a file. One without records counts as FASTA.

    Raises FormatError if it is neither, with what it seems to be.
    """
    name = window.stream.name
    head = bytes(window.peek(FIRST_LOOK)[0])
    if other := other_format(head):
        raise _refusal(name, 1, f"it is {other}")
    if b"\0" in head:
        raise _refusal(name, head.count(b"\n", 0, head.index(0)) + 1, "it holds binary data")
    for size in (FIRST_LOOK, LONGEST_PREAMBLE):
        text, is_all = window.peek(size)
        lines = _lines(bytes(text))
        if not is_all and lines and 0 < len(lines[-1]) < 100 and lines[-1][:1] not in b">@":
            lines.pop()  # the start of a line of words could pass for a sequence
        if found := _first_header(name, lines, is_all):
            return found
    raise _refusal(name, 1, "no header is in its first mebibyte")


def other_format(head: bytes) -> str | None:
    """Return what a text that starts with `head` is, if that is a format that we know of."""
    if head.startswith((b">", b"@")) and head[3:4] != b"\t" and b"\0" not in head:
        return None
    return next((what for start, what in _OTHER_FORMATS.items() if re.match(start, head)), None)


def starts_like_sequences(head: bytes) -> bool:
    """Say whether a text shows by its start alone that it is FASTA or FASTQ, damaged or not."""
    lines = [line for line in _lines(head) if _has_content(line)]
    headers = [line for line in lines if line.startswith((b">", b"@", b"+"))]
    others = [line for line in lines if not line.startswith((b">", b"@", b"+"))]
    if not headers or not others or b"\0" in head[:64]:
        return False
    is_unspaced = lines[0] == headers[0] and others[0].strip().translate(None, b"*.-").isalpha()
    return is_unspaced or _is_sequence(others[0])


def ends_with_fastq_record(text: bytes) -> bool:
    """Say whether the last four lines of a text are a whole FASTQ record, and are ended."""
    match [line.rstrip(b"\r") for line in text.rsplit(b"\n", 5)[-5:]]:
        case [header, bases, plus, qualities, b""]:
            is_marked = header.startswith(b"@") and plus.startswith(b"+")
            return is_marked and len(bases) == len(qualities)
    return False


def _first_header(name: str, lines: list[bytes], is_all: bool) -> Format | None:
    """Return the format that the first header shows, or None if it may lie beyond `lines`."""
    preamble: list[int] = []
    for number, line in enumerate(lines, 1):
        if line.startswith(b">"):
            if _is_prose(next(filter(_has_content, lines[number:]), b"")):
                raise _refusal(name, number, "what follows this '>' is prose, not a sequence")
            return "fasta"
        if line.startswith(b"@") and not preamble:
            return "fastq"
        if line.lstrip(b" \t").startswith(b">"):
            raise FormatError(
                name, number, "a header must start its line, with no blank before '>'"
            )
        if _has_content(line):
            preamble.append(number)
            if line.startswith((b"@", b"+")) or _is_sequence(line):
                # Taking this for a preamble would drop a record that has lost its header.
                raise _refusal(name, preamble[0], "it does not start with a header")
        if len(preamble) > MOST_LINES_OF_PREAMBLE:
            break
    else:
        if not is_all:
            return None
        if not preamble:
            return "fasta"
    raise _refusal(name, preamble[0], "it does not start with '>' or '@'")


def _lines(text: bytes) -> list[bytes]:
    return text.replace(_BOM, b"").splitlines()


def _has_content(line: bytes) -> bool:
    return bool(line.strip(b" \t")) and not line.startswith(_COMMENT_MARKERS)


def _is_sequence(line: bytes) -> bool:
    """Say whether a line is more likely bases or amino acids than words."""
    letters = line.translate(None, _NOT_RESIDUES)
    if not letters.isalpha():
        return False
    if len(letters) >= 8 and not letters.translate(None, _NUCLEOTIDES):
        return True
    *groups, last = [word for word in line.split() if not word.isdigit()]
    if groups:  # as GenBank and EMBL lay sequences out
        return all(len(group) == 10 for group in groups) and len(last) <= 10
    is_title = last.istitle() and len(last) < 20
    is_word = last.islower() and len(last) < 10 and letters.translate(None, _NUCLEOTIDES)
    is_file_name = re.search(rb"\.[a-z]+$", last) and len(last) < 40
    return not (is_title or is_word or is_file_name)


def _is_prose(line: bytes) -> bool:
    """Say whether a line is words: of uneven length, in lower case, and not all nucleotides."""
    words = [word for word in line.split() if not word.isdigit()]
    is_uneven = len({len(word) for word in words[:-1]}) > 1
    has_words = line.translate(None, _NUCLEOTIDES + _NOT_RESIDUES)
    return not line.startswith(b">") and is_uneven and has_words != has_words.upper()


def _refusal(name: str, line: int, cause: str) -> FormatError:
    return FormatError(name, line, f"not FASTA or FASTQ: {cause}")
