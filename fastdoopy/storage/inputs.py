"""Finds and opens inputs."""

import os
import re
from collections.abc import Iterable
from contextlib import closing

from fastdoopy.errors import StorageError, UsageError
from fastdoopy.storage.base import File, Pipe
from fastdoopy.storage.local import STANDARD_STREAM, spool
from fastdoopy.storage.systems import Path, as_text, file_system

Paths = Path | Iterable[Path]

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_DEEPEST = 32
_SIDE_FILES = (".fai", ".gzi", ".md5")


def open_input(path: str) -> File | Pipe:
    return file_system(path).open(path)


def open_file(path: str) -> File:
    """Open an input for ranged reads, even if that takes a temporary copy."""
    source = open_input(path)
    return source if isinstance(source, File) else spool(source, source.chunks(1 << 20))


def read_whole(path: str) -> memoryview:
    with closing(open_file(path)) as file:
        return file.read(0, file.size)


def absolute(path: str) -> str:
    return file_system(path).absolute(path)


def exists(path: str) -> bool:
    return file_system(path).exists(path)


def is_folder(path: str) -> bool:
    """Whether it is one, or is written as one."""
    return path.endswith("/") or file_system(as_text(path)).children(as_text(path)) is not None


def matches(pattern: str) -> bool:
    """Whether a path exists, or a glob matches anything."""
    return exists(pattern) or bool(file_system(pattern).glob(pattern))


def is_pipe(path: str) -> bool:
    """Whether it can be read only once, as "-" can even when it is redirected from a file."""
    return path == STANDARD_STREAM or size(path) is None


def size(path: str) -> int | None:
    """None for a pipe."""
    return file_system(path).size(path)


def block_size(path: str) -> int | None:
    return file_system(path).block_size(path)


def expand(paths: Paths) -> list[str]:
    """The files that some paths, folders and globs name. Each must name at least one."""
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not patterns:
        raise UsageError("no input was given")
    return [file for pattern in patterns for file in _files(as_text(pattern))]


def expand_one(path: Paths) -> str:
    files = expand(path)
    if len(files) > 1:
        raise UsageError(f"one input is needed, but there are {len(files)}: {files[0]}, {files[1]}")
    return files[0]


def contents(folder: str) -> list[str]:
    """What a folder holds, but for hidden files and side files."""
    return _data(folder, file_system(folder).children(folder) or [])


def _data(folder: str, names: list[str]) -> list[str]:
    return [
        os.path.join(folder, name)
        for name in sorted(names)
        if not name.startswith((".", "_")) and not name.endswith(_SIDE_FILES)
    ]


def _files(pattern: str) -> list[str]:
    if not (files := [file for match in resolve(pattern) for file in _within(match, _DEEPEST)]):
        raise StorageError(f"{pattern}: holds no input")
    return list(dict.fromkeys(files))


def resolve(pattern: str) -> list[str]:
    """The files and folders that a path or a glob names."""
    system = file_system(pattern)
    if system.exists(pattern):
        return [pattern]
    if choice := _CHOICE.search(pattern):
        before, after = pattern[: choice.start()], pattern[choice.end() :]
        return [match for each in choice[1].split(",") for match in resolve(before + each + after)]
    if not (found := sorted(set(system.glob(pattern)))):
        raise StorageError(f"{pattern}: no such file")
    return [path for path in found if not path.endswith(_SIDE_FILES)] or found


def _within(path: str, depth: int) -> list[str]:
    if (names := file_system(path).children(path)) is None:
        return [path]
    if depth == 0:
        raise StorageError(f"{path}: folders are nested more than {_DEEPEST} deep")
    return [file for each in _data(path, names) for file in _within(each, depth - 1)]
