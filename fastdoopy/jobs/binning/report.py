"""Gathers what report.html shows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fastdoopy import reports
from fastdoopy.jobs.binning.neighbourhoods import Neighbourhood
from fastdoopy.jobs.binning.outcome import Outcome
from fastdoopy.jobs.binning.parameters import Parameters
from fastdoopy.jobs.binning.truth import Scores
from fastdoopy.reports.charts import Axis, Graph, Node, Scatter

GROUPS_SHOWN = 2500
SPECIES_SHOWN = 3  # in each bin


class _Bin(NamedTuple):
    number: int
    reads: int
    share: float
    bases: int
    gc: float
    depth: float
    species: str


def page(
    outcome: Outcome,
    chosen: Parameters,
    inputs: Sequence[str],
    is_paired: bool,
    scores: Scores | None,
    neighbourhoods: Sequence[Neighbourhood],
    names: Mapping[int, str],
) -> bytes:
    """Return the report. `names` has those of the reads in the neighbourhoods, by their numbers."""
    return reports.render(
        "bins.html",
        bins=[_bin(number, outcome, scores) for number in outcome.sizes],
        scores=scores,
        scatters=_scatters(outcome, chosen.seed),
        graphs=[_graph(each, outcome, names) for each in neighbourhoods],
        parameters={
            "Input": ", ".join(inputs),
            "A read is": "a pair" if is_paired else "one record",
            "Bins": f"{outcome.bins.max()}, as {'given' if chosen.clusters else 'estimated'}",
            "Groups": f"{len(outcome.groups):,}",
            "Reads that overlap another": f"{outcome.overlapping:.0%}",
            "q-mer, for overlaps": chosen.qmer,
            "l-mer, for composition": chosen.lmer,
            "Layout": chosen.layout,
            "Random seed": chosen.seed,
        },
    )


def _bin(number: int, outcome: Outcome, scores: Scores | None) -> _Bin:
    is_member, reads = outcome.bins == number, outcome.sizes[number]
    weights = outcome.weights[is_member] if number else None  # in bin 0 they are all 0
    return _Bin(
        number,
        reads,
        share=reads / sum(outcome.sizes.values()),
        bases=int(outcome.bases[is_member].sum()),
        gc=float(np.average(outcome.gc[is_member], weights=weights)),
        depth=float(np.average(outcome.groups.depths[is_member], weights=weights)),
        species=_commonest_species(scores, number) if scores else "",
    )


def _commonest_species(scores: Scores, number: int) -> str:
    counts = [(reads, name) for (each, name), reads in scores.table.items() if each == number]
    total = sum(reads for reads, _ in counts)
    commonest = sorted(counts, reverse=True)[:SPECIES_SHOWN]
    return ", ".join(
        f"{name} {reads / total:.1%}" for reads, name in commonest if reads > total / 1000
    )


def _scatters(outcome: Outcome, seed: int) -> list[Scatter]:
    """Plot a random sample of the groups, in which the heavier ones are the likelier."""
    random = np.random.default_rng(seed)
    chances = outcome.weights**2 / random.exponential(size=len(outcome.weights))
    shown = np.argsort(-chances, kind="stable")[: min(GROUPS_SHOWN, np.count_nonzero(chances))]
    bins, places = outcome.bins[shown].tolist(), outcome.places[shown]
    first, second = Axis.of("first axis", places[:, 0]), Axis.of("second axis", places[:, 1])
    gc = Axis.of("GC, %", 100 * outcome.gc[shown])
    depth = Axis.of("q-mer depth", outcome.groups.depths[shown], is_logarithmic=True)
    return [
        Scatter("The two axes on which groups differ most", first, second, bins),
        Scatter("GC content and coverage", gc, depth, bins),
    ]


def _graph(neighbourhood: Neighbourhood, outcome: Outcome, names: Mapping[int, str]) -> Graph:
    bins, is_seed = outcome.bins_of_reads, outcome.groups.is_seed
    nodes = {
        read: Node(names[read], round(x, 3), round(y, 3), int(bins[read]), bool(is_seed[read]))
        for read, (x, y) in neighbourhood.places.items()
    }
    edges = [(nodes[one], nodes[other]) for one, other in neighbourhood.links]
    caption = f"Bin {neighbourhood.bin}, {neighbourhood.layout.title()}"
    return Graph(caption, list(nodes.values()), edges)
