"""The one path from an input to its batches, for local threads."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from fastdoopy.containers import Container
from fastdoopy.containers.base import Result
from fastdoopy.parallel import ordered_map
from fastdoopy.records.batch import Batch
from fastdoopy.records.pieces import arranged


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

    if overlap != 0 and container.format == "fasta":
        # Pieces are extended between two parallel steps, so that no block is decoded twice.
        batches = container.map(lambda batch: batch, columns, threads)
        return ordered_map(apply, arranged(batches, overlap), threads)
    return container.map(apply, columns, threads)
