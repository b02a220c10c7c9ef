"""Chooses how many reads a chunk has, from the reads and the reference alone.

Some mappers' results follow the chunks, so these must not depend on the engine or the threads.
"""

import itertools
import math
from collections.abc import Iterator

from fastdoopy.containers import Archive
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import OpenSample, Sample

FEWEST_READS, MOST_READS = 50_000, 4_000_000
REFERENCE_BASES_PER_READ = 500  # so that loading the index is a small part of the work
MANY_CHUNKS = 10_000
LONG_READ = 400  # bases; a chunk has fewer reads if they are longer than this


def usual_reads(reference_size: int, reads: int) -> int:
    """Return the number of short reads or pairs in a chunk, when there are `reads` in all."""
    wanted = max(reference_size // REFERENCE_BASES_PER_READ, reads // MANY_CHUNKS)
    return min(MOST_READS, max(FEWEST_READS, wanted // FEWEST_READS * FEWEST_READS))


def usual_ranges(reads: ReadSet, sample: Sample, count: int, usual: int) -> list[tuple[int, int]]:
    """Divide a sample into ranges of up to the `usual` number of reads, or of fewer long ones.

    The ranges are even, since bwa could not estimate insert sizes from a few pairs left over.
    """
    with reads.open(sample) as opened:

        def divided(first: int, stop: int) -> Iterator[tuple[int, int]]:
            parts = min(stop - first, math.ceil(_bases(opened, first, stop) / (LONG_READ * usual)))
            if parts <= 1:
                yield first, stop
                return
            for part in _evenly(first, stop, parts):  # again, since lengths may vary along a file
                yield from divided(*part)

        ranges = _evenly(0, count, math.ceil(count / usual)) if count else ()
        return [part for each in ranges for part in divided(*each)]


def _evenly(first: int, stop: int, parts: int) -> Iterator[tuple[int, int]]:
    return itertools.pairwise(first + (stop - first) * part // parts for part in range(parts + 1))


def _bases(opened: OpenSample, first: int, stop: int) -> float:
    """Estimate the bases in a range of reads, or of first mates, from their archive's index."""
    archive, sample = opened.containers[0], opened.sample
    assert isinstance(archive, Archive)
    member = sample.members[0] if sample.members and len(sample.paths) == 1 else 0
    if opened.member_count > 1:  # their blocks depend on whether they were staged together
        size = archive.text_sizes[member] * (stop - first) / archive.count_records(1)
    else:
        before, through = (_text_before(archive, member, sample.first + at) for at in (first, stop))
        size = through - before
    return size / 2 if archive.format == "fastq" else size


def _text_before(archive: Archive, member: int, record: int) -> float:
    """Return where a record's text starts, as if all the records of its block were of one size."""
    for entry in archive.index.from_record(record):
        extent = entry.members[member].extent
        return extent.start + extent.size * (record - entry.first_record) / extent.rows
    return archive.text_sizes[member]
