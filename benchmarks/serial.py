"""The share of each job's CPU time that more cores cannot shorten, on about 1 GB of text.

The job runs on two threads while ITIMER_PROF samples it. The kernel sends that signal to a thread
that is using a core, so the samples follow CPU time, the system's included, and not waiting. A
compiled handler notes whether the thread holds the GIL, and its role:

    input     drawing an item for `ordered_map`, under the pool's lock
    worker    applying the function of an `ordered_map` that has several threads
    write     handing bytes to the operating system
    consumer  anything else, on the main thread or on any other

All is serial but a worker without the GIL. These parts can overlap each other, so their sum is an
upper bound. Writes are given apart, since they depend on the file system and vanish into a faster
one; ext4 and XFS lock a file for each buffered write, so threads could not share them.

Start-up is the CPU time of the whole process for a tiny input. That run also makes the imports, and
the sampled runs follow it in the same process, until they have taken some seconds of CPU time.

BENCH_JOBS and BENCH_INPUTS choose rows, as in BENCH_JOBS=cat,kmers BENCH_INPUTS=archive.
"""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import fastdoopy
from benchmarks import datasets
from benchmarks.measure import header, row, verdict
from fastdoopy.runtime import parallel
from fastdoopy.storage.descriptors import LocalWriter

CONSUMER, INPUT, WORKER, WRITE = range(4)
TINY, LARGE = "miseq0.05", os.environ.get("BENCH_SET", "art100")
SAMPLED_SECONDS = 3
TARGET = 0.05

PRIMERS = ["GGATCCGGATCC", "TTGACAATTAATCATCGGCTCG", "GTGYCAGCMGCCGCGGTAA"]
JOBS = {
    "compress": lambda path, out: fastdoopy.compress(path, f"{out}.uc", threads=2),
    "decompress": lambda path, out: fastdoopy.decompress(path, f"{out}.fq", threads=2),
    "cat": lambda path, out: fastdoopy.cat(path, output=f"{out}.fq", threads=2),
    "verify": lambda path, _: fastdoopy.verify(path, threads=2),
    "count": lambda path, _: fastdoopy.count(path, threads=2),
    "stats": lambda path, out: fastdoopy.stats(path, f"{out}.tsv", threads=2),
    "kmers": lambda path, out: fastdoopy.kmers(path, f"{out}.parquet", k=31, threads=2),
    "search": lambda path, out: fastdoopy.search(path, f"{out}.tsv", sequences=PRIMERS, threads=2),
    "transform": lambda path, out: fastdoopy.transform(
        lambda batch: batch.trim(5, -5), path, f"{out}.uc", threads=2
    ),
    "bin": lambda path, out: fastdoopy.bin(path, output=out, threads=2),
    "compare": lambda path, out: fastdoopy.compare([path, path], f"{out}.tsv", threads=2),
}
INPUTS = {
    "archive": datasets.archive,
    "text": datasets.text,
    "BGZF": datasets.bgzipped,
    "gzip": datasets.gzipped,
}


def in_role(role: int, function: Callable) -> Callable:
    import sampler

    @functools.wraps(function)
    def acting(*arguments):
        before = sampler.assume(role)
        try:
            return function(*arguments)
        finally:
            sampler.assume(before)

    return acting


def mark_roles() -> None:
    make_pool = parallel._Pool.__init__
    parallel._Pool.__init__ = lambda pool, function, *rest, **options: make_pool(
        pool, in_role(WORKER, function), *rest, **options
    )
    parallel._Pool._draw = in_role(INPUT, parallel._Pool._draw)
    LocalWriter.write = in_role(WRITE, LocalWriter.write)


def sample(job: str, tiny: str, large: str) -> dict[str, float]:
    """Run a job in this process, and return its CPU seconds and the shares of them."""
    import sampler

    with tempfile.TemporaryDirectory(dir=datasets.FOLDER) as folder:
        JOBS[job](tiny, f"{folder}/out")
    start_up, seconds, runs = time.process_time(), 0.0, 0
    mark_roles()
    while seconds < SAMPLED_SECONDS:
        with tempfile.TemporaryDirectory(dir=datasets.FOLDER) as folder:
            seconds -= time.process_time()
            sampler.start()
            JOBS[job](large, f"{folder}/out")
            samples = sampler.stop()
            seconds += time.process_time()
        runs += 1
    total = sum(map(sum, samples))
    return {
        "start-up": start_up,
        "seconds": seconds / runs,
        "consumer": sum(samples[CONSUMER]) / total,
        "input": sum(samples[INPUT]) / total,
        "GIL": samples[WORKER][True] / total,
        "write": sum(samples[WRITE]) / total,
    }


def compile_sampler(folder: str) -> None:
    for source in Path(__file__).parent.glob("sampler.p*"):
        shutil.copy(source, folder)
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "-3qi", "sampler.py"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def chosen(variable: str, names: dict) -> list[str]:
    return os.environ.get(variable, ",".join(names)).split(",")


def main() -> None:
    parts = "Consumer", "Input", "GIL", "Serial", "Target", "Writes"
    header("Job", "From", "Start-up", "CPU time", *parts)
    with tempfile.TemporaryDirectory() as folder:
        compile_sampler(folder)
        for kind in chosen("BENCH_INPUTS", INPUTS):
            paths = INPUTS[kind](TINY), INPUTS[kind](LARGE)
            for job in chosen("BENCH_JOBS", JOBS):
                command = [sys.executable, "-m", __name__, folder, job, *paths]
                found = json.loads(subprocess.check_output(command))
                shares = [found[part] for part in ("consumer", "input", "GIL")]
                target = f"under {TARGET:.0%}" if kind in ("archive", "text") else None
                row(
                    job,
                    kind,
                    f"{found['start-up']:.2f} s",
                    f"{found['seconds']:.2f} s",
                    *(f"{share:.1%}" for share in (*shares, sum(shares))),
                    verdict(target, sum(shares) < TARGET),
                    f"{found['write']:.1%}",
                )


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    print(json.dumps(sample(*sys.argv[2:])))
