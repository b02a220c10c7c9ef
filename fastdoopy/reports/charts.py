"""Works out where things go in a chart. The macros of `templates/charts.html` draw them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np

MOST_TICKS = 8
OUTLIERS = 0.002  # the share of the values, at each end, that may be drawn at the edge
MARGIN = 0.05  # of the range, at each end

# Okabe and Ito's colours, which most eyes can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8ab17")


def colour(series: int) -> str:
    """Return the CSS colour of a series. They count from 1, and 0 is grey, for what is in none."""
    if series > len(_COLOURS):
        golden_angle = 137.5
        return f"hsl({series * golden_angle % 360:.0f} 55% {30 + series % 3 * 12}%)"
    return _COLOURS[series - 1] if series else "#999"


class Axis(NamedTuple):
    """An axis holds one coordinate of a chart's points. Places run from 0 to 1 along the axis."""

    title: str
    places: list[float]
    ticks: list[tuple[float, str]]
    """Each tick has a place and a label."""

    @classmethod
    def of(cls, title: str, values: "np.ndarray", *, is_logarithmic: bool = False) -> "Axis":
        """Fit an axis with round ticks to some values, of which there must be at least one."""
        import numpy as np  # which a page of lines alone need not wait for

        if is_logarithmic:
            values = np.log2(values)
        low, high = np.quantile(values, [OUTLIERS, 1 - OUTLIERS]).tolist()
        margin = MARGIN * (high - low) or 1
        low, high = low - margin, high + margin
        step = _round_step((high - low) / MOST_TICKS)
        if is_logarithmic:
            step = max(step, 1)
        ticks = np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
        labels = [f"{2.0**tick if is_logarithmic else tick:g}" for tick in ticks]
        places = np.interp(values, (low, high), (0, 1)).tolist()
        tick_places = np.interp(ticks, (low, high), (0, 1)).tolist()
        return cls(title, places, list(zip(tick_places, labels, strict=True)))

    @classmethod
    def between(cls, title: str, low: float, high: float, *, is_logarithmic: bool) -> "Axis":
        """Make an axis with round ticks and no points. If logarithmic, its ends are exponents."""
        step = _round_step((high - low) / MOST_TICKS)
        if is_logarithmic or high - low >= 2:
            step = max(step, 1)
        ticks = [each * step for each in range(math.ceil(low / step), math.floor(high / step) + 1)]
        labels = [f"{10**tick:,.0f}" if is_logarithmic else f"{tick:g}" for tick in ticks]
        places = [(tick - low) / (high - low) for tick in ticks]
        return cls(title, [], list(zip(places, labels, strict=True)))


def _round_step(least: float) -> float:
    """Return the smallest of 1, 2 or 5 times a power of ten that is not below `least`."""
    unit = 10.0 ** math.floor(math.log10(least))
    return next((unit * factor for factor in (1, 2, 5) if unit * factor >= least), unit * 10)


class Scatter(NamedTuple):
    """A scatter plot has dots, each with a place on two axes and the number of its series."""

    caption: str
    across: Axis
    up: Axis
    series: Sequence[int]

    def paths(self, width: int, height: int) -> dict[int, str]:
        """Return an SVG path for each series, in which a dot is a line of no length."""
        dots = defaultdict(list)
        for x, y, series in zip(self.across.places, self.up.places, self.series, strict=True):
            dots[series].append(f"M{width * x:.1f} {height * (1 - y):.1f}h0")
        return {series: "".join(dots[series]) for series in sorted(dots)}


Points = Sequence[tuple[float, float]]


class Line(NamedTuple):
    """A line joins points, whose places run from 0 to 1. Its number gives its colour."""

    name: str
    number: int
    points: Points

    def path(self, width: int, height: int) -> str:
        """Return its SVG path, which shows even if there is only one point."""
        corners = (f"{width * x:.1f} {height * (1 - y):.1f}" for x, y in self.points)
        return f"M{' '.join(corners)}h0"


class Lines(NamedTuple):
    """A line chart has lines over two axes, of which the vertical one starts at 0."""

    caption: str
    across: Axis
    up: Axis
    series: Sequence[Line]

    @classmethod
    def of(
        cls,
        caption: str,
        across: str,
        up: str,
        series: Mapping[str, Points],
        *,
        top: float = 1,
        is_logarithmic: bool = False,
        labels: Sequence[str] = (),
    ) -> "Lines":
        """Make a chart whose axes fit some series, and leave out the empty ones.

        Args:
            caption: This stands under the chart.
            across: This is the title of the horizontal axis.
            up: This is the title of the vertical axis.
            series: These are the points of each line, by its name.
            top: The vertical axis reaches this value at least.
            is_logarithmic: The horizontal axis is in powers of ten.
            labels: These stand for the values 0, 1, 2 and so on of the horizontal axis.
        """
        if is_logarithmic:
            series = {
                name: [(math.log10(max(x, 1)), y) for x, y in points]
                for name, points in series.items()
            }
        everything = [point for points in series.values() for point in points] or [(0, 0)]
        low, high = min(everything)[0], max(everything)[0]
        if high - low < 1:
            low, high = low - 1, high + 1
        top = (1 + MARGIN) * max(top, *(y for _, y in everything))
        lines = [
            Line(name, number, [((x - low) / (high - low), y / top) for x, y in points])
            for number, (name, points) in enumerate(series.items(), 1)
            if points
        ]
        bottom = Axis.between(across, low, high, is_logarithmic=is_logarithmic)
        if labels:
            ticks = [((at - low) / (high - low), label) for at, label in enumerate(labels)]
            bottom = Axis(across, [], ticks)
        return cls(caption, bottom, Axis.between(up, 0, top, is_logarithmic=False), lines)


class Node(NamedTuple):
    """This is a node of a graph.

    `x` and `y` run from -1 to 1, and pointing at it shows its name.
    """

    name: str
    x: float
    y: float
    series: int
    has_ring: bool


class Graph(NamedTuple):
    """A graph has nodes, and the edges between them."""

    caption: str
    nodes: Sequence[Node]
    edges: Sequence[tuple[Node, Node]]
