"""Compares samples, all against all, by their k-mer counts."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from fastdoopy import storage
from fastdoopy.config.values import check_range
from fastdoopy.engines import RunOptions, choose_engine, run
from fastdoopy.errors import UsageError, needing
from fastdoopy.jobs.compare.filters import AUTO, Filters
from fastdoopy.jobs.compare.jobs import CountAndScore, CountAndStore, ScoreStored
from fastdoopy.jobs.compare.measures import Matrix, Measure
from fastdoopy.jobs.kmers.job import KmerJob
from fastdoopy.jobs.kmers.memory import within_memory
from fastdoopy.kernels import pairwise
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.tables import table_output

LARGEST_K = 56  # a key also holds the number of its sample
NUMPY_MEMORY = 16 << 20


@dataclass(frozen=True)
class Comparison:
    """How alike each two samples are."""

    samples: list[str]
    similarities: Matrix
    """From 0 to 1, with a row and a column for each sample."""
    filters: list[str]
    """The filter of each sample."""

    @property
    def empty(self) -> list[str]:
        """The samples of which the filter kept no k-mer. They are like none, even themselves."""
        return [name for at, name in enumerate(self.samples) if not self.similarities[at, at]]


def compare(
    samples: Paths | Mapping[str, Paths],
    output: Path | None = None,
    *,
    k: int = 20,
    metric: str = "cosine",
    weighting: str = "log",
    filter: str = AUTO,
    plot: Path | None = None,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Read each sample once and, given an `output`, write a row for each two as TSV or Parquet.

    A sample is a file or a folder; a lone folder holds the samples. A mapping, or "NAME=PATHS",
    names a sample and may give it several files. `plot` is a heat map, as .png, .svg or .pdf.
    The default `filter` keeps all the k-mers of an assembly, and those that reads have twice.
    """
    named = _named(samples)
    check_range("k", k, 1, LARGEST_K)
    check_range("the number of samples", len(named), 2, pairwise.MOST_SAMPLES)
    names, paths = [name for name, _ in named], [path for _, files in named for path in files]
    if paths.count(storage.STANDARD_STREAM) > 1:
        raise UsageError("standard input can be only one of the samples")
    storage.check_distinct(output, plot)
    options["codecs"] = codecs = tuple(options.get("codecs", ()))
    filters = Filters(filter, [files for _, files in named], codecs)
    measure = Measure(metric, weighting, filters.names)
    tags = [number for number, (_, files) in enumerate(named) for _ in files]
    counter = KmerJob(k, min_count=measure.least_count, tags=tags)

    with ExitStack() as stack:
        table = output and stack.enter_context(table_output(output, force=force, inputs=paths))
        draw = plot and stack.enter_context(_plot_output(plot, metric, force, paths))
        options = within_memory(counter, options, NUMPY_MEMORY + 64 * len(names) ** 2)
        total = np.zeros((len(names), len(names)))
        for sums in _sums(counter, filters, measure, paths, options):
            total += sums
        filters.announce(names)
        found = Comparison(names, measure.similarities(total), filters.names)
        if table:
            columns: dict[str, Sequence[object]] = {
                "sample_a": [name for name in names for _ in names],
                "sample_b": names * len(names),
                "similarity": found.similarities.ravel().tolist(),
            }
            table.write_table(columns, header=True)
        if draw:
            draw(found)
    return found


def _named(samples: Paths | Mapping[str, Paths]) -> list[tuple[str, list[str]]]:
    """Return the name and the files of each sample."""
    if isinstance(samples, Mapping):
        return [(name, storage.expand(files)) for name, files in samples.items()]
    named = []
    given = [samples] if isinstance(samples, str | os.PathLike) else list(samples)
    for pattern in map(storage.as_text, given):
        if (found := re.fullmatch(r"([^/=]+)=(.+)", pattern)) and not storage.matches(pattern):
            named.append((found[1], storage.expand(found[2])))
            continue
        places = storage.resolve(pattern)
        if len(given) == len(places) == 1 and storage.is_folder(places[0]):
            places = storage.contents(places[0])
        named += [(place, storage.expand(place)) for place in places]
    return named


def _sums(
    counter: KmerJob, filters: Filters, measure: Measure, paths: list[str], options: RunOptions
) -> Iterator[Matrix]:
    """Run the jobs, and yield what each part of the k-mers adds for each two samples."""
    if not measure.needs_spectra:
        yield from run(CountAndScore(counter, filters, measure), paths, **options)
        return
    options["engine"] = engine = choose_engine(options)
    with engine.running(), engine.shared_folder(tempfile.gettempdir()) as folder:
        files, seen = [], Counter[int]()
        for stored in run(CountAndStore(counter, filters, folder), paths, **options):
            files.append((stored.path, stored.width))
            seen.update(dict(zip(stored.distinct.tolist(), stored.times.tolist(), strict=True)))
        spectra = [Counter[int]() for _ in measure.filters]
        for entry, times in seen.items():
            sample, count = pairwise.parts_of(entry)
            spectra[sample][count] += times
        if files:
            job = ScoreStored(files, measure.scorer(spectra))
            yield from engine.run_splits(job, job.splits(), None)


@contextmanager
def _plot_output(
    path: Path, metric: str, force: bool, inputs: Sequence[str]
) -> Iterator[Callable[[Comparison], object]]:
    """Yield a function that draws the heat map. An unusable output fails at once."""
    with needing("a heat map", "metagenomes,plots"):
        from fastdoopy.jobs.compare import heatmap

    format = os.path.splitext(storage.as_text(path))[1][1:].lower()
    if format not in heatmap.FORMATS:
        raise UsageError(f"{path}: a plot's name must end in .{', .'.join(heatmap.FORMATS)}")
    with storage.create(path, force=force, inputs=inputs) as sink:
        yield lambda found: sink.write(
            heatmap.picture(found.samples, found.similarities, metric, format)
        )
