"""Runs a job whose results are the rows of a long table. On a cluster, its tasks write them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from fastdoopy import storage
from fastdoopy.codecs.extensions import TABLE_FORMATS, choose_format, promise_of
from fastdoopy.codecs.outputs import Compressor, compressor
from fastdoopy.engines.base import Engine
from fastdoopy.engines.job import BaseJob
from fastdoopy.engines.local import LocalEngine
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage.outputs import TEXT_GROWTH
from fastdoopy.writing.tables import TableWriter


class TableJob(NamedTuple):
    """A table job is a job on some reads, and the way in which its results become rows."""

    job: BaseJob[Any]
    reads: ReadSet
    progress: Progress | None
    fill: Callable[[TableWriter, Iterator[Any], int | None], Any]
    """It starts a table, writes some results to it on so many threads, and may sum them up."""
    note: Callable[[Any], object] = lambda _: None
    """The submitter passes each of those summaries to this."""


class LongTable(NamedTuple):
    """A long table is an open output that one job is to fill."""

    format: str
    compressor: Compressor
    write: Callable[[TableJob], None]


@contextmanager
def long_table(
    output: storage.Path,
    engine: Engine,
    *,
    force: bool,
    inputs: Sequence[str],
    formats: Sequence[str] = TABLE_FORMATS,
    growth: int = TEXT_GROWTH,
) -> Iterator[LongTable]:
    """Open a table, whose name gives its format. A folder gets parts, each a whole table."""
    name, is_folder = storage.as_text(output).rstrip("/") or "/", storage.names_a_folder(output)
    kind = choose_format(name, formats), compressor(name, fast=True)
    suffix = promise_of(name).suffix
    with ExitStack() as stack:
        write: Callable[[TableJob], None]
        if isinstance(engine, LocalEngine):
            if is_folder:
                file = storage.create_only_part(name, suffix, force=force, inputs=inputs)
            else:
                file = storage.create(name, force=force, inputs=inputs, growth=growth)
            write = functools.partial(_write_here, engine, stack.enter_context(file), *kind)
        else:
            from fastdoopy.engines.outputs import folder_output, joined_output
            from fastdoopy.engines.table_parts import write_joined, write_numbered

            if is_folder:
                parts = folder_output(engine, name, suffix, force=force, inputs=inputs)
                write = functools.partial(write_numbered, engine, stack.enter_context(parts), *kind)
            else:
                joined = joined_output(engine, name, force=force, inputs=inputs, growth=growth)
                write = functools.partial(write_joined, engine, stack.enter_context(joined), *kind)
        yield LongTable(*kind, write)


def _write_here(
    engine: Engine, sink: storage.Writable, format: str, compressor: Compressor, table: TableJob
) -> None:
    with TableWriter(sink, format, compressor) as writer:
        results = engine.run(table.job, table.reads, table.progress)
        table.note(table.fill(writer, results, engine.threads))
