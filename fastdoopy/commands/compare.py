"""Score how alike samples are, by their k-mer counts.

A sample is a file, a folder, or NAME=GLOB for several files under one name.

Example: fastdoopy compare 'gut=gut_R[12].fq.gz' soil.uc sea.uc --plot map.png
"""

import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import PICTURE_FORMATS, choose_format
from fastdoopy.commands._shared import TableOutput
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Choice, Force, Input, Number, Output
from fastdoopy.engines import LocalEngine, RunOptions, choose_engine
from fastdoopy.engines.staging import staged
from fastdoopy.errors import UsageError, needing
from fastdoopy.jobs.compare.filters import AUTO, Filters
from fastdoopy.jobs.compare.measures import FILTERS, METRICS, WEIGHTINGS, Matrix, Measure
from fastdoopy.jobs.compare.workflow import total_sums
from fastdoopy.jobs.kmers.job import LOCAL_PREFIX_BITS, KmerJob, prefix_bits_for
from fastdoopy.jobs.kmers.memory import within_memory
from fastdoopy.kernels import pairwise
from fastdoopy.reading.inputs import find_inputs, list_inputs, log_passed_over
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.tables import table_output

log = logging.getLogger(__name__)

LARGEST_K = 56  # a key also holds the number of its sample
NUMPY_MEMORY = 16 << 20
MEMORY_PER_SCORE = 64  # bytes, since several matrices are held at once


@dataclass(frozen=True)
class Comparison:
    """`compare` returns this, which says how alike each two samples are."""

    samples: list[str]
    similarities: Matrix
    """This matrix has a row and a column for each sample, and scores from 0 to 1."""
    filters: list[str]
    """This names the filter that each sample got, which the default chooses."""

    @property
    def empty(self) -> list[str]:
        """The filter kept no k-mer of these samples. They score 0 with all."""
        return [name for at, name in enumerate(self.samples) if not self.similarities[at, at]]


