"""The machine's own files, and "-" for standard input and output."""

import fcntl
import glob
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO

from fastdoopy.errors import StorageError
from fastdoopy.kernels.memory import allocate
from fastdoopy.storage.base import (
    Bytes,
    File,
    FileSystem,
    Pipe,
    Placement,
    Sink,
    exists_error,
    temporary_name,
)

STANDARD_STREAM = "-"
READ_WRITE = 0o666
WRITE_BEHIND = 4 << 20
PIPE_CAPACITY = 1 << 20


@contextmanager
def _naming(path: str) -> Iterator[None]:
    """Put the user's name for the file into an error, in place of none or a temporary one."""
    try:
        yield
    except OSError as error:
        error.filename, error.filename2 = path, None
        raise


class LocalFile(File):
    is_remote = False

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name, self._stream = name, stream
        self.size = os.fstat(stream.fileno()).st_size

    def read_some(self, offset: int, buffer: memoryview) -> int:
        with _naming(self.name):
            count = os.preadv(self._stream.fileno(), [buffer], offset)
        if offset + count >= self.size and os.fstat(self._stream.fileno()).st_size != self.size:
            raise StorageError(f"{self.name}: the file changed while it was being read")
        return count

    def close(self) -> None:
        self._stream.close()


class LocalPipe(Pipe):
    """Reads without a buffer, whose lock a blocked reader would hold against a closing thread."""

    def __init__(self, name: str, stream: io.FileIO) -> None:
        self.name, self._stream = name, stream
        if hasattr(fcntl, "F_SETPIPE_SZ"):
            with suppress(OSError):  # it may be no pipe, or the system may allow less
                fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, PIPE_CAPACITY)

    def chunks(self, size: int) -> Iterator[Bytes]:
        filled = size
        while filled == size:
            chunk, filled = allocate(size), 0
            with _naming(self.name):
                while filled < size and (
                    count := os.readv(self._stream.fileno(), [chunk[filled:]])
                ):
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
        with _naming(tempfile.gettempdir()):
            stream.writelines(chunks)
            stream.flush()
        on_failure.pop_all()
        return LocalFile(pipe.name, stream)


class _Writer:
    def __init__(self, name: str, stream: IO[bytes], write_behind: bool = False) -> None:
        self._name, self._stream = name, stream
        self._write_behind = write_behind and hasattr(os, "posix_fadvise")
        self._size = self._handed_over = 0

    def write(self, data: Bytes) -> None:
        with _naming(self._name):
            self._size += self._stream.write(data)
        waiting = self._size - self._handed_over
        if self._write_behind and waiting >= WRITE_BEHIND:
            # This starts the disk without waiting for it, which leaves little for the final fsync.
            fileno = self._stream.fileno()
            os.posix_fadvise(fileno, self._handed_over, waiting, os.POSIX_FADV_DONTNEED)
            self._handed_over = self._size


class LocalFileSystem(FileSystem):
    def open(self, path: str) -> File | Pipe:
        if path == STANDARD_STREAM:
            return LocalPipe("standard input", io.FileIO(sys.stdin.fileno(), closefd=False))
        stream = io.FileIO(path)
        is_regular = stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
        return LocalFile(path, stream) if is_regular else LocalPipe(path, stream)

    @contextmanager
    def create(self, path: str, placement: Placement) -> Iterator[Sink]:
        if path in (STANDARD_STREAM, "/dev/stdout"):
            if not hasattr(sys.stdout, "buffer"):
                raise StorageError("standard output takes only strings here; name an output file")
            sys.stdout.flush()
            yield _Writer("standard output", sys.stdout.buffer)
            sys.stdout.buffer.flush()
        elif path.endswith("/") or (os.path.exists(path) and not os.path.isfile(path)):
            # A device or a named pipe. A folder fails here, with the right error.
            with _closing(path, open(path, "wb")) as stream:
                yield _Writer(path, stream)
        else:
            replace, mode, durable, *_ = placement
            with _whole_or_nothing(path, replace, durable, mode & self.mode(path)) as stream:
                yield _Writer(path, stream, write_behind=durable)

    def glob(self, pattern: str) -> list[str]:
        return glob.glob(pattern, recursive=True)

    def absolute(self, path: str) -> str:
        return path if path == STANDARD_STREAM else os.path.join(os.getcwd(), path)

    def exists(self, path: str) -> bool:
        return path == STANDARD_STREAM or os.path.lexists(path)

    def children(self, path: str) -> list[str] | None:
        return os.listdir(path) if os.path.isdir(path) else None

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        os.makedirs(path or os.curdir, mode, exist_ok=True)

    def rename(self, path: str, target: str) -> None:
        os.rename(path, target)

    def remove(self, path: str) -> None:
        import shutil

        (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)

    def size(self, path: str) -> int | None:
        status = _status(path)
        return status.st_size if status else None

    def identity(self, path: str) -> object:
        status = _status(path)
        return status and (status.st_dev, status.st_ino)

    def mode(self, path: str) -> int:
        status = _status(path)
        return (status.st_mode | stat.S_IWUSR) & READ_WRITE if status else READ_WRITE


def _status(path: str) -> os.stat_result | None:
    """The status of a regular file, which "-" is when the shell redirects from one."""
    try:
        status = os.stat(0 if path == STANDARD_STREAM else path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


@contextmanager
def _closing(path: str, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Close the stream, without letting a failure to flush it hide an earlier one."""
    try:
        yield stream
        with _naming(path):
            stream.close()
    finally:
        with suppress(OSError):
            stream.close()


@contextmanager
def _whole_or_nothing(path: str, replace: bool, durable: bool, mode: int) -> Iterator[IO[bytes]]:
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, temporary_name())
    try:
        with _naming(path):
            descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with _closing(path, open(descriptor, "wb")) as stream:
            yield stream
            if durable:
                with _naming(path):
                    stream.flush()
                    os.fsync(descriptor)
        if not replace and os.path.exists(path):
            raise exists_error(path)
        with _naming(path):
            os.replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    if durable:
        _sync_folder(folder)


def _sync_folder(folder: str) -> None:
    with suppress(OSError):  # some file systems cannot, and some folders cannot be read
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
