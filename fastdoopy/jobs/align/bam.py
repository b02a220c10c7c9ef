"""Converts a mapper's output to BAM, and joins chunks of BAM into one file.

A chunk's file is the size of some JSON, that JSON (a `Converted`), and BGZF blocks of records. Such
blocks can follow any header that lists the same references, so merging compresses nothing again.
"""

import gzip
import itertools
import json
import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import pysam

from fastdoopy import storage
from fastdoopy.codecs import bgzf
from fastdoopy.errors import JobError
from fastdoopy.runtime import processes
from fastdoopy.storage import Sink

PROPER, UNMAPPED, NOT_PRIMARY = 0x2, 0x4, 0x900
LONGEST_FOR_BAI = 2**29 - 1
_FASTER: list[Any] = [b"level=4"]  # pysam wants bytes, though its stubs say str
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
    """Join a mapper's SAM or BAM files as one BAM file, and count its records."""
    flags = [0] * 65536
    group = read_group[0].removeprefix("ID:") if read_group else None
    verbosity = pysam.set_verbosity(0)  # its complaints are in the exceptions too
    try:
        with ExitStack() as stack:
            sources = [stack.enter_context(_open(path, lengths)) for path in outputs]
            header = sources[0].header
            out = stack.enter_context(
                pysam.AlignmentFile(str(target), "wb", header=header, format_options=_FASTER)
            )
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
        path.write_bytes(_as_text(references(lengths)) + path.read_bytes())
    return pysam.AlignmentFile(str(path), check_sq=False)


def _header_text(bam: Path) -> str:
    """Return the header as text. pysam would refuse a reference's name that is not UTF-8."""
    with gzip.open(bam) as file:
        size = int.from_bytes(file.read(8)[4:], "little")
        return file.read(size).rstrip(b"\0").decode(errors="surrogateescape")


def _as_text(header: Sequence[str]) -> bytes:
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


def store(converted: Converted, bam: Path, path: str, inputs: Sequence[str]) -> None:
    """Write a chunk's file from the BAM file that `convert` made."""
    facts = json.dumps(converted).encode()
    with storage.create(path, force=True, inputs=inputs, durable=True) as sink:
        sink.write(len(facts).to_bytes(8) + facts)
        _copy_records(str(bam), _header_size(bam), sink, spared=len(bgzf.END_MARKER))


def _header_size(bam: Path) -> int:
    """Return where the records start, which htslib does in a block of their own."""
    with pysam.AlignmentFile(str(bam), check_sq=False) as file:
        offset, within_block = divmod(file.tell(), 1 << 16)
    assert within_block == 0
    return offset


def _copy_records(path: str, start: int, sink: Sink, spared: int = 0) -> None:
    with closing(storage.open_file(path)) as file:
        for data in file.chunks(4 << 20, start, file.size - spared):
            sink.write(data)


def read_facts(path: str) -> tuple[Converted, int]:
    """Return what a chunk's file says of its records, and their offset."""
    with closing(storage.open_file(path)) as file:
        size = int.from_bytes(file.read(0, 8))
        return Converted(*json.loads(bytes(file.read(8, size)))), 8 + size


def merge(header: Sequence[str], chunks: Sequence[tuple[str, int]], sink: Sink) -> None:
    """Write BAM from the lines of a header, and chunks' files with their records' offsets."""
    with processes.private_folder() as folder:
        (folder / "header.sam").write_bytes(_as_text(header))
        with pysam.AlignmentFile(str(folder / "header.sam"), check_sq=False) as text:
            pysam.AlignmentFile(str(folder / "header.bam"), "wb", template=text).close()
        sink.write((folder / "header.bam").read_bytes()[: -len(bgzf.END_MARKER)])
    for path, offset in chunks:
        _copy_records(path, offset, sink)
    sink.write(bgzf.END_MARKER)


def samtools(folder: Path, *arguments: str) -> None:
    """Run pysam's samtools in another process, where it can be interrupted and run twice."""
    try:
        processes.run([sys.executable, "-c", _SAMTOOLS, *arguments], folder, timeout=math.inf)
    except processes.ProgramFailedError as error:
        raise JobError(f"samtools {arguments[0]}: {error}") from None
