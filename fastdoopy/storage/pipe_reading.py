"""Reads several pipes in step, although one program may be writing them all.

Such a writer stops when any of its pipes is full. So while the reader waits for one pipe, the
others are emptied into backlogs. These grow past memory only while the wait goes on.
"""

import logging
import os
import tempfile
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import IO

from fastdoopy.storage.base import Bytes, Pipe
from fastdoopy.storage.descriptors import naming
from fastdoopy.storage.systems import file_system

log = logging.getLogger(__name__)

CHUNK_SIZE = 120 << 10
# These are numbers of chunks, for each pipe.
READ_AHEAD = 8
MOST_IN_MEMORY = (64 << 20) // CHUNK_SIZE
MOST_IN_BACKLOG = (8 << 30) // CHUNK_SIZE
STALL = 1.0  # seconds without a chunk, after which the backlogs may double


def read_in_step(paths: Sequence[str]) -> list[Pipe]:
    """Open pipes, without waiting for their writers, to be read in any order on any threads."""
    group = _Group()
    return [_GroupedPipe(path, group) for path in paths]


class _Group:
    """This is what the pipes share. `changed` guards it, and their backlogs."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.pipes: list[_GroupedPipe] = []
        self.allowance = MOST_IN_MEMORY

    def room(self) -> int:
        """Return how many chunks a backlog may hold now."""
        return self.allowance if any(pipe.is_starved for pipe in self.pipes) else READ_AHEAD

    def relieve(self, starved: str) -> None:
        """Let the backlogs grow, if a full one may be why nothing comes from a pipe."""
        is_full = any(len(pipe.backlog) >= self.allowance for pipe in self.pipes)
        if is_full and self.allowance < MOST_IN_BACKLOG:
            self.allowance = min(2 * self.allowance, MOST_IN_BACKLOG)
            self.changed.notify_all()
            if self.allowance == MOST_IN_BACKLOG:
                log.warning("%s: still waiting for it, while its mates are far ahead", starved)


class _Backlog:
    """A backlog is a queue of chunks.

    Those that memory has no room for lie in slots of a temporary file.
    """

    def __init__(self) -> None:
        self._chunks: deque[Bytes | tuple[int, int]] = deque()  # or else an offset and a size
        self._file: IO[bytes] | None = None
        self._slots = 0
        self._free_offsets: list[int] = []

    def __len__(self) -> int:
        return len(self._chunks)

    def put(self, chunk: Bytes) -> None:
        on_disk = self._slots - len(self._free_offsets)
        if len(self._chunks) - on_disk < MOST_IN_MEMORY:
            self._chunks.append(chunk)
            return
        if not self._free_offsets:
            self._free_offsets.append(self._slots * CHUNK_SIZE)
            self._slots += 1
        offset = self._free_offsets.pop()
        with naming(tempfile.gettempdir()):
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._file.seek(offset)
            self._file.write(chunk)
            self._file.flush()
        self._chunks.append((offset, len(chunk)))

    def take(self) -> Bytes:
        chunk = self._chunks.popleft()
        if not isinstance(chunk, tuple):
            return chunk
        assert self._file
        offset, size = chunk
        self._free_offsets.append(offset)
        return os.pread(self._file.fileno(), size, offset)

    def close(self) -> None:
        self._chunks.clear()
        if self._file:
            self._file.close()


class _GroupedPipe(Pipe):
    """This is a pipe that a thread of its own opens, and reads into a backlog."""

    def __init__(self, path: str, group: _Group) -> None:
        self.name = "standard input" if path == "-" else path
        self.backlog, self._group = _Backlog(), group
        self._is_awaited = self._has_ended = False
        self._error: Exception | None = None
        group.pipes.append(self)
        threading.Thread(target=self._fill, args=[path], name="fastdoopy", daemon=True).start()

    @property
    def is_starved(self) -> bool:
        return self._is_awaited and not self.backlog

    def chunks(self, size: int) -> Iterator[Bytes]:
        assert size <= CHUNK_SIZE
        return iter(self._take, b"")

    def close(self) -> None:
        with self._group.changed:
            self._has_ended = True
            self.backlog.close()
            self._group.changed.notify_all()

    def _take(self) -> Bytes:
        changed = self._group.changed
        with changed:
            self._is_awaited = True
            changed.notify_all()
            while not changed.wait_for(lambda: self.backlog or self._has_ended, STALL):
                self._group.relieve(self.name)
            self._is_awaited = False
            if self.backlog:
                return self.backlog.take()
            if self._error:
                raise self._error
            return b""

    def _fill(self, path: str) -> None:
        changed = self._group.changed
        try:
            with closing(file_system(path).open(path)) as pipe:
                for chunk in pipe.chunks(CHUNK_SIZE):
                    with changed:
                        changed.wait_for(
                            lambda: self._has_ended or len(self.backlog) < self._group.room()
                        )
                        if self._has_ended:
                            return
                        self.backlog.put(chunk)
                        changed.notify_all()
        except Exception as error:
            self._error = error
        finally:
            with changed:
                self._has_ended = True
                changed.notify_all()
