"""Changes reads, and writes them in their order."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Unpack

from fastdoopy.codecs import Codecs
from fastdoopy.config.declarations import checked
from fastdoopy.engines import Engine, LocalEngine, MapJob, RunOptions, choose_engine
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.reading.read_set import Reads, ReadSet
from fastdoopy.records.batch import COLUMNS, Batch, Batches
from fastdoopy.records.validation import check_writable
from fastdoopy.runtime.progress import Gauge
from fastdoopy.storage import Paths, as_texts
from fastdoopy.writing.archive_sink import ArchiveEncoder
from fastdoopy.writing.parts import Encoder, Part, Shape, Sink
from fastdoopy.writing.sinks import SinkOptions, choose_encoder, open_sink, output_names


class TransformOptions(RunOptions, SinkOptions, total=False):
    """Transform options say how to run the job, and how to write its output."""


@checked
def transform(
    function: Callable[..., Batch | Batches],
    reads: Reads,
    output: Paths,
    *,
    holds_gil: bool = False,
    **options: Unpack[TransformOptions],
) -> int:
    """Pass reads through a function, on any engine, and write what it returns in their order.

    >>> fastdoopy.transform(lambda batch: batch.trim(0, 100), "reads.uc", "trimmed.uc")

    Args:
        function: It takes a Batch of whole records for each member of the sample, and returns one
            for each member of the output. Mates must stay in step. It runs on several threads or
            machines at once.
        reads: These are paths, folders and globs, or a reader from `open`.
        output: A name that ends in .uc gets an archive, and any other gets text, compressed as the
            name says. Mates are interleaved in text, unless there is a name for each. A name that
            ends in a slash is a folder, which gets a part from each task.
        holds_gil: The function is mostly Python code, so the local engine runs it in processes.

    Returns:
        The number of records, or pairs, that were written.

    Raises:
        FormatError: The function returned a record that cannot be written, or mates out of step.
    """
    name = as_texts(output)[0]

    def change(batches: Batches) -> Batches:
        changed = function(*batches)
        batches = tuple(changed) if isinstance(changed, tuple | list) else (changed,)
        if not batches or not all(isinstance(batch, Batch) for batch in batches):
            raise UsageError(
                f"the function must return a Batch for each member, not {changed!r:.80}"
            )
        check_writable(batches, name)
        return batches

    read_set = ReadSet.of(reads, codecs=Codecs.of(options))
    return write_reads(read_set, output, options, change, holds_gil)


def write_reads(
    reads: ReadSet,
    output: Paths,
    options: TransformOptions,
    change: Callable[[Batches], Batches] | None = None,
    holds_gil: bool = False,
    other_inputs: Iterable[str] = (),
) -> int:
    """Write reads, changed or as they are, and return how many records or pairs that made."""
    with job_output(reads, output, options, other_inputs) as write:
        return write(lambda encoder: Transform(change, encoder, holds_gil), reads)[0]


WriteJob = Callable[[Callable[[Encoder], MapJob[Any]], ReadSet], tuple[int, list[Any]]]
"""It runs the job for an encoder, and returns the number of records and the results but parts."""


@contextmanager
def job_output(
    reads: ReadSet,
    output: Paths,
    options: TransformOptions,
    other_inputs: Iterable[str] = (),
    engine: Engine | None = None,
) -> Iterator[WriteJob]:
    """Check the output of a job on some reads, and yield what runs the job into it, once.

    `engine` is the one that the options ask for, if the caller has already made it.
    """
    engine, progress = engine or choose_engine(options), options.get("progress")
    if isinstance(engine, LocalEngine):
        with sink_for(reads, output, options, other_inputs) as sink:

            def write(job_for: Callable[[Encoder], MapJob[Any]], reads: ReadSet) -> Any:
                others = sink.add_parts_of(engine.run(job_for(sink.encoder), reads, progress))
                return sink.records, others

            yield write
        return
    from fastdoopy.engines.record_output import RecordOutput

    _refuse_mixed_samples(reads)
    encoder = choose_encoder(output_names(output), options, reads.files.codecs)
    _keep_labels(reads, encoder)
    force, inputs = options.get("force", False), [*reads.paths, *other_inputs]
    by_tasks = RecordOutput(engine, output, encoder, force, inputs, Shape(*reads.shape()))
    yield lambda job_for, reads: by_tasks.write(job_for, reads, progress)


@contextmanager
def sink_for(
    reads: ReadSet, output: Paths, options: TransformOptions, other_inputs: Iterable[str] = ()
) -> Iterator[Sink]:
    """Open an output that this process is to write, for records from some reads."""
    _refuse_mixed_samples(reads)
    with open_sink(output, options, [*reads.paths, *other_inputs], reads.files.codecs) as sink:
        _keep_labels(reads, sink.encoder)
        shape = Shape(*reads.shape())
        yield sink
        sink.shape = sink.shape or shape  # an archive of no pairs is still one of pairs


def _keep_labels(reads: ReadSet, encoder: Encoder) -> None:
    """Let an archive say which of its members are mates and which are index reads."""
    if isinstance(encoder, ArchiveEncoder):
        from fastdoopy.reading.pairing import member_labels

        encoder.member_labels = member_labels(reads)


def _refuse_mixed_samples(reads: ReadSet) -> None:
    """Refuse reads with and without mates before any are written, unless pipes hide them."""
    if len(reads.samples) == 1 or reads.has_pipe:
        return
    by_count = defaultdict(list)
    for sample in reads.samples:
        with reads.open(sample, consume=False) as opened:
            by_count[opened.member_count].append(reads.only(sample).select(0, 1))
    if len(by_count) > 1:
        firsts = (next(filter(ReadSet.count, alike), None) for alike in by_count.values())
        if len(names := [each.name for each in firsts if each]) > 1:
            raise FormatError(
                names[1], None, f"it cannot be joined with {names[0]}, whose reads have other mates"
            )


class Transform(MapJob[Part]):
    """A transform is the job that changes reads. Its results are the parts of the output."""

    columns = COLUMNS
    takes_mates = True

    def __init__(
        self, change: Callable[[Batches], Batches] | None, encoder: Encoder, holds_gil: bool
    ) -> None:
        self._change, self._encoder, self.holds_gil = change, encoder, holds_gil
        self.overlap = None if change else encoder.overlap

    def map(self, batches: Batches) -> list[Any]:
        return [self._encoder.prepare(self._change(batches) if self._change else batches)]

    def map_reads(self, reads: ReadSet, threads: int, gauge: Gauge) -> Iterator[Iterable[Part]]:
        prepared = itertools.chain.from_iterable(super().map_reads(reads, threads, gauge))
        return zip(self._encoder.parts(prepared, threads))  # each part in a tuple of its own
