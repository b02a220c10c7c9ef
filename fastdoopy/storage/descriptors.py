"""Reads and writes local files and pipes once they are open."""

import errno
import fcntl
import io
import mmap
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO

from fastdoopy.kernels.memory import allocate
from fastdoopy.storage.base import Bytes, File, Pipe, changed_error

WRITE_BEHIND = 4 << 20
PIPE_CAPACITY = 1 << 20


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Put the user's name for the file into an error, in place of none or a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOMEM:  # which is no fault of the file
            raise MemoryError from error
        error.filename, error.filename2 = path, None
        raise


class _ChangeWatch:
    """A watch notices when an open file is written to."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self._name, self._stream = name, stream
        self._path = os.path.abspath(name)
        self.status = os.fstat(stream.fileno())

    def check(self) -> None:
        """Raise StorageError if the file's content may have changed since it was opened."""
        before, now = self.status, os.fstat(self._stream.fileno())
        if not stat.S_ISREG(now.st_mode):
            return
        if (now.st_size, now.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            raise changed_error(self._name)
        if now.st_ctime_ns != before.st_ctime_ns:
            # Unless chmod, chown, ln, rm or mv explains this, a writer has set the time back.
            fields = "st_mode", "st_uid", "st_gid", "st_nlink"
            is_as_before = all(getattr(now, field) == getattr(before, field) for field in fields)
            if is_as_before and os.path.exists(self._path):
                raise changed_error(self._name)
            self.status = now


class LocalFile(File):
    """A local file is read by offset through its descriptor, and is watched for changes."""

    is_remote = False

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name, self._stream = name, stream
        self._watch = _ChangeWatch(name, stream)
        self.size = self._watch.status.st_size

    def read_into(self, offset: int, buffer: memoryview) -> None:
        with naming(self.name):
            while buffer:
                if not (count := os.preadv(self._stream.fileno(), [buffer], offset)):
                    raise changed_error(self.name)
                offset, buffer = offset + count, buffer[count:]
            self._watch.check()

    def map(self, offset: int, size: int) -> memoryview:
        try:
            mapping = mmap.mmap(self._stream.fileno(), self.size, prot=mmap.PROT_READ)
        except (OSError, ValueError):  # it is empty or has shrunk, or its file system cannot
            return self.read(offset, size)
        with suppress(OSError, AttributeError):  # huge pages suit reading all over a large file
            mapping.madvise(mmap.MADV_HUGEPAGE)
        return memoryview(mapping)[offset : offset + size]

    def close(self) -> None:
        self._stream.close()


class LocalPipe(Pipe):
    """A local pipe has no buffer, whose lock a blocked reader would hold against a closer."""

    def __init__(self, name: str, stream: io.FileIO) -> None:
        self.name, self._stream = name, stream
        self._watch = _ChangeWatch(name, stream)  # the shell may have redirected a file
        if hasattr(fcntl, "F_SETPIPE_SZ"):
            with suppress(OSError):  # it may be no pipe, or the system may allow less
                fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, PIPE_CAPACITY)

    def chunks(self, size: int) -> Iterator[Bytes]:
        filled = size
        while filled == size:
            chunk, filled = allocate(size), 0
            with naming(self.name):
                while filled < size:
                    if not (count := os.readv(self._stream.fileno(), [chunk[filled:]])):
                        self._watch.check()
                        break
                    filled += count
            if filled:
                yield chunk[:filled]

    def close(self) -> None:
        self._stream.close()


def spool(pipe: Pipe, chunks: Iterable[Bytes]) -> File:
    """Copy a pipe's chunks to a nameless temporary file, for a format that is read from its end."""
    import tempfile

    with closing(pipe), ExitStack() as on_failure:
        stream = on_failure.enter_context(tempfile.TemporaryFile())
        with naming(tempfile.gettempdir()):
            stream.writelines(chunks)
            stream.flush()
        on_failure.pop_all()
        return LocalFile(pipe.name, stream)


class LocalWriter:
    """A local writer writes to a stream.

    With `write_behind`, it leaves little for a final fsync to wait for.
    """

    def __init__(self, name: str, stream: IO[bytes], write_behind: bool = False) -> None:
        self._name, self._stream = name, stream
        self._write_behind = write_behind and hasattr(os, "posix_fadvise")
        self._size = self._sent_to_disk = 0

    def write(self, data: Bytes) -> None:
        """Write all of `data`."""
        with naming(self._name):
            self._write_all(data)
        waiting = self._size - self._sent_to_disk
        if self._write_behind and waiting >= WRITE_BEHIND:
            # This starts the disk without waiting for it.
            fileno = self._stream.fileno()
            os.posix_fadvise(fileno, self._sent_to_disk, waiting, os.POSIX_FADV_DONTNEED)
            self._sent_to_disk = self._size

    def _write_all(self, data: Bytes) -> None:
        """Write until nothing is left. Under PYTHONUNBUFFERED, standard output may take a part."""
        due = memoryview(data).nbytes
        self._size += due
        while (count := self._stream.write(data)) != due:
            if count is None:
                raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
            data, due = memoryview(data).cast("B")[count:], due - count
