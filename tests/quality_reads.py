"""Makes reads of the kinds that `stats` must get right, as pairs of bases and qualities."""

import functools
import random

from fastdoopy.engines import Engine, LocalEngine

# Each kind has the offset of its qualities.
KINDS = {"binned": 33, "phred64": 64, "long": 33, "genome": None}
ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC"


class InSplits(LocalEngine):
    """Runs a job as a cluster would."""

    run = Engine.run

    def size_of_splits(self, path):
        return 9000


@functools.cache
def reads(kind):
    chance = random.Random(kind)

    def drawn(letters, size):
        return "".join(chance.choices(letters, k=size))

    if kind == "genome":
        sizes = (130_000, 7, 0, 20_000, 20_000, 300)
        return [(drawn("ACGTacgt" * 5 + "GNnR", size), None) for size in sizes]
    if kind == "long":
        sizes = [1, 511, 512, 513, 40_000] + [chance.randrange(9000) for _ in range(20)]
        scores = [chr(33 + score) for score in range(94)]
        return [(drawn("ACGT", size), drawn(scores[: 9 + size % 85], size)) for size in sizes]
    letters, scores = ("AACGTT" * 9 + "N", "FFFFF:,#")
    if kind == "phred64":
        letters, scores = "ACCGGT" * 9 + ".", [chr(64 + score) for score in range(2, 42)]
    made = []
    for _ in range(1500):
        size = chance.choice([100, 100, 100, chance.randrange(76, 100)])
        bases = (drawn(letters, chance.randrange(20, 300)) + ADAPTER + "G" * 100)[:size]
        if made and chance.random() < 0.3:
            bases = chance.choice(made[: chance.choice([3, 2000])])[0]
        made.append((bases, drawn(scores, len(bases))))
    return made


def as_text(records):
    lines = []
    for number, (bases, qualities) in enumerate(records):
        if qualities is None:
            lines += [f">r{number}", *(bases[at : at + 60] for at in range(0, len(bases), 60))]
        else:
            lines += [f"@r{number}", bases, "+", qualities]
    return "".join(f"{line}\n" for line in lines).encode()
