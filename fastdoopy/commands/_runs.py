"""Goes through the files of a run, and reports what became of each."""

import itertools
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from fastdoopy import storage
from fastdoopy.codecs.extensions import promise_of
from fastdoopy.commands._display import Row, print_wrapped
from fastdoopy.errors import FastdoopyError, IncompleteError, describe
from fastdoopy.reading.inputs import MOST_NAMED, Listing
from fastdoopy.runtime.parallel import ordered_map

Item = TypeVar("Item")
Result = TypeVar("Result")

SMALL_FILE = 2 << 20  # stored bytes; such a file is one block, and keeps only one thread busy
THREADS_PER_FILE = 4  # about as many as one gzip stream can feed
FAILED, PASSED_OVER = "failed", "passed over"

log = logging.getLogger(__name__)


class Outcome(NamedTuple, Generic[Result]):
    """An outcome says what became of one file, or of the files of one sample."""

    status: str
    path: str
    detail: str = ""
    result: Result | None = None
    """This is the file's share of what the command's function returns, if it has one."""
    errors: Sequence[BaseException] = ()
    """These are why it failed."""


def failure(path: str, first: BaseException, *others: BaseException) -> Outcome[Any]:
    """Make the outcome of a file that failed."""
    first.__traceback__ = None  # which would keep the file's blocks in memory
    return Outcome(FAILED, path, describe(first).removeprefix(f"{path}: "), errors=(first, *others))


def passed_over(listing: Listing) -> list[Outcome[Any]]:
    """Make an outcome of each file that is not an input."""
    return [Outcome(PASSED_OVER, *each) for each in listing.passed_over]


def for_each(
    function: Callable[[Item, int], Result],
    items: Iterable[Item],
    paths_of: Callable[[Item], Sequence[str]],
    threads: int,
) -> Iterator[Result | Outcome[Any]]:
    """Call `function(item, threads)` for each item, several at once, and carry on past failures."""

    def is_small(item: Item) -> bool:
        statuses = map(storage.status, paths_of(item))
        return sum(status.size for status in statuses if status) < SMALL_FILE

    def attempt(task: tuple[Item, int]) -> Result | Outcome[Any]:
        try:
            return function(*task)
        except (FastdoopyError, OSError) as error:
            return failure(" and ".join(paths_of(task[0])), error)

    for are_small, run in itertools.groupby(items, is_small):
        alike = list(run)
        at_once = min(len(alike), threads if are_small else max(1, threads // THREADS_PER_FILE))
        yield from ordered_map(attempt, ((item, threads // at_once) for item in alike), at_once)


def print_outcomes(outcomes: Sequence[Outcome[Any]]) -> None:
    """Print a row for each file or, if the user wants quiet, for each that is not in order."""
    is_quiet = not log.isEnabledFor(logging.INFO)
    shown = (each for each in outcomes if not is_quiet or each.status in (FAILED, PASSED_OVER))
    last = {PASSED_OVER: 1, FAILED: 2}  # where they catch the eye
    rows = [each[:3] for each in sorted(shown, key=lambda each: last.get(each.status, 0))]
    print_wrapped(rows if log.isEnabledFor(logging.DEBUG) else list(_folded(rows)))


def _folded(rows: Sequence[Row]) -> Iterator[Row]:
    """Give one row to many files that are passed over alike, such as a run's base calls."""

    def kind_of(row: Row) -> tuple[str, str] | None:
        status, path, reason = row
        return (_extensions(path), reason) if status == PASSED_OVER else None

    counts, named = Counter(map(kind_of, rows)), set()
    for row in rows:
        if (kind := kind_of(row)) is None or counts[kind] <= MOST_NAMED:
            yield row
        elif kind not in named:
            named.add(kind)
            status, path, reason = row
            yield status, f"{path} and {counts[kind] - 1:,} like it, which --verbose names", reason


def _extensions(path: str) -> str:
    """Return a name's extension, with the one before it if that only says how it is compressed."""
    stem, extension = os.path.splitext(path)
    return os.path.splitext(stem)[1] + extension if promise_of(path).compression else extension


def conclude(outcomes: Sequence[Outcome[Any]]) -> None:
    """Log the totals. Raises IncompleteError, which holds all the outcomes, if any file failed."""
    counts = Counter(each.status for each in outcomes)
    totals = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    if counts[FAILED]:
        first = next(each for each in outcomes if each.status == FAILED)
        error = IncompleteError(f"{totals}; the first failure is {describe(first.errors[0])}")
        error.outcomes = outcomes
        raise error
    log.info("%s", totals)
