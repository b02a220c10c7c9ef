"""Defines Libra's filters, weightings and measures of similarity."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastdoopy.jobs.kmers.job import LARGEST_COUNT
from fastdoopy.kernels import pairwise

METRICS = {
    "cosine": pairwise.PRODUCT,
    "bray-curtis": pairwise.LESSER,
    "jensen-shannon": pairwise.INFORMATION,
}
WEIGHTINGS = {"log": pairwise.LOGARITHM, "count": pairwise.COUNT, "presence": pairwise.PRESENCE}
FILTERS = {"not-unique": None, "none": None, "stddev": 1, "stddev2": 2}  # standard deviations

Matrix = NDArray[np.float64]
Spectrum = Mapping[int, int]
"""A spectrum says how many of a sample's k-mers have each count."""


@dataclass(frozen=True)
class Measure:
    """This is a measure of similarity, with the filter of each sample."""

    metric: str
    weighting: str
    filters: Sequence[str]

    @property
    def least_count(self) -> int:
        """No sample keeps a k-mer whose count is below this."""
        return min(_limits(filter, {})[0] for filter in self.filters)

    @property
    def needs_spectra(self) -> bool:
        """This is true if no k-mer can be scored until all are counted."""
        return any(FILTERS[filter] for filter in self.filters) or self.metric == "jensen-shannon"

    def scorer(self, spectra: Sequence[Spectrum]) -> "Scorer":
        """Return a scorer, given each sample's spectrum, which may be empty if none is needed."""
        limits = [_limits(*sample) for sample in zip(self.filters, spectra, strict=True)]
        scales = np.ones(len(spectra))
        if self.metric == "jensen-shannon":
            for sample, (least, most) in enumerate(limits):
                total = math.fsum(
                    kmers * pairwise.weight(count, WEIGHTINGS[self.weighting])
                    for count, kmers in spectra[sample].items()
                    if least <= count <= most
                )
                scales[sample] = 1 / (total or 1)
        return Scorer(self, np.array(limits, np.uint64), scales)

    def similarities(self, sums: Matrix) -> Matrix:
        """Turn the total of a Scorer's sums into scores. A sample without k-mers is like none."""
        own = sums.diagonal()
        sums = sums + np.triu(sums, 1).T
        if self.metric != "jensen-shannon":  # whose weights are scaled already
            is_cosine = self.metric == "cosine"
            scale = np.sqrt(np.outer(own, own)) if is_cosine else np.add.outer(own, own) / 2
            sums /= np.where(scale > 0, scale, 1)
        # The last digits depend on the order of the sums, and so on the memory that there was.
        return sums.clip(0, 1).round(10)


def _limits(filter: str, spectrum: Spectrum) -> tuple[int, int]:
    """Return the least and greatest count to keep, worked out in integers so that a tie is kept."""
    deviations = FILTERS[filter]
    if not deviations or not spectrum:
        least = 2 if filter == "not-unique" else 1
        return least, LARGEST_COUNT
    kmers = sum(spectrum.values())
    total = sum(times * count for count, times in spectrum.items())
    squares = sum(times * count**2 for count, times in spectrum.items())
    # The mean is total / kmers, and the limits lie reach / kmers from it, rounded inwards.
    reach = math.isqrt(deviations**2 * (kmers * squares - total**2))
    return max(1, -((reach - total) // kmers)), (total + reach) // kmers


@dataclass(frozen=True)
class Scorer:
    """This is a measure, with each sample's limits on counts and the scale of its weights."""

    measure: Measure
    limits: NDArray[np.uint64]
    scales: NDArray[np.float64]

    def sums(self, pieces: Iterable[memoryview]) -> Matrix:
        """Return what some k-mers' entries add for each two samples, in the upper triangle."""
        sums = np.zeros((len(self.scales),) * 2)
        rule = WEIGHTINGS[self.measure.weighting], METRICS[self.measure.metric]
        for entries in pieces:
            pairwise.add(entries, self.limits.data, self.scales.data, *rule, sums.data)
        return sums
