"""Describes what an engine runs: a function, and the tasks to apply it to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fastdoopy.engines.job import Job

if TYPE_CHECKING:
    from fastdoopy.engines.side_folders import SideFolder


class Task(NamedTuple):
    """A task is any argument that pickles, and the stored bytes that it will read, if any.

    It prefers the hosts of those bytes, and they are its share of the progress.
    """

    argument: Any
    path: str = ""
    start: int = 0
    end: int = 1


class Work(NamedTuple):
    """Work is what all the tasks of a run have in common. It travels to each node once."""

    name: str
    function: Callable[[Any], Iterable[Any]]
    """It yields the results for a task's argument or, with a `shuffle`, what `Job.map` would."""
    shuffle: Job[Any, Any] | None = None
    """This job combines and reduces the values."""
    side_folders: Sequence["SideFolder"] = ()
    finish: Callable[[Iterator[Any]], Any] | None = None
    """After a shuffle, it turns all the results of a run of partitions into one, where they are."""
    most_reducers: int | None = None
    cores: int = 1
    """Each task keeps this many cores busy."""
