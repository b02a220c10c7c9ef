"""The one path from an input to its batches, for local threads."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from fastdoopy.containers import Archive, Container
from fastdoopy.containers.base import Result
from fastdoopy.records.batch import Batch
from fastdoopy.records.pieces import arranged, divided
from fastdoopy.runtime.parallel import ordered_map

MOST_BASES = 8 << 20  # that a job gets at once from a large block, as its memory follows this


def map_batches(
    function: Callable[[Batch], Result],
    container: Container,
    source: int,
    columns: frozenset[str],
    overlap: int | None,
    threads: int,
) -> Iterator[Result]:
    """`function` of each batch of input number `source`, in order."""

    def apply(batch: Batch) -> Result:
        return function(replace(batch, source=source) if source else batch)

    is_coarse = (
        isinstance(container, Archive) and container.index.summary.block_size > 2 * MOST_BASES
    )
    if not is_coarse and (overlap == 0 or container.format == "fastq"):
        return container.map(apply, columns, threads)
    # Pieces are extended between two parallel steps, so that no block is decoded twice.
    batches = container.map(lambda batch: batch, columns, threads)
    if is_coarse:
        batches = (part for batch in batches for part in divided(batch, MOST_BASES))
    return ordered_map(apply, arranged(batches, overlap), threads)
