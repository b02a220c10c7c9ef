"""Stores the records of a mapped chunk, with all that merging must know of them.

A chunk's file has BGZF blocks, the bounds of its segments, a sample of its records' ranks, the
mapper's @SQ lines, its `Footer` as JSON, and the size of that. The blocks can follow any header
that lists the same references, so an unsorted output compresses nothing again.
"""

import itertools
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastdoopy import storage
from fastdoopy.errors import blaming
from fastdoopy.jobs.align import bam, keys
from fastdoopy.jobs.align.records import RANK, Offsets, Ranks, Records
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File

VERSION = 2  # of this layout, which is a part of each file's name
LEVEL = 4  # libdeflate's
SEGMENT_SIZE = 8 << 20
LEAST_SPACING, MOST_RANKS = 16 << 10, 2048  # of the sample
_COPY_SIZE = 4 << 20


class Footer(NamedTuple):
    """The footer describes a chunk's file, and is all that the submitter reads of most."""

    header: str
    """These are the mapper's lines, but for @SQ."""
    references: str
    """This is a checksum of its @SQ lines."""
    references_size: int
    """Those lines take this many bytes."""
    mapped: int
    properly_paired: int
    stored_size: int
    """The blocks take this many bytes."""
    size: int
    """The records take this many bytes before they are compressed."""
    segments: int
    """A segment is some blocks that hold whole records, and is the least that a task reads."""
    ranks: int
    """The sample, from which a sort chooses its partitions, has this many ranks."""
    spacing: int
    """The sample has a rank for every so many bytes of records."""

    @property
    def sample_offset(self) -> int:
        """The sample starts here, after two 64-bit offsets for each bound of a segment."""
        return self.stored_size + 16 * (self.segments + 1)


def store(
    converted: bam.Converted, source: Path, path: str, inputs: Sequence[str], threads: int
) -> None:
    """Write a chunk's file from the uncompressed BAM file that `bam.convert` made."""
    spacing = max(LEAST_SPACING, source.stat().st_size // MOST_RANKS)
    bounds, samples = [(0, 0)], []

    def compress(records: Records) -> tuple[Records, bytes]:
        return records, records.compress(LEVEL)[0]

    with storage.create(path, force=True, inputs=inputs, durable=True) as sink:
        for records, blocks in ordered_map(compress, bam.records(source, SEGMENT_SIZE), threads):
            stored_size, size = bounds[-1]
            sink.write(blocks)
            samples.append(records.sample(size + records.offsets[:-1], spacing).tobytes())
            bounds.append((stored_size + len(blocks), size + len(records.data)))
        lines, sample = converted.header.split("\n"), b"".join(samples)
        references = bam.as_text([line for line in lines if line.startswith("@SQ")])
        footer = Footer(
            "\n".join(line for line in lines if not line.startswith("@SQ")),
            keys.key_of(references),
            len(references),
            converted.mapped,
            converted.properly_paired,
            *bounds[-1],
            segments=len(bounds) - 1,
            ranks=len(sample) // RANK.itemsize,
            spacing=spacing,
        )
        text = json.dumps(footer).encode()
        table = np.array(bounds, np.int64).tobytes()
        sink.write(b"".join([table, sample, references, text, len(text).to_bytes(8)]))


class ChunkFile(NamedTuple):
    """A chunk file is a mapped chunk, and its place among the others."""

    path: str
    footer: Footer
    origin: int
    """The records of the earlier chunks take this many bytes."""

    def references(self) -> list[str]:
        """Return the mapper's @SQ lines."""
        footer = self.footer
        text = self._read(
            footer.sample_offset + RANK.itemsize * footer.ranks, footer.references_size
        )
        return str(text, errors="surrogateescape").split("\n")[:-1]

    def sample(self, spacing: int) -> Ranks:
        """Return the rank of a record near each multiple of `spacing` in the unsorted output."""
        footer = self.footer
        wanted = np.arange(-self.origin % spacing, footer.size, spacing) // footer.spacing
        stored = self._read(
            footer.sample_offset, RANK.itemsize * footer.ranks if len(wanted) else 0
        )
        pairs = np.frombuffer(stored, ">u8").reshape(-1, 2)[wanted]
        pairs[:, 1] += self.origin
        return pairs.view(RANK).ravel()

    def _read(self, offset: int, size: int) -> memoryview:
        with closing(storage.open_file(self.path)) as file:
            return file.read(offset, size)


def in_order(paths: Sequence[str], threads: int) -> list[ChunkFile]:
    """Read the footers of the files of consecutive chunks."""
    files, origin = [], 0
    for path, footer in zip(paths, ordered_map(_read_footer, paths, threads), strict=True):
        files.append(ChunkFile(path, footer, origin))
        origin += footer.size
    return files


def _read_footer(path: str) -> Footer:
    with closing(storage.open_file(path)) as file:
        size = int.from_bytes(file.read(file.size - 8, 8))
        return Footer(*json.loads(bytes(file.read(file.size - 8 - size, size))))


class Segments(NamedTuple):
    """These are the segments of a chunk's file from `first` up to `stop`."""

    path: str
    origin: int
    table_offset: int
    first: int
    stop: int

    def blocks(self) -> Iterator[Bytes]:
        """Yield their stored bytes."""
        with closing(storage.open_file(self.path)) as file:
            bounds = self._bounds(file)
            yield from file.chunks(_COPY_SIZE, bounds[0][0], bounds[-1][0])

    def records(self, size: int) -> Iterator[tuple[Records, Offsets]]:
        """Yield about `size` bytes of records at a time, with their offsets in the whole output."""
        with closing(storage.open_file(self.path)) as file:
            *starts, last = self._bounds(file)
            bounds = [*starts[:: max(1, size // SEGMENT_SIZE)], last]
            for (start, offset), (end, _) in itertools.pairwise(bounds):
                with blaming(self.path, f"the records from byte {start:,}"):
                    records = Records.decompress(file.read(start, end - start))
                yield records, self.origin + offset + records.offsets[:-1]

    def _bounds(self, file: File) -> list[list[int]]:
        table = file.read(self.table_offset + 16 * self.first, 16 * (self.stop - self.first + 1))
        bounds: list[list[int]] = np.frombuffer(table, np.int64).reshape(-1, 2).tolist()
        return bounds


def divide(files: Sequence[ChunkFile], size: int) -> Iterator[tuple[list[Segments], int]]:
    """Yield runs of segments that take about `size` stored bytes or more, each with its size."""
    run: list[Segments] = []
    filled = 0
    for path, footer, origin in files:
        first = 0
        while first < footer.segments:
            mean_size = footer.stored_size // footer.segments
            stop = min(footer.segments, first + math.ceil((size - filled) / mean_size))
            run.append(Segments(path, origin, footer.stored_size, first, stop))
            first, filled = stop, filled + mean_size * (stop - first)
            if filled >= size:
                yield run, filled
                run, filled = [], 0
    if run:
        yield run, filled
