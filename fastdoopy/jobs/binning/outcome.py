"""Runs the two phases, and holds what they found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastdoopy.jobs.binning import clusters
from fastdoopy.jobs.binning.composition import CompositionJob, gc_content
from fastdoopy.jobs.binning.features import Features, Floats
from fastdoopy.jobs.binning.groups import Groups, find_groups
from fastdoopy.jobs.binning.overlaps import OverlapJob, Overlaps
from fastdoopy.jobs.binning.parameters import Parameters
from fastdoopy.jobs.binning.passes import Passes


@dataclass(frozen=True)
class Outcome:
    """This holds the groups of reads, and arrays with a row for each group."""

    groups: Groups
    bins: NDArray[np.uint16]
    """Bin 1 has the most reads, and bin 0 is for groups without bases."""
    bases: NDArray[np.int64]
    """The reads of each group have this many bases."""
    weights: Floats
    """These say how far each group's features can be trusted, from 0 to 1."""
    gc: Floats
    """This share of the bases in each group's seeds is G or C."""
    places: Floats
    """The groups lie here on the axes that part the bins."""

    @cached_property
    def bins_of_reads(self) -> NDArray[np.uint16]:
        """This array gives the bin of each read."""
        return self.bins[self.groups.of_reads]

    @cached_property
    def overlapping(self) -> float:
        """This share of the reads is in a group with another."""
        return float(np.mean(np.bincount(self.groups.of_reads)[self.groups.of_reads] > 1))

    @cached_property
    def sizes(self) -> dict[int, int]:
        """This gives the number of reads in each bin that has any."""
        counts = np.bincount(self.bins_of_reads).tolist()
        return {number: reads for number, reads in enumerate(counts) if reads}


def find_bins(passes: Passes, chosen: Parameters) -> Outcome:
    """Group the reads and cluster the groups."""
    reads, random = passes.reads, np.random.default_rng(chosen.seed)
    overlaps = Overlaps.gather(passes.run(OverlapJob(reads, chosen.qmer)), len(reads))
    groups = find_groups(overlaps, random)
    bases = np.bincount(groups.of_reads, overlaps.bases).astype(np.int64)
    del overlaps

    with passes.shared(np.where(groups.is_seed, groups.of_reads, -1)) as seed_groups:
        job = CompositionJob(reads, seed_groups, len(groups), chosen.lmer)
        counts = job.gather(passes.run(job))
    features, gc = Features.of(counts, groups), gc_content(counts, chosen.lmer)
    del counts

    labels, places = clusters.cluster(features, groups.is_measured, chosen.clusters, random)
    has_bases = features.weights > 0
    sizes = np.bincount(labels, np.bincount(groups.of_reads) * has_bases)
    firsts = np.unique(labels[groups.of_reads], return_index=True)[1]
    by_size = np.lexsort((firsts, -sizes))  # a tie goes to the cluster with the earliest read
    ranks = np.argsort(by_size) + 1
    bins = (ranks[labels] * has_bases).astype(np.uint16)
    return Outcome(groups, bins, bases, features.weights, gc, places)
