"""Trims the poor ends of pairs, and drops short ones. Usage: trim_pairs.py IN.uc OUT.uc"""

import sys

import numpy as np

import fastdoopy

LEAST_QUALITY = 20 + 33  # Phred+33
LEAST_LENGTH = 30


def good_lengths(batch):
    """Return the length of each read up to its last base of good quality."""
    offsets = np.asarray(batch.qualities.offsets)
    poor = np.flatnonzero(np.asarray(batch.qualities.data) < LEAST_QUALITY)
    # Along a run of poor bases, the position less the rank stays the same.
    runs = poor - np.arange(len(poor))
    poor_before_end = np.searchsorted(poor, offsets[1:])
    run_start = np.searchsorted(runs, offsets[1:] - poor_before_end)
    return np.maximum(np.diff(offsets) - (poor_before_end - run_start), 0)


def trim(reads, mates):
    lengths = good_lengths(reads), good_lengths(mates)
    keep = np.minimum(*lengths) >= LEAST_LENGTH
    return reads.trim(0, lengths[0]).filter(keep), mates.trim(0, lengths[1]).filter(keep)


if __name__ == "__main__":
    print(fastdoopy.transform(trim, *sys.argv[1:]), "pairs kept")
