"""Pattern search on both strands, with patterns drawn from the genome itself."""

import random
import shlex
import time
from pathlib import Path

import fastdoopy
from benchmarks import datasets
from benchmarks.measure import (
    FASTDOOPY,
    PYTHON,
    header,
    in_turn,
    race,
    race_header,
    row,
    run,
    verdict,
)

AHO_CORASICK = """
import ahocorasick_rs, dnaio, sys
patterns = [record.sequence for record in dnaio.open(sys.argv[1])]
patterns += [each[::-1].translate(str.maketrans("ACGT", "TGCA")) for each in patterns]
automaton = ahocorasick_rs.AhoCorasick(patterns)
for record in dnaio.open(sys.argv[2]):
    print(len(automaton.find_matches_as_indexes(record.sequence, overlapping=True)))
"""


def draw(name: str, count: int, length: int) -> list[str]:
    genome, rng = fastdoopy.open(datasets.text(name))[0].sequence, random.Random(1)
    patterns: list[str] = []
    while len(patterns) < count:
        start = rng.randrange(len(genome) - length)
        if "N" not in (pattern := genome[start : start + length]):
            patterns.append(pattern)
    return patterns


def pattern_file(count: int) -> Path:
    path = datasets.FOLDER / f"patterns{count}.fa"
    path.write_text("".join(f">p{n}\n{each}\n" for n, each in enumerate(draw("chrX", count, 36))))
    return path


def beside_peers() -> None:
    text, one, many = datasets.text("chrX"), pattern_file(1), pattern_file(100_000)
    ours = f"{FASTDOOPY} search -t2 {datasets.archive('chrX')} --patterns"
    seqkit, single, multiple = in_turn(
        f"seqkit locate -j2 -f {one} {text}", f"{ours} {one}", f"{ours} {many}", rounds=11
    )
    race_header()
    race("chrX: one pattern", single, "seqkit locate", seqkit, 4)
    race("chrX: 100,000 patterns", multiple, "seqkit locate, one pattern", seqkit, 1)
    race(
        "chrX: 100,000 patterns",
        multiple,
        "ahocorasick-rs",
        run(f"{PYTHON} -c {shlex.quote(AHO_CORASICK)} {many} {text}"),
        20,
    )
    archive = datasets.archive("chrXx14")
    (scan,) = in_turn(f"{FASTDOOPY} search -t2 {archive} --patterns {one}")
    speed = sum(fastdoopy.count(archive).values()) / scan.seconds / 1e9
    row(
        "14 copies of chrX: one pattern",
        scan,
        "",
        "",
        f"{speed:.1f} Gbases/s",
        verdict("2 Gbases/s", speed >= 2),
    )


def algorithms() -> None:
    """Inside one process, since start-up would hide the difference."""
    archive = datasets.archive("ecoli")
    header("E. coli: patterns", "Length", "auto", "BXS")
    for count, length in [(25, 16 << 2 * step) for step in range(5)] + [(1000, 36), (100_000, 36)]:
        patterns, times = draw("ecoli", count, length), []
        for algorithm in ("auto", "bxs"):
            start = time.perf_counter()
            fastdoopy.search(
                archive, "/dev/null", sequences=patterns, algorithm=algorithm, threads=2
            )
            times.append(f"{1000 * (time.perf_counter() - start):,.0f} ms")
        row(f"{count:,}", f"{length:,}", *times)


def main() -> None:
    beside_peers()
    print()
    algorithms()
