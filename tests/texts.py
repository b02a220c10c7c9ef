"""Seeded texts: messy ones that try the grammar, and tidy ones that look like real data."""

import random

from oracle import BOM, clean_text, other_strand

PRINTABLE = bytes(range(33, 127))
ALPHABETS = [
    b"ACGT",
    b"ACGT" * 20 + b"N",
    b"ACGU",
    b"ACGT" * 30 + b"RYKMN.-acgtn",
    b"ACDEFGHIKLMNPQRSTVWY*",
    b"A",
]
QUALITIES = [PRINTABLE, b"F" * 20 + b":,#", b"@+", b"I", b"#5?@ABCDEFGHIJ", b"@+ACGT"]


def letters(rng, alphabet, size):
    return bytes(rng.choices(alphabet, k=size))


def _names(rng):
    style = rng.randrange(6)
    number = rng.choice([0, 95, 999_999_990, 10**18])
    while True:
        number += rng.choice([1, 1, 1, 7, 1000])
        x, y = rng.randrange(30000), rng.randrange(10 ** rng.randrange(1, 12))
        yield [
            b"read%d" % number,
            b"A1:45:HXX:1:%d:%d:%d 1:N:0:ACGT" % (1101 + number % 2, x, y),
            b"r%04d/%09d_%010d" % (number, y, x),
            b"%x-%x run=%x" % (rng.getrandbits(64), x, y),
            letters(rng, b"ab01 \t>@+;\xff\xc3\xa9\x7f", rng.randrange(90)).rstrip(b" \t"),
            rng.choice([b"", b"0", b"00", b"same", b"same1", b"same10", b"1.1"]),
        ][style if rng.random() < 0.95 else rng.randrange(6)]


def _sequence(rng, alphabet, longest):
    sequence = letters(rng, alphabet, rng.choice([0, 1, longest, longest, rng.randint(0, longest)]))
    if rng.random() < 0.2:
        start, end = sorted(rng.randint(0, len(sequence)) for _ in range(2))
        middle = rng.choice([sequence[start:end].lower(), b"N" * (end - start)])
        sequence = sequence[:start] + middle + sequence[end:]
    return sequence


def _wrap(rng, text, width):
    while text:
        size = len(text) if not width else width if width > 0 else rng.randint(1, 30)
        yield text[:size]
        text = text[size:]


def messy(seed, format=None):
    """A valid text, and its records."""
    rng = random.Random(seed)
    is_fastq = rng.random() < 0.5 if format is None else format == "fastq"
    alphabet, scores, names = rng.choice(ALPHABETS), rng.choice(QUALITIES), _names(rng)
    longest, width = rng.choice([3, 40, 150, 2500]), rng.choice([0, 0, 1, 60, -1])
    mess = rng.choice([0, 0, 0.03, 0.3])
    endings = rng.choice([[b"\n"], [b"\n"], [b"\r\n"], [b"\r"], [b"\n", b"\r\n"]])
    plus = rng.choice([b"+", b"+", None, b"+other"])

    def extra(*choices):
        return [rng.choice(choices)] if rng.random() < mess else []

    lines = extra(b"", b"# made by hand", *([] if is_fastq else [b"Some words first"]))
    records = []
    for _ in range(rng.choice([1, 2, 9, 60] if longest > 150 else [1, 2, 30, 300])):
        name, sequence = next(names), _sequence(rng, alphabet, longest)
        lines.append((b"@" if is_fastq else b">") + name + b"".join(extra(b" ", b"\t ")))
        if is_fastq:
            qualities = letters(rng, scores, len(sequence))
            quality_lines = list(_wrap(rng, qualities, width))
            lines += list(_wrap(rng, sequence, width)) or [b""]
            lines += [plus or b"+" + name, *(quality_lines or [b""])]
            lines[-1] += b"".join(extra(b" "))
            lines += extra(b"", b" ", *([b"; note"] if len(quality_lines) == 1 else []))
        else:
            qualities = None
            for line in _wrap(rng, sequence, width):
                spaced = b" ".join(_wrap(rng, line, 10))
                lines += extra(spaced, b" " + line, line + b"\t") or [line]
                lines += extra(b"", b";a > comment", b"#", b"!")
        records.append((name, sequence, qualities))
    text = b"".join(extra(BOM)) + b"".join(line + rng.choice(endings) for line in lines)
    return (text.rstrip(b"\r\n") if rng.random() < 0.3 else text), records


