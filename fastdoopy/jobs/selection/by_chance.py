"""Writes a random sample of records.

A record's key depends only on the seed, on its number and on that of its input, and the sample is
the records with the smallest keys. So it does not depend on how the reads are stored or divided.
"""

import logging
from contextlib import ExitStack

from fastdoopy.config.units import format_count
from fastdoopy.engines import LocalEngine, choose_engine
from fastdoopy.engines.staging import staged
from fastdoopy.errors import UsageError
from fastdoopy.jobs.selection.filtering import Filter, KeptRows
from fastdoopy.jobs.transform import TransformOptions, job_output
from fastdoopy.kernels.selection import key_of_rank, rows_up_to
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.records.batch import Batches
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.storage import Paths
from fastdoopy.writing.parts import Encoder

log = logging.getLogger(__name__)

LARGEST_KEY = 2**64 - 1
NUMBERS_PER_INPUT = 2**44


class ByChance(Filter):
    """It keeps the records or pairs whose keys are at most some limit."""

    columns = ()

    def __init__(self, seed: int, limit: int, encoder: Encoder) -> None:
        super().__init__(encoder)
        self._seed, self._limit = seed, limit

    def choose(self, batches: Batches) -> KeptRows:
        batch = batches[0]
        assert batch.first_record is not None
        first = batch.source * NUMBERS_PER_INPUT + batch.first_record
        return KeptRows(rows_up_to(self._seed, first, batch.rows, self._limit))


def write_sample(
    reads: ReadSet, amount: float, seed: int, output: Paths, options: TransformOptions
) -> None:
    """Write a share of the records or, if `amount` is an integer, exactly that many."""
    if any(sample.span for sample in reads.samples):
        raise UsageError("a split cannot be sampled, since its records may have no numbers")
    engine, is_exact = choose_engine(options), isinstance(amount, int)
    with ExitStack() as stack:
        write = stack.enter_context(job_output(reads, output, options, engine=engine))
        # A task cannot number the records of a split of text, and a pipe cannot be counted first.
        is_divided = not isinstance(engine, LocalEngine)
        if is_divided or is_exact:
            stack.enter_context(engine.running())
            reads = stack.enter_context(staged(reads, engine, numbered=is_divided))
        if is_exact:
            limit = _limit_for(int(amount), reads, seed, thread_count(engine.threads))
        else:
            limit = min(LARGEST_KEY, int(amount * LARGEST_KEY))
        write(lambda encoder: ByChance(seed, limit, encoder), reads)


def _limit_for(count: int, reads: ReadSet, seed: int, threads: int) -> int:
    """Return the key that exactly `count` of the records' keys do not exceed."""
    ranges = []
    for sample in reads.parts():
        first = sample.source * NUMBERS_PER_INPUT + sample.first
        ranges.append((first, first + reads.only(sample).count(threads)))
    total = sum(stop - first for first, stop in ranges)
    if count > total:
        held = format_count(total, "pair" if reads.shape()[1] > 1 else "record")
        log.warning("%s has only %s, so the sample is all of it", reads.name, held)
        return LARGEST_KEY
    return key_of_rank(seed, ranges, count - 1)
