"""Runs the jobs that compare samples, and adds up what their tasks have found."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from fastdoopy.engines import BaseJob, Engine, LocalEngine, Task, Work
from fastdoopy.jobs.compare.filters import Filters
from fastdoopy.jobs.compare.jobs import CountAndScore, CountAndStore, StoredCounts, stored_entries
from fastdoopy.jobs.compare.measures import Matrix, Measure, Scorer
from fastdoopy.jobs.compare.totals import Adder
from fastdoopy.jobs.kmers.job import KmerJob
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import PartFile

TASKS_PER_THREAD = 4

Term = TypeVar("Term")


def total_sums(
    counter: KmerJob,
    filters: Filters,
    measure: Measure,
    reads: ReadSet,
    engine: Engine,
    progress: Progress | None,
) -> Matrix:
    """Return what all the k-mers add for each two samples."""
    samples = len(measure.filters)
    add_sums = functools.partial(_add_matrices, samples)
    if isinstance(engine, LocalEngine) and not measure.needs_spectra:  # which needs no files
        return add_sums(engine.run(CountAndScore(counter, filters, measure), reads, progress))

    def total(job: BaseJob[Term], adder: Adder[Term]) -> Term:
        if isinstance(engine, LocalEngine):
            return adder.add(engine.run(job, reads, progress))
        return adder.total(engine.run_finishing(job, reads, progress, adder.subtotal), engine)

    with engine.shared_folder() as folder:
        if not measure.needs_spectra:
            return total(CountAndScore(counter, filters, measure), Adder(add_sums, folder))
        stored = total(CountAndStore(counter, filters, folder), Adder(StoredCounts.joined, folder))
        scorer = measure.scorer(stored.spectra(samples))
        return _score(stored.files, scorer, engine, Adder(add_sums, folder))


def _add_matrices(samples: int, terms: Iterable[Matrix]) -> Matrix:
    total = np.zeros((samples, samples))
    for term in terms:
        total += term
    return total


def _score(
    files: Sequence[PartFile], scorer: Scorer, engine: Engine, adder: Adder[Matrix]
) -> Matrix:
    """Score the files of `CountAndStore`, in as many tasks as their size calls for."""
    if not files:
        return adder.add([])
    if isinstance(engine, LocalEngine):
        count = TASKS_PER_THREAD * engine.threads
    else:
        count = math.ceil(sum(file.size for file in files) / engine.size_of_splits(files[0].path))
    # The first partitions are the largest, so each task takes some from all along the list.
    tasks = [Task(files[first::count]) for first in range(min(count, len(files)))]
    if isinstance(engine, LocalEngine):
        work = Work("ScoreStored", lambda own: [scorer.sums(stored_entries(own))])
        return adder.add(engine.run_tasks(work, tasks))
    work = Work("ScoreStored", lambda own: [adder.subtotal([scorer.sums(stored_entries(own))])])
    return adder.total(engine.run_tasks(work, tasks), engine)
