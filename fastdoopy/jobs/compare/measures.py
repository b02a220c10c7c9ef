"""Libra's filters, weightings and measures of similarity."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastdoopy.config.values import check_choice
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


@dataclass(frozen=True)
class Measure:
    metric: str
    weighting: str
    filter: str

    def __post_init__(self) -> None:
        check_choice("the metric", self.metric, METRICS)
        check_choice("the weighting", self.weighting, WEIGHTINGS)
        check_choice("the filter", self.filter, FILTERS)

    @property
    def least_count(self) -> int:
        return 2 if self.filter == "not-unique" else 1

    @property
    def needs_spectra(self) -> bool:
        """Whether no k-mer can be scored until all are counted."""
        return bool(FILTERS[self.filter]) or self.metric == "jensen-shannon"

    def scorer(self, spectra: Sequence[Spectrum]) -> "Scorer":
        """Unless it `needs_spectra`, they may be empty."""
        limits = [self._limits(spectrum) for spectrum in spectra]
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
        """From the total of what a Scorer gave. A sample without k-mers is like none."""
        sums, own = sums + np.triu(sums, 1).T, sums.diagonal()
        scale = (
            np.sqrt(np.outer(own, own)) if self.metric == "cosine" else np.add.outer(own, own) / 2
        )
        if self.metric != "jensen-shannon":
            sums /= np.where(scale > 0, scale, 1)
        # The last digits depend on the order of the sums, and so on the memory that there was.
        return sums.clip(0, 1).round(10)

    def _limits(self, spectrum: Spectrum) -> tuple[int, int]:
        """The least and greatest count to keep, worked out in integers so that a tie is kept."""
        if not (deviations := FILTERS[self.filter]) or not spectrum:
            return self.least_count, LARGEST_COUNT
        kmers, total, squares = (
            sum(times * count**power for count, times in spectrum.items()) for power in range(3)
        )
        reach = math.isqrt(deviations**2 * (kmers * squares - total**2))
        return max(1, -((reach - total) // kmers)), (total + reach) // kmers


@dataclass(frozen=True)
class Scorer:
    measure: Measure
    limits: NDArray[np.uint64]
    scales: NDArray[np.float64]

    def sums(self, entries: memoryview) -> Matrix:
        """What some k-mers add for each two samples, in the upper triangle."""
        sums = np.zeros((len(self.scales),) * 2)
        rule = WEIGHTINGS[self.measure.weighting], METRICS[self.measure.metric]
        pairwise.add(entries, self.limits.data, self.scales.data, *rule, sums.data)
        return sums
