"""Does work on a pool of threads, and keeps its order."""

import itertools
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Annotated, Generic, TypeVar

from fastdoopy.config.options import RUNNING, Number
from fastdoopy.errors import UsageError
from fastdoopy.runtime.limits import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

# One event for the pool that this thread works for, and one for each pool around that.
_abandoned: ContextVar[tuple[threading.Event, ...]] = ContextVar("abandoned", default=())


_SIGNAL_INTERVAL = 0.5  # seconds
MOST_THREADS = 4096  # a pool makes room for all at once, so a slip could fill the memory

Threads = Annotated[
    int | None,
    Number(
        "Threads to use.  [default: all cores]",
        most=MOST_THREADS,
        short="t",
        is_tuning=True,
        section=RUNNING,
    ),
]


def thread_count(threads: int | None) -> int:
    """Return `threads`, or by default the number of cores that this process may use.

    Raises UsageError if the number is out of range.
    """
    if threads is None:
        return usable_cores()
    if threads < 1:
        raise UsageError(f"the number of threads must be at least 1, not {threads}")
    if threads > MOST_THREADS:
        raise UsageError(f"the number of threads may be up to {MOST_THREADS:,}, not {threads:,}")
    return threads


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """Do as `map` does, on some threads, with a bounded number of results waiting."""
    if threads <= 1:
        # `map` would take the function's StopIteration for the end.
        yield from (function(item) for item in items)
    else:
        yield from _Pool(function, items, threads, room=2 * threads).results()


def read_ahead(items: Iterable[Item], most: int) -> Generator[Item, None, None]:
    """Yield some items, which one other thread draws, with up to `most` of them held."""
    return _Pool(lambda item: item, items, threads=1, room=most).results()


def abandonment_check() -> Callable[[], bool]:
    """Return a test by which long work in an `ordered_map` learns that it is no longer wanted."""
    events = _abandoned.get()
    return lambda: any(event.is_set() for event in events)


class _Call(Generic[Result]):
    """A call holds a result or an error once it has finished.

    `threading.Event` and `Semaphore` are Python code, and would hold the GIL for each item.
    """

    def __init__(self) -> None:
        self.result: list[Result] = []
        self.error: BaseException | None = None
        self._is_finished = False
        self._running = threading.Lock()
        self._running.acquire()

    def finish(self) -> None:
        self._is_finished = True
        self._running.release()

    def wait(self) -> None:
        # A signal that comes just before a wait begins is handled only when it ends.
        while not self._is_finished:
            self._running.acquire(timeout=_SIGNAL_INTERVAL)


class _Pool(Generic[Item, Result]):
    """Workers take turns to draw an item, so that it is in the cache of the core that uses it."""

    def __init__(
        self, function: Callable[[Item], Result], items: Iterable[Item], threads: int, room: int
    ) -> None:
        self._function, self._items = function, iter(items)
        self._abandoned = threading.Event()
        self._all_abandoned = (*_abandoned.get(), self._abandoned)
        self._unstarted_threads = threads
        self._turn = threading.Lock()
        self._room: SimpleQueue[None] = SimpleQueue()  # a token for each call that may start
        for _ in range(room):
            self._room.put(None)
        self._calls: SimpleQueue[_Call[Result] | None] = SimpleQueue()
        self._is_exhausted = False

    def results(self) -> Generator[Result, None, None]:
        """Yield the results in the order of their items, or raise the first error among them."""
        call = None
        try:
            self._add_worker()
            while call := self._calls.get():
                call.wait()
                if call.error:
                    raise call.error
                yield call.result.pop()
                self._room.put(None)
        finally:
            # Wait for the calls under way, but not for a draw, which may be blocked on a pipe.
            self._abandoned.set()
            self._room.put(None)
            while call and not sys.is_finalizing():  # by then, workers no longer run
                call.wait()
                call = None if self._calls.empty() else self._calls.get()

    def _add_worker(self) -> None:
        if self._unstarted_threads:
            self._unstarted_threads -= 1
            threading.Thread(target=self._work, name="fastdoopy", daemon=True).start()

    def _work(self) -> None:
        _abandoned.set(self._all_abandoned)
        while self._run_one():
            pass

    def _run_one(self) -> bool:
        """Apply the function to the next item, and tell whether this worker should go on."""
        call: _Call[Result] = _Call()
        try:
            with self._turn:
                item = self._draw(call)
            if item:
                call.result.append(self._function(item.pop()))
                return True
        except BaseException as error:
            call.error = error
        finally:
            call.finish()
        return False

    def _draw(self, call: _Call[Result]) -> list[Item]:
        """Return a list of the next item, or an empty one at the end, and queue `call` for it."""
        if self._is_exhausted:
            return []
        self._room.get()
        self._is_exhausted = True  # unless an item comes
        try:
            item = [] if self._abandoned.is_set() else list(itertools.islice(self._items, 1))
        except BaseException:
            self._calls.put(call)
            raise
        if not item or self._abandoned.is_set():
            self._calls.put(None)
            return []
        self._is_exhausted = False
        self._calls.put(call)
        self._add_worker()
        return item
