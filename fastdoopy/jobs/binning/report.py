"""Writes report.html, which has no script and loads nothing."""

from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element, tostring

import numpy as np

import fastdoopy
from fastdoopy.jobs.binning.markup import Axis, colour, element, figure, scatter, table
from fastdoopy.jobs.binning.neighbourhoods import Neighbourhood
from fastdoopy.jobs.binning.outcome import Outcome
from fastdoopy.jobs.binning.parameters import Parameters
from fastdoopy.jobs.binning.truth import Scores

GROUPS_SHOWN = 2500
SPECIES_SHOWN = 3  # in each bin
GRAPH_SIZE = 300

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem 1.2rem .25rem 0; border-bottom: 1px solid #ddd; text-align: left }
td { overflow-wrap: break-word; max-width: 40rem }
.scrolls { overflow-x: auto }
.bar { display: inline-block; height: .8rem; min-width: 2px }
.figures { display: flex; flex-wrap: wrap; gap: 1rem }
figure { margin: 0; flex: 0 1 30rem }
.graphs figure { flex-basis: 19.5rem }
figcaption { text-align: center; color: #555 }
line { stroke: #e2e2e2 }
.graphs line { stroke: #aaa }
text { font-size: 12px; text-anchor: middle; fill: #555 }
.left { text-anchor: end }
"""


def page(
    outcome: Outcome,
    chosen: Parameters,
    inputs: Sequence[str],
    is_paired: bool,
    scores: Scores | None,
    neighbourhoods: Sequence[Neighbourhood],
    names: Mapping[int, str],
) -> bytes:
    parameters = {
        "Input": ", ".join(inputs),
        "A read is": "a pair" if is_paired else "one record",
        "Bins": f"{outcome.bins.max()}, as {'given' if chosen.clusters else 'estimated'}",
        "Groups": f"{len(outcome.groups):,}",
        "Reads that overlap another": f"{outcome.overlapping:.0%}",
        "q-mer, for overlaps": chosen.qmer,
        "l-mer, for composition": chosen.lmer,
        "Layout": chosen.layout,
        "Random seed": chosen.seed,
        "fastdoopy": fastdoopy.__version__,
    }
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width"),
        element("title", "fastdoopy bin"),
        element("style", _STYLE),
    )
    graphs = (_graph(each, outcome, names) for each in neighbourhoods)
    body = element(
        "body",
        element("h1", "Metagenome bins"),
        *_bins(outcome, scores),
        element("h2", "Composition"),
        element("p", "Each dot is a group of overlapping reads. Larger groups are shown first."),
        element("div", *_composition(outcome, chosen.seed), class_="figures"),
        element("h2", "Overlap graph"),
        element(
            "p",
            "The reads around one seed of each of the largest bins. Seeds have a ring. "
            "Point at a read to see its name.",
        ),
        element("div", *graphs, class_="figures graphs"),
        element("h2", "Parameters"),
        table([], [(name, str(value)) for name, value in parameters.items()]),
    )
    text = tostring(element("html", head, body, lang="en"), "unicode", method="html")
    return f"<!DOCTYPE html>\n{text}\n".encode(errors="replace")


def _bins(outcome: Outcome, scores: Scores | None) -> Iterator[Element]:
    sizes, rows = outcome.sizes, []
    for number, reads in sizes.items():
        own = outcome.bins == number
        width = 10 * reads / max(sizes.values())
        row: list[Element | str] = [
            str(number) if number else "0 (no bases)",
            element(
                "span", class_="bar", style=f"width:{width:.2f}rem;background:{colour(number)}"
            ),
            f"{reads:,}",
            f"{reads / sum(sizes.values()):.1%}",
            f"{outcome.bases[own].sum():,.0f}",
        ]
        for values, form in ((outcome.gc, ".1%"), (outcome.groups.depths, ".1f")):
            row.append(
                format(np.average(values[own], weights=outcome.weights[own]), form)
                if number
                else ""
            )
        rows.append([*row, _species(scores, number)] if scores else row)
    heads = ["Bin", "", "Reads", "Share", "Bases", "GC", "q-mer depth"]
    yield table([*heads, "Species"] if scores else heads, rows)
    if scores:
        yield element(
            "p",
            f"Against the truth for {scores.reads:,} reads: precision {scores.precision:.4f}, "
            f"recall {scores.recall:.4f}, F-measure {scores.f_measure:.4f}.",
        )


def _species(scores: Scores, number: int) -> str:
    counts = [(reads, name) for (each, name), reads in scores.table.items() if each == number]
    total = sum(reads for reads, _ in counts)
    commonest = sorted(counts, reverse=True)[:SPECIES_SHOWN]
    return ", ".join(
        f"{name} {reads / total:.1%}" for reads, name in commonest if reads > total / 1000
    )


def _composition(outcome: Outcome, seed: int) -> Iterator[Element]:
    random = np.random.default_rng(seed)
    chances = outcome.weights**2 / random.exponential(size=len(outcome.weights))
    shown = np.argsort(-chances, kind="stable")[: min(GROUPS_SHOWN, np.count_nonzero(chances))]
    bins, places = outcome.bins[shown].tolist(), outcome.places[shown]
    yield scatter(
        "The two axes on which groups differ most",
        Axis("first axis", places[:, 0]),
        Axis("second axis", places[:, 1]),
        bins,
    )
    yield scatter(
        "GC content and coverage",
        Axis("GC, %", 100 * outcome.gc[shown]),
        Axis("q-mer depth", outcome.groups.depths[shown], is_logarithmic=True),
        bins,
    )


def _graph(part: Neighbourhood, outcome: Outcome, names: Mapping[int, str]) -> Element:
    at = {read: GRAPH_SIZE * (0.5 + 0.46 * np.array(place)) for read, place in part.places.items()}
    lines = (
        element("line", x1=at[one][0], y1=at[one][1], x2=at[other][0], y2=at[other][1])
        for one, other in part.links
    )
    dots = (
        element(
            "circle",
            element("title", names[read]),
            cx=x,
            cy=y,
            r=5,
            fill=colour(int(outcome.bins[outcome.groups.of_reads[read]])),
            stroke="#000" if outcome.groups.is_seed[read] else "#fff",
        )
        for read, (x, y) in at.items()
    )
    return figure(f"Bin {part.bin}", GRAPH_SIZE, GRAPH_SIZE, [*lines, *dots])
