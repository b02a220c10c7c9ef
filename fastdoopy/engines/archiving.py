"""Makes the archives of many samples on any engine, and carries on past those that fail."""

import functools
import itertools
import logging
import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, cast

import fastdoopy
from fastdoopy import storage
from fastdoopy.containers import Container
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.uc.fragments import Fragment, FragmentJoiner, UnpaidReferenceError
from fastdoopy.containers.uc.writer import BlockSettings, Compression
from fastdoopy.engines.outputs import most_parts
from fastdoopy.engines.receipts import Receipt, Receipts
from fastdoopy.engines.recovery import guessing, split_tasks, with_recovery
from fastdoopy.engines.references import share_placing
from fastdoopy.engines.work import Work
from fastdoopy.errors import FastdoopyError, GuessError, JobError, SplitError, StorageError
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample
from fastdoopy.reading.sources import provenance_of
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage.base import changed_error
from fastdoopy.storage.caches import FileVersion
from fastdoopy.storage.joining import check_size, join, joining
from fastdoopy.storage.outputs import discard, place
from fastdoopy.writing import split_archives
from fastdoopy.writing.archives import Archiving, BeforeNaming

if TYPE_CHECKING:
    from fastdoopy.engines.base import Engine

log = logging.getLogger(__name__)

Outcome = Compression | FastdoopyError | OSError
_Verdict = Outcome | UnpaidReferenceError
_TaskResult = tuple[int, Sample, Receipt | FastdoopyError]  # with its split, and that one's number

FRAGMENTS_PER_SPLIT = 2


def archive_on_cluster(
    engine: "Engine",
    reads: ReadSet,
    archivings: Sequence[Archiving],
    settings: BlockSettings,
    progress: Progress | None,
    originals: ReadSet | None = None,
    before_naming: BeforeNaming = lambda archiving, done: None,
) -> dict[int, Outcome]:
    """Return the archive of each sample, or the error that it failed with, by its number.

    A splittable file is compressed by many tasks, whose fragments are then joined. Anything else is
    one task, which writes the whole archive. Given the `originals` that the samples are, or were
    copied from, what the tasks have stored outlives a failure, and the next run takes it up.
    """

    def attempt(due: Sequence[Archiving], settings: BlockSettings) -> dict[int, _Verdict]:
        run = _Run(reads.only(), settings)
        try:
            return run.make_archives(due, originals or reads, engine, progress, before_naming)
        finally:
            _keep_or_discard(run.goals.values(), may_resume=originals is not None)

    with engine.running():
        share_placing(settings.placing, engine)
        verdicts = attempt(archivings, settings)
        savings = {
            source: verdict.saving
            for source, verdict in verdicts.items()
            if isinstance(verdict, UnpaidReferenceError)
        }
        if unpaid := [each for each in archivings if each.sample.source in savings]:
            for source, verdict in attempt(unpaid, replace(settings, placing=None)).items():
                if isinstance(verdict, Compression):
                    verdict = replace(verdict, forgone_saving=savings[source])
                verdicts[source] = verdict
    return cast(dict[int, Outcome], verdicts)


def _keep_or_discard(unfinished: Iterable["_Goal"], may_resume: bool) -> None:
    """Remove the parts that no later run could use, and say where the others are."""
    kept = []
    for goal in unfinished:
        with suppress(OSError, StorageError):  # if the store is down, it all stays
            if may_resume and goal.is_current() and goal.receipts.is_worth_keeping():
                kept.append(goal.receipts.folder.path)
            else:
                discard(goal.receipts.folder.path)
    if kept:
        others = f" and {len(kept) - 1:,} more such folders" if len(kept) > 1 else ""
        log.warning("the same command will resume from what is kept in %s%s", kept[0], others)


class _Goal(NamedTuple):
    """A goal is an archive that is being made."""

    archiving: Archiving
    receipts: Receipts
    inputs: list[str]
    versions: list[FileVersion | None]
    """The inputs had these versions when the work was planned."""
    is_framed: bool
    """Only a first job can tell where the text of each of its splits starts."""

    def is_current(self) -> bool:
        """Tell whether the inputs are still as they were."""
        return _versions(self.inputs) == self.versions


