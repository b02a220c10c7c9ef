"""Sorts the reads of a metagenome into species, without a reference."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import fastdoopy
from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.engines import RunOptions, choose_engine
from fastdoopy.engines.job import Stage
from fastdoopy.errors import UsageError, needing
from fastdoopy.jobs import staging
from fastdoopy.jobs.binning.truth import Scores, Truth
from fastdoopy.parallel import thread_count
from fastdoopy.storage import Path, Paths

LAYOUTS = ("fruchterman-reingold", "kamada-kawai", "circular")
OUR_FILES = r"bins\.tsv|report\.html|bin-\d+(_[12])?\.fast[aq]"


@dataclass(frozen=True)
class Binning:
    sizes: dict[int, int]
    """The reads or pairs in each bin. Bin 0 has any that are empty, or all N."""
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
        import numpy as np

        from fastdoopy.jobs.binning import neighbourhoods, report
        from fastdoopy.jobs.binning.clusters import MOST_BINS
        from fastdoopy.jobs.binning.listing import ListingJob
        from fastdoopy.jobs.binning.outcome import find_bins
        from fastdoopy.jobs.binning.outputs import write_parts
        from fastdoopy.jobs.binning.reads import Reads

    _check_range("clusters", 1 if clusters is None else clusters, 1, MOST_BINS)
    _check_range("qmer", qmer, 12, 32)
    _check_range("lmer", lmer, 2, 5)
    _check_range("the seed", seed, 0, 2**32 - 1)
    if layout not in LAYOUTS:
        raise UsageError(f"the layout must be one of {', '.join(LAYOUTS)}, not {layout!r}")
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
        threads = thread_count(options.get("threads"))
        staged = Reads.stage(sources, interleaved, scratch, engine, codecs.portable(), threads)
        if known:
            known.check(staged.names(codecs.portable()))

        def run(job: Stage[Any]) -> Iterator[Any]:
            return engine.run_files(job, staged.paths, codecs, options.get("progress"))

        random = np.random.default_rng(seed)
        outcome = find_bins(staged, run, clusters, qmer, lmer, random)
        graphs = neighbourhoods.sample(outcome, layout, seed)
        parts = run(ListingJob(staged, outcome.bins_of_reads, write_reads))
        shown = {read for graph in graphs for read in graph.places}
        names = write_parts(parts, folder, inputs, known, shown)
        scores = known.scores() if known else None
        parameters = {
            "Input": ", ".join(inputs),
            "A read is": "a pair" if staged.is_paired else "one record",
            "Bins": f"{clusters}, as given" if clusters else f"{outcome.bins.max()}, as estimated",
            "Groups": f"{len(outcome.groups):,}",
            "q-mer, for overlaps": qmer,
            "l-mer, for composition": lmer,
            "Layout": layout,
            "Random seed": seed,
            "fastdoopy": fastdoopy.__version__,
        }
        with storage.create(f"{folder}/report.html", force=False, inputs=inputs) as sink:
            sink.write(report.page(outcome, parameters, scores, graphs, names, random))
    return Binning(outcome.sizes, scores)


def _check_range(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise UsageError(f"{name} must be from {least} to {most:,}, not {value}")
