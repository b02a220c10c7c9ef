"""Codes qualities for `columnar-max`, with a model that knows the history of each read."""

import bisect
import itertools
import math
from array import array

from fastdoopy.codecs.columnar import models
from fastdoopy.codecs.columnar.bundle import BundleReader, BundleWriter, Method
from fastdoopy.kernels import ans, grouping, history
from fastdoopy.kernels.letters import alphabet
from fastdoopy.records.batch import Column

LETTERS_PER_CONTEXT = 160
MOST_GROUPS = 128  # of contexts, each with a table
MOST_COUNTS = 4 << 20  # of letters in contexts, before those are grouped
BITS = 11  # of precision in a table
SURVEY_STRETCHES = 1000
_GRADES = ((1, 1), (1, 2), (1, 4), (2, 4), (4, 4), (4, 8))  # of the peak, and of the trend


def read_history(bundle: BundleReader, offsets: memoryview) -> memoryview:
    """Decode what `with_history` wrote."""
    size, bits = offsets[-1], bundle.count()
    letters, zones, groups = (bytes(bundle.section()) for _ in range(3))
    model = _model_of_groups(letters, bits, groups)
    # Sixteen bounds are one too many already, so any more need not be looked at.
    peak_bounds, trend_bounds = (bundle.column()[:16].tolist() for _ in range(2))
    contexts = history.Contexts(letters, max(zones, default=0) + 1, peak_bounds, trend_bounds)
    if contexts.count != len(groups) or not zones:
        raise ValueError("a context model's map has the wrong size")
    tables = model.tables(bundle.column())
    code, tail = model.divide(bundle.attachment(), size)
    symbols = ans.zone_map(zones, offsets)
    if not contexts.decode(code, tables, bits, memoryview(groups), symbols):
        raise ValueError("a context model's table and code do not match")
    symbols[size - len(tail) :] = tail
    return symbols


def with_history(column: Column) -> memoryview:
    """Return a stream in the model of kernels/history.py, with contexts grouped to suit it."""
    data, letters = column.data, alphabet(column.data)
    zones, peak_bounds, trend_bounds = _choose_contexts(column, len(letters))
    contexts = history.Contexts(letters, max(zones) + 1, peak_bounds, trend_bounds)
    zone_map = ans.zone_map(zones, column.offsets)
    most_groups = min(MOST_GROUPS, math.isqrt(len(data)) // 12)
    groups, counts = grouping.group(contexts.tally(data, zone_map), len(letters), most_groups)
    model = _model_of_groups(letters, BITS, bytes(groups))
    cells = contexts.cells(data, zone_map, groups)
    frequencies, code = model.encode_cells(data, cells, counts[: model.cell_count])

    bundle = BundleWriter()
    bundle.number(Method.HISTORY, BITS)
    for section in (letters, zones, groups):
        bundle.section(section)
    for bounds in (peak_bounds, trend_bounds):
        bundle.column(memoryview(array("I", bounds)), may_differ=False)
    bundle.column(frequencies, may_differ=False)
    bundle.attachment(code)
    return bundle.finish()


def _choose_contexts(column: Column, radix: int) -> tuple[bytes, list[int], list[int]]:
    """Return the zones, and the bounds of the peak's and the trend's grades.

    The column's size allows so many contexts. The last letter has the first claim on them, and the
    position the next.
    """
    size = len(column.data)
    most_contexts = min(size // LETTERS_PER_CONTEXT, MOST_COUNTS // radix, history.MOST_CONTEXTS)
    for_each_letter = most_contexts // radix
    zones = b"\0"
    if models.has_short_reads(column):
        zones = models.zones_for(models.mean_length(column), 1, min(256, for_each_letter // 2))
    for_each_zone = max(1, for_each_letter // (max(zones) + 1))
    peak_grades, trend_grades = max(each for each in _GRADES if math.prod(each) <= for_each_zone)
    peaks, trends = history.survey(column.data, max(257, size // SURVEY_STRETCHES))
    return zones, _quantiles(peaks, peak_grades), _quantiles(trends, trend_grades)


def _model_of_groups(letters: bytes, bits: int, groups: bytes) -> ans.Model:
    """Return a model of single letters that has a context for each group."""
    return ans.Model(letters, 1, bits, bytes(len(letters)), bytes(set(groups)))


def _quantiles(counts: memoryview, grades: int) -> list[int]:
    """Divide a histogram into equal grades, and return where each but the first starts."""
    below = list(itertools.accumulate(counts, initial=0))
    middles = [(one + other) / 2 for one, other in itertools.pairwise(below)]
    return sorted({bisect.bisect(middles, below[-1] * part / grades) for part in range(1, grades)})
