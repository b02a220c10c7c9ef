"""Writes a file of HDFS, and resumes it wherever hdfs-native gives up.

That client fails for good if a new block's DataNode is dead, or if the NameNode is away between
two blocks. So we keep the last bytes, have the NameNode close the file at what has reached the
DataNodes, and append the rest.
"""

import logging
import os
import re
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple, Protocol

import hdfs_native

from fastdoopy.storage.base import Bytes, temporary_name
from fastdoopy.storage.hdfs import java, retrying
from fastdoopy.storage.hdfs.connection import Connection
from fastdoopy.storage.hdfs.reading import HdfsReader, lacks_key
from fastdoopy.storage.remote import cause_of
from fastdoopy.storage.retries import SHORT_WAIT, Retries

CHUNK_SIZE = 1 << 20
KEPT_SIZE = 16 << 20  # hdfs-native has at most 202 packets of 64 KiB without an acknowledgement
_BLOCK_GROWTH = 16  # the factor, when a file outgrows the NameNode's limit of blocks
_TOO_MANY_BLOCKS = "limit on maximum number of blocks"
_LASTING = re.compile(
    r"QuotaExceeded|AccessControl|InvalidToken|SafeMode|FileNotFound|does not exist"
    r"|ParentNotDirectory|InvalidPath|Argument|Specified block size|replication factor"
)
_NO_ROOM = "could only be written to"  # or DataNodes have yet to report to a new NameNode

log = logging.getLogger(__name__)


class Stream(Protocol):
    """A stream is a file that Java or hdfs-native has open.

    The latter's is its `inner` one, as the wrapper tries for 15 s to complete a file on deletion.
    """

    def write(self, data: bytearray, /) -> object:
        """Write all of `data`."""

    def close(self) -> None:
        """Complete the file."""


class Layout(NamedTuple):
    """A layout is what a file is created with. None leaves the choice to the cluster."""

    mode: int
    replication: int | None
    block_size: int | None


