"""Lets long operations say how far they have got."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

Progress = Callable[[int, int | None], object]
"""This is called now and then with the bytes of input done, and their total if that is known."""

Item = TypeVar("Item")


class HasPosition(Protocol):
    """An open file knows how far into its stored bytes reading has got."""

    position: int


class Activity:
    """The activity of this process is what the watchdog of a cluster's task is told."""

    steps = 0
    """This changes whenever some work is done, however little of the processor that took."""
    position = 0
    """Reading has got this far into the stored bytes of the latest input."""
    program_input: str | None = None
    """The reads have been written to this file, for another program to work through."""


ACTIVITY = Activity()


class Gauge:
    """A gauge adds up the progress through several files, which any threads may be reading."""

    def __init__(self, progress: Progress | None, sizes: Iterable[int | None] = ()) -> None:
        """Add up the `sizes` of all the files, but only if there is a `progress` to report to."""
        self._progress, self._done, self._lock = progress, 0, threading.Lock()
        sizes = list(sizes) if progress else []
        self._total = None if None in sizes else sum(filter(None, sizes))

    def advance(self, size: int) -> None:
        """Report that some more bytes are done."""
        if self._progress:
            with self._lock:
                self._done += size
                self._progress(self._done, self._total)

    def following(self, items: Iterable[Item], files: Sequence[HasPosition]) -> Iterator[Item]:
        """Pass on items that are being made from some files, and report how far those are read."""
        reported = 0
        for item in items:
            position = sum(file.position for file in files)
            self.advance(position - reported)
            reported = position
            ACTIVITY.steps += 1
            ACTIVITY.position = files[0].position
            yield item
            del item  # so that its buffers can serve the next one


NO_GAUGE = Gauge(None)
