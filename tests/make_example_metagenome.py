"""Simulates the example metagenome: pairs of three made-up species, which overlap.

Run it from the top of the clone, with that on PYTHONPATH.
"""

import gzip
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.metagenome import simulate

FOLDER = Path("examples")


def main():
    random = np.random.default_rng(1)
    genomes = {
        f"{gc}% GC": random.choice(4, 20_000, p=np.array([100 - gc, gc, gc, 100 - gc]) / 200)
        for gc in (50, 30, 70)
    }
    with tempfile.TemporaryDirectory() as scratch:
        mates, _ = simulate(
            Path(scratch, "metagenome"), genomes, 2000, paired=True, shares=(5, 3, 2)
        )
        for path in mates:
            (FOLDER / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
