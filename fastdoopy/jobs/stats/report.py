"""Writes the report's folder: a page, the table, and for each member a file for MultiQC."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from fastdoopy import reports, storage
from fastdoopy.jobs.stats import fastqc
from fastdoopy.jobs.stats.curves import LEVELS, LONGEST_UNBINNED, Curves, adapter_in
from fastdoopy.jobs.stats.profile import FASTA_HEAD, LONG_READ
from fastdoopy.jobs.stats.summary import COLUMN_TYPES, Stats, as_columns
from fastdoopy.reports.charts import Lines, Points
from fastdoopy.writing.tables import table_output

OUR_FILES = r"report\.html|stats\.tsv|.*_fastqc\.zip"
SEQUENCES_SHOWN = 20
LONGEST_NAME = 200
_EXTENSIONS = re.compile(r"(\.(f(ast|n)?[aq]|uc|b?gz|bz2|zst|xz|lz4|txt))+$", re.IGNORECASE)


def write_report(folder: str, members: Sequence[Curves], inputs: Sequence[str]) -> None:
    """Fill a new folder."""

    def write(name: str, data: bytes) -> None:
        with storage.create(f"{folder}/{name}", force=False, inputs=inputs) as sink:
            sink.write(data)

    rows = [each.stats for each in members]
    with table_output(f"{folder}/stats.tsv", force=False, inputs=inputs) as table:
        table.write_table(as_columns(rows), COLUMN_TYPES, header=True)
    named = dict(zip(_sample_names(rows), members, strict=True))
    for name, curves in named.items():
        write(f"{name}_fastqc.zip", fastqc.archive(name, curves))
    page = reports.render(
        "quality.html",
        members=named,
        overview=[chart for chart in _overview(named) if chart.series],
        charts_of=lambda curves: [chart for chart in _details(curves) if chart.series],
        adapter_in=adapter_in,
        sequences_shown=SEQUENCES_SHOWN,
        fasta_head=FASTA_HEAD,
    )
    write("report.html", page)


def _sample_names(rows: Sequence[Stats]) -> list[str]:
    """Name each member as briefly as tells it apart, in letters that are safe in any file."""

    def plain(*parts: str) -> str:
        joined = "_".join(_EXTENSIONS.sub("", part) for part in parts if part)
        return re.sub(r"[^A-Za-z0-9.+-]+", "_", joined)[-LONGEST_NAME:].strip("._-") or "reads"

    folders = [os.path.dirname(row.file).lstrip("/") for row in rows]
    shared = os.path.commonpath(folders)
    names = []
    for row in rows:
        file = os.path.basename(row.file)
        names.append(plain(file, row.member) if row.member.isdigit() else plain(row.member or file))
    uses = Counter(name.lower() for name in names)
    taken: set[str] = set()
    for at, row in enumerate(rows):
        if uses[names[at].lower()] > 1:
            names[at] = plain(row.file.lstrip("/").removeprefix(shared), row.member)
        while names[at].lower() in taken:
            names[at] += f"_{at + 1}"
        taken.add(names[at].lower())
    return names


def _middle(bin: range) -> float:
    return (bin[0] + bin[-1]) / 2


def _shares(counts: Mapping[float, float] | Mapping[int, float]) -> Points:
    total = sum(counts.values())
    return [(value, 100 * count / total) for value, count in counts.items()] if total else []


def _by_cycle(curves: Curves, values: Sequence[float]) -> Points:
    return list(zip(map(_middle, curves.cycles), values, strict=False))


def _is_long(curves: Curves) -> bool:
    return (curves.stats.max_length or 0) > LONGEST_UNBINNED


def _overview(members: Mapping[str, Curves]) -> Iterator[Lines]:
    """Make the charts that have a line for each member."""

    def each(points_of: Callable[[Curves], Points]) -> dict[str, Points]:
        return {name: points_of(curves) for name, curves in members.items()}

    def lengths(curves: Curves) -> Points:
        return _shares({_middle(bin): count for bin, count in curves.lengths.items()})

    def levels(curves: Curves) -> Points:
        return list(enumerate(curves.duplication_levels.values())) if curves.stats.records else []

    is_long, reads = any(map(_is_long, members.values())), "reads, %"
    if len(members) > 1:
        means = each(lambda curves: _by_cycle(curves, [one.mean for one in curves.qualities]))
        yield Lines.of("Mean score by cycle", "cycle", "score", means, is_logarithmic=is_long)
    yield Lines.of("Length", "bases", reads, each(lengths), is_logarithmic=is_long)
    scores = each(lambda curves: _shares(curves.mean_scores))
    yield Lines.of("Quality of reads", "mean of the scores", reads, scores)
    scores = each(lambda curves: _shares(curves.long_read_scores))
    caption = f"Accuracy of reads of {LONG_READ:,} bases or more"
    yield Lines.of(caption, "score of the mean error rate", reads, scores)
    gc = each(lambda curves: _shares(dict(enumerate(curves.gc))))
    yield Lines.of("GC content", "GC, %", reads, gc)
    labels = [f"{copies // 1000}k" if copies >= 1000 else str(copies) for copies in LEVELS]
    yield Lines.of("Duplication", "copies, at least", reads, each(levels), labels=labels)


def _details(curves: Curves) -> Iterator[Lines]:
    """Make the charts of one member."""

    def chart(caption: str, up: str, series: Mapping[str, Sequence[float]], top: float) -> Lines:
        points = {name: _by_cycle(curves, values) for name, values in series.items()}
        return Lines.of(caption, "cycle", up, points, top=top, is_logarithmic=_is_long(curves))

    spreads = curves.qualities
    scores: dict[str, Sequence[float]] = {
        "mean": [each.mean for each in spreads],
        "upper quartile": [each.upper_quartile for each in spreads],
        "median": [each.median for each in spreads],
        "lower quartile": [each.lower_quartile for each in spreads],
        "lowest tenth": [each.lowest_decile for each in spreads],
    }
    yield chart("Quality by cycle", "score", scores, top=40)
    yield chart("Composition by cycle", "bases, %", curves.composition, top=50)
    yield chart("Adapter content", "reads that have reached it, %", curves.adapters, top=5)
