"""Reaches the machine's own file system, and "-" for standard input and output."""

import errno
import glob
import io
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from fastdoopy.errors import StorageError
from fastdoopy.storage.access import Access
from fastdoopy.storage.base import (
    File,
    FileSystem,
    PartFile,
    Pipe,
    Placement,
    RunTasks,
    Status,
    Writable,
    exists_error,
    temporary_name,
)
from fastdoopy.storage.descriptors import LocalFile, LocalPipe, LocalWriter, naming

STANDARD_STREAM = "-"
STANDARD_OUTPUT = (STANDARD_STREAM, "/dev/stdout")


class LocalFileSystem(FileSystem):
    """The local file system holds every path that has no scheme."""

    def status(self, path: str) -> Status | None:
        try:
            found = os.stat(0) if path == STANDARD_STREAM else os.lstat(path)
            if is_link := stat.S_ISLNK(found.st_mode):
                found = os.stat(path)
        except OSError:
            return None
        identity = found.st_dev, found.st_ino
        if not stat.S_ISREG(found.st_mode) and not stat.S_ISDIR(found.st_mode):
            return Status("pipe", 0, identity, None)
        # With an access control list, the group's bits are a mask, and not what the group may do.
        access = Access(found.st_mode & 0o777, None if _has_acl(path) else found.st_gid)
        if stat.S_ISDIR(found.st_mode):
            return Status("folder", 0, identity, None, access, is_link=is_link)
        return Status("file", found.st_size, identity, found.st_mtime_ns, access, is_link=is_link)

    def entries(self, folder: str) -> dict[str, Status | None]:
        return {name: self.status(os.path.join(folder, name)) for name in os.listdir(folder)}

    def glob(self, pattern: str) -> list[str]:
        return glob.glob(pattern, recursive=True)

    def open(self, path: str) -> File | Pipe:
        if path == STANDARD_STREAM:
            return LocalPipe("standard input", io.FileIO(sys.stdin.fileno(), closefd=False))
        stream = io.FileIO(path)
        is_regular = stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
        return LocalFile(path, stream) if is_regular else LocalPipe(path, stream)

    @contextmanager
    def create(self, path: str, placement: Placement) -> Iterator[Writable]:
        if path in STANDARD_OUTPUT:
            if not hasattr(sys.stdout, "buffer"):
                raise StorageError("standard output takes only strings here; name an output file")
            sys.stdout.flush()
            yield LocalWriter("standard output", sys.stdout.buffer)
            with naming("standard output"):
                sys.stdout.buffer.flush()
        elif os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode):
            from fastdoopy.storage.pipe_writing import write_in_step

            with write_in_step(path) as out:
                yield out
        elif path.endswith("/") or (os.path.exists(path) and not os.path.isfile(path)):
            # This is a device. A folder fails here, with the right error.
            with _closing(path, open(path, "wb")) as stream:
                yield LocalWriter(path, stream)
        else:
            with _whole_or_nothing(path, placement) as (stream, _):
                yield LocalWriter(path, stream, write_behind=placement.durable)

    def concatenate(
        self, parts: Sequence[PartFile], path: str, placement: Placement, run: RunTasks
    ) -> None:
        """Let tasks fill ranges of one file, which they share."""
        from fastdoopy.storage.offsets import fill, ranges_of

        with _whole_or_nothing(path, placement) as (stream, temporary):
            with naming(path):
                stream.truncate(sum(part.size for part in parts))
            run(fill, ranges_of(parts, temporary))

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        os.makedirs(path or os.curdir, mode, exist_ok=True)

    def rename(self, path: str, target: str, replace: bool = True) -> None:
        _rename(path, os.path.realpath(target), replace or os.path.isdir(path), name=target)

    def remove(self, path: str) -> None:
        import shutil

        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)

    def absolute(self, path: str) -> str:
        return path if path == STANDARD_STREAM else os.path.join(os.getcwd(), path)

    def real(self, path: str) -> str:
        return os.path.realpath(path)

    def exists(self, path: str) -> bool:
        return path == STANDARD_STREAM or os.path.lexists(path)


def _has_acl(path: str) -> bool:
    with suppress(OSError):
        return hasattr(os, "listxattr") and "system.posix_acl_access" in os.listxattr(path)
    return False


@contextmanager
def _closing(path: str, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Close the stream, without letting a failure to flush it hide an earlier one."""
    try:
        yield stream
        with naming(path):
            stream.close()
    finally:
        with suppress(OSError):
            stream.close()


@contextmanager
def _whole_or_nothing(path: str, placement: Placement) -> Iterator[tuple[IO[bytes], str]]:
    """Yield a stream and its temporary name, beside where `path` leads. Rename it at the end."""
    target = os.path.realpath(path)  # now, as the working folder may change before the end
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, temporary_name())
    creator = os.getpid()
    try:
        try:
            with naming(path):
                descriptor = _create_with(temporary, placement.access)
        except FileNotFoundError as error:
            missing = folder if os.path.islink(path) else os.path.dirname(path) or folder
            raise FileNotFoundError(error.errno, f"there is no folder {missing}", path) from None
        with _closing(path, open(descriptor, "wb")) as stream:
            yield stream, temporary
            if placement.durable:
                with naming(path):
                    stream.flush()
                    os.fsync(descriptor)
        _rename(temporary, target, placement.replace, name=path)
    except BaseException:
        if os.getpid() == creator:  # a forked child that exits must leave it to its parent
            with suppress(OSError):
                os.unlink(temporary)
        raise
    if placement.durable:
        _sync_folder(folder)


def _create_with(path: str, access: Access) -> int:
    """Create a file in the group that `access` is meant for, or else without that group's bits."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(path, flags, access.mode)
    made = os.fstat(descriptor)
    if access.mode_in(made.st_gid) == access.mode:
        return descriptor
    # Someone in the wrong group could have opened this one already.
    os.close(descriptor)
    os.unlink(path)
    descriptor = os.open(path, flags, access.mode_in(None))
    if isinstance(access.group, int):
        with suppress(OSError):  # we may not be in that group
            os.fchown(descriptor, -1, access.group)
            os.fchmod(descriptor, stat.S_IMODE(made.st_mode))
    return descriptor


def _rename(path: str, target: str, replace: bool, name: str) -> None:
    """Move `path` to `target`, which errors call by the user's `name` for it."""
    try:
        with naming(name):
            (os.replace if replace else _rename_unless_taken)(path, target)
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
            raise exists_error(name) from None
        raise


def _rename_unless_taken(path: str, target: str) -> None:
    """Give a file a new name, or raise FileExistsError. Of two that race, exactly one succeeds."""
    try:
        os.link(path, target)
    except OSError:
        # Either the name is taken, or the file system has no hard links, as on an exFAT disk.
        os.close(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        try:
            os.replace(path, target)
        except OSError:
            os.unlink(target)  # or the empty file would pass for the output
            raise
    else:
        os.unlink(path)


def _sync_folder(folder: str) -> None:
    with suppress(OSError):  # some file systems cannot, and some folders cannot be read
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
