"""Writes several named pipes in turn, although one program may be reading them all in step.

Such a reader leaves one pipe full while it waits for another. So each pipe has a thread that opens
and feeds it, and a write returns early whenever another pipe has run dry.
"""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from fastdoopy.storage.base import Bytes, Writable
from fastdoopy.storage.descriptors import naming

WRITE_AHEAD = 1 << 20
MOST_IN_BACKLOG = 256 << 20


class _Group(threading.local):
    """This holds the pipes that one thread has created, and that are not yet waited for."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.pipes: list[_FedPipe] = []


_group = _Group()


@contextmanager
def write_in_step(path: str) -> Iterator[Writable]:
    """Write to a named pipe. The last of a thread's pipes to be closed waits for them all."""
    changed, pipes = _group.changed, _group.pipes
    pipe = _FedPipe(path, changed, pipes)
    try:
        yield pipe
        with changed:
            pipe.is_closed = True
            changed.notify_all()
            # The reader may need to see the end of another pipe before it takes the rest of this.
            if all(each.is_closed for each in pipes):
                changed.wait_for(lambda: _have_failed(pipes) or all(p.has_ended for p in pipes))
                _raise_failure(pipes)
                pipes.clear()
    except BaseException:
        with changed:
            pipe.is_closed = True
            for each in [each for each in pipes if each.is_closed]:
                each.backlog.clear()
                pipes.remove(each)
            changed.notify_all()
        raise


class _FedPipe:
    """This is a pipe that a thread of its own opens, and feeds from a backlog.

    `changed` guards it.
    """

    def __init__(self, path: str, changed: threading.Condition, group: list["_FedPipe"]) -> None:
        self._path, self._changed, self._group = path, changed, group
        self.backlog: deque[bytes] = deque()
        self.unwritten = 0
        self.is_closed = self.has_ended = False
        self.error: Exception | None = None
        group.append(self)
        threading.Thread(target=self._feed, name="fastdoopy", daemon=True).start()

    def write(self, data: Bytes) -> None:
        with self._changed:
            self._changed.wait_for(lambda: _have_failed(self._group) or self._has_room())
            _raise_failure(self._group)
            self.backlog.append(bytes(data))
            self.unwritten += len(self.backlog[-1])
            self._changed.notify_all()

    def _has_room(self) -> bool:
        is_one_dry = any(not pipe.unwritten and not pipe.is_closed for pipe in self._group)
        return self.unwritten < (MOST_IN_BACKLOG if is_one_dry else WRITE_AHEAD)

    def _take(self) -> bytes | None:
        with self._changed:
            self._changed.wait_for(lambda: self.backlog or self.is_closed)
            return self.backlog.popleft() if self.backlog else None

    def _feed(self) -> None:
        try:
            with naming(self._path), open(self._path, "wb") as stream:
                for data in iter(self._take, None):
                    stream.write(data)
                    stream.flush()
                    with self._changed:
                        self.unwritten -= len(data)
                        self._changed.notify_all()
        except Exception as error:
            self.error = error
        with self._changed:
            self.has_ended = True
            self._changed.notify_all()


def _have_failed(pipes: list[_FedPipe]) -> bool:
    return any(pipe.error for pipe in pipes)


def _raise_failure(pipes: list[_FedPipe]) -> None:
    for pipe in pipes:
        if pipe.error:
            raise pipe.error