@dataclass
class _Run:
    """A run holds what the submitter and the tasks both need to make the archives."""

    reads: ReadSet
    settings: BlockSettings
    goals: dict[int, _Goal] = field(default_factory=dict)
    shifts: dict[int, int] = field(default_factory=dict)
    """The text of the split with each number starts here, unless the split is a whole sample."""

    def make_archives(
        self,
        archivings: Sequence[Archiving],
        originals: ReadSet,
        engine: "Engine",
        progress: Progress | None,
        before_naming: BeforeNaming,
    ) -> dict[int, _Verdict]:
        """Return what became of each sample. Only those that might be resumed stay in `goals`."""
        verdicts: dict[int, _Verdict] = {}
        by_source, splits = {each.source: each for each in originals.samples}, []
        for archiving in archivings:
            source = archiving.sample.source
            try:
                splits += self._plan(archiving, by_source[source], engine)
            except (FastdoopyError, OSError) as error:
                verdicts[source] = error
        run = functools.partial(
            self._run, engine=engine, progress=progress, before_naming=before_naming
        )
        for source, verdict in with_recovery(
            run, self.reads, splits, engine, on_fault=lambda sample, error: (sample.source, error)
        ):
            verdicts[source] = verdict
            if not isinstance(verdict, StorageError | OSError):
                discard(self.goals.pop(source).receipts.folder.path)
        return verdicts

    def _plan(self, archiving: Archiving, original: Sample, engine: "Engine") -> list[Sample]:
        """Return the splits of a sample. Mates, or a checksum of the whole file, need one task."""
        sample, (output, force, replication, block_size) = archiving.sample, archiving.destination
        inputs = list(map(self.reads.files.absolute, original.paths))
        versions = _versions(inputs)
        stored_size = sum(storage.size(self.reads.files.absolute(p)) or 0 for p in sample.paths)
        with self.reads.open(sample) as opened:
            is_whole = opened.member_count > 1 or archiving.hashing.is_needed
            is_framed = not isinstance(opened.containers[0], PlainFile)
            self._check_room(output, stored_size, opened.containers[0])
        most = 1 if is_whole else most_parts(output) // FRAGMENTS_PER_SPLIT
        splits = engine.splits(self.reads.only(sample), most)
        placement = place(output, force=force, inputs=inputs)._replace(
            durable=True, replication=replication, block_size=block_size, expected_size=stored_size
        )
        facts = fastdoopy.__version__, inputs, versions, archiving.hashing, self.settings.facts
        receipts = Receipts.open(engine, output, placement, facts)
        self.goals[sample.source] = _Goal(archiving, receipts, inputs, versions, is_framed)
        return splits

    def _check_room(self, output: str, stored_size: int, container: Container) -> None:
        """Refuse an archive that, to go by its first block, would be too large for its store."""
        limits = storage.file_system(output).limits(os.path.dirname(output))
        if stored_size > limits.largest_file:
            check_size(
                output, split_archives.expected_size(container, stored_size, self.settings), limits
            )

    def _run(
        self,
        splits: list[Sample],
        engine: "Engine",
        progress: Progress | None,
        before_naming: BeforeNaming,
    ) -> Iterator[tuple[int, tuple[int, _Verdict]]]:
        """Yield each sample's number and verdict, after the number of splits that are done."""
        counts, done = Counter(each.source for each in splits), 0
        self.shifts = {number: 0 for number, each in enumerate(splits) if counts[each.source] > 1}
        self._measure_frames(splits, engine)
        with closing(self._task_results(splits, engine, progress)) as results:
            for source, own in itertools.groupby(results, lambda each: each[1].source):
                verdict: _Verdict
                try:
                    verdict = self._finish(self.goals[source], own, engine, before_naming)
                except (GuessError, JobError):
                    raise
                except (FastdoopyError, OSError, UnpaidReferenceError) as error:
                    verdict = error
                done += counts[source]
                yield done, (source, verdict)
        if done < len(splits):  # the last verdict was a failure to fetch any more results
            raise cast(Exception, verdict)

    def _measure_frames(self, splits: list[Sample], engine: "Engine") -> None:
        """Set the shifts of the splits of compressed files."""
        tasks = split_tasks(self.reads, splits)
        framed = [each for each in self.shifts if self.goals[splits[each].source].is_framed]
        sizes = engine.run_tasks(Work("Measure", self._measure), [tasks[each] for each in framed])
        for number, size in zip(framed, sizes, strict=True):
            if number + 1 < len(splits) and splits[number + 1].source == splits[number].source:
                self.shifts[number + 1] = self.shifts[number] + size

    def _task_results(
        self, splits: list[Sample], engine: "Engine", progress: Progress | None
    ) -> Generator[_TaskResult, None, None]:
        """Run a task for each split that has no receipt yet, and yield the results of all."""
        receipts = {source: goal.receipts for source, goal in self.goals.items()}
        found = {source: each.usable() for source, each in receipts.items()}
        names = [self._receipt_name(number, split) for number, split in enumerate(splits)]
        stored = {at for at, split in enumerate(splits) if names[at] in found[split.source]}
        if stored:
            log.info("resuming: %s of %s tasks are done", f"{len(stored):,}", f"{len(splits):,}")
        due = [task for task in split_tasks(self.reads, splits) if task.argument[0] not in stored]
        results = engine.run_tasks(Work("Compress", self._compress), due, progress)
        for number, split in enumerate(splits):
            result = (
                receipts[split.source].read(names[number]) if number in stored else next(results)
            )
            yield number, split, result
        yield from results  # there are none, but the engine clears up

    def _receipt_name(self, number: int, split: Sample) -> str:
        assert split.span
        return self.goals[split.source].receipts.name_for((split.span[:2], self.shifts.get(number)))

    def _measure(self, argument: tuple[int, Sample]) -> Iterator[int]:
        """Yield the size of a split's text. This runs in a task."""
        _, split = argument
        assert split.span
        try:
            with self.reads.open(split) as opened:
                yield split_archives.split_text_size(opened.containers[0], split.span)
        except StorageError:
            raise
        except FastdoopyError:  # the next job meets it again, and reports it
            yield 0

    def _compress(self, argument: tuple[int, Sample]) -> list[Receipt | FastdoopyError]:
        """Store a split or a whole sample, and give its receipt or its error. A task runs this."""
        number, split = argument
        assert split.span
        archiving, receipts = self.goals[split.source][:2]
        try:
            if number in self.shifts:
                with self.reads.open(split) as opened:
                    shift, container = self.shifts[number], opened.containers[0]
                    receipt = Receipt(
                        split_archives.store_split(
                            container, split.span, shift, self.settings, receipts.folder
                        )
                    )
            else:
                file = receipts.folder.create()
                whole = archiving.run(self.reads.files, self.settings, threads=1, instead=file)
                receipt = Receipt([Fragment(file.part, [])], whole)
        except StorageError:  # another attempt may succeed
            raise
        except FastdoopyError as error:
            return [error]
        receipts.leave(self._receipt_name(number, split), receipt)
        return [receipt]

    def _finish(
        self,
        goal: _Goal,
        results: Iterator[_TaskResult],
        engine: "Engine",
        before_naming: BeforeNaming,
    ) -> Compression:
        """Join the fragments of a sample, or move its whole archive, to its destination."""
        output, folder = goal.archiving.destination.path, goal.receipts.folder
        run_tasks = functools.partial(engine.call, "Join")
        first = next(results)
        latest = first[:2]
        if not goal.is_current():
            raise changed_error(goal.archiving.sample.name)
        if isinstance(receipt := first[2], Receipt) and receipt.whole:
            before_naming(goal.archiving, receipt.whole)
            join([receipt.fragments[0].file], folder, output, run_tasks)
            return replace(receipt.whole, output=output)

        def fragments() -> Iterator[Fragment]:
            nonlocal latest
            for number, split, result in itertools.chain([first], results):
                latest = number, split
                with guessing(number, split):
                    if isinstance(result, FastdoopyError):
                        raise result
                yield from result.fragments

        split = first[1]
        assert split.span
        with self.reads.open(split) as opened, joining(folder, output, run_tasks) as joiner:
            archive = FragmentJoiner(joiner, self.settings)
            try:
                for fragment in split_archives.contiguous_fragments(fragments(), split.name):
                    archive.add_fragment(fragment)
            except SplitError:
                with guessing(*latest):
                    raise
            done = archive.finish(output, split.span.format, [provenance_of(opened.containers[0])])
            before_naming(goal.archiving, done)
            return done


def _versions(paths: Sequence[str]) -> list[FileVersion | None]:
    return [FileVersion.of(path) for path in paths]
