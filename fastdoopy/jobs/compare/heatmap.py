"""Draws similarities as a clustered heat map."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from fastdoopy.jobs.compare.measures import Matrix
from fastdoopy.reports.pictures import picture_of

MOST_NUMBERED, MOST_NAMED = 14, 120  # samples
LONGEST_LABEL = 40


def picture(samples: Sequence[str], similarities: Matrix, metric: str, format: str) -> bytes:
    """Return the heat map as PNG, SVG or PDF, with the samples ordered by average linkage."""
    count = len(samples)
    tree = hierarchy.linkage(1 - similarities[np.triu_indices(count, 1)], "average")
    side = min(4 + 0.3 * count, 20)
    figure = Figure(figsize=(side + 1.5, side + 1), dpi=150, layout="constrained")
    above, axes = figure.subplots(2, height_ratios=(1, 6))
    order = hierarchy.leaves_list(tree)
    _draw_tree(above, tree, order)

    ordered = similarities[np.ix_(order, order)]
    image = axes.imshow(ordered, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    figure.colorbar(image, ax=axes, label=f"similarity ({metric})")
    labels = _labels([samples[sample] for sample in order]) if count <= MOST_NAMED else []
    axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize=8, parse_math=False)
    axes.set_yticks(range(len(labels)), labels, fontsize=8, parse_math=False)
    if count <= MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(ordered):
            ink = "black" if value > 0.6 else "white"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, fontsize=8)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font lacks a letter of a name
        return picture_of(figure, format)


def _draw_tree(axes: Axes, tree: Matrix, order: np.ndarray) -> None:
    """Draw the tree without SciPy's `dendrogram`, which recurses, and loads pyplot."""
    places, heights = np.argsort(order).tolist(), [0.0] * len(order)
    for one, other, height, _ in tree:
        ends = int(one), int(one), int(other), int(other)
        rises = heights[ends[0]], height, height, heights[ends[-1]]
        axes.plot([places[end] for end in ends], rises, color="#444", linewidth=1)
        places.append((places[ends[0]] + places[ends[-1]]) / 2)
        heights.append(height)
    axes.set_xlim(-0.5, len(order) - 0.5)
    axes.set_axis_off()


def _labels(samples: Sequence[str]) -> list[str]:
    """Return short names for the samples, without any folder that they share."""
    folders = {each.rstrip("/").rpartition("/")[0] for each in samples}
    if len(folders) == 1:
        samples = [each.rstrip("/").rpartition("/")[2] for each in samples]
    # Neither a font nor SVG takes control characters, or the bytes of a name that is not UTF-8.
    names = [re.sub(r"[\x00-\x1f\ud800-\udfff]", "?", each) for each in samples]
    return [
        name if len(name) <= LONGEST_LABEL else f"…{name[1 - LONGEST_LABEL :]}" for name in names
    ]
