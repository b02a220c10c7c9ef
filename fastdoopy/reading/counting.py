"""Counts the letters of a read set, without decoding the blocks of an archive that store counts."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from fastdoopy.containers import Archive
from fastdoopy.containers.uc.entry import BlockEntry
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import OpenSample, Request
from fastdoopy.records.batch import Batch, Batches
from fastdoopy.runtime.progress import Gauge

if TYPE_CHECKING:
    from fastdoopy.records.counts import Counts

Result = TypeVar("Result")


class Counting(NamedTuple, Generic[Result]):
    """A counting has two ways to one result for a batch: from its letters, or their counts."""

    columns: frozenset[str]
    of_letters: Callable[[Batch], Result]
    """This gets a batch with those columns."""
    of_counts: Callable[[Batch, "Counts"], Result]
    """This gets a batch without any columns, and the counts that its block stores."""


def map_counts(
    reads: ReadSet, counting: Counting[Result], threads: int, gauge: Gauge
) -> Iterator[Result]:
    """Yield a result for each batch of each member, from stored counts wherever there are any.

    A long FASTA record comes in pieces, with no overlap.
    """
    for sample in reads.parts():
        with reads.open(sample) as opened:
            for results in gauge.following(_map(opened, counting, threads), opened.containers):
                yield from results


def _map(opened: OpenSample, counting: Counting[Result], threads: int) -> Iterator[list[Result]]:
    def on_decoded(batches: Batches) -> list[Result]:
        return list(map(counting.of_letters, batches))

    archive = opened.containers[0]
    if not isinstance(archive, Archive) or archive.member_count != opened.member_count:
        return opened.map(on_decoded, Request(counting.columns, 0, threads))
    first, stop = opened.record_range()

    def on_block(entry: BlockEntry) -> list[Result]:
        bare = entry.extent.batch(None, None, None)
        is_wanted_whole = bare.select(first, stop).rows == bare.rows
        if is_wanted_whole and (stored := archive.block_counts(entry)):
            return list(map(counting.of_counts, opened.labelled((bare,) * len(stored)), stored))
        batches = archive.block_batches(entry, counting.columns)
        return on_decoded(opened.labelled(tuple(batch.select(first, stop) for batch in batches)))

    return archive.map_entries(on_block, threads, first, stop)
