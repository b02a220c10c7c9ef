"""From a path to ranged reads and atomic writes."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from fastdoopy.errors import StorageError, UsageError
from fastdoopy.storage.base import Bytes, File, FileSystem, Pipe, Sink
from fastdoopy.storage.local import READ_WRITE, STANDARD_STREAM, LocalFileSystem, spool

__all__ = [
    "STANDARD_STREAM",
    "Bytes",
    "File",
    "Path",
    "Paths",
    "Pipe",
    "Sink",
    "create",
    "expand",
    "expand_one",
    "open_file",
    "open_input",
    "size",
    "spool",
]

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def file_system(path: str) -> FileSystem:
    return LocalFileSystem()


def open_input(path: str) -> File | Pipe:
    return file_system(path).open(path)


def open_file(path: str) -> File:
    """Open an input for ranged reads, even if that takes a temporary copy."""
    source = open_input(path)
    return source if isinstance(source, File) else spool(source, source.chunks(1 << 20))


def size(path: str) -> int | None:
    return file_system(path).size(path)


def expand(paths: Paths) -> list[str]:
    """The files that some paths and globs name. Each of them must name at least one."""
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not patterns:
        raise UsageError("no input was given")
    files = []
    for pattern in [os.fspath(each) for each in patterns]:
        matches = file_system(pattern).expand(pattern)
        if not matches:
            raise StorageError(f"{pattern}: no such file")
        files += matches
    return files


def expand_one(path: Path) -> str:
    files = expand(path)
    if len(files) > 1:
        raise UsageError(f"{os.fspath(path)} names {len(files)} files, where one is needed")
    return files[0]


def create(
    path: Path, *, force: bool, inputs: Sequence[str] = (), durable: bool = False
) -> AbstractContextManager[Sink]:
    """An output that appears whole or not at all, and is none of `inputs`.

    Nobody can read it who cannot read them.
    """
    path = os.fspath(path)
    system = file_system(path)
    existing = None if path == STANDARD_STREAM else system.identity(path)
    mode = READ_WRITE
    for source in inputs:
        if existing and file_system(source).identity(source) == existing:
            raise UsageError(f"{path}: the output would replace the input")
        mode &= file_system(source).mode(source)
    return system.create(path, replace=force, durable=durable, mode=mode)
