"""Counts k-mers."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

from fastdoopy import storage
from fastdoopy.engines import RunOptions, run
from fastdoopy.jobs.kmers import table
from fastdoopy.jobs.kmers.job import KmerCounts, KmerJob
from fastdoopy.jobs.kmers.memory import within_memory
from fastdoopy.jobs.kmers.spectrum import spectrum_output
from fastdoopy.runtime.parallel import ordered_map, thread_count
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.tables import table_output

if TYPE_CHECKING:
    import pyarrow

PARQUET_MEMORY = 80 << 20


@dataclass(frozen=True)
class KmerSummary:
    """`spectrum` says how many k-mers have each count, whether or not they were written."""

    written: int
    spectrum: dict[int, int]

    @property
    def distinct(self) -> int:
        return sum(self.spectrum.values())

    @property
    def total(self) -> int:
        return sum(count * kmers for count, kmers in self.spectrum.items())


def kmers(
    inputs: Paths,
    output: Path = storage.STANDARD_STREAM,
    *,
    k: int,
    strand: str = "canonical",
    min_count: int = 1,
    max_count: int | None = None,
    histogram: Path | None = None,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> KmerSummary:
    """Write the count of each k-mer, sorted by k-mer, as TSV or as Parquet.

    `strand` is "canonical" (the lesser of a k-mer and its reverse complement), "forward" or "both".
    Locally, the whole process stays within `memory`.
    """
    paths, job = storage.expand(inputs), KmerJob(k, strand, min_count, max_count)
    storage.check_distinct(output, histogram)
    spectrum: Counter[int] = Counter()
    written = 0

    def noted(found: KmerCounts) -> KmerCounts:
        nonlocal written
        spectrum.update(found.spectrum)
        written += len(found.counts) // 8
        return found

    with (
        table_output(output, force=force, inputs=paths) as writer,
        spectrum_output(histogram, k, force=force, inputs=paths) as write_spectrum,
    ):
        options = within_memory(job, options, PARQUET_MEMORY * writer.is_parquet)
        results = map(noted, run(job, paths, **options))
        if writer.is_parquet:
            schema = table.schema(k, strand)
            writer.start_parquet(schema, **table.parquet_options(schema))
            for found in results:
                writer.write_batch(table.as_arrow(found, schema))
        else:
            threads = thread_count(options.get("threads"))
            text = writer.start_text({"kmer": str, "count": int}, header=False)
            for part in ordered_map(
                lambda found: text.part(table.as_text(found, k, text.separators)), results, threads
            ):
                writer.write_part(part)
        summary = KmerSummary(written, dict(sorted(spectrum.items())))
        write_spectrum(summary.spectrum)
    return summary


def kmer_batches(
    inputs: Paths,
    *,
    k: int,
    strand: str = "canonical",
    min_count: int = 1,
    max_count: int | None = None,
    **options: Unpack[RunOptions],
) -> "pyarrow.RecordBatchReader":
    """The table of `kmers` as an Arrow stream."""
    import pyarrow

    job = KmerJob(k, strand, min_count, max_count)
    results = run(job, inputs, **within_memory(job, options, PARQUET_MEMORY))
    schema = table.schema(k, strand)
    return pyarrow.RecordBatchReader.from_batches(
        schema, (table.as_arrow(found, schema) for found in results)
    )
