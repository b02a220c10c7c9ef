"""Converts a mapper's output to BAM, and BAM to SAM, through pysam."""

import gzip
import itertools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pysam

from fastdoopy.codecs import bgzf
from fastdoopy.errors import JobError
from fastdoopy.jobs.align.records import NOT_PRIMARY, PROPER, UNMAPPED, Records, read_records
from fastdoopy.runtime import processes

_SAMTOOLS = "import pysam, sys; getattr(pysam, sys.argv[1])(*sys.argv[2:], catch_stdout=False)"


class Converted(NamedTuple):
    """This holds a mapper's header, and the counts of its primary records."""

    header: str
    primary: int
    mapped: int
    properly_paired: int


def convert(
    outputs: Sequence[Path], lengths: Mapping[str, int], read_group: Sequence[str], target: Path
) -> Converted:
    """Join a mapper's SAM or BAM files as one BAM file, and count its records.

    The file is not compressed, since pysam's zlib would take three times as long as libdeflate.
    """
    flags = [0] * 65536
    group = read_group[0].removeprefix("ID:") if read_group else None
    verbosity = pysam.set_verbosity(0)  # its complaints are in the exceptions too
    try:
        with ExitStack() as stack:
            sources = [stack.enter_context(_open(path, lengths)) for path in outputs]
            header = sources[0].header
            out = stack.enter_context(pysam.AlignmentFile(str(target), "wbu", header=header))
            write = out.write
            for record in itertools.chain(*(source.fetch(until_eof=True) for source in sources)):
                flags[record.flag] += 1
                if group:
                    record.set_tag("RG", group, "Z")
                write(record)
    except (OSError, ValueError) as error:
        raise JobError(f"its output cannot be read as SAM or BAM: {error}") from None
    finally:
        pysam.set_verbosity(verbosity)
    primary = {flag: count for flag, count in enumerate(flags) if count and not flag & NOT_PRIMARY}
    return Converted(
        _header_text(target),
        sum(primary.values()),
        sum(count for flag, count in primary.items() if not flag & UNMAPPED),
        sum(count for flag, count in primary.items() if flag & (PROPER | UNMAPPED) == PROPER),
    )


def _open(path: Path, lengths: Mapping[str, int]) -> pysam.AlignmentFile:
    with path.open("rb") as file:
        has_header = file.read(1) in (b"@", b"\x1f")
    if not has_header:
        path.write_bytes(as_text(references(lengths)) + path.read_bytes())
    return pysam.AlignmentFile(str(path), check_sq=False)


def _header_text(bam: Path) -> str:
    """Return the header as text. pysam would refuse a reference's name that is not UTF-8."""
    with gzip.open(bam) as file:
        return _read_header(file).rstrip(b"\0").decode(errors="surrogateescape")


def _read_header(file: gzip.GzipFile) -> bytes:
    """Read up to the first record, and return the header's text."""

    def number() -> int:
        return int.from_bytes(file.read(4), "little")

    number()  # the magic
    text = file.read(number())
    for _ in range(number()):
        file.read(number() + 4)  # a reference's name and length
    return text


def records(bam: Path, size: int) -> Iterator[Records]:
    """Yield the records of a BAM file, about `size` bytes at a time."""
    with gzip.open(bam) as file:
        _read_header(file)
        yield from read_records(file, size)


def as_text(header: Sequence[str]) -> bytes:
    """Return the lines of a header as they are in SAM."""
    return "".join(f"{line}\n" for line in header).encode(errors="surrogateescape")


def as_sam(output: Path) -> Path:
    """Return a mapper's output file if it is SAM, and otherwise a copy that is."""
    with output.open("rb") as file:
        if file.read(1) != b"\x1f":
            return output
    sam = output.with_name(f"{output.name}.sam")
    samtools(output.parent, "view", "-h", "--no-PG", "-o", str(sam), str(output))
    return sam


def references(lengths: Mapping[str, int]) -> list[str]:
    """Return the @SQ lines of a header."""
    return [f"@SQ\tSN:{name}\tLN:{length}" for name, length in lengths.items()]


def header_blocks(header: Sequence[str]) -> bytes:
    """Return the BGZF blocks that a BAM file with some lines of header starts with."""
    with processes.private_folder() as folder:
        (folder / "header.sam").write_bytes(as_text(header))
        with pysam.AlignmentFile(str(folder / "header.sam"), check_sq=False) as text:
            pysam.AlignmentFile(str(folder / "header.bam"), "wb", template=text).close()
        return (folder / "header.bam").read_bytes()[: -len(bgzf.END_MARKER)]


def samtools(folder: Path, *arguments: str) -> None:
    """Run pysam's samtools in another process, where it can be interrupted and run twice."""
    try:
        processes.run([sys.executable, "-c", _SAMTOOLS, *arguments], folder, timeout=math.inf)
    except processes.ProgramFailedError as error:
        raise JobError(f"samtools {arguments[0]}: {error}") from None
