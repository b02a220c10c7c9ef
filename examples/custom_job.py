"""A job: the histogram of the reads' GC content. Usage: custom_job.py READS..."""

import sys

import numpy as np

import fastdoopy


class GcHistogram(fastdoopy.Job):
    columns = ("bases",)  # names and qualities are neither fetched nor decoded

    def map(self, batch):
        bases, offsets = np.asarray(batch.bases.data), np.asarray(batch.bases.offsets)
        is_gc = (bases | 32 == ord("g")) | (bases | 32 == ord("c"))
        gc_before = np.concatenate([[0], is_gc.cumsum()])
        percent = 100 * np.diff(gc_before[offsets]) // np.maximum(np.diff(offsets), 1)
        yield 0, np.bincount(percent, minlength=101)

    def combine(self, partition, histograms):
        return [sum(histograms)]

    def reduce(self, partition, histograms):
        yield sum(histograms, np.zeros(101, int))


if __name__ == "__main__":
    (histogram,) = fastdoopy.run(GcHistogram(), sys.argv[1:])
    for percent in np.flatnonzero(histogram):
        print(f"{percent}\t{histogram[percent]}")
