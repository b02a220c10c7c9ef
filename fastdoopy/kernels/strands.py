"""Defines the alphabet of a search, and lays out its patterns for both strands.

An IUPAC letter stands for a set of bases, and U is T. A pattern's letter matches each letter of the
text whose set is part of its own. An *oriented* pattern has a *code*: twice the number of its
pattern, plus 1 for the reverse complement.
"""

import cython
from cython.cimports.fastdoopy.kernels.native import (
    as_i64,
    as_u8,
    as_u32,
    i64,
    memcpy,
    p_i64,
    p_u8,
    p_u32,
)

from fastdoopy.kernels.memory import allocate

# How an oriented pattern is matched.
ABSENT = 0  # a strand that is not searched
DEFINITE = 1  # bases, with U as T
AMBIGUOUS = 2  # bases and IUPAC codes
LITERAL = 3  # letter for letter

# A bit for each base, in the order of `packing.pack`, and for each kind of gap.
_BITS = {"A": 1, "C": 2, "T": 4, "G": 8, "-": 16, ".": 32}
_MEANINGS = {"U": "T", "R": "AG", "Y": "CT", "K": "GT", "M": "AC", "S": "CG", "W": "AT"}
_MEANINGS |= {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"}
_SETS = _BITS | {letter: sum(map(_BITS.__getitem__, bases)) for letter, bases in _MEANINGS.items()}
FOREIGN = 64  # the set of any other letter, which no nucleotide covers

NUCLEOTIDES = "".join(_SETS).encode()
BASE_SETS = bytes([_SETS.get(chr(byte).upper(), FOREIGN) for byte in range(128)] + [FOREIGN] * 128)
# The packed codes that a letter of a pattern may meet, as bits. A gap meets only its own.
SPELLINGS = bytes([BASE_SETS[byte] & _SETS["N"] or 1 << (byte >> 1 & 3) for byte in range(256)])
_COMPLEMENTS = bytes.maketrans(b"ACGTURYKMBVDH", b"TGCAAYRMKVBHD")

# What a letter tells of the pattern that has it.
HAS_FOREIGN = cython.declare(cython.const[cython.int], 1)
HAS_CODE = cython.declare(cython.const[cython.int], 2)
HAS_U = cython.declare(cython.const[cython.int], 4)
HAS_T = cython.declare(cython.const[cython.int], 8)
_TRAITS = bytes(
    [
        HAS_FOREIGN * (bases == FOREIGN)
        + HAS_CODE * (bases.bit_count() > 1)
        + HAS_U * (byte == ord("U"))
        + HAS_T * (byte == ord("T"))
        for byte, bases in enumerate(list(BASE_SETS))
    ]
)


def matched_letters(letter: int, is_literal: bool) -> bytes:
    """Return the letters of a text, in upper case, that a letter of a pattern matches."""
    if is_literal:
        return bytes([letter])
    return bytes([each for each in NUCLEOTIDES if not BASE_SETS[each] & ~BASE_SETS[letter]])


def orient(
    offsets: memoryview, letters: memoryview, both_strands: cython.bint, is_literal: cython.bint
) -> tuple[memoryview, memoryview, memoryview]:
    """Return the offsets, letters and kinds of the oriented patterns, by their codes.

    The patterns are in upper case. One with a letter that no nucleotide has is a protein: it is
    LITERAL, and has no other strand. Every U of a pattern that is not LITERAL becomes T.
    """
    offset_at: p_i64 = as_i64(offsets)
    source: p_u8 = as_u8(letters)
    tables = memoryview(_TRAITS + _COMPLEMENTS + _COMPLEMENTS.replace(b"T", b"U"))
    trait_at: p_u8 = as_u8(tables)
    dna_complements: p_u8 = trait_at + 256
    rna_complements: p_u8 = trait_at + 512
    count: i64 = len(offsets) - 1
    new_offsets = allocate(8 * (2 * count + 1)).cast("q")
    oriented, kinds = allocate(2 * len(letters)), allocate(2 * count)
    offset_out: p_i64 = as_i64(new_offsets)
    kind_out: p_u8 = as_u8(kinds)
    out: p_u8 = as_u8(oriented)
    literal: cython.int = LITERAL
    ambiguous: cython.int = AMBIGUOUS
    definite: cython.int = DEFINITE
    done: i64 = 0
    number: i64
    at: i64
    offset_out[0] = 0
    for number in range(count):
        pattern: p_u8 = source + offset_at[number]
        length: i64 = offset_at[number + 1] - offset_at[number]
        traits: cython.int = 0
        for at in range(length):
            traits |= trait_at[pattern[at]]
        is_protein: cython.bint = traits & HAS_FOREIGN != 0
        keeps_u: cython.bint = is_literal or is_protein
        kind: cython.int = literal
        memcpy(out + done, pattern, length)
        if not keeps_u:
            kind = ambiguous if traits & HAS_CODE else definite
            if traits & HAS_U:
                for at in range(length):
                    out[done + at] = ord("T") if pattern[at] == ord("U") else pattern[at]
        done += length
        kind_out[2 * number] = kind
        offset_out[2 * number + 1] = done

        if both_strands and not is_protein:
            is_rna: cython.bint = keeps_u and traits & (HAS_U | HAS_T) == HAS_U
            complements: p_u8 = rna_complements if is_rna else dna_complements
            for at in range(length):
                out[done + at] = complements[pattern[length - 1 - at]]
            done += length
        else:
            kind = ABSENT
        kind_out[2 * number + 1] = kind
        offset_out[2 * number + 2] = done
    return new_offsets, oriented[:done], kinds


def select(
    offsets: memoryview, kinds: memoryview, kind: cython.int, least: i64, most: i64
) -> tuple[memoryview, memoryview, memoryview, int]:
    """Return the codes, starts, ends and least length of the oriented patterns of one kind.

    Only those of `least` to `most` letters are taken.
    """
    offset_at: p_i64 = as_i64(offsets)
    kind_at: p_u8 = as_u8(kinds)
    total: i64 = len(kinds)
    codes = allocate(4 * total).cast("I")
    starts, ends = allocate(8 * total).cast("q"), allocate(8 * total).cast("q")
    code_out: p_u32 = as_u32(codes)
    start_out: p_i64 = as_i64(starts)
    end_out: p_i64 = as_i64(ends)
    shortest: i64 = most
    count: i64 = 0
    code: i64
    for code in range(total):
        length: i64 = offset_at[code + 1] - offset_at[code]
        if kind_at[code] == kind and least <= length <= most:
            code_out[count] = code
            start_out[count] = offset_at[code]
            end_out[count] = offset_at[code + 1]
            shortest = min(shortest, length)
            count += 1
    return codes[:count], starts[:count], ends[:count], shortest
