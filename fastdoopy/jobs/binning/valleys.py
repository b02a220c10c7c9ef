"""Tells clusters that are apart from pieces of one, by the valley in the density between them."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastdoopy.jobs.binning.features import Numbers, Space
from fastdoopy.jobs.binning.mixture import memberships, renumbered

STEPS = 50  # from one centre to the other
MARGIN = 25  # steps beyond each
BLUR = 4  # steps
PRIOR = 15  # the weight of the belief that clusters are round
RIPPLE = 0.03  # of a peak: cutting one cloud into many pieces leaves shallow valleys

_BLURRING = np.exp(-0.5 * (np.arange(-3 * BLUR, 3 * BLUR + 1) / BLUR) ** 2)


class Valley(NamedTuple):
    """A valley is the deepest dip in the density of points between two clusters."""

    floor: float
    """This is its density, as a share of the lower peak's."""
    certainty: float
    """This is its depth, in standard errors."""
    width: float
    """The clusters' centres are this far apart."""


class Clustering(NamedTuple):
    """This gives the cluster of each group, and how sure it is that the clusters are apart."""

    labels: Numbers
    certainty: float
    """This is the depth of its most doubtful valley, in standard errors."""

    @property
    def size(self) -> int:
        """There are this many clusters."""
        return int(self.labels.max()) + 1


def mergers(space: Space, labels: Numbers) -> Iterator[Clustering]:
    """Yield the clustering, and then ever coarser ones down to a single cluster."""
    labels = renumbered(labels)
    valleys = np.zeros((3, labels.max() + 1, labels.max() + 1))
    stale = list(itertools.combinations(range(labels.max() + 1), 2))
    while (count := labels.max() + 1) > 1:
        members = [np.flatnonzero(labels == cluster) for cluster in range(count)]
        for one, other in stale:
            valley = _valley(space, members[one], members[other])
            valleys[:, one, other] = valleys[:, other, one] = valley
        floors, certainties, widths = valleys
        links = memberships(labels) @ space.links @ memberships(labels).T
        # Between a small cluster and any other the floor is 0, and links or nearness must decide.
        affinity = floors + links / (links.sum(axis=1)[:, None] + 1) + 0.1 / (1 + widths)
        np.fill_diagonal(affinity, -1)
        partners = affinity.argmax(axis=1)
        certainty = certainties[np.arange(count), partners]
        doubtful = np.lexsort((-affinity.max(axis=1), certainty.round()))[0]
        yield Clustering(labels, certainty[doubtful])

        kept, gone = sorted((doubtful, partners[doubtful]))
        labels = renumbered(np.where(labels == gone, kept, labels))
        valleys = np.delete(np.delete(valleys, gone, axis=1), gone, axis=2)
        stale = [(kept, other) for other in range(count - 1) if other != kept]
    yield Clustering(labels, np.inf)


def _valley(space: Space, one: Numbers, other: Numbers) -> Valley:
    """Find the valley between two sets of points, along Fisher's linear discriminant."""
    # Squared, so that a crowd of small and noisy groups does not fill the valley.
    sides = [(space.points[rows], space.weights[rows] ** 2) for rows in (one, other)]
    centres = [weights @ points / weights.sum() for points, weights in sides]
    points, weights = (np.concatenate(each) for each in zip(*sides, strict=True))
    centred = points - np.repeat(centres, [len(one), len(other)], axis=0)
    scatter = (centred.T * weights) @ centred + PRIOR * np.eye(points.shape[1])
    gap = centres[1] - centres[0]
    direction = np.linalg.solve(scatter, gap)
    places = (points - centres[0]) @ direction / (gap @ direction + 1e-9) * STEPS + MARGIN

    bounds = 0, STEPS + 2 * MARGIN
    density = np.convolve(np.histogram(places, bounds[1], bounds, weights=weights)[0], _BLURRING)
    density += 1e-9
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    variance = (peaks + density) * np.average(weights, weights=weights) / np.sqrt(2)
    depths = (peaks - density) / np.sqrt(variance + (RIPPLE * peaks) ** 2)
    deepest = depths.argmax()
    return Valley(density[deepest] / peaks[deepest], depths[deepest], float(np.linalg.norm(gap)))
