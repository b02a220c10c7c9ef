"""Compression against a reference, beside CRAM, zstd, bgzip and seqkit."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

import fastdoopy
from benchmarks import datasets
from benchmarks.datasets import SCRATCH
from benchmarks.measure import FASTDOOPY, header, in_turn, race, race_header, row, verdict

SPRING_ON_HX = 16.55  # which Debian does not package
CRAM_SLACK = {"hx": 1.0, "fly": 1.02, "pneumo": 1.02, "unseen": 1.02}
CACHE = datasets.FOLDER / "cache"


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
    header("Set", "CRAM 3.1, unsorted", "columnar", "Target", "columnar-max", "Target")
    for name, slack in CRAM_SLACK.items():
        *files, reference = datasets.sample(name)
        text, cram = sum(path.stat().st_size for path in files), datasets.cram(name).stat().st_size
        usual = stored_size(files, reference, "--no-embed")
        least = stored_size(files, reference, "--no-embed --codec columnar-max")
        row(
            name,
            f"{text / cram:.2f}",
            f"{text / usual:.2f}",
            verdict(f"{slack:.0%} of CRAM", usual <= slack * cram),
            f"{text / least:.2f}",
            verdict("95% of CRAM", least <= 0.95 * cram),
        )
    *files, reference = datasets.sample("hx")
    ratio = sum(path.stat().st_size for path in files) / stored_size(files, reference)
    target = verdict(f"SPRING's {SPRING_ON_HX}", ratio > SPRING_ON_HX)
    row("hx with its reference inside", "", f"{ratio:.2f}", target, "", "")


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

    ours, peer = in_turn(f"{FASTDOOPY} count -t 2 {archive}", f"seqkit stats --quiet -j 2 {both}")
    race("count hx", ours, "seqkit stats on the text", peer, 1.5)


def main() -> None:
    prepare()
    sizes()
    print()
    long_reads()
    print()
    speeds()
