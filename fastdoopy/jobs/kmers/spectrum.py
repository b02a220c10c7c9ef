"""Writes the histogram of k-mer counts."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from fastdoopy import storage
from fastdoopy.errors import needing
from fastdoopy.storage import Path
from fastdoopy.writing.tables import table_output


@contextmanager
def spectrum_output(
    path: Path | None, k: int, *, force: bool, inputs: Sequence[str]
) -> Iterator[Callable[[Mapping[int, int]], object]]:
    """A function that writes it as a table or a picture. An unusable output fails now."""
    if path is None:
        yield lambda spectrum: None
    elif storage.as_text(path).lower().endswith(".png"):
        with needing("a PNG", "plots"):
            import matplotlib  # noqa: F401
        with storage.create(path, force=force, inputs=inputs) as sink:
            yield lambda spectrum: sink.write(_picture(spectrum, k))
    else:
        with table_output(path, force=force, inputs=inputs) as writer:
            yield lambda spectrum: writer.write_table(
                {"count": list(spectrum), "kmers": list(spectrum.values())}, header=True
            )


def _picture(spectrum: Mapping[int, int], k: int) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.plot(list(spectrum), list(spectrum.values()), marker=".", markersize=4, linewidth=0.8)
    if spectrum:
        axes.set(xscale="log", yscale="log")
    axes.set(title=f"{k}-mer spectrum", xlabel="times seen", ylabel=f"distinct {k}-mers")
    axes.grid(alpha=0.3)
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()
