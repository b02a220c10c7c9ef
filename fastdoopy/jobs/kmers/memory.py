"""Shares out a local run's memory between the threads and the shuffle."""

from fastdoopy.config.units import format_size
from fastdoopy.engines import LocalEngine, RunOptions, choose_engine
from fastdoopy.errors import UsageError
from fastdoopy.jobs.kmers.job import KmerJob

FIXED_MEMORY = 64 << 20  # the interpreter, and buffers that are kept for reuse
BASES_PER_BATCH = 8 << 20


def within_memory(job: KmerJob, options: RunOptions, output_memory: int) -> RunOptions:
    """The options with which the whole process stays within theirs. It sets the job's share."""
    if not isinstance(engine := choose_engine(options), LocalEngine):
        return options
    # A thread holds a batch, its keys, and the keys of another that wait to be shuffled.
    each, fixed = 2 * BASES_PER_BATCH * (1 + job.bytes_per_base), FIXED_MEMORY + output_memory
    if (spare := engine.memory - fixed) < each:
        raise UsageError(f"this count needs a memory of at least {format_size(fixed + each)}")
    threads, job.memory = max(1, min(engine.threads, spare // (2 * each))), each // 4
    shuffled = (spare - threads * each) * 7 // 8  # buffers are rounded up to huge pages
    return {**options, "engine": LocalEngine(threads, shuffled), "threads": threads}
