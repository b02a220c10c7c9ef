"""What a job costs its submitter, at the usual size and at ten times that.

The jobs run on a Dask scheduler of two cores and, in a shell that is a client of the test cluster,
on Hadoop with HDFS. BENCH_ENGINES chooses among "dask" and "hadoop".
"""

import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import fastdoopy
from benchmarks import datasets
from benchmarks.measure import header, row, verdict
from benchmarks.traffic import bytes_moved
from fastdoopy import storage
from fastdoopy.storage import hadoop_conf

SETS = ("miseq25", "miseq250")
OUTPUTS = {
    "compress": "out.uc",
    "transform": "trimmed.uc",
    "kmers": "kmers.parquet",
    "search": "hits.tsv",
    "align": "sorted.bam",
}


def run_job(job: str, input: str, output: str, reference: str, **options) -> None:
    if job == "compress":
        fastdoopy.compress(input, output, **options)
    elif job == "transform":
        fastdoopy.transform(lambda batch: batch.trim(5, 150), input, output, **options)
    elif job == "kmers":
        fastdoopy.kmers(input, output, **options)
    elif job == "search":
        fastdoopy.search(input, output, sequences="GATC", **options)
    else:
        fastdoopy.align(
            input, output=output, reference=reference, mapper="minimap2", sort=True, **options
        )


def submit(report: str, job: str, input: str, output: str, reference: str, options: str) -> None:
    """Be the submitter, and report the cost to this process and to Hadoop's clients."""
    run_job(job, input, output, reference, force=True, **json.loads(options))
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    seconds = [usage.ru_utime + usage.ru_stime for usage in (own, children)]
    Path(report).write_text(json.dumps([*seconds, peak]))


def measure(job: str, input: str, folder: str, options: dict) -> None:
    output, reference = f"{folder}/{OUTPUTS[job]}", str(datasets.text(datasets.CHOLERA))
    with tempfile.NamedTemporaryFile("r") as report:
        arguments = [report.name, job, input, output, reference, json.dumps(options)]
        start = time.perf_counter()
        moved = bytes_moved([sys.executable, "-m", __name__, *arguments], [datasets.FOLDER])
        seconds = time.perf_counter() - start
        own, clients, peak = json.load(report)
    sizes = storage.size(input), storage.size(output)
    storage.file_system(output).remove(output)
    share = moved / sizes[1]
    row(
        job,
        options["engine"],
        *(f"{size / 1e6:,.0f} MB" for size in sizes),
        f"{seconds:.0f} s",
        f"{moved / 1e6:.2f} MB, {share:.2%}",
        f"{own:.1f} s + {clients:.1f} s",
        f"{peak:.0f} MB",
        verdict("1%", share < 0.01),
    )


def input_for(job: str, name: str) -> Path:
    return datasets.text(name) if job == "compress" else datasets.archive(name)


def on_dask() -> None:
    from distributed import LocalCluster

    with (
        LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None) as cluster,
        storage.scratch_folder(str(datasets.FOLDER)) as folder,
    ):
        options = {"engine": "dask", "scheduler": cluster.scheduler_address}
        os.chdir(folder)  # which the jobs take for their shared one
        for job in OUTPUTS:
            for name in SETS:
                measure(job, str(input_for(job, name)), folder, options)
        os.chdir(datasets.FOLDER)


def on_hadoop() -> None:
    home = hadoop_conf.on_default(".", hadoop_conf.load({}))
    if not storage.root(home):
        return
    with storage.scratch_folder(home) as folder:
        for job in OUTPUTS:
            for name in SETS:
                local = input_for(job, name)
                if not storage.exists(input := f"{folder}/{local.name}"):
                    with storage.create(input, force=False) as file:
                        storage.copy(str(local), file)
                measure(job, input, folder, {"engine": "hadoop"})


def main() -> None:
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    header("Job", "Engine", "Input", "Output", "Time", "Bytes", "CPU", "Memory", "Target")
    for engine in os.environ.get("BENCH_ENGINES", "dask hadoop").split():
        {"dask": on_dask, "hadoop": on_hadoop}[engine]()


if __name__ == "__main__":
    submit(*sys.argv[1:])
