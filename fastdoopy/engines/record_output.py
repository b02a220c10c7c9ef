"""Lets the tasks of a job write its records, as one output or as a folder of parts."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fastdoopy import storage
from fastdoopy.containers.uc.fragments import UnpaidReferenceError
from fastdoopy.engines.base import Engine
from fastdoopy.engines.job import BaseJob
from fastdoopy.engines.outputs import MOST_NUMBERED, folder_output, joined_output, most_parts
from fastdoopy.engines.references import share_placing
from fastdoopy.engines.staging import staged
from fastdoopy.errors import UsageError
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage.joining import PartFolder
from fastdoopy.writing.archive_sink import ArchiveEncoder
from fastdoopy.writing.fragments import joining_sink, stretch_sink
from fastdoopy.writing.parts import Encoder, Part, RecordCounter, Shape
from fastdoopy.writing.sinks import output_names


class _Written(NamedTuple):
    """This is what one task has written, if anything, and its job's other results."""

    part: Part | None
    others: list[Any]


@dataclass
class RecordOutput:
    """A record output says where records go. `shape` is that of the output if there are none."""

    engine: Engine
    outputs: storage.Paths
    encoder: Encoder
    force: bool
    inputs: Sequence[str]
    shape: Shape

    def __post_init__(self) -> None:
        self._names = output_names(self.outputs)
        kinds = set(map(storage.names_a_folder, storage.as_texts(self.outputs)))
        if len(kinds) > 1:
            raise UsageError(f"{self._names[0]}: either every output is a folder, or none is")
        (self._is_folder,) = kinds
        check = storage.check_output_folder if self._is_folder else storage.check_output
        for name in self._names:
            check(name, force=self.force, inputs=self.inputs)

    def write(
        self, job_for: Callable[[Encoder], BaseJob[Any]], reads: ReadSet, progress: Progress | None
    ) -> tuple[int, list[Any]]:
        """Run the job for an encoder. Return the number of records, and its results but parts."""
        write = self._write_folders if self._is_folder else self._write_files
        with self.engine.running(), staged(reads, self.engine) as reads:
            share_placing(self.encoder.placing, self.engine)
            try:
                return write(job_for(self.encoder), self.encoder, reads, progress)
            except UnpaidReferenceError:
                assert isinstance(self.encoder, ArchiveEncoder)
                plain = ArchiveEncoder(replace(self.encoder.settings, placing=None))
                plain.member_labels = self.encoder.member_labels
                return write(job_for(plain), plain, reads, progress)

    def _write_files(
        self, job: BaseJob[Any], encoder: Encoder, reads: ReadSet, progress: Progress | None
    ) -> tuple[int, list[Any]]:
        names, others = self._names, []
        with ExitStack() as stack:
            joiners = [
                stack.enter_context(joined_output(self.engine, name, **self._placement(encoder)))
                for name in names
            ]
            sink = joining_sink(encoder, names, joiners)
            store = functools.partial(_store_stretch, encoder, names, [j.folder for j in joiners])
            most = min(map(most_parts, names))
            for stretch in self.engine.run_finishing(job, reads, progress, store, most):
                others += stretch.others
                if stretch.part:
                    sink.add(stretch.part)
            sink.shape = sink.shape or self.shape
            sink.finish()
        return sink.records, others

    def _write_folders(
        self, job: BaseJob[Any], encoder: Encoder, reads: ReadSet, progress: Progress | None
    ) -> tuple[int, list[Any]]:
        names, others, counter = self._names, [], RecordCounter(self._names[0])
        with ExitStack() as stack:
            made = (
                folder_output(self.engine, name, encoder.suffix(name), **self._placement(encoder))
                for name in names
            )
            targets = [stack.enter_context(each) for each in made]

            def add(part: Part) -> None:
                counter.count(part)
                for target, file in zip(targets, part.content, strict=True):
                    target.add(file)

            store = functools.partial(_store_whole, encoder, names, [t.folder for t in targets])
            for stretch in self.engine.run_finishing(job, reads, progress, store, MOST_NUMBERED):
                others += stretch.others
                if stretch.part:
                    add(stretch.part)
            if counter.shape is None and (empty := store(iter(()), self.shape).part):
                add(empty)
        return counter.records, others

    def _placement(self, encoder: Encoder) -> dict[str, Any]:
        durable = isinstance(encoder, ArchiveEncoder)
        return {"force": self.force, "inputs": self.inputs, "durable": durable}


def _store_stretch(
    encoder: Encoder, names: Sequence[str], folders: Sequence[PartFolder], results: Iterator[Any]
) -> _Written:
    """Write a task's records as a stretch of each output file."""
    with ExitStack() as stack:
        sink = stretch_sink(encoder, names, [stack.enter_context(f.create()) for f in folders])
        others = sink.add_parts_of(results)
    return _Written(sink.shape and Part(sink.shape, sink.records, sink.content), others)


def _store_whole(
    encoder: Encoder,
    names: Sequence[str],
    folders: Sequence[PartFolder],
    results: Iterator[Any],
    shape: Shape | None = None,
) -> _Written:
    """Write a task's records as a whole file for each folder. Given a `shape`, even none."""
    with ExitStack() as stack:
        files = [stack.enter_context(folder.create()) for folder in folders]
        sink = encoder.sink(names, files)
        others = sink.add_parts_of(results)
        sink.shape = sink.shape or shape
        sink.finish()
    if sink.shape is None or not (sink.records or shape):  # no part is made for no records
        return _Written(None, others)
    return _Written(Part(sink.shape, sink.records, [file.part for file in files]), others)
