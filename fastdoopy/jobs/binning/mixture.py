"""Improves a clustering, with a mixture model in which linked groups pull each other along.

The components are Student's t, whose heavy tails let links overrule an island of odd composition.
"""

import numpy as np

from fastdoopy.jobs.binning.features import Floats, Numbers, Space

DEGREES_OF_FREEDOM = 4
LINK_WEIGHT = 3.0  # of a link of full weight, in units of log likelihood
PRIOR_GROUPS = 30  # the weight of the belief that a cluster is round
VOTES = 3  # in each round


def renumbered(labels: Numbers) -> Numbers:
    """Return the labels numbered from 0, without gaps."""
    numbers: Numbers = np.cumsum(np.bincount(labels) > 0)[labels] - 1
    return numbers


def memberships(labels: Numbers) -> Floats:
    """Return a row of 0s and 1s for each cluster. A group with the label -1 is in none."""
    members: Floats = (np.arange(labels.max() + 1)[:, None] == labels).astype(np.float32)
    return members


def refine(space: Space, labels: Numbers, rounds: int) -> Numbers:
    """Return the labels after some rounds of expectation-maximisation. A cluster may vanish."""
    points = np.ascontiguousarray(space.points.T)
    responsibilities = memberships(labels)
    typicality, scores = np.ones_like(responsibilities), np.empty_like(responsibilities)
    for _ in range(rounds):
        for cluster, responsibility in enumerate(responsibilities):
            scores[cluster], typicality[cluster] = _fit(
                points, space.weights, responsibility, typicality[cluster]
            )
        for _ in range(VOTES):
            odds = scores + LINK_WEIGHT * np.ascontiguousarray(responsibilities @ space.links)
            odds -= odds.max(axis=0)
            np.exp(odds.clip(-30, out=odds), out=odds)  # subnormal numbers are slow
            responsibilities += odds / odds.sum(axis=0)
            responsibilities /= 2  # or two linked groups would swap sides for ever
    best: Numbers = responsibilities.argmax(axis=0)
    return best


def _fit(
    points: Floats, weights: Floats, responsibility: Floats, typicality: Floats
) -> tuple[Floats, Floats]:
    """Fit one component, and return each point's log likelihood and its weight in the next fit."""
    dimensions, size = len(points), float(responsibility.sum())
    counted = responsibility * typicality * weights
    centred = points - (points @ counted / counted.sum())[:, None]
    scatter = (centred * counted) @ centred.T + PRIOR_GROUPS * np.eye(dimensions)
    whitener = np.linalg.inv(np.linalg.cholesky(scatter / (size + PRIOR_GROUPS)))
    mahalanobis = np.square(whitener.astype(np.float32) @ centred).sum(axis=0)
    distances = mahalanobis * weights + DEGREES_OF_FREEDOM
    height = float(np.log(whitener.diagonal()).sum() + np.log(size))
    shape = DEGREES_OF_FREEDOM + dimensions
    return height - shape / 2 * np.log(distances), shape / distances
