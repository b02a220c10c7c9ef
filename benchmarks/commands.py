"""The commands, on two threads. Most targets are for 1 GB of short reads.

The rows of bqtools, from `cargo install bqtools`, appear if it is on the PATH.
"""

import shutil
import tempfile
from pathlib import Path

from benchmarks import datasets
from benchmarks.datasets import SCRATCH
from benchmarks.measure import FASTDOOPY, PYTHON, in_turn, race, race_header, row, run, verdict

TIMED = "art100"
OTHERS = ("novaseq", "hiseqx40", "pacbiox4", "nanoporex120", "chrXx14", "sra")
COMPRESSION_TARGETS = {TIMED: 2, "nanoporex120": 1.5}
START_UP_TARGET = 0.03  # seconds


def decoding_bases(archive: Path) -> str:
    """Return a command that counts by reading every base, where `count` adds up stored counts."""
    return f"{FASTDOOPY} benchmark -qf -t2 {archive} --bench mapreduce -o {SCRATCH}.counts"


def one_set(name: str) -> None:
    def target(speed_up: float) -> float | None:
        return speed_up if name == TIMED else None

    text, archive = datasets.text(name), datasets.archive(name)
    compress = f"{FASTDOOPY} compress -q -t2 {text} -o {SCRATCH}"
    zstd, checked, unchecked = in_turn(
        f"zstd -3 -T2 -q {text} -o {SCRATCH}", compress, f"{compress} --no-verify", output=SCRATCH
    )
    race(f"{name}: compress", checked, "zstd -3", zstd, COMPRESSION_TARGETS.get(name))
    if name == TIMED:
        race(f"{name}: compress --no-verify", unchecked, "zstd -3", zstd, 2)

    bgzip, ours = in_turn(
        f"bgzip -d -@2 -c {datasets.bgzipped(name)}", f"{FASTDOOPY} decompress -t2 {archive} -o -"
    )
    race(f"{name}: decompress", ours, "bgzip -d", bgzip, target(2.5))

    count = f"{FASTDOOPY} count -t2"
    seqkit, stored, decoded, plain = in_turn(
        f"seqkit stats -j2 {text}",
        f"{count} {archive}",
        decoding_bases(archive),
        f"{count} {text}",
    )
    race(f"{name}: count, archive", stored, "seqkit stats, text", seqkit, target(2))
    race(f"{name}: count, decoding the bases", decoded, "seqkit stats, text", seqkit, target(2))
    race(f"{name}: count, text", plain, "seqkit stats, text", seqkit, target(1))
    if name == TIMED:
        for kind, path in (("gzip", datasets.gzipped(name)), ("BGZF", datasets.bgzipped(name))):
            seqkit, ours = in_turn(f"seqkit stats -j2 {path}", f"{count} {path}")
            race(f"{name}: count, {kind}", ours, f"seqkit stats, {kind}", seqkit)


def interleaved(folder: Path) -> None:
    reads, mates, _ = datasets.sample("hx")
    run(f"{FASTDOOPY} compress -q {reads} --mates {mates} -o {folder}/hx.uc")
    run(f"sh -c 'bqtools encode -T2 {reads} {mates} -o {folder}/hx.cbq 2>/dev/null'")
    for place, ending, target in (("a pipe", "| cat", 0.8), ("/dev/null", "", None)):
        bqtools, ours = in_turn(
            f"sh -c 'bqtools decode -T2 -f q {folder}/hx.cbq 2>/dev/null {ending}'",
            f"sh -c '{FASTDOOPY} cat -q -t2 {folder}/hx.uc {ending}'",
        )
        race(f"hx: pairs interleaved to {place}", ours, "bqtools decode", bqtools, target)


def start_up(folder: Path) -> None:
    text, archive = folder / "one.fq", folder / "one.uc"
    text.write_text("@r\nACGT\n+\nIIII\n")
    run(f"{FASTDOOPY} compress -q {text} -o {archive}")
    jobs = {
        "count one read": f"count {text}",
        "compress one read": f"compress -q {text} -o -",
        "cat one read, archive": f"cat {archive}",
        "stats of one read, archive": f"stats {archive}",
    }
    numpy, usage, *tiny = in_turn(
        f"{PYTHON} -c 'import numpy'",
        *(f"{FASTDOOPY} {arguments}" for arguments in ("--help", *jobs.values())),
        rounds=21,
    )
    race("--help", usage, "import numpy", numpy, 2)
    for job, ours in zip(jobs, tiny, strict=True):
        target = verdict(f"{START_UP_TARGET} s", ours.seconds <= START_UP_TARGET)
        row(job, ours, "import numpy", numpy, f"{numpy.seconds / ours.seconds:.2f}x", target)


def main() -> None:
    race_header()
    for name in (TIMED, *OTHERS):
        one_set(name)
    with tempfile.TemporaryDirectory(dir=datasets.FOLDER) as folder:
        if shutil.which("bqtools"):
            interleaved(Path(folder))
        start_up(Path(folder))
