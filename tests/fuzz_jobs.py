"""Runs the kernels of search, kmers, bin and compare on random input, against plain oracles.

`make fuzz` runs this under AddressSanitizer. Inputs are small, so that each buffer is an allocation
of its own, and an overrun of one byte is seen.
Usage: fuzz_jobs.py ROUNDS [FIRST_SEED]
"""

import itertools
import math
import random
import sys
import tempfile
from array import array
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

import oracle
import oracle_distances
import texts

import fastdoopy
from fastdoopy.jobs.kmers.job import STRANDS
from fastdoopy.jobs.search import approximate
from fastdoopy.kernels import deltas, kmers, pairwise, sketches, tally
from fastdoopy.kernels.memory import allocate
from fastdoopy.kernels.pigeonholes import Speller
from fastdoopy.kernels.rows import take

AMBIGUOUS = b"RYKMSWBDHVN"
ALPHABETS = [b"ACGT", b"ACGT", b"AC", b"A", b"ACGTacgt", b"ACGU", b"ACGT" * 8 + b"NnR"]
# Around the sizes of words and vectors, where loops change from one step to another.
LENGTHS = [0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 257, 700]
HASH_MULTIPLIER = 0x61C8864680B583EB
DIGITS = bytes.maketrans(b"ACGT", b"0123")


