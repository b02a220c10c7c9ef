"""Finds where patterns occur."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import TABLE_FORMATS
from fastdoopy.engines import RunOptions, run
from fastdoopy.errors import UsageError
from fastdoopy.jobs.search import patterns as pattern_sources
from fastdoopy.jobs.search.job import BED_FIELDS, FIELDS, CountHits, HitsAsArrow, HitsAsText, Query
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.tables import table_output

if TYPE_CHECKING:
    import pyarrow


Sequences = str | Iterable[str] | Mapping[str, str]


def search(
    inputs: Paths,
    output: Path = storage.STANDARD_STREAM,
    *,
    patterns: Path | None = None,
    sequences: Sequences = (),
    strand: str = "both",
    algorithm: str = "auto",
    counts: bool = False,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> None:
    """Write a row for every exact occurrence, ignoring case, as TSV, BED or Parquet.

    Give either `patterns`, a file, or `sequences`, which may be a mapping from their names.
    With `counts`, write a row for each pattern instead. `strand` is "both" or "forward", and
    `algorithm` is "auto" or "bxs".
    """
    paths = storage.expand(inputs)
    formats = TABLE_FORMATS if counts else (*TABLE_FORMATS, "bed")
    sources = paths + (storage.expand(patterns) if patterns else [])
    with table_output(output, force=force, inputs=sources, formats=formats) as writer:
        query = Query(_patterns(patterns, sequences, options), strand, algorithm)
        if counts:
            (totals,) = run(CountHits(query), paths, **options)
            names = [name.decode(errors="backslashreplace") for name in query.patterns.names]
            writer.write_table({"pattern": names, "count": totals}, header=True)
        elif writer.is_parquet:
            writer.start_parquet(HitsAsArrow.schema())
            for batch in run(HitsAsArrow(query), paths, **options):
                writer.write_batch(batch)
        else:
            table = writer.start_text(BED_FIELDS if writer.format == "bed" else FIELDS, header=True)
            for part in run(HitsAsText(query, table), paths, **options):
                writer.write_part(part)


def search_batches(
    inputs: Paths,
    *,
    patterns: Path | None = None,
    sequences: Sequences = (),
    strand: str = "both",
    algorithm: str = "auto",
    **options: Unpack[RunOptions],
) -> "pyarrow.RecordBatchReader":
    """The hits of `search` as an Arrow stream."""
    import pyarrow

    job = HitsAsArrow(Query(_patterns(patterns, sequences, options), strand, algorithm))
    return pyarrow.RecordBatchReader.from_batches(job.schema(), run(job, inputs, **options))


def _patterns(
    file: Path | None, sequences: Sequences, options: RunOptions
) -> pattern_sources.Patterns:
    if bool(file) == bool(sequences):
        raise UsageError("give either a file of patterns, or the sequences themselves")
    if file:
        return pattern_sources.read(storage.expand_one(file), Codecs(options.get("codecs", ())))
    return pattern_sources.given([sequences] if isinstance(sequences, str) else sequences)
