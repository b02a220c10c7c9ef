"""Saves matplotlib's figures, with the same bytes on every run."""

import io

import matplotlib
from matplotlib.figure import Figure

_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def picture_of(figure: Figure, format: str) -> bytes:
    """Return a figure as a PNG, SVG or PDF file that has no date and no random IDs."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "fastdoopy"}):
        figure.savefig(file, format=format, metadata=_NO_DATE.get(format))
    return file.getvalue()