def reads(count, seed=1, length=100, mate=1, scores=b"F" * 12 + b":,#"):
    """Records like an Illumina run's. The two mates of one seed have matching names."""
    rng = random.Random(seed * 10 + mate)
    return [
        (
            b"A01:7:HXX:1:%d:%d:%d %d:N:0:ACGT" % (1101 + n // 900, n * 7919 % 30000, n // 3, mate),
            letters(rng, b"ACGT" * 100 + b"N", length),
            letters(rng, scores, length),
        )
        for n in range(count)
    ]


def fastq(count, **options):
    return clean_text(reads(count, **options))


def overlapping(count, seed=1, length=100, size=3000, errors=0.01):
    """Reads from both strands of a genome with repeats. Their qualities drift."""
    rng, records = random.Random(seed), []
    unit = letters(rng, b"ACGT", 37)
    source = (
        letters(rng, b"ACGT", size // 2)
        + unit * 5
        + b"A" * 40
        + letters(rng, b"ACGT", size // 2)
        + unit
    )
    for number in range(count):
        name = b"A01:7:HXX:1:1101:%d:%d" % (
            1000 + 18 * rng.randrange(1500),
            number // 50,
        ) + b" 1:N:0:%s" % rng.choice([b"AC"] * 30 + [b"AN"])
        start = rng.randrange(len(source))
        piece = source[start : start + length]
        bases = bytearray(rng.choice([piece, other_strand(piece)]))
        for _ in range(int(errors * length + rng.random())):
            at = rng.randrange(len(bases) + 1)
            new = rng.choice(
                [b"", b"A", b"C", b"G", b"T", b"t", b"GC", b"N" * rng.choice([1] * 9 + [20])]
            )
            bases[at : at + 1] = new
        scores, level = bytearray(), 0
        for at in range(len(bases)):
            level = level if at else rng.randrange(1, 20)
            scores.append(65 + level * (rng.random() < 0.8))
        records.append((name, bytes(bases), bytes(scores)))
    return records


def pairs(count, seed=1, length=100, size=4000, errors=0.01):
    """Both ends of fragments of a genome. The shortest read through into an adapter."""
    rng, members = random.Random(seed), ([], [])
    source, adapter = letters(rng, b"ACGT", size), letters(rng, b"ACGT", length)
    for number in range(count):
        fragment = source[rng.randrange(size) :][: rng.randint(length // 2, 4 * length)]
        strands = rng.sample([fragment, other_strand(fragment)], 2)
        for mate, (records, strand) in enumerate(zip(members, strands, strict=True), 1):
            bases = bytearray((strand + adapter)[:length])
            for _ in range(int(errors * length + rng.random())):
                at = rng.randrange(len(bases) + 1)
                bases[at : at + 1] = rng.choice([b"", b"A", b"C", b"g", b"T", b"GC", b"N"])
            records.append((b"r%d/%d" % (number, mate), bytes(bases), b"F" * len(bases)))
    return list(members)


def genome(lengths, seed=1, width=60):
    """Wrapped FASTA with soft masking and gaps."""
    rng = random.Random(seed)
    lines = []
    for number, length in enumerate(lengths, 1):
        sequence = b""
        while len(sequence) < length:
            run = letters(rng, b"ACGT", rng.randint(50, 900))
            sequence += rng.choice([run, run, run, run.lower(), b"N" * 40])
        lines += [b">chr%d assembled" % number, *_wrap(rng, sequence[:length], width)]
    return b"\n".join(lines) + b"\n"
