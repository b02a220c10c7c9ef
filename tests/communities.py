"""Made-up species, each with its own taste in 3-mers, and reads of them."""

from pathlib import Path

import numpy as np

from benchmarks.metagenome import simulate

WALKS = 200  # that are joined into a genome


def species(count, size=200_000, seed=0):
    random, genomes = np.random.default_rng(seed), {}
    for number in range(count):
        bounds = random.dirichlet([25] * 4, 16).cumsum(axis=1)[:, :3]
        context, bases = np.zeros(WALKS, int), []
        for _ in range(size // WALKS):
            bases.append((random.random((WALKS, 1)) > bounds[context]).sum(axis=1))
            context = (4 * context + bases[-1]) % 16
        genomes[f"species {number}"] = np.array(bases).T.ravel()
    return genomes


def sequence(genomes, count, paired=False, **options):
    return simulate(Path("mix"), genomes, count, paired=paired, **options)
