"""Compression against a reference, beside CRAM, zstd, bgzip and seqkit."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

import fastdoopy
from benchmarks import datasets
from benchmarks.commands import decoding_bases
from benchmarks.measure import FASTDOOPY, header, in_turn, race, race_header, row, verdict

SPRING_ON_HX = 16.55  # which Debian does not package
# CRAM's ratio when the targets were set, and how many times that size the default codec's may be.
CRAM_RATIOS = {"hx": (27.04, 1), "fly": (9.31, 1.02), "pneumo": (7.80, 1.02), "unseen": (0, 1.02)}
SCRATCH = datasets.FOLDER / "references"
CACHE = SCRATCH / "cache"


def prepare() -> None:
    """Keep the packed references and indexes with the data."""
    os.environ["XDG_CACHE_HOME"] = str(CACHE)
    SCRATCH.mkdir(parents=True, exist_ok=True)


def compress(files: Sequence[Path], reference: Path | None, output: Path, options: str = "") -> str:
    """Return the command that stores a file, or the files of a sample."""
    mates = "".join(f" --mates {path}" for path in files[1:])
    against = f"--reference {reference}" if reference else ""
    return f"{FASTDOOPY} compress -q -f -t 2 {files[0]}{mates} {against} {options} -o {output}"


def stored_size(files: Sequence[Path], reference: Path | None, options: str = "") -> int:
    output = SCRATCH / "sized.uc"
    subprocess.run(shlex.split(compress(files, reference, output, options)), check=True)
    return output.stat().st_size


def sizes() -> None:
    """Each target follows from its fixed ratio or, if that is better, from CRAM without tags."""
    header("Set", "CRAM", "CRAM without tags", "columnar", "Target", "columnar-max", "Target")
    for name, (set_ratio, slack) in CRAM_RATIOS.items():
        *files, reference = datasets.sample(name)
        text = sum(path.stat().st_size for path in files)
        cram, bare = (text / datasets.cram(name, tags).stat().st_size for tags in (True, False))
        usual = text / stored_size(files, reference, "--no-embed")
        best = text / stored_size(files, reference, "--no-embed --codec columnar-max")
        usual_target, best_target = (max(bare, set_ratio) / share for share in (slack, 0.95))
        row(
            name,
            *(f"{ratio:.2f}" for ratio in (cram, bare, usual)),
            verdict(f"{usual_target:.2f}", usual >= usual_target),
            f"{best:.2f}",
            verdict(f"{best_target:.2f}", best >= best_target),
        )
    *files, reference = datasets.sample("hx")
    ratio = sum(path.stat().st_size for path in files) / stored_size(files, reference)
    target = verdict(f"SPRING's {SPRING_ON_HX}", ratio > SPRING_ON_HX)
    row("hx with its reference inside", "", "", f"{ratio:.2f}", target, "", "")


def long_reads() -> None:
    header("Long reads", "Bits a base", "With no reference", "Target")
    right, wrong = datasets.text("ecoli"), datasets.text(datasets.CHOLERA)
    for title, errors, reference in [
        ("0.5% errors", 0.005, right),
        ("12% errors", 0.12, right),
        ("a wrong reference", 0.005, wrong),
    ]:
        reads, bits = datasets.long_reads(errors), []
        bases = sum(fastdoopy.count(reads).values())
        for size in stored_size([reads], reference, "--no-embed"), stored_size([reads], None):
            bits.append(8 * size / bases)
        is_accurate = errors < 0.01 and reference == right
        target = ("0.3", bits[0] <= 0.3) if is_accurate else ("no larger", bits[0] <= bits[1])
        row(title, *(f"{each:.3f}" for each in bits), verdict(*target))


def speeds() -> None:
    race_header()
    *files, reference = datasets.sample("hx")
    archive, both = SCRATCH / "hx.uc", " ".join(map(str, files))
    storing = compress(files, reference, archive, "--no-embed")
    zstd = f"zstd -q -3 -T2 -f {both} -o {SCRATCH / 'hx.zst'}"
    ours, peer = in_turn(storing, zstd)
    race("compress hx", ours, "zstd -3", peer, 1)

    restoring = f"{FASTDOOPY} decompress -q -t 2 {archive} -o /dev/null -o /dev/zero"
    bgzipped = " ".join(str(datasets.bgzipped_file(path)) for path in files)
    ours, peer = in_turn(restoring, f"sh -c 'for f in {bgzipped}; do bgzip -dc -@2 $f; done'")
    race("restore hx", ours, "bgzip -d", peer, 1.2)

    stored, decoded, peer = in_turn(
        f"{FASTDOOPY} count -t 2 {archive}",
        decoding_bases(archive),
        f"seqkit stats --quiet -j 2 {both}",
    )
    race("count hx", stored, "seqkit stats on the text", peer, 1.5)
    race("count hx, decoding the bases", decoded, "seqkit stats on the text", peer, 1.5)


def main() -> None:
    prepare()
    sizes()
    print()
    long_reads()
    print()
    speeds()
