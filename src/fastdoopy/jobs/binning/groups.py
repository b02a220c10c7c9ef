"""BiMeta's first phase: divides the overlap graph into groups, and picks their seed reads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from fastdoopy.jobs.binning.overlaps import Overlaps

SEED_BASES = 3000  # in a group, on average
FEWEST_GROUPS = 400  # small genomes get smaller groups, so that their clusters can be seen
LEAST_SHARED = 3  # sampled q-mers; related species often have one or two in common
MOST_BORROWED = 1 / 3  # of a seed's q-mers, from senior reads


@dataclass(frozen=True)
class Groups:
    of_reads: NDArray[np.int32]
    is_seed: NDArray[np.bool_]
    """Seed reads hardly overlap one another, so they tell composition whatever the coverage."""
    depths: NDArray[np.float64]
    """In how many reads a q-mer of each group's seeds is found."""
    links: csr_array
    """How strongly the reads of each two groups overlap."""

    def __len__(self) -> int:
        return len(self.depths)


def read_graph(overlaps: Overlaps) -> csr_array:
    """The strong links, each as a distance that is long if the overlap is short."""
    is_strong, reads = overlaps.shared >= LEAST_SHARED, len(overlaps.bases)
    ends = overlaps.juniors[is_strong], overlaps.seniors[is_strong]
    return csr_array((overlaps.shared[is_strong] ** -2.0, ends), (reads, reads))


def find_groups(overlaps: Overlaps, graph: csr_array, random: np.random.Generator) -> Groups:
    """Each read joins the nearest of some seeds that are drawn at random, as founders."""
    reads = len(overlaps.bases)
    borrowed = np.bincount(overlaps.juniors, overlaps.shared, reads)
    is_seed = borrowed <= MOST_BORROWED * overlaps.qmers
    spacing = min(SEED_BASES, overlaps.bases[is_seed].sum() / FEWEST_GROUPS)
    founders = np.flatnonzero(is_seed & (random.random(reads) * spacing < overlaps.bases))
    nearest = csgraph.dijkstra(graph, False, founders, return_predecessors=True, min_only=True)[2]
    components = csgraph.connected_components(graph, directed=False)[1]
    _, firsts, numbers = np.unique(
        np.where(nearest >= 0, nearest, ~components), return_index=True, return_inverse=True
    )
    of_reads = numbers.astype(np.int32)
    is_seed[firsts[np.bincount(of_reads, is_seed) == 0]] = True

    lent = np.bincount(overlaps.seniors, overlaps.shared, reads)
    own = np.bincount(of_reads, (overlaps.qmers - borrowed) * is_seed)
    depths = 1 + np.bincount(of_reads, lent * is_seed) / (own + 1)

    juniors, seniors = of_reads[overlaps.juniors], of_reads[overlaps.seniors]
    crosses = juniors != seniors
    juniors, seniors = juniors[crosses], seniors[crosses]
    # At a high coverage, related species have many links too, but each is of few q-mers.
    strengths = overlaps.shared[crosses] ** 1.5 / np.sqrt(depths[juniors] * depths[seniors])
    links = csr_array((strengths, (juniors, seniors)), (len(firsts),) * 2, np.float32)
    return Groups(of_reads, is_seed, depths, links + links.T)
