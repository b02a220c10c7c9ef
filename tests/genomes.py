"""Makes small genomes, and reads of them."""

import random

import oracle
import texts


def contigs(seed=1, sizes=(9000, 20_001, 503, 503, 6)):
    rng = random.Random(seed)
    return [texts.letters(rng, b"ACGT", size) for size in sizes]


def fasta(sequences, width=60, prefix=b"chr"):
    lines = []
    for number, sequence in enumerate(sequences):
        lines.append(b">%s%d\n" % (prefix, number))
        lines += [sequence[at : at + width] + b"\n" for at in range(0, len(sequence), width)]
    return b"".join(lines)


def pairs(sequences, count, seed=1, length=100):
    """The records of two mates, with a few errors. One pair in twenty is of another genome."""
    rng, members = random.Random(seed), ([], [])
    long_enough = [each for each in sequences if len(each) > 1000]
    for number in range(count):
        contig = rng.choice(long_enough)
        start = rng.randrange(len(contig) - 400)
        fragment = contig[start : start + rng.randrange(length, 400)]
        if number % 20 == 19:
            fragment = texts.letters(rng, b"ACGT", 300)
        strands = rng.sample([fragment, oracle.other_strand(fragment)], 2)
        for mate, (records, strand) in enumerate(zip(members, strands, strict=True), 1):
            bases = bytearray(strand[:length])
            if rng.random() < 0.2:
                bases[rng.randrange(length)] = rng.choice(b"ACGTN")
            records.append((b"r%d/%d" % (number, mate), bytes(bases), b"F" * length))
    return members


def texts_of_pairs(sequences, count, seed=1):
    return tuple(map(oracle.clean_text, pairs(sequences, count, seed)))
