"""Sort the reads of a metagenome into species, without a reference.

Example: fastdoopy bin sample.uc --write-reads -o bins
"""

import logging
import os
from dataclasses import dataclass
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._shared import FirstReads, Interleaved, Mates
from fastdoopy.config.declarations import checked, showing
from fastdoopy.config.options import Choice, Flag, Force, Input, Number, Output
from fastdoopy.config.units import format_count
from fastdoopy.engines import RunOptions, choose_engine
from fastdoopy.engines.staging import staged
from fastdoopy.errors import JobError, describe, needing
from fastdoopy.jobs.binning.parameters import ALL_LAYOUTS, LAYOUTS, MOST_BINS, Parameters
from fastdoopy.jobs.binning.truth import Scores, Truth
from fastdoopy.reading.pairing import as_fragments
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.storage import Path

log = logging.getLogger(__name__)

LEAST_OVERLAPPING = (
    0.5  # the share of reads below which the estimated number of bins is often too low
)
OUR_FILES = r"bins\.tsv|report\.html|bin-\d+(_[12])?\.fast[aq]"


@dataclass(frozen=True)
class Binning:
    """This is the summary that `bin` returns. It has `scores` if a truth was given."""

    sizes: dict[int, int]
    """This counts the reads or pairs in each bin. Bin 0 has any that are empty, or all N."""
    overlapping: float
    """This share of the reads overlaps another. Below a half, too few bins are often estimated."""
    scores: Scores | None


@checked
def bin(
    reads: FirstReads,
    mates: Mates = None,
    *,
    output: Annotated[Path, Output("The folder to write.", short="o")],
    clusters: Annotated[
        int | None, Number("How many bins.  [default: an estimate]", most=MOST_BINS, is_common=True)
    ] = None,
    interleaved: Interleaved = False,
    truth: Annotated[
        Path | None,
        Input("A table of reads and their species, to score the bins by.", metavar="FILE"),
    ] = None,
    write_reads: Annotated[bool, Flag("Also write the reads of each bin.", is_common=True)] = False,
    layout: Annotated[
        str, Choice("How the report draws the graph.", [*LAYOUTS, ALL_LAYOUTS])
    ] = LAYOUTS[0],
    qmer: Annotated[int, Number("Overlaps are found by words of this length.", 12, 32)] = 25,
    lmer: Annotated[int, Number("Composition is of words of this length.", 2, 5)] = 4,
    seed: Annotated[int, Number("The seed of the random choices.  [default: 0]", 0, 2**32 - 1)] = 0,
    force: Force = False,
    **options: Unpack[RunOptions],
) -> Binning:
    """Write bins.tsv and report.html, and on request each bin's reads, to the folder `output`.

    >>> fastdoopy.bin("sample.uc", output="bins", clusters=3).sizes

    Args:
        reads: A read and its mate are binned as one.
        clusters: Without this, the number of bins is estimated.
        truth: This table of reads and their species is used only to score the result.
        seed: The same reads, in the same order and with the same seed, give the same bins.

    Returns:
        The summary has the size of each bin, and the scores if there is a truth.

    Raises:
        FormatError: There are no reads, the inputs are unlike, or the truth is not of these reads.
        JobError: The reads are too few for so many bins, or all but the report has been written.
    """
    with needing("binning", "metagenomes"):
        from fastdoopy.jobs.binning import neighbourhoods, report
        from fastdoopy.jobs.binning.listing import ListingJob
        from fastdoopy.jobs.binning.outcome import find_bins
        from fastdoopy.jobs.binning.outputs import note_reads, write_listing
        from fastdoopy.jobs.binning.passes import Passes
        from fastdoopy.jobs.binning.reads import NumberedReads

    chosen = Parameters(clusters, qmer, lmer, layout, seed)
    neighbourhoods.check_layouts(chosen)
    engine = choose_engine(options)
    given = ReadSet.of(reads, mates, interleaved=interleaved, codecs=Codecs.of(options))
    inputs = given.paths
    tables = [] if truth is None else [storage.expand_one(truth)]

    with (
        storage.create_folder(
            output, force=force, inputs=inputs + tables, holds=OUR_FILES
        ) as folder,
        engine.running(),
        staged(given, engine, os.path.dirname(folder), numbered=True) as archives,
    ):
        numbered = NumberedReads.of(as_fragments(archives))
        known = Truth(tables[0], numbered.is_paired, given.files.codecs) if tables else None
        if known:
            known.check(numbered.ids())

        passes = Passes(numbered, engine, options.get("progress"), os.path.dirname(folder))
        outcome = find_bins(passes, chosen)
        try:
            graphs = neighbourhoods.pick(outcome, chosen)
        except Exception as error:  # the bins are worth keeping without a picture
            log.warning("the report has no overlap graph: %s", describe(error))
            graphs = []
        shown = {read for graph in graphs for read in graph.places}
        with passes.shared(outcome.bins_of_reads) as bins:
            listing = ListingJob(numbered, bins, write_reads, None if known else shown)
            names = note_reads(write_listing(passes, listing, folder, inputs), known, shown)
        scores = known.scores() if known else None
        failure = None
        try:
            page = report.page(outcome, chosen, inputs, numbered.is_paired, scores, graphs, names)
            with storage.create(f"{folder}/report.html", force=False, inputs=inputs) as sink:
                sink.write(page)
        except Exception as error:  # the bins are worth keeping without it
            failure = error
    if failure:
        raise JobError(f"{output} has the bins, but no report: {describe(failure)}") from failure
    done = Binning(outcome.sizes, outcome.overlapping, scores)
    _log_summary(done, output, numbered.is_paired, is_estimate=clusters is None)
    return done


def _log_summary(done: Binning, output: Path, is_paired: bool, is_estimate: bool) -> None:
    total = sum(done.sizes.values())
    unknown = total - done.scores.reads if done.scores else 0
    reads = format_count(total, "pair" if is_paired else "read")
    bins = format_count(max(done.sizes), "bin")
    lack = f"; the truth lacks {unknown:,}" if unknown else ""
    log.info("%s: %s in %s%s", output, reads, bins, lack)
    if is_estimate and done.overlapping < LEAST_OVERLAPPING:
        log.warning(
            "only %.0f%% of the reads overlap another, so there may be more species than bins; "
            "give --clusters if you know how many",
            100 * done.overlapping,
        )


def _print_scores(done: Binning) -> None:
    if done.scores:
        for name in ("precision", "recall", "f_measure"):
            print(f"{name}\t{getattr(done.scores, name):.4f}")


main = showing(bin, _print_scores)
