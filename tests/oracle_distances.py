"""Approximate search by plain dynamic programs, with every start and every end tried."""

import numpy as np
import oracle


def differences(pattern, text, literal):
    """A matrix that has 1 where a letter of the pattern does not match one of the text."""
    letters = np.frombuffer(text, np.uint8)
    matched = (each if literal else oracle.COVERED.get(each, each) for each in pattern.decode())
    return np.array([~np.isin(letters, list(each.encode())) for each in matched], dtype=np.int32)


def by_mismatches(pattern, text, literal, most):
    """The mismatches of each (start, end) that has few enough."""
    differs, count = differences(pattern, text, literal), max(0, len(text) - len(pattern) + 1)
    totals = sum(row[at : at + count] for at, row in enumerate(differs))
    return {(at, at + len(pattern)): int(n) for at, n in enumerate(totals) if n <= most}


def by_edits(pattern, text, literal, most):
    """The edit distance of each (start, end) that is near enough, by Needleman-Wunsch."""
    lengths = np.arange(len(pattern) + most + 1)
    places = np.minimum(np.arange(len(text))[:, None] + lengths[:-1], len(text) - 1)
    cells = np.tile(lengths, (len(text), 1))
    for differs in differences(pattern, text, literal):
        above, cells = cells, cells + 1
        cells[:, 1:] = np.minimum(cells[:, 1:], above[:, :-1] + differs[places])
        cells = np.minimum.accumulate(cells - lengths, axis=1) + lengths
    return {
        (start, start + length): int(cells[start, length])
        for start, length in np.argwhere(cells <= most).tolist()
        if start + length <= len(text)
    }


def unrivalled(stretches):
    """The stretches that have no better one with the same start or the same end."""
    best_from, best_to = {}, {}
    for start, end in sorted(stretches, key=lambda each: (stretches[each], each[0] - each[1])):
        best_from.setdefault(start, end)
        best_to.setdefault(end, start)
    return {(s, e): n for (s, e), n in stretches.items() if best_from[s] == e and best_to[e] == s}


def hits(records, patterns, strand="both", literal=False, mismatches=None, edits=None):
    """Each as (record, pattern, strand, start, end, distance), in the order of search."""
    found = []
    for name, bases, _ in records:
        text, own = bases.upper(), []
        for number, (label, pattern) in enumerate(patterns.items()):
            reverse = None if oracle.is_protein(text) else oracle.other_strand(pattern.upper())
            strands = {b"+": pattern.upper(), b"-": reverse if strand == "both" else None}
            for sign, letters in strands.items():
                if not letters or not text:
                    continue
                if edits is None:
                    near = by_mismatches(letters, text, literal or not reverse, mismatches)
                else:
                    near = unrivalled(by_edits(letters, text, literal or not reverse, edits))
                own += [(start, number, sign, label, end, n) for (start, end), n in near.items()]
        record = b"".join(name.split()[:1])
        found += [(record, label, sign, s + 1, e, n) for s, _, sign, label, e, n in sorted(own)]
    return found


def mutated(rng, pattern, count):
    """A pattern after some substitutions, insertions and deletions."""
    letters = bytearray(pattern)
    for _ in range(count):
        at = rng.choice([0, len(letters) - 1, *[rng.randrange(len(letters))] * 4])
        size, new = rng.choice([(1, 1), (1, 1), (0, 1), (len(letters) > 1, 0)])
        letters[at : at + size] = rng.choices(b"ACGT", k=new)
    return bytes(letters)
