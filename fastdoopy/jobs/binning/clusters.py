"""Clusters the groups, which is BiMeta's second phase.

They are divided again and again, each part on the axes that suit it, until no part has a valley.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import vq

from fastdoopy.config.units import format_count
from fastdoopy.errors import JobError
from fastdoopy.jobs.binning.features import Features, Floats, Numbers, Space
from fastdoopy.jobs.binning.mixture import refine, renumbered
from fastdoopy.jobs.binning.parameters import MOST_BINS
from fastdoopy.jobs.binning.valleys import Clustering, mergers

CERTAIN = 4.0  # standard errors; within one genome, valleys reach about 3
FEWEST_STUDIED, MOST_STUDIED = 50, 50_000  # groups; the lighter ones are only assigned at the end
DIVIDING_AXES, SPARE_AXES, MOST_AXES = 5, 3, 24
FIRST_K = 6  # clusters that k-means makes, before those without a valley are merged
KMEANS_POINTS = 2000
SMOOTHINGS = 4
TRIAL_ROUNDS, FINAL_ROUNDS = 4, 8


def cluster(
    features: Features,
    is_measured: NDArray[np.bool_],
    wanted: int | None,
    random: np.random.Generator,
) -> tuple[Numbers, Floats]:
    """Return each group's cluster, and its place on the axes that part the clusters.

    Without a `wanted` number of clusters, it is estimated. Too few groups raise JobError.
    """
    if np.count_nonzero(is_measured) < max(wanted or 0, FEWEST_STUDIED):
        is_measured = features.weights > 0
    heaviest = np.argsort(-features.weights * is_measured, kind="stable")[:MOST_STUDIED]
    heaviest = np.sort(heaviest[is_measured[heaviest]])
    if len(heaviest) < (wanted or 1):
        raise JobError(
            f"too few reads for {format_count(wanted or 1, 'bin')}: those with bases make "
            f"{format_count(len(heaviest), 'group')} of overlapping reads"
        )
    studied = features[heaviest]
    labels = _divided_fully(studied, random)
    axes = studied.axes(min(max(labels.max() + 1, wanted or 0) + SPARE_AXES, MOST_AXES))
    space = studied.along(axes)
    labels = next(
        each.labels
        for each in mergers(space, refine(space, labels, TRIAL_ROUNDS))
        if each.certainty > CERTAIN and each.size <= (wanted or MOST_BINS)
    )
    if wanted:
        labels = _divided_further(studied, labels, wanted, random)

    before, space = np.full(len(features), -1), features.along(axes)
    before[heaviest] = labels
    after = refine(space, before, FINAL_ROUNDS)
    if not is_measured.all():  # the others' depth is not low but unknown, so they go without
        known = np.full(len(features), -1)
        known[is_measured] = renumbered(after[is_measured])
        axes[-1] = 0
        guesses = np.unique(after[is_measured])[refine(features.along(axes), known, 1)]
        after = np.where(is_measured, after, guesses)
    # Refining may empty a cluster that the user asked for, which then gets its groups back.
    while wanted and len(lost := np.setdiff1d(labels, after[heaviest])):
        after = np.where(np.isin(before, lost), before, after)
    return renumbered(after), space.points


def _divided_fully(features: Features, random: np.random.Generator) -> Numbers:
    """Divide the groups for as long as a division is certain."""
    labels, count = np.zeros(len(features), np.intp), 0
    parts = [np.arange(len(features))]
    while parts:
        rows = parts.pop()
        division = _divide(features[rows], random)
        if division.certainty > CERTAIN and count + len(parts) < MOST_BINS:
            parts += [rows[division.labels == part] for part in range(division.size)]
        else:
            labels[rows], count = count, count + 1
    return labels


def _divided_further(
    features: Features, labels: Numbers, wanted: int, random: np.random.Generator
) -> Numbers:
    """Make the least doubtful divisions, until there are as many clusters as wanted."""
    divisions: dict[int, Clustering] = {}
    for count in range(labels.max() + 1, wanted):
        for part in sorted(set(range(count)) - divisions.keys()):
            divisions[part] = _divide(features[np.flatnonzero(labels == part)], random)
        part = max(divisions, key=lambda part: divisions[part].certainty)
        labels[np.flatnonzero(labels == part)[divisions.pop(part).labels == 1]] = count
    return labels


def _divide(features: Features, random: np.random.Generator) -> Clustering:
    """Return the finest division that is certain, or else the best one in two, if there is any."""
    if len(features) == 1:
        return Clustering(np.zeros(1, np.intp), -np.inf)
    space = features.along(features.axes(DIVIDING_AXES))
    smooth = _smoothed(space)
    ranks = np.argsort(np.argsort(smooth[:, 0]))
    halves = (ranks >= len(features) // 2).astype(np.intp)
    best = Clustering(halves, -1.0)
    for k, points in ((FIRST_K, smooth), (2, smooth[:, :1])):
        sample = random.choice(points, KMEANS_POINTS, p=space.weights / space.weights.sum())
        centres = vq.kmeans(sample, k, iter=2, thresh=1e-3, rng=random)[0]
        labels = refine(space, renumbered(vq.vq(points, centres)[0]), TRIAL_ROUNDS)
        for each in mergers(space, labels):
            if each.size > 1 and each.certainty > CERTAIN:
                return each
            if each.size == 2 and each.certainty > best.certainty:
                best = each
    return best


def _smoothed(space: Space) -> Floats:
    """Return each point, averaged with those that are a few links away."""
    sums = np.column_stack([space.points * space.weights[:, None], space.weights])
    spread = 1 + space.links.sum(axis=1)[:, None]
    for _ in range(SMOOTHINGS):
        sums = (sums + space.links @ sums) / spread
    return np.asarray(sums[:, :-1] / sums[:, -1:], np.float32)
