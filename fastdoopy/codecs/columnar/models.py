"""Chooses the context model for a column. Readers take the choice from the stream."""

import functools
import itertools

from fastdoopy.codecs.columnar import strings
from fastdoopy.codecs.columnar.strings import Coded, Shape
from fastdoopy.kernels.letters import alphabet
from fastdoopy.records.batch import Column

SMALLEST_MODELLED = 2 << 10
LONGEST_SHORT_READ = 1000
MOST_ZONES = 16
TUPLES_PER_SLOT = 16  # building the tables then takes a small part of the time
REPEAT_SAMPLE = 32 << 10


def has_short_reads(column: Column) -> bool:
    return len(column.data) <= LONGEST_SHORT_READ * len(column)


def code_letters(column: Column) -> Coded:
    """Qualities, or sequences that two bits a letter do not suit."""
    data = column.data
    if len(data) < SMALLEST_MODELLED:
        return strings.smallest(strings.stored(data), strings.with_zstd(data))
    modelled = strings.with_model(data, _shape(column), column.offsets)
    sample = data[:REPEAT_SAMPLE]
    if strings.with_zstd(sample).size * len(data) < modelled.size * len(sample):
        return strings.smallest(modelled, strings.with_zstd(data))
    return modelled


def _shape(column: Column) -> Shape:
    letters = alphabet(column.data)
    radix, size = len(letters), len(column.data)
    # A wider tuple is faster, but its larger table needs more data to pay for it.
    width = max(w for w in (1, 2, 4) if w == 1 or radix**w <= min(256, size // 2048))
    tuples = radix**width
    bits = 10 if tuples <= 64 else 11 if tuples <= 128 else 12
    contexts = min(size // min(width, 2) // (TUPLES_PER_SLOT << bits), 65536 // tuples)

    zones, grades = b"\0", 1
    if has_short_reads(column):
        length, least_classes = -(-size // len(column)), radix * (2 if width == 4 else 1)
        zones = zones_for(length, width, min(MOST_ZONES, contexts // least_classes))
    if width > 1:
        grades = max(1, min(4, contexts // (radix * (max(zones) + 1))))
    return Shape(letters, width, bits, _classes(radix, width, grades), zones)


@functools.lru_cache(256)
def zones_for(length: int, width: int, count: int) -> bytes:
    """Equal stretches of a read, after one for its first tuple, which follows another read."""
    if count < 2 or length <= width:
        return b"\0"
    count = min(count - 1, length - width)
    return bytes(width) + bytes(1 + at * count // (length - width) for at in range(length - width))


@functools.lru_cache(256)
def _classes(radix: int, width: int, grades: int) -> bytes:
    """A tuple's last letter, and a grade for how far the others fall short of the highest."""
    worst = max(1, (radix - 1) * (width - 1))
    return bytes(
        last * grades + -(-sum(radix - 1 - rank for rank in others) * (grades - 1) // worst)
        for *others, last in itertools.product(range(radix), repeat=width)
    )
