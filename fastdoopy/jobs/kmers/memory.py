"""Shares out a local run's memory between the threads and the shuffle."""

from fastdoopy.config.units import format_size
from fastdoopy.engines import LocalEngine, RunOptions, choose_engine
from fastdoopy.errors import UsageError
from fastdoopy.jobs.kmers.job import KmerJob

FIXED_MEMORY = 64 << 20  # the interpreter, and buffers that are kept for reuse
BASES_PER_BATCH = 8 << 20
READING_BYTES_PER_BASE = 4  # a FASTQ read's text, the window that grew to hold it, and its bases
SCATTERING_BYTES_PER_BASE = 3  # its code, and the partition of the k-mer that it starts


def within_memory(job: KmerJob, options: RunOptions, output_memory: int) -> RunOptions:
    """Return the options with which the whole process stays within the `memory` of these.

    It also sets the job's own limits. Raises UsageError if the memory is too small for one thread.
    """
    engine = choose_engine(options)
    if not isinstance(engine, LocalEngine):
        return options
    # A thread holds a batch, its keys, and the keys of another that wait to be shuffled.
    per_thread = BASES_PER_BATCH * (2 * (1 + job.bytes_per_base) + SCATTERING_BYTES_PER_BASE)
    fixed = FIXED_MEMORY + output_memory
    is_chosen = options.get("memory") is not None or options.get("engine") is engine
    spare = engine.memory - fixed if is_chosen else max(engine.memory - fixed, per_thread)
    if spare < per_thread:
        raise UsageError(f"this count needs a memory of at least {format_size(fixed + per_thread)}")
    threads = max(1, min(engine.threads, spare // (2 * per_thread)))
    # With memory to spare, larger partitions are reduced without dividing them.
    extra = min(per_thread, (spare - threads * per_thread) // (8 * threads))
    job.memory = per_thread // 3 + extra
    # A FASTQ read never comes in pieces. With its keys, it may take a quarter of the memory.
    per_base = READING_BYTES_PER_BASE + SCATTERING_BYTES_PER_BASE + job.bytes_per_base
    longest = engine.memory // 4 // per_base
    job.longest_read = max(BASES_PER_BATCH, longest)
    # An eighth is held back, since buffers are rounded up to huge pages.
    shuffled = (spare - threads * (per_thread + extra)) * 7 // 8
    return {**options, "engine": LocalEngine(threads, shuffled), "threads": threads}
