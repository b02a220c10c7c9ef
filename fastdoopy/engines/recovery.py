"""Runs tasks on splits, and runs them again where a split has guessed its first record wrongly."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from fastdoopy.engines.work import Task
from fastdoopy.errors import FormatError, GuessError, SplitError
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.reading.samples import Sample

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
        has_line = isinstance(error, FormatError) and error.line is not None
        if has_line or not (split.span and split.span.is_guess):
            raise
        raise GuessError(number, str(error)) from None


def with_recovery(
    run: Callable[[list[Sample]], Iterable[tuple[int, Result]]],
    reads: ReadSet,
    splits: list[Sample],
) -> Iterator[Result]:
    """Pass on the results of `run`, each of which comes with the number of splits that are done.

    After a GuessError, the rest is run again, with the rest of that file as one split. A split
    that is done has checked the guess of the next, so no result has to be taken back.
    """
    while True:
        done = 0
        try:
            for done, result in run(splits):  # noqa: B007
                yield result
            return
        except GuessError as guess:
            failed = splits[guess.split]._replace(span=None)  # the sample that the split is of
            rest = splits[done:]
            spans = [each.span for each in rest if each.span and each._replace(span=None) == failed]
            if len(spans) == 1:  # the fault is real, and reading from the start finds its line
                reads.only(failed).count()
                raise SplitError(guess.cause) from None
            merged = spans[0]._replace(end=spans[-1].end, is_guess=spans[0].start > 0)
            place = rest.index(failed._replace(span=spans[0]))
            splits = [*rest[:place], failed._replace(span=merged), *rest[place + len(spans) :]]
