"""Counts the letters of a read set, without decoding the blocks of an archive that say them."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from fastdoopy.containers import Archive
from fastdoopy.containers.uc.entry import BlockEntry
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import OpenSample, Request
from fastdoopy.records.batch import Batch, Batches
from fastdoopy.records.counts import Counts
from fastdoopy.runtime.progress import Gauge

Result = TypeVar("Result")

_LETTERS = frozenset({"bases", "qualities"})


def map_counts(
    reads: ReadSet, function: Callable[[Batch, Counts], Result], threads: int, gauge: Gauge
) -> Iterator[Result]:
    """Apply a function to each member's batches, which may have no columns, and to their counts.

    A long FASTA record comes in pieces, with no overlap.
    """
    for sample in reads.parts():
        with reads.open(sample) as opened:
            for results in gauge.following(_map(opened, function, threads), opened.containers):
                yield from results


def _map(
    opened: OpenSample, function: Callable[[Batch, Counts], Result], threads: int
) -> Iterator[list[Result]]:
    def on_decoded(batches: Batches) -> list[Result]:
        return [function(batch, Counts.of(batch)) for batch in batches]

    archive = opened.containers[0]
    if not isinstance(archive, Archive) or archive.member_count != opened.member_count:
        return opened.map(on_decoded, Request(_LETTERS, 0, threads))
    first, stop = opened.record_range()

    def on_block(entry: BlockEntry) -> list[Result]:
        bare = entry.extent.batch(None, None, None)
        is_wanted_whole = bare.select(first, stop).rows == bare.rows
        if is_wanted_whole and (stored := archive.block_counts(entry)):
            return list(map(function, opened.labelled((bare,) * len(stored)), stored))
        batches = archive.block_batches(entry, _LETTERS)
        return on_decoded(opened.labelled(tuple(batch.select(first, stop) for batch in batches)))

    return archive.map_entries(on_block, threads, first, stop)
