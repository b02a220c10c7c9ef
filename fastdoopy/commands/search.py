"""Find every occurrence of some patterns, which may have IUPAC codes.

Example: fastdoopy search sample.uc -p GTGYCAGCMGCCGCGGTAA -o hits.bed
"""

from typing import TYPE_CHECKING, Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import TABLE_FORMATS
from fastdoopy.commands._shared import InputReads
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Choice, Flag, Force, Input, Output, Words
from fastdoopy.engines import RunOptions, run_job
from fastdoopy.jobs.search.job import BED_FIELDS, FIELDS, CountHits, HitsAsArrow, HitsAsText, Query
from fastdoopy.jobs.search.patterns import Sequences, gather_patterns, pattern_files
from fastdoopy.reading.read_set import Reads, ReadSet
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.tables import table_output

if TYPE_CHECKING:
    import pyarrow


class SearchOptions(RunOptions, total=False):
    """`search` and `search_batches` take these keywords."""

    patterns: Annotated[
        Paths | None,
        Input("FASTA, FASTQ, a list or a table; repeat it.", metavar="FILE", many=True),
    ]
    sequences: Annotated[
        Sequences,
        Words(
            "A pattern; repeat it, or use commas.",
            key="pattern",
            short="p",
            metavar="SEQ",
            many=True,
        ),
    ]
    strand: Annotated[str, Choice("Where to look.", ("both", "forward"), default="both")]
    literal: Annotated[bool, Flag("Match letter for letter, with no IUPAC codes.", default=False)]
    algorithm: Annotated[str, Choice("How to look.", ("auto", "bxs"), default="auto")]


@checked
def search(
    inputs: InputReads,
    output: Annotated[
        Path, Output("A table, or a .bed file.", short="o")
    ] = storage.STANDARD_STREAM,
    *,
    counts: Annotated[bool, Flag("Write one row for each pattern, not for each hit.")] = False,
    force: Force = False,
    **options: Unpack[SearchOptions],
) -> None:
    """Write a row for every occurrence of some patterns.

    Case is ignored, U is T, and an IUPAC code matches each letter whose bases it covers. Proteins
    match letter for letter.

    >>> fastdoopy.search("sample.uc", "hits.bed", sequences={"EcoRI": "GAATTC"})

    Args:
        inputs: These are paths, folders and globs, or a reader from `open`.
        output: The table is TSV, or of the format that its name promises, which may be BED.
        counts: There is a row for each pattern instead, with its number of hits.
        options: `patterns` are files of patterns. `sequences` are more, or a mapping from their
            names to them.

    Raises:
        UsageError: An argument is wrong, or there is no pattern.
        FormatError: An input or a file of patterns cannot be read as one.
    """
    reads = ReadSet.of(inputs, codecs=Codecs.of(options))
    files = pattern_files(options.get("patterns"), reads.paths)
    formats = TABLE_FORMATS if counts else (*TABLE_FORMATS, "bed")
    with table_output(output, force=force, inputs=reads.paths + files, formats=formats) as writer:
        query = _query(files, reads, options)
        if counts:
            (totals,) = run_job(CountHits(query), reads, options)
            names = [name.decode(errors="surrogateescape") for name in query.patterns.names]
            writer.write_table({"pattern": names, "count": totals}, header=True)
        elif writer.is_parquet:
            job = HitsAsArrow(query)
            writer.start_parquet(job.schema)
            for batch in run_job(job, reads, options):
                writer.write_batch(batch)
        else:
            table = writer.start_text(BED_FIELDS if writer.format == "bed" else FIELDS, header=True)
            for part in run_job(HitsAsText(query, table), reads, options):
                writer.write_part(part)


@checked
def search_batches(inputs: Reads, **options: Unpack[SearchOptions]) -> "pyarrow.RecordBatchReader":
    """Return the hits as an Arrow stream. The arguments and errors are those of `search`."""
    import pyarrow

    reads = ReadSet.of(inputs, codecs=Codecs.of(options))
    job = HitsAsArrow(_query(pattern_files(options.get("patterns"), reads.paths), reads, options))
    return pyarrow.RecordBatchReader.from_batches(job.schema, run_job(job, reads, options))


def _query(files: list[str], reads: ReadSet, options: SearchOptions) -> Query:
    literal = options["literal"]
    patterns = gather_patterns(files, options.get("sequences", ()), literal, reads.files.codecs)
    return Query(patterns, options["strand"], literal, options["algorithm"])


main = search
