"""Counts k-mers."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple, Unpack

from fastdoopy import storage
from fastdoopy.engines import RunOptions, run
from fastdoopy.errors import UsageError
from fastdoopy.jobs.kmers import table
from fastdoopy.jobs.kmers.job import LARGEST_COUNT, KmerCounts, KmerJob
from fastdoopy.jobs.kmers.memory import within_memory
from fastdoopy.jobs.kmers.spectrum import spectrum_output
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.tables import table_output

if TYPE_CHECKING:
    import pyarrow

PARQUET_MEMORY = 80 << 20


class KmerSummary(NamedTuple):
    """What `kmers` found."""

    written: int
    """How many k-mers are in the table."""
    spectrum: dict[int, int]
    """How many k-mers have each count, whether or not they were written."""

    @property
    def distinct(self) -> int:
        """The number of different k-mers."""
        return sum(self.spectrum.values())

    @property
    def total(self) -> int:
        """The number of k-mers, each taken as often as it occurs."""
        return sum(count * kmers for count, kmers in self.spectrum.items())


def kmers(
    inputs: Paths,
    output: Path | None = None,
    *,
    k: int,
    strand: str = "canonical",
    min_count: int = 1,
    max_count: int | None = None,
    histogram: Path | None = None,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> KmerSummary:
    """Write the count of each k-mer, sorted by k-mer. Locally, the process stays within `memory`.

    Args:
        inputs: The sequences to count in.
        output: The table, as TSV or in the format that its name promises. By default it goes to
            standard output or, if there is a `histogram`, is not written.
        k: The length of a k-mer, from 1 to 64.
        strand: "canonical" (the lesser of a k-mer and its reverse complement), "forward" or "both".
        min_count: Rarer k-mers are left out of the table.
        max_count: Commoner k-mers are left out of the table.
        histogram: A table or a picture of how many k-mers have each count.
        force: Whether to replace outputs that exist.

    Returns:
        The spectrum, and the number of k-mers written.

    Raises:
        UsageError: An argument is wrong, or `memory` is too small.
    """
    if output is None and histogram is None:
        output = storage.STANDARD_STREAM
    if output is None:
        if min_count > 1 or max_count is not None:
            raise UsageError("limits on the count are for the table of k-mers; give it an output")
        min_count = LARGEST_COUNT  # so that the job gives only spectra
    paths, job = storage.expand(inputs), KmerJob(k, strand, min_count, max_count)
    storage.check_distinct(output, histogram)
    spectrum = Counter[int]()

    with ExitStack() as stack:
        writer = write_spectrum = None
        if output is not None:
            writer = stack.enter_context(table_output(output, force=force, inputs=paths))
        if histogram is not None:
            write_spectrum = stack.enter_context(spectrum_output(histogram, k, force, paths))
        options = within_memory(job, options, PARQUET_MEMORY if writer and writer.is_parquet else 0)
        results = _adding_spectra(run(job, paths, **options), spectrum)
        if writer:
            table.write(results, writer, k, strand, options.get("threads"))
        else:
            for _ in results:
                pass
        written = sum(kmers for count, kmers in spectrum.items() if job.keeps(count))
        summary = KmerSummary(written, dict(sorted(spectrum.items())))
        if write_spectrum:
            write_spectrum(summary.spectrum)
    return summary


def _adding_spectra(results: Iterable[KmerCounts], total: Counter[int]) -> Iterator[KmerCounts]:
    for found in results:
        total.update(found.spectrum)
        yield found


def kmer_batches(
    inputs: Paths,
    *,
    k: int,
    strand: str = "canonical",
    min_count: int = 1,
    max_count: int | None = None,
    **options: Unpack[RunOptions],
) -> "pyarrow.RecordBatchReader":
    """Return the table as an Arrow stream. The arguments and errors are those of `kmers`."""
    import pyarrow

    job = KmerJob(k, strand, min_count, max_count)
    results = run(job, inputs, **within_memory(job, options, PARQUET_MEMORY))
    schema = table.schema(k, strand)
    return pyarrow.RecordBatchReader.from_batches(
        schema, (table.as_arrow(found, schema) for found in results)
    )
