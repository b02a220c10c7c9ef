"""What the Dask engine adds to a job: on its own local cluster, and on a running scheduler."""

from pathlib import Path

import distributed

from benchmarks import datasets
from benchmarks.datasets import SCRATCH
from benchmarks.measure import FASTDOOPY, header, in_turn, row, verdict

TINY = Path(__file__).parents[1] / "examples" / "sample.fastq.gz"
TINY_TARGET = 3  # seconds


def main() -> None:
    jobs = {
        "count, tiny": f"count {TINY}",
        "kmers, tiny": f"kmers {TINY} -f -o {SCRATCH}",
        "compress, tiny": f"compress {TINY} -f -o {SCRATCH}",
        "compress, art100": f"compress {datasets.text('art100')} -f -o {SCRATCH}",
    }
    header("Job", "Local threads", "Dask, started for it", "Dask, already running", "Target")
    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **place) as cluster:
        engines = "", "--engine dask", f"--engine dask --scheduler {cluster.scheduler_address}"
        for name, job in jobs.items():
            runs = in_turn(*(f"{FASTDOOPY} {job} -q -t2 {engine}" for engine in engines))
            target = f"{TINY_TARGET} s" if "tiny" in name else None
            row(name, *runs, verdict(target, max(run.seconds for run in runs) < TINY_TARGET))
    SCRATCH.unlink()
