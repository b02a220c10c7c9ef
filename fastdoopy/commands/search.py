"""Find patterns, exactly or not, and list their hits or reads.

Example: fastdoopy search sample.uc -p GTGYCAGCMGCCGCGGTAA -o hits.bed
"""

import functools
import logging
from typing import TYPE_CHECKING, Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import TABLE_FORMATS
from fastdoopy.commands._shared import InputReads, Interleaved
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Choice, Flag, Input, Number, Output, Words
from fastdoopy.engines import LocalEngine, RunOptions, choose_engine, run_job
from fastdoopy.engines.table_output import TableJob, long_table
from fastdoopy.errors import UsageError
from fastdoopy.jobs.search.job import CountHits, HitsAsArrow, listing_job
from fastdoopy.jobs.search.matcher import Tolerance
from fastdoopy.jobs.search.patterns import NO_PATTERN, Sequences, gather_patterns
from fastdoopy.jobs.search.query import Query, check_distance
from fastdoopy.reading.lists import list_paths
from fastdoopy.reading.naming import group_by_name
from fastdoopy.reading.read_set import Reads, ReadSet
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.sinks import SinkOptions
from fastdoopy.writing.tables import table_output

if TYPE_CHECKING:
    import pyarrow

log = logging.getLogger(__name__)

_FOR_READS = ("codec", "block_size", "level")


class SearchOptions(RunOptions, total=False):
    """`search` and `search_batches` take these keywords."""

    sequences: Annotated[
        Sequences,
        Words(
            "A pattern; repeat it, or use commas.",
            key="pattern",
            short="p",
            metavar="SEQ",
            many=True,
            is_common=True,
        ),
    ]
    patterns: Annotated[
        Paths | None,
        Input(
            "Patterns as FASTA, FASTQ, a list or a table; repeat it.",
            metavar="FILE",
            many=True,
            is_common=True,
        ),
    ]
    strand: Annotated[str, Choice("Which strands to search.", ("both", "forward"), default="both")]
    literal: Annotated[bool, Flag("Match letter for letter, with no IUPAC codes.", default=False)]
    algorithm: Annotated[
        str,
        Choice("The method; bxs makes a pass for each pattern.", ("auto", "bxs"), default="auto"),
    ]
    mismatches: Annotated[
        int | None, Number("Allow this many substitutions.", least=0, is_common=True)
    ]
    edits: Annotated[
        int | None,
        Number("Allow this many substitutions, insertions and deletions.", least=0, is_common=True),
    ]


class SearchOutputOptions(SearchOptions, SinkOptions, total=False):
    """They also say how to write reads."""


@checked
def search(
    inputs: InputReads,
    output: Annotated[
        Path | None, Output("A table, or a .bed file.  [default: standard output]", short="o")
    ] = None,
    *,
    counts: Annotated[bool, Flag("Write one row for each pattern, not for each hit.")] = False,
    by_input: Annotated[bool, Flag("With --counts, count the reads of each sample.")] = False,
    reads: Annotated[
        Paths | None,
        Output("Write the reads that match, not a table; repeat it for each mate.", many=True),
    ] = None,
    invert: Annotated[bool, Flag("With --reads, write those that do not match.")] = False,
    mates: Annotated[
        Paths | None,
        Input("The mates of the inputs, if the files' names do not show them.", many=True),
    ] = None,
    interleaved: Interleaved = False,
    **options: Unpack[SearchOutputOptions],
) -> None:
    """Write a row for every occurrence of some patterns, or count them, or write their reads.

    Case is ignored, U is T, and an IUPAC code matches each letter whose bases it covers. Proteins
    match letter for letter.

    >>> fastdoopy.search("sample.uc", "hits.bed", sequences={"EcoRI": "GAATTC"})
    >>> fastdoopy.search("sample.uc", reads="clean.uc", invert=True, patterns="tags.fa", edits=2)

    Args:
        inputs: These are paths, folders and globs, or a reader from `open`.
        output: The table is TSV, or of the format that its name promises, which may be BED. By
            default it goes to standard output.
        counts: There is a row for each pattern instead, with its number of hits.
        by_input: That row has, for each sample, the number of reads or pairs with a hit.
        reads: The reads or pairs with a hit go here, as `cat` writes them, and there is no table.
        invert: Those without a hit go there instead.
        mates: These files hold the mates of the inputs. Without them, `reads` and `by_input` pair
            files by their names.
        options: `patterns` are files of patterns. `sequences` are more, or a mapping from their
            names to them. With `mismatches` or `edits`, a row also has its distance.

    Raises:
        UsageError: An argument is wrong, or there is no pattern.
        FormatError: An input or a file of patterns cannot be read as one.
    """
    check_options(output, counts, by_input, reads, invert, **options)
    if options.get("sequences") is None and options.get("patterns") is None:
        raise UsageError(NO_PATTERN)  # before a pattern that lacks its -p is taken for a file
    samples = ReadSet.of(inputs, mates, interleaved=interleaved, codecs=Codecs.of(options))
    files = list_paths(options.get("patterns"), samples.paths)
    if (by_input or reads is not None) and not hasattr(inputs, "read_set"):
        from fastdoopy.reading.pairing import with_mates_found

        samples = with_mates_found(samples)
    if reads is not None:
        _write_reads(_query(files, samples, options), samples, reads, invert, files, options)
        return
    output = storage.STANDARD_STREAM if output is None else output
    force, paths = options["force"], samples.paths + files
    if counts:
        with table_output(output, force=force, inputs=paths) as writer:
            query = _query(files, samples, options)
            names = [name.decode(errors="surrogateescape") for name in query.patterns.names]
            columns = (_count_reads if by_input else _count_hits)(query, samples, options)
            types = [str] + [int] * len(columns)
            writer.write_table({"pattern": names, **columns}, types, header=True)
        return
    engine, formats = choose_engine(options), (*TABLE_FORMATS, "bed")
    with long_table(output, engine, force=force, inputs=paths, formats=formats) as table:
        query = _query(files, samples, options)
        if isinstance(engine, LocalEngine) and engine.threads > 1:
            query.build_in_background()
        job = listing_job(query, table.format, table.compressor)
        table.write(TableJob(job, samples, options.get("progress"), job.fill))


