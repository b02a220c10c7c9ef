"""Makes the archives of many samples on any engine, and carries on past those that fail."""

import itertools
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from fastdoopy import storage
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, Compression
from fastdoopy.engines.recovery import guessing, split_tasks, with_recovery
from fastdoopy.engines.references import share_placing
from fastdoopy.engines.work import Work
from fastdoopy.errors import FastdoopyError, GuessError, StorageError
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.reading.sources import provenance_of
from fastdoopy.runtime.progress import Progress
from fastdoopy.writing import parts
from fastdoopy.writing.archives import Archiving

if TYPE_CHECKING:
    from fastdoopy.engines.base import Engine

Outcome = Compression | FastdoopyError | OSError


def archive_on_cluster(
    engine: "Engine",
    reads: ReadSet,
    archivings: Sequence[Archiving],
    settings: BlockSettings,
    progress: Progress | None,
) -> dict[int, Outcome]:
    """Return the archive of each sample, or the error that it failed with, by its number.

    A splittable file is compressed by many tasks, whose blocks are joined here. Anything else is
    one task, which writes the whole archive.
    """
    outcomes: dict[int, Outcome] = {}
    if not archivings:
        return outcomes
    near = os.path.dirname(archivings[0].destination.path) or os.curdir
    with engine.running(), engine.shared_folder(near) as folder:
        share_placing(settings.placing, engine)
        by_source = {each.sample.source: each for each in archivings}
        run = _Run(reads.only(), by_source, settings, folder)
        splits = []
        for source, archiving in by_source.items():
            try:
                splits += run.plan(archiving, engine)
            except (FastdoopyError, OSError) as error:
                outcomes[source] = error
        outcomes.update(
            with_recovery(
                lambda rest: run.run(rest, engine, progress),
                reads,
                splits,
                engine,
                on_fault=lambda sample, error: (sample.source, error),
            )
        )
    return outcomes


@dataclass
class _Run:
    """A run holds what the submitter and the tasks both need to make the archives."""

    reads: ReadSet
    archivings: dict[int, Archiving]
    settings: BlockSettings
    folder: str
    framed: set[int] = field(default_factory=set)
    """Only a first job can tell where the text of each split of these files starts."""
    shifts: dict[int, int] = field(default_factory=dict)
    """The text of the split with each number starts here, unless the split is a whole sample."""

    def plan(self, archiving: Archiving, engine: "Engine") -> list[Sample]:
        """Return the splits of a sample. Mates, or a checksum of the whole file, need one task."""
        sample = archiving.sample
        with self.reads.open(sample) as opened:
            is_whole = opened.member_count > 1 or archiving.hashing.is_needed
            if not isinstance(opened.containers[0], PlainFile):
                self.framed.add(sample.source)
        size_for = (lambda _: sys.maxsize) if is_whole else engine.size_of_splits
        return self.reads.only(sample).splits(size_for)

    def run(
        self, splits: list[Sample], engine: "Engine", progress: Progress | None
    ) -> Iterator[tuple[int, tuple[int, Outcome]]]:
        """Yield each sample's number and outcome, after the number of splits that are done."""
        tasks = split_tasks(self.reads, splits)
        counts = Counter(each.source for each in splits)
        self.shifts = {number: 0 for number, each in enumerate(splits) if counts[each.source] > 1}
        measured = [number for number in self.shifts if splits[number].source in self.framed]
        sizes = engine.run_tasks(Work("Measure", self._measure), [tasks[each] for each in measured])
        for number, size in zip(measured, sizes, strict=True):
            if number + 1 < len(splits) and splits[number + 1].source == splits[number].source:
                self.shifts[number + 1] = self.shifts[number] + size

        results = engine.run_tasks(Work("Compress", self._compress), tasks, progress)
        done = 0
        for source, own in itertools.groupby(results, lambda result: result[0]):
            first, done = done, done + counts[source]
            try:
                with guessing(first, splits[first]):
                    outcome: Outcome = self._finish(splits[first], (made for _, made in own))
            except GuessError:
                raise
            except (FastdoopyError, OSError) as error:
                outcome = error
            yield done, (source, outcome)

    def _measure(self, argument: tuple[int, Sample]) -> Iterator[int]:
        """Yield the size of a split's text. This runs in a task."""
        _, split = argument
        assert split.span
        try:
            with self.reads.open(split) as opened:
                yield parts.text_size(opened.containers[0], split.span)
        except StorageError:
            raise
        except FastdoopyError:  # the next job meets it again, and reports it
            yield 0

    def _compress(self, argument: tuple[int, Sample]) -> Iterator[tuple[int, Any]]:
        """Yield a split's blocks, a whole sample's archive, or an error. This runs in a task."""
        number, split = argument
        assert split.span
        try:
            if number in self.shifts:
                with self.reads.open(split) as opened:
                    yield split.source, None  # even a split that owns no block is heard of
                    shift, container = self.shifts[number], opened.containers[0]
                    blocks = parts.encode_split(container, split.span, shift, self.settings)
                    yield from ((split.source, block) for block in blocks)
            else:
                archiving = self.archivings[split.source]
                here = archiving.destination._replace(path=f"{self.folder}/{os.urandom(8).hex()}")
                whole = archiving._replace(destination=here)
                yield split.source, whole.run(self.reads.files, self.settings, threads=1)
        except StorageError:  # another attempt may succeed
            raise
        except FastdoopyError as error:
            yield split.source, error

    def _finish(self, split: Sample, made: Iterable[Any]) -> Compression:
        """Join the blocks of a sample, or move its finished archive, to its destination."""
        assert split.span
        destination = self.archivings[split.source].destination
        inputs = list(map(self.reads.files.absolute, split.paths))
        made = filter(None, map(_unless_failed, made))
        first = next(made, None)
        if not isinstance(first, Compression):  # the tasks made blocks, and not a whole archive
            with self.reads.open(split) as opened, destination.create(inputs) as file:
                writer = ArchiveWriter(file, self.settings)
                blocks = made if first is None else itertools.chain([first], made)
                parts.join(blocks, writer, split.name)
                members = [provenance_of(opened.containers[0])]
                return writer.finish(destination.path, split.span.format, members)
        is_same_file_system = storage.root(destination.path) == storage.root(self.folder)
        if is_same_file_system and storage.is_on_hdfs(self.folder):
            storage.commit(first.output, destination.path, force=destination.force, inputs=inputs)
        else:
            with destination.create(inputs) as file:
                storage.copy(first.output, file)
        return replace(first, output=destination.path)


def _unless_failed(made: Any) -> Any:
    if isinstance(made, FastdoopyError):
        raise made
    return made
