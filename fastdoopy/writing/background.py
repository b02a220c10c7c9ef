"""Lets a caller push items to a function that pulls them, on another thread."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Background(Generic[Item]):
    """A background task runs `consume` on its own thread, with the items that are `put`.

    An error of `consume` is raised by the next call.

    Args:
        consume: This function is called once, and must draw all of its items.
        waiting: No more than this many items wait for it.
        on_end: This is called when `consume` has ended, in whatever way.
    """

    def __init__(
        self,
        consume: Callable[[Iterator[Item]], None],
        waiting: int,
        on_end: Callable[[], object] = lambda: None,
    ) -> None:
        self._on_end = on_end
        self._items: queue.Queue[Item | None] = queue.Queue(waiting)
        self._error: BaseException | None = None
        self._is_abandoned = False
        self._ended = threading.Event()
        threading.Thread(target=self._run, args=[consume], daemon=True).start()

    def put(self, item: Item | None) -> None:
        """Hand over an item, once there is room for it. None stands for the end."""
        while not self._ended.is_set():
            with suppress(queue.Full):
                return self._items.put(item, timeout=0.1)
        return self.check()

    def check(self) -> None:
        """Raise the error that has ended `consume`, if one has."""
        if self._error:
            raise self._error

    def finish(self) -> None:
        """Wait until every item has been consumed."""
        self.put(None)
        self._ended.wait()
        self.check()

    def abandon(self) -> None:
        """Make `consume` fail, and wait until it has."""
        self._is_abandoned = True
        with suppress(Exception):
            self.finish()

    def _run(self, consume: Callable[[Iterator[Item]], None]) -> None:
        try:
            consume(self._pull())
        except BaseException as error:
            self._error = error
        self._ended.set()
        self._on_end()

    def _pull(self) -> Iterator[Item]:
        while (item := self._items.get()) is not None and not self._is_abandoned:
            yield item
        if self._is_abandoned:  # so that standard output does not end as if it were complete
            raise InterruptedError
