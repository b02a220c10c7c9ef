"""Builds tables and SVG figures as elements, so that whatever they quote stays text."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

WIDTH, HEIGHT, LEFT, BOTTOM, EDGE = 480, 360, 56, 44, 12

# Okabe and Ito's colours, which most eyes can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8ab17")


def element(tag: str, *content: Element | str, **attributes: object) -> Element:
    made = Element(
        tag,
        {
            name.strip("_").replace("_", "-"): f"{value:.1f}"
            if isinstance(value, float)
            else str(value)
            for name, value in attributes.items()
        },
    )
    for each in content:
        if isinstance(each, Element):
            made.append(each)
        elif len(made):
            made[-1].tail = each
        else:
            made.text = each
    return made


def colour(number: int) -> str:
    """That of a bin."""
    if number > len(_COLOURS):
        return f"hsl({number * 137.5 % 360:.0f} 55% {30 + number % 3 * 12}%)"
    return _COLOURS[number - 1] if number else "#999"


def table(heads: Sequence[str], rows: Iterable[Sequence[Element | str]]) -> Element:
    lines = [element("tr", *(element("td", cell) for cell in row)) for row in rows]
    head = [element("tr", *(element("th", each) for each in heads))] if heads else []
    return element("div", element("table", *head, *lines), class_="scrolls")


def figure(caption: str, width: int, height: int, shapes: Iterable[Element]) -> Element:
    picture = element(
        "svg", *shapes, viewBox=f"0 0 {width} {height}", role="img", aria_label=caption
    )
    return element("figure", picture, element("figcaption", caption))


class Axis(NamedTuple):
    title: str
    values: np.ndarray
    is_logarithmic: bool = False

    def scaled(self, start: float, end: float) -> tuple[list[float], list[tuple[float, str]]]:
        """Where the values go, and the ticks. A few outliers are drawn at the edge."""
        values = np.log2(self.values) if self.is_logarithmic else self.values
        low, high = np.quantile(values, [0.002, 0.998]).tolist()
        margin = 0.05 * (high - low) or 1
        low, high = low - margin, high + margin
        unit = 10.0 ** math.floor(math.log10((high - low) / 8))
        step = next(unit * each for each in (1, 2, 5, 10) if (high - low) / (unit * each) <= 8)
        step = max(step, 1) if self.is_logarithmic else step
        ticks = np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
        labels = [f"{2.0**tick if self.is_logarithmic else tick:g}" for tick in ticks]
        places, marks = (
            np.interp(each, (low, high), (start, end)).tolist() for each in (values, ticks)
        )
        return places, list(zip(marks, labels, strict=True))


def scatter(caption: str, across: Axis, up: Axis, bins: Sequence[int]) -> Element:
    base = HEIGHT - BOTTOM
    (xs, x_ticks), (ys, y_ticks) = across.scaled(LEFT, WIDTH - EDGE), up.scaled(base, EDGE)
    shapes = [
        element("text", across.title, x=(LEFT + WIDTH) / 2, y=HEIGHT - 6),
        element("text", up.title, transform=f"translate(14 {base / 2}) rotate(-90)"),
    ]
    for x, label in x_ticks:
        shapes += [
            element("line", x1=x, x2=x, y1=EDGE, y2=base),
            element("text", label, x=x, y=base + 16),
        ]
    for y, label in y_ticks:
        shapes.append(element("line", x1=LEFT, x2=WIDTH - EDGE, y1=y, y2=y))
        shapes.append(element("text", label, x=LEFT - 6, y=y + 4, class_="left"))
    dots = (
        element("circle", cx=x, cy=y, r=2, fill=colour(number))
        for x, y, number in zip(xs, ys, bins, strict=True)
    )
    return figure(caption, WIDTH, HEIGHT, [*shapes, element("g", *dots, fill_opacity=0.6)])
