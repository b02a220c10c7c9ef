"""`stats` and its report beside seqkit, fastp and falco, on two threads.

falco 2 is not packaged by Debian. Its rows appear if it is on the PATH.
"""

import shutil
import tempfile
from pathlib import Path

from benchmarks import datasets
from benchmarks.measure import FASTDOOPY, ROUNDS, in_turn, race, race_header, run

STATS = f"{FASTDOOPY} stats -q -t2"
SEQKIT = "seqkit stats -a -j2 --quiet"
FASTP = "fastp -w 2 -A -G -Q -L"  # with no trimming and no filters


def compare(name: str, texts: list[Path], folder: Path, has_targets: bool) -> None:
    text, archive = " ".join(map(str, texts)), folder / "reads.uc"
    mates = f" --mates {texts[1]}" if len(texts) > 1 else ""
    run(f"{FASTDOOPY} compress -q {texts[0]}{mates} -o {archive}")

    seqkit, plain, stored = in_turn(f"{SEQKIT} {text}", f"{STATS} {text}", f"{STATS} {archive}")
    for source, ours in (("text", plain), ("the archive", stored)):
        target = 2 if has_targets else None
        race(f"{name}: the table, from {source}", ours, "seqkit stats -a", seqkit, target)

    job = f"{name}: the report, from the archive"
    report = f"{STATS} {archive} --report {folder}/ours --force"
    inputs = " ".join(f"{flag} {path}" for flag, path in zip(("-i", "-I"), texts, strict=False))
    fastp = f"sh -c '{FASTP} {inputs} -j {folder}/p.json -h {folder}/p.html 2>/dev/null'"
    peer, ours = in_turn(fastp, report, rounds=min(ROUNDS, 3))
    race(job, ours, "fastp on text", peer, 6 if has_targets else None)
    if shutil.which("falco"):
        gzipped = " ".join(str(datasets.gzipped(path.name)) for path in texts)
        peer, ours = in_turn(f"falco -t 2 -o {folder}/falco {gzipped}", report)
        race(job, ours, "falco on gzip", peer, 2 if has_targets else None)


def main() -> None:
    race_header()
    cases = {"hx": list(datasets.sample("hx")[:2]), "miseq25": [datasets.text("miseq25")]}
    for name, texts in cases.items():
        with tempfile.TemporaryDirectory(dir=datasets.FOLDER) as folder:
            compare(name, texts, Path(folder), has_targets=name == "hx")