@checked
def compare(
    samples: Annotated[
        Paths | Mapping[str, Paths],
        Input(key="input", metavar="SAMPLE...", is_argument=True, many=True),
    ],
    output: TableOutput = None,
    *,
    k: Annotated[int, Number("The length of a k-mer.", most=LARGEST_K, is_common=True)] = 20,
    metric: Annotated[str, Choice("How to score two samples.", METRICS, is_common=True)] = "cosine",
    weighting: Annotated[
        str, Choice("How a k-mer's count becomes its weight.", WEIGHTINGS)
    ] = "log",
    filter: Annotated[
        str,
        Choice(
            "Which k-mers to keep; auto drops those that reads have only once.", [AUTO, *FILTERS]
        ),
    ] = AUTO,
    plot: Annotated[
        Path | None, Output("Also draw a heat map: .png, .svg or .pdf.", metavar="FILE")
    ] = None,
    force: Force = False,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Read each sample once, and score each two.

    >>> fastdoopy.compare({"gut": "gut_R[12].fq.gz", "soil": "soil.uc"}).similarities

    Args:
        samples: A sample is a file or a folder, but a lone folder holds the samples. A mapping, or
            "NAME=PATHS", names a sample and may give it several files.
        output: This table gets a row for each two samples.
        filter: The default keeps all the k-mers of an assembly, and those that reads have twice.
        plot: This picture gets a heat map.

    Returns:
        The comparison has the samples' names, and the matrix of their similarities in that order.

    Raises:
        UsageError: There are under 2 or over 2,048 samples, or different ones have the same name.
    """
    codecs = Codecs.of(options)
    named = _named(samples, codecs)
    if not 2 <= len(named) <= pairwise.MOST_SAMPLES:
        limits = f"from 2 to {pairwise.MOST_SAMPLES:,}"
        raise UsageError(f"the number of samples must be {limits}, not {len(named)}")
    _check_names(named)
    names = [name for name, _ in named]
    paths = [path for _, files in named for path in files]
    reads = ReadSet.of_files([(path,) for path in paths], codecs)
    storage.check_distinct(output, plot)
    tags = [number for number, (_, files) in enumerate(named) for _ in files]
    engine, prefix_bits = choose_engine(options), LOCAL_PREFIX_BITS

    with ExitStack() as stack:
        table = output and stack.enter_context(table_output(output, force=force, inputs=paths))
        draw = plot and stack.enter_context(_plot_output(plot, metric, force, paths))
        if not isinstance(engine, LocalEngine):  # first, so that even a pipe's filter is known here
            stack.enter_context(engine.running())
            reads = stack.enter_context(staged(reads, engine))
            prefix_bits = prefix_bits_for(reads)
        filters = Filters(filter, reads, [len(files) for _, files in named])
        measure = Measure(metric, weighting, filters.names)
        counter = KmerJob(k, min_count=measure.least_count, tags=tags, prefix_bits=prefix_bits)
        if isinstance(engine, LocalEngine):
            memory = NUMPY_MEMORY + MEMORY_PER_SCORE * len(names) ** 2
            engine = choose_engine(within_memory(counter, options, memory))
        total = total_sums(counter, filters, measure, reads, engine, options.get("progress"))
        filters.announce(names)
        found = Comparison(names, measure.similarities(total), filters.names)
        if table:
            columns: dict[str, Sequence[object]] = {
                "sample_a": [name for name in names for _ in names],
                "sample_b": names * len(names),
                "similarity": found.similarities.ravel().tolist(),
            }
            table.write_table(columns, (str, str, float), header=True)
        if draw:
            draw(found)
    for name in found.empty:
        log.warning(
            "%s: no k-mer passes the filter, so its similarities are 0; see --filter none", name
        )
    return found


def _named(samples: Paths | Mapping[str, Paths], codecs: Codecs) -> list[tuple[str, list[str]]]:
    """Return the name and the files of each sample."""
    if isinstance(samples, Mapping):
        return [(name, find_inputs(files, codecs)) for name, files in samples.items()]
    named: list[tuple[str, list[str]]] = []
    given = storage.as_texts(samples)
    for pattern in given:
        if (found := re.fullmatch(r"([^/=]+)=(.+)", pattern)) and not storage.matches(pattern):
            named.append((found[1], find_inputs(found[2], codecs)))
        elif len(given) > 1 and storage.exists(pattern):
            named.append((pattern, find_inputs(pattern, codecs)))
        else:
            named += _samples_in(pattern, codecs).items()
    return named


def _check_names(named: Sequence[tuple[str, list[str]]]) -> None:
    """Refuse different samples of one name, whose scores could not be told apart."""
    files_by_name: dict[str, list[str]] = {}
    for name, files in named:
        if files_by_name.setdefault(name, files) != files:
            raise UsageError(
                f"two samples are called {name!r}; for one sample of several files, give NAME=GLOB"
            )


def _samples_in(pattern: str, codecs: Codecs) -> dict[str, list[str]]:
    """Take each thing in a folder, or each match of a glob, as a sample."""
    listing, matches = list_inputs(pattern, codecs), set(storage.resolve(pattern))
    log_passed_over(listing.passed_over)
    is_folder = storage.is_folder(pattern) and storage.exists(pattern)
    samples: dict[str, list[str]] = {}
    for each in listing.found:
        if is_folder:
            name = os.path.join(pattern, each.relative.partition("/")[0])
        else:
            name = each.path
            while name not in matches and f"{name}/" not in matches and "/" in name.strip("/"):
                name = os.path.dirname(name)
        samples.setdefault(name, []).append(each.path)
    return samples


@contextmanager
def _plot_output(
    path: Path, metric: str, force: bool, inputs: Sequence[str]
) -> Iterator[Callable[[Comparison], object]]:
    """Yield a function that draws the heat map. An unusable output fails at once."""
    with needing("a heat map", "metagenomes,plots"):
        from fastdoopy.jobs.compare import heatmap

    format = choose_format(path, PICTURE_FORMATS)
    with storage.create(path, force=force, inputs=inputs) as sink:
        yield lambda found: sink.write(
            heatmap.picture(found.samples, found.similarities, metric, format)
        )


main = compare
