"""Places groups in a space of few dimensions, in which species lie apart."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse import csr_array

from fastdoopy.jobs.binning.composition import LmerCounts
from fastdoopy.jobs.binning.groups import Groups

Floats = NDArray[np.float32]
Numbers = NDArray[np.intp]

SATURATION = 2000  # l-mers; past it, a genome's own variety outweighs the noise of counting
FIRM_LINK = 12  # the strength that gives a link half of its greatest weight
DEPTH_SCALE = 0.3  # makes a log depth about as noisy as an l-mer
PRIOR_LINKS = 200  # the weight of the belief that features vary independently


class Space(NamedTuple):
    """A space holds groups as points, with noise of variance about 1 / weight on each axis."""

    points: Floats
    weights: Floats
    links: csr_array


@dataclass(frozen=True)
class Features:
    """These are the features of the groups, with a row of `values` for each.

    A group's weight says how far its values can be trusted. It is below 1, and grows with the
    bases in the group's seeds. `links` say how strongly each two groups overlap, from 0 to 1.
    """

    values: Floats
    weights: Floats
    links: csr_array

    @classmethod
    def of(cls, counts: LmerCounts, groups: Groups) -> "Features":
        """Standardise the l-mer counts as MetaProb does, and add the log of the depth."""
        totals = counts.sum(axis=1, dtype=np.float32)
        frequencies = counts.sum(axis=0, dtype=np.float64) + 1
        frequencies /= frequencies.sum()
        values = np.empty((len(counts), len(frequencies) + 1), np.float32)
        np.divide(counts, np.maximum(totals, 1)[:, None], out=values[:, :-1])
        values[:, :-1] -= frequencies.astype(np.float32)
        values[:, :-1] *= np.sqrt(SATURATION / (frequencies * (1 - frequencies))).astype(np.float32)
        values[:, -1] = np.log(groups.depths) * DEPTH_SCALE * SATURATION**0.5
        links = groups.links.copy()
        links.data /= links.data + FIRM_LINK
        return cls(values, totals / (totals + SATURATION), links)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Numbers) -> "Features":
        return Features(self.values[rows], self.weights[rows], self.links[rows][:, rows])

    def axes(self, count: int) -> Floats:
        """Return the directions in which groups differ most, against how much linked groups do.

        Linked groups are nearly always of one species, so their differences show what to ignore.
        """
        weights, identity = self.weights, np.eye(self.values.shape[1])
        centred = self.values - weights @ self.values / weights.sum()
        centred *= weights[:, None]
        overall = centred.T @ centred / weights.sum()

        links = self.links.tocoo()
        is_upper = links.row < links.col
        one, other = links.row[is_upper], links.col[is_upper]
        trust = links.data[is_upper] * np.minimum(weights[one], weights[other])
        differences = self.values[one] - self.values[other]
        differences *= np.sqrt(trust / (1 / weights[one] + 1 / weights[other]))[:, None]
        within = (differences.T @ differences + PRIOR_LINKS * identity) / (
            trust.sum() + PRIOR_LINKS
        )
        axes: Floats = linalg.eigh(overall, within)[1][:, ::-1][:, :count].astype(np.float32)
        return axes

    def along(self, axes: Floats) -> Space:
        """Project the groups on some axes."""
        return Space(self.values @ axes, self.weights, self.links)
