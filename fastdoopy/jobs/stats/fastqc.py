"""Writes a member's curves in FastQC's format, which MultiQC reads, with FastQC's verdicts."""

import io
import math
import zipfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import fastdoopy
from fastdoopy.jobs.stats.curves import Curves, adapter_in

GC_PEAK = 0.9  # percentages with this share of the commonest one's reads count towards the mode


class _Module(NamedTuple):
    name: str
    verdict: str
    heading: str
    rows: Sequence[Sequence[object]]


def archive(name: str, curves: Curves) -> bytes:
    """Return a zip file like FastQC's, with `fastqc_data.txt` for a sample of a plain name."""
    lines = [f"##fastdoopy\t{fastdoopy.__version__}"]
    for module in _modules(name, curves):
        lines += [f">>{module.name}\t{module.verdict}", f"#{module.heading}"]
        lines += ["\t".join(map(_cell, row)) for row in module.rows]
        lines.append(">>END_MODULE")
    stored = io.BytesIO()
    with zipfile.ZipFile(stored, "w") as file:  # an entry's default date is fixed
        folder = zipfile.ZipInfo(f"{name}_fastqc/")
        folder.external_attr = 0o40755 << 16
        file.writestr(folder, "")
        file.writestr(zipfile.ZipInfo(f"{folder.filename}fastqc_data.txt"), "\n".join(lines) + "\n")
    return stored.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, range):
        return f"{value[0]}-{value[-1]}" if len(value) > 1 else str(value[0])
    return str(round(value, 6) if isinstance(value, float) else value)


def _verdict(value: float, warning: float, failure: float) -> str:
    return "fail" if value > failure else "warn" if value > warning else "pass"


def _modules(name: str, curves: Curves) -> Iterator[_Module]:
    stats = curves.stats
    basics = {
        "Filename": name,
        "File type": "Conventional base calls",
        "Encoding": {33: "Sanger / Illumina 1.9", 64: "Illumina 1.5", None: "None"}[stats.phred],
        "Total Sequences": stats.records,
        "Sequences flagged as poor quality": 0,
        "Sequence length": range(stats.min_length or 0, (stats.max_length or 0) + 1),
        "%GC": int(curves.known_gc_percent),
    }
    yield _Module("Basic Statistics", "pass", "Measure\tValue", list(basics.items()))
    if curves.qualities:
        yield from _qualities(curves)
    if stats.bases:
        yield from _bases(curves)
        yield from _sequences(curves)


def _qualities(curves: Curves) -> Iterator[_Module]:
    quartile = min(spread.lower_quartile for spread in curves.qualities)
    median = min(spread.median for spread in curves.qualities)
    verdicts = _verdict(-quartile, -10, -5), _verdict(-median, -25, -20)
    yield _Module(
        "Per base sequence quality",
        max(verdicts, key=["pass", "warn", "fail"].index),
        "Base\tMean\tMedian\tLower Quartile\tUpper Quartile\t10th Percentile\t90th Percentile",
        [(cycle, *spread) for cycle, spread in zip(curves.cycles, curves.qualities, strict=True)],
    )
    commonest = max(curves.mean_scores, key=curves.mean_scores.__getitem__)
    yield _Module(
        "Per sequence quality scores",
        "fail" if commonest <= 20 else "warn" if commonest <= 27 else "pass",
        "Quality\tCount",
        list(curves.mean_scores.items()),
    )


def _bases(curves: Curves) -> Iterator[_Module]:
    rows = list(zip(curves.cycles, *(curves.composition[base] for base in "GATC"), strict=True))
    skew = max(max(abs(g - c), abs(a - t)) for _, g, a, t, c in rows)
    yield _Module("Per base sequence content", _verdict(skew, 10, 20), "Base\tG\tA\tT\tC", rows)
    yield _Module(
        "Per sequence GC content",
        _verdict(_percent_off_normal(curves.gc), 15, 30),
        "GC Content\tCount",
        list(enumerate(curves.gc)),
    )
    yield _Module(
        "Per base N content",
        _verdict(max(curves.composition["N"]), 5, 20),
        "Base\tN-Count",
        list(zip(curves.cycles, curves.composition["N"], strict=True)),
    )


def _sequences(curves: Curves) -> Iterator[_Module]:
    stats = curves.stats
    is_even = stats.min_length == stats.max_length
    yield _Module(
        "Sequence Length Distribution",
        "fail" if not stats.min_length else "pass" if is_even else "warn",
        "Length\tCount",
        list(curves.lengths.items()),
    )
    yield _Module(
        "Sequence Duplication Levels",
        _verdict(100 - curves.distinct_percent, 30, 50),
        f"Total Deduplicated Percentage\t{_cell(curves.distinct_percent)}\n"
        "#Duplication Level\tPercentage of total",
        list(curves.duplication_levels.items()),
    )
    frequent = [
        (_letters(sequence), count, 100 * count / stats.records, adapter_in(sequence) or "No Hit")
        for sequence, count in curves.duplication.over_represented
    ]
    yield _Module(
        "Overrepresented sequences",
        _verdict(frequent[0][2] if frequent else 0, 0.1, 1),
        "Sequence\tCount\tPercentage\tPossible Source",
        frequent,
    )
    yield _Module(
        "Adapter Content",
        _verdict(curves.adapter_percent, 5, 10),
        "\t".join(["Position", *curves.adapters]),
        list(zip(curves.cycles, *curves.adapters.values(), strict=True)),
    )


def _letters(sequence: bytes) -> str:
    """Keep all that could be markup, or the end of a module, out of another program's page."""
    return "".join(each if each.isalpha() else "N" for each in sequence.decode("ascii", "replace"))


def _percent_off_normal(reads: Sequence[float]) -> float:
    """Return how far a distribution is from the normal one around its mode."""
    total, peak = sum(reads), reads.index(max(reads))
    low = high = peak
    while low >= 0 and reads[low] > GC_PEAK * reads[peak]:
        low -= 1
    while high < len(reads) and reads[high] > GC_PEAK * reads[peak]:
        high += 1
    mode = (low + high) / 2 if low >= 0 and high < len(reads) else peak
    variance = sum(count * (at - mode) ** 2 for at, count in enumerate(reads)) / total
    if not variance:
        return 100.0
    height = total / math.sqrt(2 * math.pi * variance)
    normal = (height * math.exp(-((at - mode) ** 2) / (2 * variance)) for at in range(len(reads)))
    return 100 * sum(abs(one - other) for one, other in zip(normal, reads, strict=True)) / total
