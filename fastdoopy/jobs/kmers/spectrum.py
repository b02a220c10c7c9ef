"""Writes the histogram of k-mer counts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from fastdoopy import storage
from fastdoopy.codecs.extensions import PICTURE_FORMATS, TABLE_FORMATS, choose_format
from fastdoopy.errors import needing
from fastdoopy.storage import Path
from fastdoopy.writing.tables import table_output


@contextmanager
def spectrum_output(
    path: Path, k: int, force: bool, inputs: Sequence[str]
) -> Iterator[Callable[[Mapping[int, int]], object]]:
    """Give a function that writes a spectrum as a table or a picture. A bad name fails now."""
    format = choose_format(path, TABLE_FORMATS + PICTURE_FORMATS)
    if format in PICTURE_FORMATS:
        with needing("a picture", "plots"):
            import matplotlib  # noqa: F401
        with storage.create(path, force=force, inputs=inputs) as sink:
            yield lambda spectrum: sink.write(_picture(spectrum, k, format))
    else:
        with table_output(path, force=force, inputs=inputs) as writer:
            yield lambda spectrum: writer.write_table(
                {"count": list(spectrum), "kmers": list(spectrum.values())}, (int, int), header=True
            )


def _picture(spectrum: Mapping[int, int], k: int, format: str) -> bytes:
    from matplotlib.figure import Figure

    from fastdoopy.reports.pictures import picture_of

    figure = Figure(figsize=(7, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.plot(list(spectrum), list(spectrum.values()), marker=".", markersize=4, linewidth=0.8)
    if spectrum:
        axes.set(xscale="log", yscale="log")
    axes.set(title=f"{k}-mer spectrum", xlabel="times seen", ylabel=f"distinct {k}-mers")
    axes.grid(alpha=0.3)
    return picture_of(figure, format)
