"""Mapping pairs to BAM, beside the mapper piped to samtools. Both have their index already."""

import shlex
import tempfile
from pathlib import Path

from benchmarks import datasets
from benchmarks.measure import FASTDOOPY, in_turn, race, race_header, run

# the direct command, and the target
MAPPERS = {
    "minimap2": ("minimap2 -ax sr -t2 {index}/ref.mmi {one} {two}", 0.91),
    "bwa-mem": ("bwa mem -t2 -K 10000000 {index}/ref {one} {two}", 0.91),
    "bowtie2": ("bowtie2 -p2 --reorder -x {index}/ref -1 {one} -2 {two}", 0.91),
    "bwa-aln": (
        "bwa aln -t2 {index}/ref {one} >{out}1; bwa aln -t2 {index}/ref {two} >{out}2; "
        "bwa sampe {index}/ref {out}1 {out}2 {one} {two}",
        1,
    ),
}


def one_case(mapper: str, coverage: int, folder: Path) -> None:
    (one, two), out = datasets.pairs(coverage), folder / "out.bam"
    ours = (
        f"{FASTDOOPY} align -q -t2 {one} {two} --reference {datasets.text('ecoli')} "
        f"--mapper {mapper} --index-dir {folder}/indexes -o {out}"
    )
    run(f"{ours} --step index")
    (index,) = (each for each in (folder / "indexes").iterdir() if each.is_dir())
    command, target = MAPPERS[mapper]
    direct = command.format(index=index, one=one, two=two, out=out)
    script = f"exec 2>/dev/null; {direct} | samtools view -o {out}"
    chunked, piped = in_turn(
        ours, f"bash -eo pipefail -c {shlex.quote(script)}", output=out, rounds=3
    )
    race(f"{mapper}, {coverage}x coverage", chunked, "piped to samtools", piped, target)


def main() -> None:
    race_header()
    for case in [*((mapper, 10) for mapper in MAPPERS), ("minimap2", 50)]:
        with tempfile.TemporaryDirectory(dir=datasets.FOLDER) as folder:
            one_case(*case, Path(folder))
