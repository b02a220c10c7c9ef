"""k-mer counting beside KMC 3, on two threads."""

import tempfile
from pathlib import Path

from benchmarks import datasets
from benchmarks.measure import FASTDOOPY, Run, in_turn, race, race_header, row, verdict

# the set, k, and the target
CASES = [
    ("art30", 25, 3),
    ("chrX", 25, 2),
    ("art30", 10, None),
    ("art30", 31, 3),
    ("art30", 55, 3),
    ("pacbio", 25, None),
    ("miseq25", 21, None),
]


def one_case(name: str, k: int, target: float | None, folder: Path) -> None:
    text, ours = datasets.text(name), f"{FASTDOOPY} kmers -q -t2 -k{k}"
    kind = "-fm" if name == "chrX" else "-fq"
    parquet, tsv, rounds = folder / "out.parquet", folder / "out.tsv", 3 if target else 1
    kmc, packed = in_turn(
        f"kmc -hp -t2 -k{k} -ci1 {kind} {text} {folder}/db {folder}",
        f"{ours} {text} -o {parquet}",
        output=parquet,
        rounds=rounds,
    )
    race(f"{name}, k = {k}: Parquet", packed, "KMC", kmc, target)
    if k > 25:
        share = packed.peak_mb / kmc.peak_mb
        row(
            f"{name}, k = {k}: memory",
            packed,
            "KMC",
            kmc,
            f"{share:.0%} of it",
            verdict("less", share < 1),
        )
    elif target:
        (stored,) = in_turn(
            f"{ours} {datasets.archive(name)} -o {parquet}", output=parquet, rounds=rounds
        )
        race(f"{name}, k = {k}: Parquet, from the archive", stored, "KMC", kmc, target)
        dump, spelt = in_turn(
            f"kmc_tools -hp -t2 transform {folder}/db dump -s {tsv}",
            f"{ours} {text} -o {tsv}",
            output=tsv,
            rounds=rounds,
        )
        both = Run(
            kmc.seconds + dump.seconds,
            kmc.cpu_seconds + dump.cpu_seconds,
            max(kmc.peak_mb, dump.peak_mb),
        )
        race(f"{name}, k = {k}: TSV", spelt, "KMC and its sorted dump", both, target)


def main() -> None:
    race_header()
    for case in CASES:
        with tempfile.TemporaryDirectory(dir=datasets.FOLDER) as folder:
            one_case(*case, Path(folder))
