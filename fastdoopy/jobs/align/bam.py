"""A mapper's output as BAM, and chunks of BAM as one file.

A chunk's file is the size of some JSON, that JSON (a `Converted`), and BGZF blocks of records. Such
blocks can follow any header that lists the same references, so merging compresses nothing again.
"""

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
        str(header),
        sum(primary.values()),
        sum(count for flag, count in primary.items() if not flag & UNMAPPED),
        sum(count for flag, count in primary.items() if flag & (PROPER | UNMAPPED) == PROPER),
    )


def _open(path: Path, lengths: Mapping[str, int]) -> pysam.AlignmentFile:
    with path.open("rb") as file:
        has_header = file.read(1) in (b"@", b"\x1f")
    if not has_header:
        header = references(lengths)
        path.write_bytes("".join(f"{line}\n" for line in header).encode() + path.read_bytes())
    return pysam.AlignmentFile(str(path), check_sq=False)


def references(lengths: Mapping[str, int]) -> list[str]:
    return [f"@SQ\tSN:{name}\tLN:{length}" for name, length in lengths.items()]


def store(converted: Converted, bam: Path, path: str, inputs: Sequence[str]) -> None:
    facts = json.dumps(converted).encode()
    with storage.create(path, force=True, inputs=inputs, durable=True) as sink:
        sink.write(len(facts).to_bytes(8) + facts)
        _copy_records(str(bam), _header_size(bam), sink, spared=len(bgzf.END_MARKER))


def _header_size(bam: Path) -> int:
    """htslib starts the records in a block of their own."""
    with pysam.AlignmentFile(str(bam), check_sq=False) as file:
        offset, within_block = divmod(file.tell(), 1 << 16)
    assert within_block == 0
    return offset


def _copy_records(path: str, start: int, sink: Sink, spared: int = 0) -> None:
    with closing(storage.open_file(path)) as file:
        for data in file.chunks(4 << 20, start, file.size - spared):
            sink.write(data)


def read_facts(path: str) -> tuple[Converted, int]:
    """Of a chunk's file, with the offset of its records."""
    with closing(storage.open_file(path)) as file:
        size = int.from_bytes(file.read(0, 8))
        return Converted(*json.loads(bytes(file.read(8, size)))), 8 + size


def merge(header: Sequence[str], chunks: Sequence[tuple[str, int]], sink: Sink) -> None:
    """`chunks` are paths, each with the offset of its records."""
    with processes.private_folder() as folder:
        parsed = pysam.AlignmentHeader.from_text("".join(f"{line}\n" for line in header))
        pysam.AlignmentFile(str(folder / "header.bam"), "wb", header=parsed).close()
        sink.write((folder / "header.bam").read_bytes()[: -len(bgzf.END_MARKER)])
    for path, offset in chunks:
        _copy_records(path, offset, sink)
    sink.write(bgzf.END_MARKER)


def samtools(folder: Path, *arguments: str) -> None:
    """In another process, since pysam's copy cannot be interrupted or run twice at once."""
    try:
        processes.run([sys.executable, "-c", _SAMTOOLS, *arguments], folder, timeout=math.inf)
    except processes.ProgramFailedError as error:
        raise JobError(f"samtools {arguments[0]}: {error}") from None
