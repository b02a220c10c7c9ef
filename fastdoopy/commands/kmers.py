"""Count k-mers, and write them in order.

Example: fastdoopy kmers sample.uc -k 21 -o kmers.parquet --histogram spectrum.png
"""

import functools
import logging
from collections import Counter
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, NamedTuple, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import promise_of
from fastdoopy.commands._shared import InputReads
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Choice, Force, Number, Output
from fastdoopy.engines import Engine, LocalEngine, RunOptions, choose_engine
from fastdoopy.engines.table_output import TableJob, long_table
from fastdoopy.errors import UsageError
from fastdoopy.jobs.kmers import table
from fastdoopy.jobs.kmers.job import (
    LARGEST_COUNT,
    LARGEST_K,
    STRANDS,
    KmerJob,
    count_limits,
    local_prefix_bits_for,
    prefix_bits_for,
)
from fastdoopy.jobs.kmers.memory import within_memory
from fastdoopy.jobs.kmers.spectrum import spectrum_output
from fastdoopy.reading.read_set import Reads, ReadSet
from fastdoopy.storage import Path

if TYPE_CHECKING:
    import pyarrow

PARQUET_MEMORY = 80 << 20

_GROWTH = 32  # each stored byte holds some bases, and each of those can start a row of the table

log = logging.getLogger(__name__)


class KmerOptions(RunOptions, total=False):
    """`kmers` and `kmer_batches` take these keywords."""

    k: Annotated[int, Number("The length of a k-mer.", most=LARGEST_K, default=25, is_common=True)]
    strand: Annotated[
        str,
        Choice(
            "Count a k-mer and its reverse complement as one, only as written, or each.",
            STRANDS,
            default="canonical",
        ),
    ]
    min_count: Annotated[
        int,
        Number(
            "Write only the k-mers with at least this count.", least=0, default=1, is_common=True
        ),
    ]
    max_count: Annotated[int | None, Number("Write only the k-mers with at most this count.")]


class KmerSummary(NamedTuple):
    """This is the summary that `kmers` returns."""

    written: int
    """How many k-mers are in the table."""
    spectrum: dict[int, int]
    """How many k-mers have each count, whether or not they were written."""

    @property
    def distinct(self) -> int:
        """This many different k-mers were found."""
        return sum(self.spectrum.values())

    @property
    def total(self) -> int:
        """This many k-mers were found, with each taken as often as it occurs."""
        return sum(count * kmers for count, kmers in self.spectrum.items())


@checked
def kmers(
    inputs: InputReads,
    output: Annotated[
        Path | None,
        Output("A table.  [default: standard output, or none with --histogram]", short="o"),
    ] = None,
    *,
    histogram: Annotated[
        Path | None,
        Output("Write how many k-mers have each count, as a table or a picture.", metavar="FILE"),
    ] = None,
    force: Force = False,
    **options: Unpack[KmerOptions],
) -> KmerSummary:
    """Write the count of each k-mer, sorted by k-mer. Locally, the process stays within `memory`.

    >>> fastdoopy.kmers("sample.uc", "kmers.tsv", k=21).distinct

    Args:
        inputs: These are paths, folders and globs, or a reader from `open`.
        output: The table is TSV, or of the format that its name promises. By default it goes to
            standard output or, if there is a `histogram`, is not written.
        histogram: This table or picture shows how many k-mers have each count.
        options: `strand` is "canonical" (the lesser of a k-mer and its reverse complement),
            "forward" or "both".

    Returns:
        The spectrum, and the number of k-mers written.

    Raises:
        UsageError: An argument is wrong, or `memory` is too small.
    """
    k, strand, min_count = options["k"], options["strand"], options["min_count"]
    check_options(output, histogram, min_count, options.get("max_count"))
    if output is None and histogram is None:
        output = storage.STANDARD_STREAM
    if output is None:
        min_count = LARGEST_COUNT  # so that the job gives only spectra
    reads = ReadSet.of(inputs, codecs=Codecs.of(options))
    paths, progress = reads.paths, options.get("progress")
    storage.check_distinct(output, histogram)
    is_parquet = promise_of(storage.as_text(output or "").rstrip("/")).format == "parquet"
    job, engine = _job_and_engine(reads, min_count, PARQUET_MEMORY if is_parquet else 0, options)
    spectrum = Counter[int]()

    with ExitStack() as stack:
        counts = write_spectrum = None
        if output is not None:
            counts = stack.enter_context(
                long_table(output, engine, force=force, inputs=paths, growth=_GROWTH)
            )
        if histogram is not None:
            write_spectrum = stack.enter_context(spectrum_output(histogram, k, force, paths))
        if counts:
            fill = functools.partial(table.fill, k, strand)
            counts.write(TableJob(job, reads, progress, fill, spectrum.update))
        else:
            for found in engine.run(job, reads, progress):
                spectrum.update(found.spectrum)
        written = sum(kmers for count, kmers in spectrum.items() if job.keeps(count))
        summary = KmerSummary(written, dict(sorted(spectrum.items())))
        if write_spectrum:
            write_spectrum(summary.spectrum)
    if output not in (None, storage.STANDARD_STREAM):
        kept = f"{summary.written:,} of {summary.distinct:,} distinct {k}-mers"
        log.info("%s: %s; %s in all", output, kept, f"{summary.total:,}")
    return summary


def check_options(
    output: Path | None, histogram: Path | None, min_count: int, max_count: int | None
) -> None:
    """Raise UsageError if the limits on the count keep nothing, or have no table to act on."""
    has_limits = min_count > 1 or max_count is not None
    if has_limits and output is None and histogram is not None:
        raise UsageError("limits on the count are for the table of k-mers; give it an output")
    count_limits(min_count, max_count)


def _job_and_engine(
    reads: ReadSet, min_count: int, output_memory: int, options: KmerOptions
) -> tuple[KmerJob, Engine]:
    """Fit the job to its input on a cluster, or the engine to the memory on this machine."""
    is_local = isinstance(choose_engine(options), LocalEngine)
    job = KmerJob(
        options["k"],
        options["strand"],
        min_count,
        options.get("max_count"),
        prefix_bits=local_prefix_bits_for(reads, options["k"])
        if is_local
        else prefix_bits_for(reads),
    )
    return job, choose_engine(within_memory(job, options, output_memory))


@checked
def kmer_batches(inputs: Reads, **options: Unpack[KmerOptions]) -> "pyarrow.RecordBatchReader":
    """Return the table as an Arrow stream. The arguments and errors are those of `kmers`."""
    import pyarrow

    reads = ReadSet.of(inputs, codecs=Codecs.of(options))
    job, engine = _job_and_engine(reads, options["min_count"], PARQUET_MEMORY, options)
    results = engine.run(job, reads, options.get("progress"))
    schema = table.schema(options["k"], options["strand"])
    batches = (table.as_arrow(found, schema) for found in results)
    return pyarrow.RecordBatchReader.from_batches(schema, batches)


main = kmers
