"""A small genome, reads whose names say where they came from, and whole-file runs of mappers."""

import random
import subprocess
from pathlib import Path

from conftest import save

PAIRS, LENGTH = 900, 70
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
DIRECT = {
    "bowtie": "bowtie-build ref.fa ix >&2; bowtie -S -x ix {}",
    "bowtie2": "bowtie2-build ref.fa ix >&2; bowtie2 -x ix {}",
    "minimap2": "minimap2 -ax sr ref.fa {}",
    "bwa-mem": "bwa index ref.fa; bwa mem ref.fa {}",
    "bwa-aln": "bwa index ref.fa; for n in 1 2; do bwa aln ref.fa $n.fq > $n.sai; done; bwa {}",
}


def simulate(seed=1, pairs=PAIRS):
    """Writes ref.fa, 1.fq, 2.fq and both.fq. The genome has a repeat, and some reads are noise."""
    rng = random.Random(seed)

    def noise(length):
        return "".join(rng.choices("ACGT", k=length))

    repeat = noise(1500)
    genome = {name: noise(12_000) + repeat + noise(12_000) for name in ("one", "two")}
    save("ref.fa", "".join(f">{name} chromosome\n{bases}\n" for name, bases in genome.items()))
    sides = [], []
    for number in range(pairs):
        name, size = rng.choice(list(genome)), rng.randrange(190, 240)
        start = rng.randrange(len(genome[name]) - size)
        fragment = genome[name][start : start + size] if number % 30 else noise(size)
        for side, strand in zip(
            sides, (fragment, fragment[::-1].translate(_COMPLEMENT)), strict=True
        ):
            bases = "".join(noise(1) if rng.random() < 0.005 else x for x in strand[:LENGTH])
            qualities = "".join(rng.choices("5?FI", k=LENGTH))
            side.append(f"@r{number}_{name}_{start + 1}\n{bases}\n+\n{qualities}\n")
    save("1.fq", "".join(sides[0]))
    save("2.fq", "".join(sides[1]))
    save("both.fq", "".join(one + two for one, two in zip(*sides, strict=True)))


def direct(mapper, is_paired):
    single, paired = {
        "bowtie": ("1.fq", "-1 1.fq -2 2.fq"),
        "bowtie2": ("-U 1.fq", "-1 1.fq -2 2.fq"),
        "bwa-aln": ("samse ref.fa 1.sai 1.fq", "sampe ref.fa 1.sai 2.sai 1.fq 2.fq"),
    }.get(mapper, ("1.fq", "1.fq 2.fq"))
    script = DIRECT[mapper].format(paired if is_paired else single)
    subprocess.run(["sh", "-ec", f"{script} > direct.sam"], check=True, capture_output=True)
    return view("direct.sam")


def view(path, *options):
    """The fields of each line that samtools prints."""
    command = ["samtools", "view", "--no-PG", *options, path]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [line.split("\t") for line in text.splitlines()]


def wrapper(before):
    """minimap2, after some shell commands."""
    Path("bin").mkdir(exist_ok=True)
    script = save("bin/minimap2", f'#!/bin/sh\n{before}\nexec /usr/bin/env minimap2 "$@"\n')
    script.chmod(0o755)
    return script
