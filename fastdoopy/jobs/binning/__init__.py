"""Sorts the reads of a metagenome into species, without a reference."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.engines import RunOptions, choose_engine
from fastdoopy.engines.job import Stage
from fastdoopy.errors import needing
from fastdoopy.jobs import staging
from fastdoopy.jobs.binning.parameters import LAYOUTS, Parameters
from fastdoopy.jobs.binning.truth import Scores, Truth
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.storage import Path, Paths

OUR_FILES = r"bins\.tsv|report\.html|bin-\d+(_[12])?\.fast[aq]"


@dataclass(frozen=True)
class Binning:
    """The summary of a binning. It has `scores` if a truth was given."""

    sizes: dict[int, int]
    """The reads or pairs in each bin. Bin 0 has any that are empty, or all N."""
    overlapping: float
    """The share that overlap another. Below about a half, an estimate of K is often too low."""
    scores: Scores | None


def bin(
    reads: Paths,
    mates: Paths | None = None,
    *,
    output: Path,
    clusters: int | None = None,
    interleaved: bool = False,
    truth: Path | None = None,
    write_reads: bool = False,
    layout: str = LAYOUTS[0],
    qmer: int = 25,
    lmer: int = 4,
    seed: int = 0,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> Binning:
    """Write bins.tsv and report.html, and on request each bin's reads, to the folder `output`.

    Without `clusters`, their number is estimated. `truth` is used only to score the result.
    """
    with needing("binning", "metagenomes"):
        from fastdoopy.jobs.binning import neighbourhoods, report
        from fastdoopy.jobs.binning.listing import ListingJob
        from fastdoopy.jobs.binning.outcome import find_bins
        from fastdoopy.jobs.binning.outputs import write_parts
        from fastdoopy.jobs.binning.reads import Reads

    chosen = Parameters(clusters, qmer, lmer, layout, seed)
    engine, codecs = choose_engine(options), Codecs(options.get("codecs", ()))
    sources = staging.read_sets(reads, mates, interleaved)
    inputs = [path for files in sources for path in files]
    table = None if truth is None else storage.expand_one(truth)
    known = Truth(table, interleaved or mates is not None, codecs) if table else None

    with (
        storage.create_folder(
            output, force=force, inputs=[*inputs, *filter(None, [table])], holds=OUR_FILES
        ) as folder,
        engine.running(),
        engine.shared_folder(os.path.dirname(folder)) as scratch,
    ):
        threads, portable = thread_count(options.get("threads")), codecs.portable()
        staged = Reads.stage(sources, interleaved, scratch, engine, portable, threads)
        if known:
            known.check(staged.names(portable))

        def run(job: Stage[Any]) -> Iterator[Any]:
            return engine.run_files(job, staged.paths, codecs, options.get("progress"))

        outcome = find_bins(staged, run, chosen)
        graphs = neighbourhoods.sample(outcome, chosen)
        shown = {read for graph in graphs for read in graph.places}
        listing = ListingJob(staged, outcome.bins_of_reads, write_reads, None if known else shown)
        names = write_parts(run(listing), folder, inputs, known, shown)
        scores = known.scores() if known else None
        page = report.page(outcome, chosen, inputs, staged.is_paired, scores, graphs, names)
        with storage.create(f"{folder}/report.html", force=False, inputs=inputs) as sink:
            sink.write(page)
    return Binning(outcome.sizes, outcome.overlapping, scores)
