"""Pattern search on both strands, with patterns drawn from the genome itself."""

import random
import shlex
import time
from collections import Counter
from pathlib import Path

import fastdoopy
from benchmarks import datasets
from benchmarks.measure import (
    FASTDOOPY,
    PYTHON,
    ROUNDS,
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
    return listed(f"patterns{count}", draw("chrX", count, 36))


def beside_peers() -> None:
    text, one, many = datasets.text("chrX"), pattern_file(1), pattern_file(100_000)
    ours = f"{FASTDOOPY} search -t2 {datasets.archive('chrX')} --patterns"
    seqkit, single, multiple = in_turn(
        f"seqkit locate -j2 -f {one} {text}", f"{ours} {one}", f"{ours} {many}", rounds=11
    )
    race_header()
    race("chrX: one pattern", single, "seqkit locate", seqkit, 4)
    race("chrX: 100,000 patterns", multiple, "seqkit locate, one pattern", seqkit, 1.5)
    table = datasets.FOLDER / "hits.parquet"
    (to_parquet,) = in_turn(f"{ours} {many} -o {table}", output=table, rounds=11)
    race("chrX: 100,000 patterns to Parquet", to_parquet, "seqkit locate, one pattern", seqkit, 1)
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


def listed(name: str, patterns: list[str]) -> Path:
    path = datasets.FOLDER / f"{name}.fa"
    path.write_text("".join(f">p{number}\n{each}\n" for number, each in enumerate(patterns)))
    return path


def library(count: int) -> list[str]:
    """Guides from chrX. As in a designed library, none is from a repeat.

    A guide is taken for a repeat if a thin sample of the genome has either of its 12-mers at the
    ends, on either strand, more than once.
    """
    genome = fastdoopy.open(datasets.text("chrX"))[0].sequence
    seen = Counter(genome[at : at + 12] for at in range(0, len(genome), 16))
    complements = str.maketrans("ACGT", "TGCA")

    def is_unique(guide: str) -> bool:
        strands = guide, guide[::-1].translate(complements)
        return all(seen[each[:12]] < 2 and seen[each[-12:]] < 2 for each in strands)

    return list(filter(is_unique, draw("chrX", 8 * count, 20)))[:count]


def within_a_distance() -> None:
    """Both programs read the same text. sassy comes from `cargo install sassy`."""
    genome, reads = datasets.text("chrX"), datasets.sample("hx")[0]
    ours = f"{FASTDOOPY} search -t2"
    race_header()
    for job, text, count, length, mode, target in [
        ("chrX: one guide", genome, 1, 23, "", 1.5),
        ("chrX: 100 24-mers", genome, 100, 24, "", 4),
        ("a million reads: 96 24-mers", reads, 96, 24, " --v2", 2),
    ]:
        patterns = listed(f"near{count}", draw("chrX", count, length))
        search, sassy = in_turn(
            f"{ours} {text} --patterns {patterns} --edits 3",
            f"sassy search{mode} -j2 -k3 -f {patterns} {text}",
            rounds=ROUNDS if count == 1 else min(ROUNDS, 2),
        )
        race(f"{job}, 3 edits", search, f"sassy{mode}", sassy, target)

    for job, pattern, option, theirs, target in [
        ("one IUPAC primer", "GTGYCAGCMGCCGCGGTAA", "", "-d", 15),
        ("one 20-mer, 2 mismatches", draw("chrX", 1, 20)[0], "--mismatches 2", "-m 2", 100),
    ]:
        (search,) = in_turn(f"{ours} {genome} -p {pattern} {option}")
        seqkit = run(f"seqkit locate -j2 {theirs} -p {pattern} {genome}")
        race(f"chrX: {job}", search, f"seqkit locate {theirs}", seqkit, target)

    for kind, guides in [("unique", library(100_000)), ("any", draw("chrX", 100_000, 20))]:
        count = f"{ours} {reads} --counts --patterns {listed(f'guides-{kind}', guides)}"
        rounds = min(ROUNDS, 3)
        if kind == "unique":
            near, exact = in_turn(f"{count} --mismatches 1", count, rounds=rounds)
        else:
            near, exact = run(f"{count} --mismatches 1"), run(count)
        cost = near.seconds / exact.seconds
        job = f"a million reads: {len(guides):,} guides from {kind} places, 1 mismatch"
        row(job, near, "our exact search", exact, f"{1 / cost:.2f}x", verdict("1/3x", cost <= 3))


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
    within_a_distance()
    print()
    algorithms()
