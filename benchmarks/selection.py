"""Reads by name beside seqkit, and regions beside pysam and samtools, on two threads."""

import random
import shlex
import subprocess
import tempfile
from pathlib import Path

from benchmarks import datasets
from benchmarks.measure import FASTDOOPY, PYTHON, in_turn, race, race_header

CHROMOSOME, LENGTH = "X", 69_999_930
FETCH = (
    "import random, {module}\nfetch = {fetch}\nrandom.seed(1)\n"
    "starts = [random.randrange({length} - 100) for _ in range(10_000)]\n"
    "print(sum(len(fetch({name!r}, start, start + 100)) for start in starts))"
)


def by_name(folder: Path) -> None:
    text = datasets.sample("hx")[0]
    archive = datasets.archive_of(text)
    with text.open("rb") as lines:
        ids = [line[1:].split()[0] for number, line in enumerate(lines) if number % 4 == 0]
    ours, names = f"{FASTDOOPY} cat -q -t2", folder / "names"
    for count, target in ((1000, 2), (10, None)):
        names.write_bytes(b"\n".join(random.Random(1).sample(ids, count)) + b"\n")
        seqkit, stored, plain = in_turn(
            f"seqkit grep --quiet -j2 -f {names} {text}",
            f"{ours} {archive} --names {names}",
            f"{ours} {text} --names {names}",
        )
        race(f"hx: {count:,} reads by name, archive", stored, "seqkit grep, text", seqkit, target)
        race(f"hx: {count:,} reads by name, text", plain, "seqkit grep, text", seqkit)
    seqkit, stored = in_turn(
        f"seqkit sample --quiet -j2 -p 0.1 {text}", f"{ours} {archive} --sample 0.1"
    )
    race("hx: a tenth of the reads, archive", stored, "seqkit sample, text", seqkit)


def by_region(folder: Path) -> None:
    def program(module: str, fetch: str) -> str:
        source = FETCH.format(module=module, fetch=fetch, name=CHROMOSOME, length=LENGTH)
        return f"{PYTHON} -c {shlex.quote(source)}"

    archive, bgzipped = datasets.archive("chrX"), folder / "chrX.fa.gz"
    bgzipped.symlink_to(datasets.bgzipped("chrX"))
    subprocess.run(["samtools", "faidx", bgzipped], check=True)
    inputs = {"archive": archive, "bgzip": bgzipped, "text": datasets.text("chrX")}
    pysam, *ours = in_turn(
        program("pysam", f"pysam.FastaFile({str(bgzipped)!r}).fetch"),
        *(
            program("fastdoopy", f"fastdoopy.open({str(path)!r}, threads=2).region")
            for path in inputs.values()
        ),
    )
    for kind, run in zip(inputs, ours, strict=True):
        target = 1 if kind == "archive" else None
        race(f"chrX: 10,000 regions in Python, {kind}", run, "pysam, bgzip", pysam, target)

    starts = random.Random(1).sample(range(LENGTH - 100), 10_000)
    bed, listed = folder / "regions.bed", folder / "regions.txt"
    bed.write_text("".join(f"{CHROMOSOME}\t{start}\t{start + 100}\n" for start in starts))
    listed.write_text("".join(f"{CHROMOSOME}:{start + 1}-{start + 100}\n" for start in starts))
    samtools, stored = in_turn(
        f"samtools faidx -r {listed} {bgzipped}", f"{FASTDOOPY} cat -q -t2 {archive} --bed {bed}"
    )
    race("chrX: 10,000 regions by cat, archive", stored, "samtools faidx, bgzip", samtools)


def main() -> None:
    race_header()
    with tempfile.TemporaryDirectory() as folder:
        by_name(Path(folder))
        by_region(Path(folder))
