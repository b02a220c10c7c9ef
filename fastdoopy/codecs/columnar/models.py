"""Chooses the context model for a column. Readers take the choice from the stream."""

import functools
import itertools
import math

from fastdoopy.codecs.columnar import strings
from fastdoopy.codecs.columnar.strings import Coded, Shape
from fastdoopy.kernels.letters import alphabet
from fastdoopy.records.batch import Column

SMALLEST_MODELLED = 2 << 10
LONGEST_SHORT_READ = 1000
MOST_ZONES = 16
MOST_CLASSES = 32  # for long reads, whose qualities are too noisy to repay more tables
MOST_CELLS = 65536  # tuples in contexts, as the format limits them
LETTERS_PER_TUPLE = 2048  # that a column needs for each tuple that could occur
TUPLES_PER_SLOT = 16  # building the tables then takes a small part of the time
REPEAT_SAMPLE = 32 << 10  # bytes on which zstd is tried, in case the column repeats itself


def has_short_reads(column: Column) -> bool:
    """Say whether the reads are so short that a letter's position in its read predicts it."""
    return len(column.data) <= LONGEST_SHORT_READ * len(column)


def mean_length(column: Column) -> int:
    """Return the mean length of the rows, rounded up."""
    return math.ceil(len(column.data) / len(column))


def code_letters(column: Column, *, are_qualities: bool) -> Coded:
    """Code qualities, or sequences that two bits a letter do not suit, in the best general way.

    Only for qualities is the position in a read a context, since its tables are slow.
    """
    data = column.data
    if len(data) < SMALLEST_MODELLED:
        return strings.smallest(strings.stored(data), strings.with_zstd(data))
    modelled = strings.with_model(data, _shape(column, are_qualities), column.offsets)
    sample = data[:REPEAT_SAMPLE]
    if strings.with_zstd(sample).size * len(data) < modelled.size * len(sample):
        best = strings.smallest(modelled, strings.with_zstd(data))
        return best._replace(letter_counts=modelled.letter_counts)
    return modelled


def _shape(column: Column, are_qualities: bool) -> Shape:
    """Choose the most detailed model whose tables a column is large enough to pay for."""
    letters = alphabet(column.data)
    radix, size = len(letters), len(column.data)
    # A wider tuple is faster, but its larger table needs more data to pay for it.
    most_tuples = min(256, size // LETTERS_PER_TUPLE)
    width = next((wide for wide in (4, 2) if radix**wide <= most_tuples), 1)
    tuples = radix**width
    bits = min(12, max(10, (16 * tuples - 1).bit_length()))  # about 16 slots for each tuple
    contexts = min(size // min(width, 2) // (TUPLES_PER_SLOT << bits), MOST_CELLS // tuples)

    zones, grades = b"\0", 1
    if are_qualities and has_short_reads(column):
        least_classes = radix * (2 if width == 4 else 1)
        zones = zones_for(mean_length(column), width, min(MOST_ZONES, contexts // least_classes))
    elif are_qualities and radix > MOST_CLASSES:
        return Shape(letters, width, bits, _classes_of_neighbours(radix))
    if width > 1:
        grades = max(1, min(4, contexts // (radix * (max(zones) + 1))))
    return Shape(letters, width, bits, _classes(radix, width, grades), zones)


@functools.lru_cache(256)
def zones_for(length: int, width: int, count: int) -> bytes:
    """Return the zone of each position in a read, for up to `count` zones.

    The first tuple, which follows another read, has a zone of its own. The rest are equal
    stretches.
    """
    if count < 2 or length <= width:
        return b"\0"
    count = min(count - 1, length - width)
    return bytes(width) + bytes(1 + at * count // (length - width) for at in range(length - width))


@functools.lru_cache(256)
def _classes(radix: int, width: int, grades: int) -> bytes:
    """Return the class of each tuple.

    It is made of the tuple's last letter, and a grade for how far the others fall short of the
    highest.
    """
    worst = max(1, (radix - 1) * (width - 1))
    classes = bytearray()
    for *others, last in itertools.product(range(radix), repeat=width):
        shortfall = sum(radix - 1 - rank for rank in others)
        classes.append(last * grades + math.ceil(shortfall * (grades - 1) / worst))
    return bytes(classes)


def _classes_of_neighbours(radix: int) -> bytes:
    """Return the class of each letter. The highest is alone, since PacBio caps qualities there."""
    neighbours = math.ceil((radix - 1) / (MOST_CLASSES - 1))
    return bytes(math.ceil(below_highest / neighbours) for below_highest in reversed(range(radix)))
