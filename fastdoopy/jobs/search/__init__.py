"""Finds where patterns occur."""

from typing import TYPE_CHECKING, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import TABLE_FORMATS
from fastdoopy.engines import RunOptions, run
from fastdoopy.jobs.search.job import BED_FIELDS, FIELDS, CountHits, HitsAsArrow, HitsAsText, Query
from fastdoopy.jobs.search.patterns import Sequences, gather_patterns, pattern_files
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.tables import table_output

if TYPE_CHECKING:
    import pyarrow


def search(
    inputs: Paths,
    output: Path = storage.STANDARD_STREAM,
    *,
    patterns: Paths | None = None,
    sequences: Sequences = (),
    strand: str = "both",
    literal: bool = False,
    algorithm: str = "auto",
    counts: bool = False,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> None:
    """Write a row for every occurrence of some patterns.

    Case is ignored, U is T, and an IUPAC code matches each letter whose bases it covers. Proteins
    match letter for letter.

    Args:
        inputs: The sequences to search in.
        output: The table, as TSV or in the format that its name promises, which may be BED.
        patterns: Files of patterns: FASTA, FASTQ, a list or a table.
        sequences: More patterns, or a mapping from their names to them.
        strand: "both" or "forward".
        literal: Whether every letter matches only itself.
        algorithm: "auto" or "bxs".
        counts: Whether to write a row for each pattern, with its number of hits, instead.
        force: Whether to replace an output that exists.

    Raises:
        UsageError: An argument is wrong, or there is no pattern.
        FormatError: An input or a file of patterns cannot be read as one.
    """
    paths = storage.expand(inputs)
    files = pattern_files(patterns, paths)
    formats = TABLE_FORMATS if counts else (*TABLE_FORMATS, "bed")
    with table_output(output, force=force, inputs=paths + files, formats=formats) as writer:
        wanted = gather_patterns(files, sequences, literal, Codecs(options.get("codecs", ())))
        query = Query(wanted, strand, literal, algorithm)
        if counts:
            (totals,) = run(CountHits(query), paths, **options)
            names = [name.decode(errors="surrogateescape") for name in wanted.names]
            writer.write_table({"pattern": names, "count": totals}, header=True)
        elif writer.is_parquet:
            job = HitsAsArrow(query)
            writer.start_parquet(job.schema)
            for batch in run(job, paths, **options):
                writer.write_batch(batch)
        else:
            table = writer.start_text(BED_FIELDS if writer.format == "bed" else FIELDS, header=True)
            for part in run(HitsAsText(query, table), paths, **options):
                writer.write_part(part)


def search_batches(
    inputs: Paths,
    *,
    patterns: Paths | None = None,
    sequences: Sequences = (),
    strand: str = "both",
    literal: bool = False,
    algorithm: str = "auto",
    **options: Unpack[RunOptions],
) -> "pyarrow.RecordBatchReader":
    """Return the hits as an Arrow stream. The arguments and errors are those of `search`."""
    import pyarrow

    paths = storage.expand(inputs)
    files = pattern_files(patterns, paths)
    wanted = gather_patterns(files, sequences, literal, Codecs(options.get("codecs", ())))
    job = HitsAsArrow(Query(wanted, strand, literal, algorithm))
    return pyarrow.RecordBatchReader.from_batches(job.schema, run(job, paths, **options))