class HdfsWriter:
    """A writer makes a file with a temporary name in `folder`, for the output called `name`."""

    def __init__(self, connection: Connection, name: str, folder: str, layout: Layout) -> None:
        self._connection, self._name, self._folder, self._layout = connection, name, folder, layout
        self.path = os.path.join(folder, temporary_name())
        """The file has this path inside the cluster, which may change until it is closed."""
        # hdfs-native would convert a memoryview one number at a time, holding the GIL.
        self._pending, self._pending_size = bytearray(CHUNK_SIZE), 0
        self._kept: deque[bytearray] = deque()
        self._kept_from = self._size = 0  # offsets in the file
        self._uses_java = False
        self._stream: Stream | None = None

    def start(self) -> None:
        """Create the file."""
        try:
            self._stream = retrying.through_outages(self._name, self._create)
        except RuntimeError as error:
            if not (lacks_key(error) and java.is_available()):
                raise
            self._uses_java = True
            self._stream = retrying.through_outages(self._name, self._create)

    def write(self, data: Bytes) -> None:
        """Write all of `data`."""
        rest = memoryview(data).cast("B")
        while rest:
            room = memoryview(self._pending)[self._pending_size :]
            size = min(len(room), len(rest))
            room[:size], rest = rest[:size], rest[size:]
            self._pending_size += size
            if size == len(room):
                self._send(self._pending, is_last=False)
                self._pending, self._pending_size = self._spare_chunk(), 0

    def close(self) -> None:
        """Complete the file."""
        self._send(self._pending[: self._pending_size], is_last=True)
        if (stored := self._status().length) != self._size:
            raise OSError(f"HDFS has {stored:,} of the {self._size:,} bytes that were written")

    def discard(self) -> None:
        """Remove the file, if the cluster answers at once."""
        self._drop_stream()
        with suppress(OSError, RuntimeError):
            self._connection.attempt(lambda client: client.delete(self.path))

    def _spare_chunk(self) -> bytearray:
        """Reuse the oldest chunk once it is stored, as new memory costs more than the copy."""
        if self._size - self._kept_from - CHUNK_SIZE < KEPT_SIZE:
            return bytearray(CHUNK_SIZE)
        self._kept_from += CHUNK_SIZE
        return self._kept.popleft()

    def _send(self, chunk: bytearray, is_last: bool) -> None:
        """Send the next bytes, however many attempts it takes."""
        self._kept.append(chunk)
        self._size += len(chunk)
        unsent, retries = [chunk], Retries(self._name)
        is_full = False
        while True:
            try:
                if self._stream is None:
                    unsent = self._resume(is_full)
                    is_full = False
                self._transfer(unsent, is_last)
                return
            except (OSError, RuntimeError) as error:
                self._drop_stream()
                if _TOO_MANY_BLOCKS in str(error):
                    is_full, retries = True, Retries(self._name)
                    continue
                retries.wait(error, _time_to_mend(error))
                log.debug("%s: resuming: %s", self._name, cause_of(error))
                # Java leaves out dead DataNodes. hdfs-native can only hope to be given others.
                self._uses_java = java.is_available()

    def _transfer(self, chunks: list[bytearray], is_last: bool) -> None:
        stream = self._stream
        assert stream is not None
        for chunk in filter(None, chunks):
            self._on_stream(stream.write, chunk)
        if is_last:
            self._on_stream(stream.close)
            self._stream = None

    def _on_stream(self, method: Callable[..., object], *arguments: bytearray) -> None:
        if self._uses_java:
            method(*arguments)
        else:
            self._connection.attempt(lambda _: method(*arguments))

    def _resume(self, is_full: bool) -> list[bytearray]:
        """Open a stream at a place that is known to be good, and return all that comes after it."""
        stored = self._recover() if self._kept_from else 0
        if not self._kept_from <= stored <= self._size:
            raise _LostError("the DataNodes have lost bytes that they had acknowledged")
        if is_full:
            self._move_to_larger_blocks(stored)
        self._stream = self._append() if stored else self._create()
        skipped, unsent = stored - self._kept_from, []
        for chunk in self._kept:
            unsent.append(chunk[skipped:])
            skipped = max(0, skipped - len(chunk))
        return unsent

    def _recover(self) -> int:
        """Have the NameNode close the file, and return its length."""
        retries = Retries(self._name)
        while not self._connection.call(lambda client: client.recover_lease(self.path)):
            retries.wait(
                _LostError("HDFS has not yet recovered the last block"), retrying.LONG_WAIT
            )
        return self._status().length

    def _move_to_larger_blocks(self, stored: int) -> None:
        """Copy the file into one with larger blocks. Only a size that nobody foresaw needs this."""
        block_size = _BLOCK_GROWTH * (self._status().blocksize or 0)
        log.warning("%s: it has reached HDFS's limit of blocks, so they are enlarged", self._name)
        layout = self._layout._replace(block_size=block_size)
        larger = HdfsWriter(self._connection, self._name, self._folder, layout)
        try:
            larger.start()
            with closing(HdfsReader(self._connection, self._name, self.path)) as reader:
                for offset in range(0, stored, KEPT_SIZE):
                    larger.write(reader.fetch(offset, min(KEPT_SIZE, stored - offset)))
            larger.close()
        except BaseException:
            larger.discard()
            raise
        self.discard()
        self.path, self._layout = larger.path, larger._layout

    def _create(self) -> Stream:
        mode, replication, block_size = self._layout
        if self._uses_java:
            return java.JavaStream("create", self._uri(), mode, replication or 0, block_size or 0)
        options = hdfs_native.WriteOptions(block_size, replication, mode, overwrite=True)
        return self._connection.attempt(lambda client: client.inner.create(self.path, options))

    def _append(self) -> Stream:
        if self._uses_java:
            return java.JavaStream("append", self._uri())
        return self._connection.attempt(lambda client: client.inner.append(self.path))

    def _drop_stream(self) -> None:
        stream, self._stream = self._stream, None
        if isinstance(stream, java.JavaStream):
            stream.forget()

    def _status(self) -> hdfs_native.FileStatus:
        return self._connection.call(lambda client: client.get_file_info(self.path))

    def _uri(self) -> str:
        return java.uri(self._connection.url, self.path)


class _LostError(RuntimeError):
    """What has been written cannot be brought back."""


def _time_to_mend(error: Exception) -> float:
    """Return the seconds for which a write is worth trying again after an error."""
    if retrying.is_outage(error):
        return retrying.LONG_WAIT
    if isinstance(error, FileNotFoundError | _LostError):
        return 0
    if lacks_key(error) or _LASTING.search(cause_of(error, with_class=True)):
        return 0
    # Java has already tried every DataNode.
    has_no_other_way = isinstance(error, java.JavaError) or _NO_ROOM in str(error)
    return SHORT_WAIT if has_no_other_way else retrying.LONG_WAIT