def random_genome(rng):
    """Random bases, or a short unit repeated."""
    unit = texts.letters(rng, rng.choice(ALPHABETS), rng.choice([1, 3, 40, 1500, 1500]))
    return unit * (1500 // len(unit))


def random_records(rng, genome):
    """Stretches of either strand of a genome."""
    records = []
    for number in range(rng.choice([1, 2, 5, 20])):
        bases = genome[rng.randrange(len(genome)) :][: rng.choice(LENGTHS)]
        if rng.random() < 0.3:
            bases = oracle.other_strand(bases.upper()) or bases
        records.append((b"r%d" % number, bases, None))
    return records


def save(rng, records, path):
    """Write records as text or as an archive, whose small blocks cut the long ones."""
    path.write_bytes(oracle.clean_text(records))
    if rng.random() < 0.6:
        return path
    archive = path.with_suffix(".uc")
    fastdoopy.compress(path, archive, block_size=rng.choice([100, 1000]), force=True, threads=1)
    return archive


def exactly(typecode, values):
    """A buffer with nothing after its last item."""
    data = array(typecode, values).tobytes()
    buffer = allocate(len(data))
    buffer[:] = data
    return buffer.cast(typecode)


def column(records):
    rows = [bases for _, bases, _ in records]
    offsets = itertools.accumulate(map(len, rows), initial=0)
    return exactly("B", b"".join(rows)), exactly("q", offsets)


def as_number(kmer):
    return int(kmer.translate(DIGITS), 4)


def random_pattern(rng, genome):
    """A stretch of a genome, in which some letters may be changed or made ambiguous."""
    pattern = bytearray(genome[rng.randrange(len(genome)) :][: rng.choice(LENGTHS[1:])])
    others = rng.choice([b"ACGT", b"N", AMBIGUOUS])
    for _ in range(rng.choice([0, 0, 1, 3, len(pattern)])):
        pattern[rng.randrange(len(pattern))] = rng.choice(others)
    return bytes(pattern)


def fuzz_search(rng, folder):
    alphabet = rng.choice([*ALPHABETS, b"ACGT" * 5 + AMBIGUOUS, b"ACDEFGHKLMNPQRSTVWY"])
    genome, literal = texts.letters(rng, alphabet, 300) * 3, rng.random() < 0.2
    records = random_records(rng, genome)
    count = rng.choice([1, 2, 9, 40])
    patterns = {b"p%d" % number: random_pattern(rng, genome) for number in range(count)}
    strand, output = rng.choice(["both", "forward"]), folder / "hits.tsv"
    fastdoopy.search(
        save(rng, records, folder / "reads.fa"),
        output,
        sequences={name.decode(): pattern.decode() for name, pattern in patterns.items()},
        strand=strand,
        literal=literal,
        algorithm=rng.choice(["auto", "bxs"]),
        force=True,
        threads=1,
    )
    hits = oracle.hits(records, patterns, strand, literal)
    expected = [b"%s\t%s\t%s\t%d\t%d" % hit for hit in hits]
    assert output.read_bytes().splitlines()[1:] == expected
    return len(expected)


def fuzz_distances(rng, folder):
    """Approximate search, through the scan or through seeds of any plan."""
    genome, distance = random_genome(rng), rng.choice([1, 1, 2, 3, 5, 9, 40, 70])
    records = [(name, bases[:260], None) for name, bases, _ in random_records(rng, genome)[:5]]
    patterns = {}
    for number in range(rng.choice([1, 3])):
        pattern = random_pattern(rng, rng.choice(records)[1] or genome)[:140]
        pattern = oracle_distances.mutated(rng, pattern, rng.randint(0, distance))
        patterns[b"p%d" % number] = pattern.ljust(distance + 1, b"A")
    options = {rng.choice(["edits", "mismatches"]): distance, "literal": rng.random() < 0.2}

    def plans(oriented, codes, tolerance):
        shape = rng.randint(0, 2), rng.randint(1, 12)
        speller = Speller(oriented.letters, oriented.offsets, *tolerance, *shape)
        return [approximate.Plan(0, rng.choice([speller, speller, None]), 2000)]

    path, output = save(rng, records, folder / "reads.fa"), folder / "hits.tsv"
    named = {name.decode(): pattern.decode() for name, pattern in patterns.items()}
    with mock.patch.object(approximate, "_plans", plans):
        fastdoopy.search(path, output, sequences=named, force=True, threads=1, **options)
    hits = oracle_distances.hits(records, patterns, **options)
    assert output.read_bytes().splitlines()[1:] == [b"%s\t%s\t%s\t%d\t%d\t%d" % hit for hit in hits]
    return len(hits)


def fuzz_kmers(rng, folder):
    records, output = random_records(rng, random_genome(rng)), folder / "kmers.tsv"
    k, strand = rng.randint(1, 64), rng.choice(["canonical", "forward", "both"])
    least = rng.choice([1, 1, 2])
    path = save(rng, records, folder / "reads.fa")
    fastdoopy.kmers(path, output, k=k, strand=strand, min_count=least, force=True, threads=1)
    counts = sorted(oracle.kmers(records, k, strand).items())
    expected = [b"%s\t%d" % (kmer, count) for kmer, count in counts if count >= least]
    assert output.read_bytes().splitlines() == expected
    return len(expected)


def fuzz_places(rng, _):
    """Scattering and gathering with tags, any prefix, split parts, and gaps longer than a step."""
    records = random_records(rng, random_genome(rng))
    gap = (b"gap", b"N" * rng.choice([0, 1, 65_400, 65_535, 140_000]), None)
    k, tag_bits = rng.randint(1, 64), rng.choice([0, 0, 1, 7])
    tag_bits = min(tag_bits, 128 - 2 * k)
    tag, prefix_bits = rng.getrandbits(tag_bits), rng.randint(0, 14) if k > 7 else 0
    bits, word_size = 2 * k + tag_bits - prefix_bits, 8 if 2 * k + tag_bits <= 64 else 16
    strand, found = rng.choice(list(STRANDS)), Counter()
    bases, offsets = column([*records, gap, *records])
    for each in STRANDS[strand]:
        for partition, places in kmers.scatter(bases, offsets, k, each, prefix_bits, tag):
            parts = list(places.split(rng.randint(0, len(places))))
            words = kmers.gather(parts, k, tag_bits, word_size, bits)
            for at in range(0, len(words), word_size):
                found[partition << bits | int.from_bytes(words[at : at + word_size], "little")] += 1
    expected = oracle.kmers(records * 2, k, strand)
    assert found == {as_number(kmer) << tag_bits | tag: count for kmer, count in expected.items()}
    return len(found)


def fuzz_deltas(rng, _):
    """This tries the bounds of the buffers. test_parquet_numbers.py reads the code back."""
    bits = rng.choice([0, 1, 31, 55, 56, 57, 64])
    numbers = [rng.getrandbits(bits) for _ in range(rng.choice(LENGTHS))]
    assert deltas.encode(exactly("Q", numbers))[:3] == b"\x80\x01\x04"
    return len(numbers)


def fuzz_take(rng, _):
    records = random_records(rng, random_genome(rng))
    choices = rng.choices(range(len(records)), k=rng.choice(LENGTHS))
    data, offsets = column(records)
    expected_data, expected_offsets = column([records[each] for each in choices])
    assert take(exactly("I", choices), offsets, data) == (expected_offsets, expected_data)
    return len(choices)


def fuzz_tally(rng, _):
    """Sorting and merging, with more words in a partition than `fuzz_kmers` has."""
    word_size = rng.choice([8, 16])
    bits = rng.randint(1, 8 * word_size)
    width, varying = (bits + 7) // 8, rng.randint(1, bits)
    runs, expected = [], Counter()
    for _ in range(2):
        keys = [rng.getrandbits(rng.choice([bits, varying])) for _ in range(rng.choice(LENGTHS))]
        stored = exactly("B", b"".join(key.to_bytes(width, "little") for key in keys))
        words = tally.widen([stored], width, word_size, bits)
        assert tally.narrow(words, word_size, width) == stored
        runs += tally.count(words, word_size, bits)
        expected.update(keys)
    words, counts = tally.merge(*runs, word_size)
    assert words == b"".join(key.to_bytes(word_size, "little") for key in sorted(expected))
    assert counts.cast("Q").tolist() == [expected[key] for key in sorted(expected)]
    assert tally.spectrum(counts) == Counter(expected.values())
    return len(expected)


def fuzz_sketches(rng, _):
    """Sampling q-mers, and linking each read to the first that has the same one."""
    records = random_records(rng, random_genome(rng))
    q, limit = rng.randint(1, 32), rng.choice([2**32 - 1, 2**31, 2**28])
    hashes, counts = sketches.sample(*column(records), limit, q)
    remaining, owners_of = iter(hashes), defaultdict(set)
    for row, (record, count) in enumerate(zip(records, counts, strict=True)):
        qmers = oracle.kmers([record], q, "canonical").elements()
        hashed = [(as_number(qmer) + 1) * HASH_MULTIPLIER % 2**64 for qmer in qmers]
        kept = sorted(each for each in hashed if each >> 32 < limit)
        assert sorted(itertools.islice(remaining, count)) == kept
        for each in kept:
            owners_of[each].add(row)

    most_owners, links, expected = rng.choice([1, 3, 1000]), [], []
    owners = exactly("I", range(len(records)))
    for part in sketches.scatter(hashes, counts, owners, rng.choice([0, 1, 8])):
        words = exactly("Q", sorted(set(part.cast("Q")))).cast("B")
        links += sketches.link(words, most_owners, 1).cast("Q")
    for first, *later in map(sorted, owners_of.values()):
        is_frequent = len(later) >= most_owners
        expected += [owner << 32 | is_frequent << 31 | first for owner in later]
    assert sorted(links) == sorted(expected)
    return len(hashes)


def fuzz_composition(rng, _):
    records, length = random_records(rng, random_genome(rng)), rng.randint(1, 5)
    groups, width = rng.randint(1, 3), rng.randint(1, 4**length)
    columns = [rng.randrange(width) for _ in range(4**length)]
    targets = {row: rng.randrange(groups) for row in range(len(records)) if rng.random() < 0.8}
    counts = exactly("I", [0] * groups * width).cast("B").cast("I", (groups, width))
    choice = exactly("q", targets), exactly("q", targets.values())
    sketches.tally(*column(records), *choice, exactly("H", columns), counts)
    expected = [[0] * width for _ in range(groups)]
    for row, group in targets.items():
        for lmer, count in oracle.kmers([records[row]], length, "forward").items():
            expected[group][columns[as_number(lmer)]] += count
    assert counts.tolist() == expected
    return sum(map(sum, expected))


WEIGHTS = {
    pairwise.LOGARITHM: lambda count: 1 + math.log10(count),
    pairwise.COUNT: lambda count: count,
    pairwise.PRESENCE: lambda count: 1,
}
TERMS = {
    pairwise.PRODUCT: lambda a, b: a * b,
    pairwise.LESSER: min,
    pairwise.INFORMATION: lambda a, b: (a * math.log2(1 + b / a) + b * math.log2(1 + a / b)) / 2,
}


def fuzz_pairwise(rng, _):
    genome, k = random_genome(rng), rng.randint(1, 56)
    samples = [
        oracle.kmers(random_records(rng, genome), k, "canonical") for _ in range(rng.randint(1, 9))
    ]
    tag_bits = (len(samples) - 1).bit_length()
    word_size = 8 if 2 * k + tag_bits <= 64 else 16
    run = sorted(
        (as_number(kmer) << tag_bits | number, count)
        for number, sample in enumerate(samples)
        for kmer, count in sample.items()
    )
    words = exactly("B", b"".join(word.to_bytes(word_size, "little") for word, _ in run))
    entries = pairwise.entries(words, exactly("Q", [count for _, count in run]).cast("B"), tag_bits)

    weighting, term = rng.choice(list(WEIGHTS)), rng.choice(list(TERMS))
    limits = [(rng.choice([1, 2]), rng.choice([5, 2**64 - 1])) for _ in samples]
    scales = [rng.uniform(0.1, 2) for _ in samples]
    sums = exactly("d", [0] * len(samples) ** 2)
    flat_limits = exactly("Q", itertools.chain(*limits))
    pairwise.add(entries, flat_limits, exactly("d", scales), weighting, term, sums)
    weights = [
        {kmer: scale * WEIGHTS[weighting](n) for kmer, n in sample.items() if least <= n <= most}
        for sample, (least, most), scale in zip(samples, limits, scales, strict=True)
    ]
    for (row, one), (place, other) in itertools.product(enumerate(weights), repeat=2):
        shared = one.keys() & other.keys() if row <= place else ()
        expected = math.fsum(TERMS[term](one[kmer], other[kmer]) for kmer in shared)
        assert math.isclose(sums[row * len(samples) + place], expected, rel_tol=1e-9)
    return len(run)


TARGETS = [
    fuzz_search,
    fuzz_distances,
    fuzz_kmers,
    fuzz_places,
    fuzz_deltas,
    fuzz_take,
    fuzz_tally,
    fuzz_sketches,
    fuzz_composition,
    fuzz_pairwise,
]


def fuzz(rounds, first_seed=0):
    """Return how many results of each target were compared with the oracle's."""
    compared = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + rounds):
            target = TARGETS[seed % len(TARGETS)]
            try:
                compared[target.__name__] += target(random.Random(seed), Path(folder))
            except BaseException as error:
                error.add_note(f"fuzz seed {seed}")
                raise
    return compared


if __name__ == "__main__":
    print(f"fuzzed {Path(fastdoopy.__file__).parent}:", dict(fuzz(*map(int, sys.argv[1:]))))
