"""Improves a clustering, with a mixture model in which linked groups pull each other along.

The components are Student's t, whose heavy tails let links overrule an island of odd composition.
"""

import numpy as np

from fastdoopy.jobs.binning.features import Floats, Numbers, Space

FREEDOM = 4
PULL = 3.0  # of a link of full weight, in units of log likelihood
PRIOR_GROUPS = 30  # the weight of the belief that a cluster is round
VOTES = 3  # in each round


def renumbered(labels: Numbers) -> Numbers:
    """From 0, without gaps."""
    numbers: Numbers = np.cumsum(np.bincount(labels) > 0)[labels] - 1
    return numbers


def memberships(labels: Numbers) -> Floats:
    """A row for each cluster. A group with the label -1 is in none."""
    members: Floats = (np.arange(labels.max() + 1)[:, None] == labels).astype(np.float32)
    return members


def refine(space: Space, labels: Numbers, rounds: int) -> Numbers:
    """The labels after some rounds of expectation and maximisation. A cluster may end up empty."""
    points = np.ascontiguousarray(space.points.T)
    shares = memberships(labels)
    typicality, scores = np.ones_like(shares), np.empty_like(shares)
    for _ in range(rounds):
        for cluster, share in enumerate(shares):
            scores[cluster], typicality[cluster] = _fit(
                points, space.weights, share, typicality[cluster]
            )
        for _ in range(VOTES):
            odds = scores + PULL * np.ascontiguousarray(shares @ space.links)
            odds -= odds.max(axis=0)
            np.exp(odds.clip(-30, out=odds), out=odds)  # subnormal numbers are slow
            shares += odds / odds.sum(axis=0)
            shares /= 2  # or two linked groups would swap sides for ever
    best: Numbers = shares.argmax(axis=0)
    return best


def _fit(
    points: Floats, weights: Floats, share: Floats, typicality: Floats
) -> tuple[Floats, Floats]:
    """Each point's log likelihood under one component, and how much it should count next time."""
    dimensions, size = len(points), float(share.sum())
    counted = share * typicality * weights
    centred = points - (points @ counted / counted.sum())[:, None]
    scatter = (centred * counted) @ centred.T + PRIOR_GROUPS * np.eye(dimensions)
    whitener = np.linalg.inv(np.linalg.cholesky(scatter / (size + PRIOR_GROUPS)))
    distances = np.square(whitener.astype(np.float32) @ centred).sum(axis=0) * weights + FREEDOM
    height = float(np.log(whitener.diagonal()).sum() + np.log(size))
    return height - (FREEDOM + dimensions) / 2 * np.log(distances), (
        FREEDOM + dimensions
    ) / distances
