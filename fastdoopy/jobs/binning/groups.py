"""Divides the overlap graph into groups and picks their seed reads, as BiMeta's first phase."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from fastdoopy.jobs.binning.overlaps import Overlaps

SEED_BASES = 3000  # in a group, on average
FEWEST_GROUPS = 400  # small genomes get smaller groups, so that their clusters can be seen
MOST_BORROWED = 1 / 3  # of a seed's q-mers, from senior reads
LEAST_SHARED = 3  # sampled q-mers in a strong link; related species often have one or two in common
LAST_RESORT = 100.0  # the distance of a weak link
DEEP = 4  # junior reads for each q-mer
FEWEST_QMERS = 10  # that tell a depth

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Groups:
    """These are groups of overlapping reads, each of which is most likely from one species."""

    graph: csr_array
    """The groups were made from these links between reads, which are distances."""
    of_reads: NDArray[np.int32]
    """This gives the group of each read."""
    is_seed: Flags
    """Seed reads hardly overlap one another, so they tell composition whatever the coverage."""
    depths: NDArray[np.float64]
    """A q-mer of each group's seeds is found in this many reads."""
    is_measured: Flags
    """This is true of a group that has enough q-mers for its depth to mean anything."""
    links: csr_array
    """These say how strongly the reads of each two groups overlap."""

    def __len__(self) -> int:
        return len(self.depths)


def find_groups(overlaps: Overlaps, random: np.random.Generator) -> Groups:
    """Draw some seeds at random as founders, and put each read in the group of the nearest."""
    reads = len(overlaps.bases)
    # A read borrows the q-mers that a senior read has too, and lends those that a junior one has.
    borrowed = np.bincount(overlaps.juniors, overlaps.shared, reads)
    lent = np.bincount(overlaps.seniors, overlaps.shared, reads)
    # Where coverage is deep, a read that shares little is full of errors, and not of new sequence.
    is_deep = lent > DEEP * overlaps.qmers
    is_seed = borrowed <= MOST_BORROWED * overlaps.qmers
    beside_deep = overlaps.juniors[is_deep[overlaps.seniors]]
    is_seed[beside_deep] &= is_deep[beside_deep]

    graph = _graph(overlaps, is_deep)
    spacing = min(SEED_BASES, overlaps.bases[is_seed].sum() / FEWEST_GROUPS)
    founders = np.flatnonzero(is_seed & (random.random(reads) * spacing < overlaps.bases))
    nearest = csgraph.dijkstra(graph, False, founders, return_predecessors=True, min_only=True)[2]
    components = csgraph.connected_components(graph, directed=False)[1]
    # The reads of a component without a founder make one group.
    _, firsts, numbers = np.unique(
        np.where(nearest >= 0, nearest, ~components), return_index=True, return_inverse=True
    )
    of_reads = numbers.astype(np.int32)
    is_seed[firsts[np.bincount(of_reads, is_seed) == 0]] = True

    own = np.bincount(of_reads, (overlaps.qmers - borrowed) * is_seed)
    depths = 1 + np.bincount(of_reads, lent * is_seed) / (own + 1)
    is_measured = np.bincount(of_reads, overlaps.qmers) >= FEWEST_QMERS
    return Groups(graph, of_reads, is_seed, depths, is_measured, _links(overlaps, of_reads, depths))


def _graph(overlaps: Overlaps, is_deep: Flags) -> csr_array:
    """Keep the strong links, and the weak ones that place faulty reads beside deep ones."""
    is_weak = overlaps.shared < LEAST_SHARED
    kept = ~is_weak | is_deep[overlaps.seniors]
    distances = overlaps.shared[kept] ** -2.0 + LAST_RESORT * is_weak[kept]
    ends = overlaps.juniors[kept], overlaps.seniors[kept]
    return csr_array((distances, ends), (len(is_deep),) * 2)


def _links(
    overlaps: Overlaps, of_reads: NDArray[np.int32], depths: NDArray[np.float64]
) -> csr_array:
    """Sum the links between the reads of each two groups."""
    juniors, seniors = of_reads[overlaps.juniors], of_reads[overlaps.seniors]
    crosses = juniors != seniors
    juniors, seniors = juniors[crosses], seniors[crosses]
    # At a high coverage, related species have many links too, but each is of few q-mers.
    strengths = overlaps.shared[crosses] ** 1.5 / np.sqrt(depths[juniors] * depths[seniors])
    links = csr_array((strengths, (juniors, seniors)), (len(depths),) * 2, np.float32)
    return links + links.T
