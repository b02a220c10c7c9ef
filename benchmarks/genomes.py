"""Writes FASTA that is made from a genome.

Usage: genomes.py padded GENOME.fa BASES     the genome, and random contigs up to so many bases
       genomes.py reads GENOME.fa ERRORS     long reads, with errors at a rate such as 0.005
"""

import sys
from pathlib import Path

import numpy as np

BASES = np.frombuffer(b"ACGT", np.uint8)
COMPLEMENT = np.frombuffer(bytes.maketrans(b"ACGT", b"TGCA"), np.uint8)
LINE, LINES_PER_CONTIG = 60, 2_000_000
READS, READ_LENGTH = 2000, 15_000
write = sys.stdout.buffer.write


def padded(text: bytes, genome: np.ndarray, total: int) -> None:
    """The contigs are soft-masked in places, and have gaps."""
    rng = np.random.default_rng(1)
    write(text)
    for first in range(0, (total - len(genome)) // LINE, LINES_PER_CONTIG):
        count = min(LINES_PER_CONTIG, (total - len(genome)) // LINE - first)
        lines = BASES[rng.integers(4, size=(count, LINE + 1), dtype=np.uint8)]
        lines[rng.random(count) < 0.5] |= 0x20
        lines[:100] = ord("N")
        lines[:, LINE] = ord("\n")
        write(b">random%d\n" % first)
        write(lines.data)


def reads(genome: np.ndarray, errors: float) -> None:
    """A third each of the errors are substitutions, insertions and deletions."""
    rng = np.random.default_rng(1)
    for number in range(READS):
        length = int(rng.gamma(9, READ_LENGTH / 9))
        read = genome[rng.integers(len(genome) - length) :][:length]
        read = COMPLEMENT[read[::-1]] if rng.random() < 0.5 else read.copy()
        changed, lost, gained = (rng.random(length) < errors / 3 for _ in range(3))
        read[changed] = BASES[
            (np.searchsorted(BASES, read[changed]) + rng.integers(1, 4, changed.sum())) % 4
        ]
        places = np.flatnonzero(gained[~lost])
        read = np.insert(read[~lost], places, rng.choice(BASES, len(places)))
        write(b">read%d\n%s\n" % (number, read.tobytes()))


def main(kind: str, path: str, amount: str) -> None:
    text = Path(path).read_bytes()
    letters = b"".join(line for line in text.splitlines() if not line.startswith(b">"))
    genome = np.frombuffer(letters.upper(), np.uint8)
    if kind == "padded":
        padded(text, genome, int(amount))
    else:
        reads(genome, float(amount))


if __name__ == "__main__":
    main(*sys.argv[1:])