@checked
def search_batches(inputs: Reads, **options: Unpack[SearchOptions]) -> "pyarrow.RecordBatchReader":
    """Return the hits as an Arrow stream. The arguments and errors are those of `search`."""
    import pyarrow

    reads = ReadSet.of(inputs, codecs=Codecs.of(options))
    job = HitsAsArrow(_query(list_paths(options.get("patterns"), reads.paths), reads, options))
    return pyarrow.RecordBatchReader.from_batches(job.schema, run_job(job, reads, options))


def check_options(
    output: Path | None,
    counts: bool,
    by_input: bool,
    reads: Paths | None,
    invert: bool,
    **options: Unpack[SearchOutputOptions],
) -> None:
    """Raise UsageError if the outputs, or the ways to match, do not go together."""
    if reads is not None and (output is not None or counts or by_input):
        raise UsageError("--reads writes no table, so it cannot go with --output or --counts")
    if by_input and not counts:
        raise UsageError("--by-input needs --counts")
    for key, value in {"invert": invert, **{key: options.get(key) for key in _FOR_READS}}.items():
        if value and reads is None:
            raise UsageError(f"--{key.replace('_', '-')} needs --reads")
    _tolerance(options)


def _tolerance(options: SearchOptions) -> Tolerance | None:
    mismatches, edits = options.get("mismatches"), options.get("edits")
    if mismatches is not None and edits is not None:
        raise UsageError("give --mismatches or --edits, not both; a mismatch is one kind of edit")
    distance = mismatches if edits is None else edits
    if distance:
        check_distance(distance, options["algorithm"])
    return None if distance is None else Tolerance(distance, has_indels=edits is not None)


def _query(files: list[str], reads: ReadSet, options: SearchOptions) -> Query:
    tolerance = _tolerance(options)
    literal = options["literal"]
    patterns = gather_patterns(files, options.get("sequences", ()), literal, reads.files.codecs)
    return Query(patterns, options["strand"], literal, options["algorithm"], tolerance)


def _count_hits(query: Query, reads: ReadSet, options: RunOptions) -> dict[str, list[int]]:
    distinct, rows = query.without_repeats()  # a guide with many targets is listed for each
    (distinct_hits,) = run_job(CountHits(distinct), reads, options)
    hits = distinct_hits[rows]
    by_distance = enumerate(hits.T.tolist() if query.tolerance else ())
    return {"count": hits.sum(axis=1).tolist()} | {f"distance_{n}": each for n, each in by_distance}


def _count_reads(query: Query, reads: ReadSet, options: RunOptions) -> dict[str, list[int]]:
    from fastdoopy.jobs.search.matching_reads import CountReads, ReadQuery

    job = CountReads(ReadQuery(query, reads))
    totals = job.totals(run_job(job, reads, options), [each.source for each in reads.samples])
    columns: dict[str, list[int]] = {}
    for sample in reads.samples:
        name = next(iter(group_by_name(sample.paths)), sample.paths[0])
        while name == "pattern" or name in columns:
            name += "'"
        columns[name] = totals[sample.source].tolist()
    return columns


def _write_reads(
    query: Query,
    reads: ReadSet,
    output: Paths,
    invert: bool,
    pattern_files: list[str],
    options: SearchOutputOptions,
) -> None:
    from fastdoopy.jobs.search.matching_reads import ReadQuery
    from fastdoopy.jobs.transform import write_reads

    pick = functools.partial(ReadQuery(query, reads).pick, invert=invert)
    count = write_reads(reads, output, options, pick, other_inputs=pattern_files)
    log.info("reads or pairs with %s hit: %s", "no" if invert else "a", f"{count:,}")


main = search
