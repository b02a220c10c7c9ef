"""Times whole processes, and prints rows."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 5))
PYTHON = shlex.quote(sys.executable)
FASTDOOPY = shlex.quote(str(Path(sys.executable).with_name("fastdoopy")))


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.peak_mb:.0f} MB"

    @property
    def busy(self) -> float:
        """The share of two cores that it used."""
        return self.cpu_seconds / self.seconds / 2


def run(command: str, output: Path | None = None) -> Run:
    """`output` is removed first, so that nobody pays for replacing it."""
    if output:
        output.unlink(missing_ok=True)
        os.sync()
    with tempfile.NamedTemporaryFile("r") as report:
        # A child of this process would inherit its peak memory.
        timed = ["time", "-o", report.name, "-f", "%U %S %M", *shlex.split(command)]
        start = time.perf_counter()
        if subprocess.call(timed, stdout=subprocess.DEVNULL):
            sys.exit(f"failed: {command}")
        seconds = time.perf_counter() - start
        user, system, peak = map(float, report.read().split())
    return Run(seconds, user + system, peak / 1024)


def in_turn(*commands: str, output: Path | None = None, rounds: int = ROUNDS) -> list[Run]:
    """The median run of each command, after a round that fills the page cache."""
    runs = [[run(command, output) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        next(r for r in own if r.seconds == statistics.median_low(r.seconds for r in own))
        for own in zip(*runs, strict=True)
    ]


def output_size(*command: object) -> int:
    return len(subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout)


def header(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def race_header() -> None:
    header("Job", "fastdoopy", "Peer", "Its figures", "Speed-up", "Target")


def race(job: str, ours: Run, peer_name: str, peer: Run, target: float | None = None) -> None:
    speed_up = peer.seconds / ours.seconds
    row(
        job,
        ours,
        peer_name,
        peer,
        f"{speed_up:.2f}x",
        verdict(target and f"{target}x", speed_up >= (target or 0)),
    )


def verdict(target: str | None, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else '**missed**'}" if target else ""
