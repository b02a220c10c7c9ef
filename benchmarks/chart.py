"""Draws docs/size-and-speed.svg: how small each format is, and how fast it gives its text back."""

import shlex
import subprocess
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks import datasets
from benchmarks.datasets import SCRATCH
from benchmarks.measure import FASTDOOPY, header, in_turn, row

CHART = Path(__file__).parents[1] / "docs/size-and-speed.svg"
SETS = {"art30": "simulated short reads", "pacbio": "real long reads"}
TICKS = (100, 200, 500, 1000, 2000)
_OURS = f"{FASTDOOPY} decompress -t2 -o -"
# how to write standard output, and how to read a file
FORMATS = {
    "columnar": (f"{FASTDOOPY} compress -q -o -", _OURS),
    "columnar-max": (f"{FASTDOOPY} compress -q -o - --codec columnar-max", _OURS),
    "bgzip": ("bgzip -@2 -c", "bgzip -@2 -dc"),
    "zstd -3": ("zstd -3 -T2 -c", "zstd -dc"),
    "xz -6": ("xz -T2 -c", "xz -T2 -dc"),
    "CRAM 3.1": ("samtools import -@2 -O cram,version=3.1 -0", "samtools fastq -@2"),
    "CRAM archive": ("samtools import -@2 -O cram,version=3.1,archive -0", "samtools fastq -@2"),
}


def measure(text: Path, write: str, read: str) -> tuple[float, float]:
    """The stored size as a percentage, and MB of text a second."""
    with SCRATCH.open("wb") as file:
        subprocess.run([*shlex.split(write), text], stdout=file, check=True)
    (run,) = in_turn(f"{read} {SCRATCH}", rounds=3)
    size = text.stat().st_size
    return 100 * SCRATCH.stat().st_size / size, size / 1e6 / run.seconds


def main() -> None:
    header("Set", "Format", "Size", "Read at")
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, (name, kind) in zip(figure.subplots(1, 2, sharey=True), SETS.items(), strict=True):
        for label, commands in FORMATS.items():
            size, speed = measure(datasets.text(name), *commands)
            row(name, label, f"{size:.1f}%", f"{speed:.0f} MB/s")
            colour = "#d55e00" if label.startswith("columnar") else "#555555"
            axes.plot(size, speed, "o", color=colour)
            axes.annotate(label, (size, speed), (6, -3), textcoords="offset points", color=colour)
        axes.set(title=f"{name}: {kind}", xlabel="stored size, % of the text", yscale="log")
        axes.set_xlim(right=axes.get_xlim()[1] + 4)
        axes.set_yticks(TICKS, [f"{tick:,}" for tick in TICKS])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("MB of text a second, on two threads")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fixed"}):
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})
