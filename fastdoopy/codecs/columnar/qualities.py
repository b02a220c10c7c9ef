"""The qualities' stream."""

import bisect
import itertools
import math
from array import array
from collections.abc import Sequence

from fastdoopy.codecs.columnar import models, strings
from fastdoopy.codecs.columnar.block import ColumnarBlock
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.kernels import ans, grouping, history
from fastdoopy.kernels.letters import alphabet
from fastdoopy.records.batch import Column

SMALLEST_WITH_HISTORY = 64 << 10
LETTERS_PER_CONTEXT = 160
MOST_GROUPS, MOST_CELLS = 128, 4 << 20
BITS = 11
_GRADES = ((1, 1), (1, 2), (1, 4), (2, 4), (4, 4), (4, 8))  # of the peak, and of the trend


def encode_qualities(columns: Sequence[Column], is_thorough: bool) -> list[bytes]:
    """Return the stream of each member of a block, given the qualities of each."""
    return [_encode_member(column, is_thorough) for column in columns]


def _encode_member(column: Column, is_thorough: bool) -> bytes:
    bundle = BundleWriter()
    models.code_letters(column).write(bundle)
    quick = bundle.finish()
    if not is_thorough or len(column.data) < SMALLEST_WITH_HISTORY:
        return quick
    return min(quick, _with_history(column), key=len)


def read_qualities(block: ColumnarBlock, members: Sequence[int]) -> list[memoryview]:
    """Return the joined qualities of some members of a block."""
    return [_read_member(block.bundle(each, "qualities"), block.offsets(each)) for each in members]


def _read_member(bundle: BundleReader, offsets: memoryview) -> memoryview:
    method, size = bundle.method(Method.HISTORY, *strings.GENERAL_METHODS), offsets[-1]
    if method != Method.HISTORY:
        return strings.read(bundle, method, size, offsets)
    bits, (letters, zones, groups) = bundle.count(), (bytes(bundle.section()) for _ in range(3))
    model = _tables(letters, bits, groups)
    bounds = (bundle.column()[:16].tolist() for _ in range(2))
    contexts = history.Contexts(letters, max(zones, default=0) + 1, *bounds)
    if contexts.count != len(groups) or not zones:
        raise ValueError("a context model's map has the wrong size")
    tables, (code, tail) = model.tables(bundle.column()), model.divide(bundle.attachment(), size)
    symbols = ans.zone_map(zones, offsets)
    if not contexts.decode(code, tables, bits, memoryview(groups), symbols):
        raise ValueError("a context model's table and code do not match")
    symbols[size - len(tail) :] = tail
    return symbols


def _with_history(column: Column) -> bytes:
    data, letters = column.data, alphabet(column.data)
    size, radix = len(data), len(letters)
    room = min(size // LETTERS_PER_CONTEXT, MOST_CELLS // radix, history.MOST_CONTEXTS) // radix
    zones = b"\0"
    if models.has_short_reads(column):
        zones = models.zones_for(-(-size // len(column)), 1, min(256, room // 2))
    room //= max(zones) + 1
    grades = max(each for each in _GRADES if each[0] * each[1] <= max(room, 1))
    bounds = list(map(_quantiles, history.survey(data, max(257, size // 1000)), grades))
    contexts = history.Contexts(letters, max(zones) + 1, *bounds)

    zone_map = ans.zone_map(zones, column.offsets)
    most = min(MOST_GROUPS, math.isqrt(size) // 12)
    groups, counts = grouping.group(contexts.tally(data, zone_map), radix, most)
    cells, model = contexts.cells(data, zone_map, groups), _tables(letters, BITS, bytes(groups))
    shares, code = model.encode_cells(data, cells, counts[: model.cell_count])

    bundle = BundleWriter()
    bundle.number(Method.HISTORY, BITS)
    for section in (letters, zones, groups):
        bundle.section(section)
    for values in (*(memoryview(array("I", each)) for each in bounds), shares):
        bundle.column(values, may_differ=False)
    bundle.attachment(code)
    return bundle.finish()


def _tables(letters: bytes, bits: int, groups: bytes) -> ans.Model:
    """A model of single letters, with a context for each group."""
    return ans.Model(letters, 1, bits, bytes(len(letters)), bytes(set(groups)))


def _quantiles(counts: memoryview, grades: int) -> list[int]:
    """The least value of each grade but the first."""
    below = list(itertools.accumulate(counts, initial=0))
    middles = [(one + other) / 2 for one, other in itertools.pairwise(below)]
    return sorted({bisect.bisect(middles, below[-1] * part / grades) for part in range(1, grades)})
