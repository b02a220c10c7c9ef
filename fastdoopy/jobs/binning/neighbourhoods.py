"""Picks small parts of the overlap graph, and lays them out."""

from typing import NamedTuple

import networkx
import numpy as np

from fastdoopy.jobs.binning.outcome import Outcome
from fastdoopy.jobs.binning.parameters import Parameters

BINS_SHOWN = 6
READS_SHOWN = 60


class Neighbourhood(NamedTuple):
    """Some reads around a seed of one bin, and the links between them."""

    bin: int
    places: dict[int, tuple[float, float]]
    """Where each read is drawn, from -1 to 1."""
    links: list[tuple[int, int]]


def sample(outcome: Outcome, chosen: Parameters) -> list[Neighbourhood]:
    """Pick, for each of the largest bins, the reads around a seed of a large group."""
    graph, bins = outcome.groups.graph, outcome.bins_of_reads
    graph = (graph + graph.T).tocsr()
    found = []
    for number in range(1, min(bins.max(), BINS_SHOWN) + 1):
        seeds = np.flatnonzero((bins == number) & outcome.groups.is_seed)
        by_size = np.argsort(outcome.weights[outcome.groups.of_reads[seeds]], kind="stable")
        reads = [int(seeds[by_size[len(seeds) * 9 // 10]])]
        for read in reads:
            neighbours = graph.indices[graph.indptr[read] : graph.indptr[read + 1]]
            reads += [int(n) for n in neighbours if n not in reads][: READS_SHOWN - len(reads)]
        part = networkx.from_scipy_sparse_array(graph[reads][:, reads] > 0)
        if chosen.layout == "fruchterman-reingold":
            places = networkx.spring_layout(part, weight=None, seed=chosen.seed)
        elif chosen.layout == "kamada-kawai":
            places = networkx.kamada_kawai_layout(part, weight=None)
        else:
            places = networkx.circular_layout(part)
        found.append(
            Neighbourhood(
                number,
                {reads[node]: (float(x), float(y)) for node, (x, y) in places.items()},
                [(reads[one], reads[other]) for one, other in part.edges],
            )
        )
    return found
