"""The commands, on two threads. The targets are for 1 GB of short reads."""

from benchmarks import datasets
from benchmarks.datasets import SCRATCH
from benchmarks.measure import FASTDOOPY, PYTHON, in_turn, race, race_header

TIMED = "art100"
OTHERS = ("novaseq", "hiseqx40", "pacbiox4", "nanoporex120", "chrXx14", "sra")


def one_set(name: str) -> None:
    def target(speed_up: float) -> float | None:
        return speed_up if name == TIMED else None

    text, archive = datasets.text(name), datasets.archive(name)
    compress = f"{FASTDOOPY} compress -q -t2 {text} -o {SCRATCH}"
    zstd, checked, unchecked = in_turn(
        f"zstd -3 -T2 -q {text} -o {SCRATCH}", compress, f"{compress} --no-verify", output=SCRATCH
    )
    race(f"{name}: compress", checked, "zstd -3", zstd, target(1.5))
    if name == TIMED:
        race(f"{name}: compress --no-verify", unchecked, "zstd -3", zstd, 2)

    bgzip, ours = in_turn(
        f"bgzip -d -@2 -c {datasets.bgzipped(name)}", f"{FASTDOOPY} decompress -t2 {archive} -o -"
    )
    race(f"{name}: decompress", ours, "bgzip -d", bgzip, target(1))

    count = f"{FASTDOOPY} count -t2"
    seqkit, stored, plain = in_turn(
        f"seqkit stats -j2 {text}", f"{count} {archive}", f"{count} {text}"
    )
    race(f"{name}: count, archive", stored, "seqkit stats, text", seqkit, target(2))
    race(f"{name}: count, text", plain, "seqkit stats, text", seqkit, target(1))
    if name == TIMED:
        for kind, path in (("gzip", datasets.gzipped(name)), ("BGZF", datasets.bgzipped(name))):
            seqkit, ours = in_turn(f"seqkit stats -j2 {path}", f"{count} {path}")
            race(f"{name}: count, {kind}", ours, f"seqkit stats, {kind}", seqkit)


def start_up() -> None:
    SCRATCH.write_text("@r\nACGT\n+\nIIII\n")
    numpy, usage, tiny = in_turn(
        f"{PYTHON} -c 'import numpy'",
        f"{FASTDOOPY} --help",
        f"{FASTDOOPY} count {SCRATCH}",
        rounds=21,
    )
    race("--help", usage, "import numpy", numpy, 1)
    race("count one read", tiny, "import numpy", numpy, 0.5)


def main() -> None:
    race_header()
    for name in (TIMED, *OTHERS):
        one_set(name)
    start_up()
