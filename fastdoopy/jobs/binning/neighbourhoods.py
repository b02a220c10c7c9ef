"""Picks small parts of the overlap graph, and lays them out."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fastdoopy.errors import needing
from fastdoopy.jobs.binning.outcome import Outcome
from fastdoopy.jobs.binning.parameters import LAYOUTS, Parameters

BINS_SHOWN = 6
READS_SHOWN = 60
LAYOUT_STEPS = 50


class Neighbourhood(NamedTuple):
    """A neighbourhood is some reads around a seed of one bin, and the links between them."""

    bin: int
    layout: str
    places: dict[int, tuple[float, float]]
    """Each read is drawn here, from -1 to 1."""
    links: list[tuple[int, int]]


def check_layouts(chosen: Parameters) -> None:
    """Fail now, and not after the binning, if a layout needs a library that is missing."""
    if chosen.layouts != LAYOUTS[:1]:
        with needing(f"the layout {chosen.layout}", "metagenomes"):
            import networkx  # noqa: F401


def pick(outcome: Outcome, chosen: Parameters) -> list[Neighbourhood]:
    """Pick, for each of the largest bins, the reads around a seed of a large group."""
    graph, bins = outcome.groups.graph, outcome.bins_of_reads
    graph = (graph + graph.T).tocsr()
    found = []
    for number in range(1, min(bins.max(), BINS_SHOWN) + 1):
        seeds = np.flatnonzero((bins == number) & outcome.groups.is_seed)
        by_size = np.argsort(outcome.weights[outcome.groups.of_reads[seeds]], kind="stable")
        reads = _nearest_reads(graph, int(seeds[by_size[len(seeds) * 9 // 10]]))
        links = graph[reads][:, reads] > 0
        ends = zip(*links.nonzero(), strict=True)
        edges = [(reads[one], reads[other]) for one, other in ends if one < other]
        for layout in chosen.layouts:
            places = dict(zip(reads, _layout(links, layout, chosen.seed), strict=True))
            found.append(Neighbourhood(number, layout, places, edges))
    return found


def _nearest_reads(graph: csr_array, seed: int) -> list[int]:
    """Search breadth first from a seed, until there are enough reads to show."""
    reads = [seed]
    for read in reads:
        neighbours = graph.indices[graph.indptr[read] : graph.indptr[read + 1]]
        new = [int(neighbour) for neighbour in neighbours if neighbour not in reads]
        reads += new[: READS_SHOWN - len(reads)]
    return reads


def _layout(links: csr_array, layout: str, seed: int) -> list[tuple[float, float]]:
    """Return the place of each node of a connected graph."""
    if links.shape[0] == 1:
        return [(0, 0)]
    if layout == "fruchterman-reingold":
        return [(x, y) for x, y in _fruchterman_reingold(links.toarray(), seed).tolist()]
    import networkx

    graph = networkx.from_scipy_sparse_array(links)
    if layout == "kamada-kawai":
        places = networkx.kamada_kawai_layout(graph, weight=None)
    else:
        places = networkx.circular_layout(graph)
    return [(float(x), float(y)) for x, y in places.values()]


def _fruchterman_reingold(is_linked: np.ndarray, seed: int) -> np.ndarray:
    """Let all nodes repel and linked ones attract, in ever smaller steps.

    networkx has this too, but importing it takes a fifth of the time of a small binning.
    """
    places = np.random.default_rng(seed).random((len(is_linked), 2))
    spacing = len(places) ** -0.5
    for step in np.linspace(0.1, 0, LAYOUT_STEPS, endpoint=False):
        gaps = places[:, None] - places
        distances = np.linalg.norm(gaps, axis=2).clip(0.01)
        repulsions = (spacing / distances) ** 2 - is_linked * distances / spacing
        forces = np.einsum("ijk,ij->ik", gaps, repulsions)
        places += step * forces / np.linalg.norm(forces, axis=1, keepdims=True).clip(0.01)
    places -= places.mean(axis=0)
    return np.asarray(places / np.abs(places).max())
