"""Simulates a shuffled metagenome, with 1% of its bases substituted, and its table of truth.

Long reads have about 700 bases. Pairs are 80 bases from each end of about 300.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

import fastdoopy

LETTERS = np.frombuffer(b"ACGT", np.uint8)
ERROR_RATE = 0.01
MATE_LENGTH = 80


def genome(path: Path) -> np.ndarray:
    """Bases as 0 to 3, with 4 for any other letter and between records."""
    codes = np.full(256, 4, np.uint8)
    codes[LETTERS] = range(4)
    text = "N".join(record.sequence for record in fastdoopy.open(path)).upper()
    return codes[np.frombuffer(text.encode(), np.uint8)]


def simulate(
    prefix: Path,
    genomes: Mapping[str, np.ndarray],
    count: int,
    *,
    paired: bool,
    shares: tuple[float, ...] | None = None,
    seed: int = 1,
) -> tuple[list[Path], Path]:
    """The files of reads, and the truth."""
    random, names = np.random.default_rng(seed), list(genomes)
    bounds = np.cumsum(shares or [1] * len(names))
    counts = np.diff(np.rint(bounds / bounds[-1] * count), prepend=0).astype(int)
    species = random.permutation(np.repeat(names, counts))
    mean = 300 if paired else 700
    sizes = np.rint(random.normal(mean, mean / 10, count)).astype(int).clip(MATE_LENGTH)
    pieces = [
        _piece(genomes[name], size, random) for name, size in zip(species, sizes, strict=True)
    ]
    sides = {".fa": pieces}
    if paired:
        sides = {
            "_1.fa": [piece[:MATE_LENGTH] for piece in pieces],
            "_2.fa": [3 - piece[::-1][:MATE_LENGTH] for piece in pieces],
        }
    paths = [Path(f"{prefix}{ending}") for ending in sides]
    for path, reads in zip(paths, sides.values(), strict=True):
        with path.open("wb") as file:
            file.writelines(b">r%d\n%s\n" % (n, _spelt(r, random)) for n, r in enumerate(reads))
    truth = Path(f"{prefix}.truth.tsv")
    truth.write_text("".join(f"r{number}\t{name}\n" for number, name in enumerate(species)))
    return paths, truth


def _piece(bases: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    while True:
        start = random.integers(len(bases) - size + 1)
        if (piece := bases[start : start + size]).max() < 4:
            return 3 - piece[::-1] if random.random() < 0.5 else piece


def _spelt(read: np.ndarray, random: np.random.Generator) -> bytes:
    is_wrong = random.random(len(read)) < ERROR_RATE
    return LETTERS[(read + is_wrong * random.integers(1, 4, len(read))) % 4].tobytes()
