"""How time and memory follow the threads and the size of the input."""

from benchmarks import datasets
from benchmarks.datasets import SCRATCH
from benchmarks.measure import FASTDOOPY, header, in_turn, row, verdict

JOBS = {
    "compress": "compress -q {text} -o {scratch}",
    "decompress": "decompress {archive} -o -",
    "stats --report": "stats {archive} -f --report {scratch}.report",
}


def main() -> None:
    header("Job", "Size", "One thread", "Two threads", "Gain", "Targets")
    for name, size, rounds in (("art100", "1 GB", 5), ("art100x10", "10 GB", 1)):
        paths = {"text": datasets.text(name), "archive": datasets.archive(name), "scratch": SCRATCH}
        for job, arguments in JOBS.items():
            command = f"{FASTDOOPY} {arguments.format(**paths)}"
            one, two = in_turn(f"{command} -t1", f"{command} -t2", output=SCRATCH, rounds=rounds)
            gain = one.seconds / two.seconds
            targets = verdict("1.8x", gain >= 1.8), verdict("300 MB", two.peak_mb < 300)
            row(job, size, one, two, f"{gain:.2f}x", "; ".join(targets))

    print()
    header("Job", "Figures", "Both cores busy", "Target")
    for job, arguments in {
        "compress art100 from gzip": datasets.gzipped("art100"),
        "compress art30 with bzip2": f"{datasets.text('art30')} --codec bzip2",
    }.items():
        (run,) = in_turn(
            f"{FASTDOOPY} compress -q -t2 {arguments} -o {SCRATCH}", output=SCRATCH, rounds=3
        )
        row(job, run, f"{run.busy:.0%}", verdict("90%", run.busy >= 0.9))
