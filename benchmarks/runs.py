"""Archiving samples and runs: mates in one archive, checksums, many files, and a trimmer."""

import gzip
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import fastdoopy
from benchmarks import datasets
from benchmarks.measure import (
    FASTDOOPY,
    PYTHON,
    Run,
    header,
    in_turn,
    output_size,
    race,
    race_header,
    row,
    run,
    verdict,
)

SPRING_RATIOS = {"fly": 9.28, "pneumo": 6.97}  # with both mates; it is not packaged
TRIMMER = Path(__file__).parents[1] / "examples/trim_pairs.py"
MOST_MEMORY_MB = 400
ROUNDS = 3


def sizes(folder: Path) -> None:
    header("Set", "Over its files' archives", "Mates' names", "columnar-max", "Targets")
    for name in ("hx", "fly", "pneumo"):
        reads, mates, _ = datasets.sample(name)
        archive = folder / f"{name}.uc"
        share = fastdoopy.compress(reads, archive, mates=mates).stored_size / sum(
            fastdoopy.compress(path, folder / "one.uc", force=True).stored_size
            for path in (reads, mates)
        )
        first, second = (each.column_sizes["names"] for each in fastdoopy.info(archive).members)
        targets = [verdict("smaller", share < 1), verdict("5%", second / first < 0.05)]
        ratio = ""
        if spring := SPRING_RATIOS.get(name):
            done = fastdoopy.compress(reads, folder / "max.uc", mates=mates, codec="columnar-max")
            os.remove(done.output)
            ratio = f"{done.text_size / done.stored_size:.2f}"
            targets.append(verdict(f"SPRING's {spring}", float(ratio) >= spring))
        row(name, f"{share:.3f}", f"{second / first:.1%} of the reads'", ratio, "; ".join(targets))


def from_text(folder: Path) -> None:
    reads, mates, _ = datasets.sample("hx")
    compress = f"{FASTDOOPY} compress -qf {reads}"
    together, apart = in_turn(
        f"{compress} --mates {mates} -o {folder}/hx.uc", f"{compress} {mates} -o {folder}/apart"
    )
    race("hx: compress the sample", together, "its two files", apart, 1)
    # fastp does only what the example does: it trims poor ends, and drops short pairs.
    trimming = "-A -G -Q --cut_tail --cut_tail_window_size 1 -l 30 --dont_eval_duplication"
    ours, fastp = in_turn(
        f"{PYTHON} {TRIMMER} {folder}/hx.uc {folder}/trimmed.uc",
        f"sh -c 'fastp -w 2 {trimming} -i {reads} -I {mates} -o {folder}/1.fq -O {folder}/2.fq "
        "-j /dev/null -h /dev/null 2>/dev/null'",
        output=folder / "trimmed.uc",
        rounds=1,
    )
    race("hx: trim pairs, archive to archive", ours, "fastp, text to text", fastp, 3)


def from_gzip(folder: Path) -> None:
    reads, mates, _ = datasets.sample("hx")
    for name in ("unlisted", "listed"):
        (folder / name).mkdir()
        for path in (reads, mates):
            os.link(datasets.gzipped(path.name), folder / name / f"{path.name}.gz")
    subprocess.run("md5sum *.gz > md5sum.txt", shell=True, cwd=folder / "listed", check=True)
    compress = f"{FASTDOOPY} compress -qf --pair -o {folder}/archive {folder}"
    plain, checked = in_turn(f"{compress}/unlisted", f"{compress}/listed", rounds=ROUNDS)
    row("hx from two gzip files", plain, f"{plain.busy:.0%} busy", verdict("90%", plain.busy > 0.9))
    cost = checked.seconds / plain.seconds - 1
    row("the same, checking MD5s", checked, f"{cost:+.0%}", verdict("15%", cost < 0.15))

    restoring = run(f"{FASTDOOPY} decompress -q {folder}/archive -o {folder}/restored")
    bgzip = sum(output_size("bgzip", "-@2", "-c", path) for path in (reads, mates))
    excess = sum(path.stat().st_size for path in folder.glob("restored/*.gz")) / bgzip - 1
    row("restoring them", restoring, f"{excess:+.1%} on bgzip's size", verdict("3%", excess < 0.03))


def small_files(folder: Path, count: int) -> Run:
    """Archive a run of so many gzip files, of 100 reads each."""
    (source := folder / f"run{count}").mkdir()
    with datasets.sample("hx")[0].open("rb") as reads:
        for number in range(count):
            text = b"".join(itertools.islice(reads, 400))
            (source / f"s{number}.fq.gz").write_bytes(gzip.compress(text, 1))
    return run(f"{FASTDOOPY} compress -q {source} -o {source}.archive")


def copies(folder: Path, count: int) -> Run:
    """Archive so many copies of hx, from pipes."""
    reads, mates = (f"<(cat {f'{path} ' * count})" for path in datasets.sample("hx")[:2])
    return run(f"bash -c '{FASTDOOPY} compress -qf {reads} --mates {mates} -o {folder}/copies.uc'")


def growth(job: str, small: Run, large: Run, factor: int) -> None:
    slowdown = large.seconds / small.seconds
    targets = (
        verdict(f"{factor}x, within 15%", slowdown < 1.15 * factor),
        verdict(f"{MOST_MEMORY_MB} MB", large.peak_mb < MOST_MEMORY_MB),
    )
    row(job, large, f"{slowdown:.1f}x the time", "; ".join(targets))


def main() -> None:
    folder = Path(tempfile.mkdtemp(dir=datasets.FOLDER))
    try:
        sizes(folder)
        print()
        race_header()
        from_text(folder)
        print()
        header("Job", "Figures", "That is", "Target")
        from_gzip(folder)
        growth("4,000 small files, for 1,000", *(small_files(folder, n) for n in (1000, 4000)), 4)
        growth("ten times hx, for once", copies(folder, 1), copies(folder, 10), 10)
    finally:
        shutil.rmtree(folder)
