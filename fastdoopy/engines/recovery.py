"""Runs tasks on splits, and runs them again where a split has guessed its first record wrongly."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from fastdoopy.engines.work import Task
from fastdoopy.errors import (
    FastdoopyError,
    FormatError,
    GuessError,
    JobError,
    SplitError,
    StorageError,
)
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample, Span

if TYPE_CHECKING:
    from fastdoopy.engines.base import Engine

log = logging.getLogger(__name__)

Result = TypeVar("Result")


def split_tasks(reads: ReadSet, splits: Sequence[Sample]) -> list[Task]:
    """Make a task for each split, whose argument is the split's number and the split."""
    return [
        Task((number, split), reads.files.absolute(split.needed_paths[0]), *split.span[:2])
        for number, split in enumerate(splits)
        if split.span
    ]


@contextmanager
def guessing(number: int, split: Sample) -> Iterator[None]:
    """Raise GuessError for any failure of a split that a wrong guess could explain."""
    try:
        yield
    except (SplitError, FormatError) as error:
        if not may_be_wrong_guess(split, error):
            raise
        raise GuessError(number, str(error)) from None


def may_be_wrong_guess(split: Sample, error: Exception) -> bool:
    """Tell whether an error could come of a split's guess at its first record."""
    has_no_line = isinstance(error, FormatError) and error.line is None
    is_guess = split.span is not None and split.span.is_guess
    return is_guess and (has_no_line or isinstance(error, SplitError))


def with_recovery(
    run: Callable[[list[Sample]], Iterable[tuple[int, Result]]],
    reads: ReadSet,
    splits: list[Sample],
    engine: "Engine",
    on_fault: Callable[[Sample, FastdoopyError], Result] | None = None,
) -> Iterator[Result]:
    """Pass on the results of `run`, each of which comes with the number of splits that are done.

    After a GuessError, the engine surveys that file, and the rest is run again with the splits on
    either side of each wrong guess joined. A split that is done has checked the guess of the next,
    so no result has to be taken back.

    Raises FormatError if the cause was a bad record. Given `on_fault`, what that returns for the
    sample and the error stands for the rest of the sample's results, and the others go on.
    """
    finished: list[Sample] = []
    while splits:
        done = 0
        try:
            for done, result in run(splits):  # noqa: B007
                yield result
            return
        except GuessError as guess:
            failed = splits[guess.split]
        from fastdoopy.engines.survey import Survey

        assert failed.span
        finished, splits = finished + splits[:done], splits[done:]
        sample = failed._replace(span=None)
        spans = _spans_of(sample, splits)
        place = splits.index(sample._replace(span=spans[0]))
        log.info("%s: a split has failed, so the file is being searched for the cause", sample.name)
        try:
            survey = Survey(engine, reads, sample, _spans_of(sample, finished))
            sound = survey.sound_spans(spans, failed.span)
        except (JobError, StorageError):  # these say nothing about the sample
            raise
        except FastdoopyError as fault:
            if on_fault is None:
                raise
            sound = []
            yield on_fault(sample, fault)
        splits[place : place + len(spans)] = [sample._replace(span=span) for span in sound]


def _spans_of(sample: Sample, splits: Sequence[Sample]) -> list[Span]:
    return [each.span for each in splits if each.span and each._replace(span=None) == sample]
