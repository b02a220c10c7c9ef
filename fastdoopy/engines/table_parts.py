"""Lets the tasks of a job write its table, as one file or as a folder of parts."""

from collections.abc import Iterator
from typing import Any

from fastdoopy.codecs.outputs import Compressor
from fastdoopy.engines.base import Engine
from fastdoopy.engines.outputs import MOST_NUMBERED, NumberedParts, most_parts
from fastdoopy.engines.table_output import TableJob
from fastdoopy.storage import PartFile
from fastdoopy.storage.joining import Joiner
from fastdoopy.writing.table_fragments import JoinedTable, TableFragment, TableStretch
from fastdoopy.writing.tables import TableWriter


def write_joined(
    engine: Engine, joiner: Joiner, format: str, compressor: Compressor, table: TableJob
) -> None:
    """Have each task write a stretch of the rows, and write only the table's two ends here."""
    folder, fill = joiner.folder, table.fill

    def store(results: Iterator[Any]) -> tuple[TableFragment, Any]:
        with folder.create() as file, TableStretch(file, format, compressor) as writer:
            summary = fill(writer, results, 1)
        return writer.fragment, summary

    with JoinedTable(joiner, format, compressor) as joined:
        fill(joined, iter(()), 1)
        most = most_parts(joiner.path)
        for fragment, summary in engine.run_finishing(
            table.job, table.reads, table.progress, store, most
        ):
            joined.add(fragment)
            table.note(summary)


def write_numbered(
    engine: Engine, parts: NumberedParts, format: str, compressor: Compressor, table: TableJob
) -> None:
    """Have each task write a whole table. Those with no rows are left out, unless all are so."""
    folder, fill = parts.folder, table.fill

    def store(results: Iterator[Any]) -> tuple[PartFile, bool, Any]:
        with folder.create() as file, TableWriter(file, format, compressor) as writer:
            summary = fill(writer, results, 1)
        return file.part, writer.has_rows, summary

    for part, has_rows, summary in engine.run_finishing(
        table.job, table.reads, table.progress, store, MOST_NUMBERED
    ):
        if has_rows:
            parts.add(part)
        table.note(summary)
    if not parts.count:
        parts.add(store(iter(()))[0])
