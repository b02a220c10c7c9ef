"""Looks up and opens paths, on whichever file system they are."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from fastdoopy.errors import StorageError, UsageError
from fastdoopy.storage.base import File, Pipe, Status, changed_error
from fastdoopy.storage.descriptors import spool
from fastdoopy.storage.local import STANDARD_STREAM
from fastdoopy.storage.systems import Path, as_text, file_system, root

Paths = Path | Iterable[Path]

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_DEEPEST = 32
_SIDE_FILES = (".fai", ".gzi", ".md5")


def open_input(path: str) -> File | Pipe:
    """Open a file, or a pipe if that is what `path` names."""
    return file_system(path).open(path)


def open_inputs(paths: Sequence[str]) -> list[File | Pipe]:
    """Open inputs that will be read in step. Pipes among them may have one writer."""
    pipes = [path for path in paths if not root(path) and is_pipe(path)]
    grouped: dict[str, Pipe] = {}
    if len(pipes) > 1:
        from fastdoopy.storage.pipe_reading import read_in_step

        if len({found.identity for found in map(status, pipes) if found}) < len(pipes):
            raise UsageError(f"{pipes[-1]}: a pipe can be read only once")
        grouped = dict(zip(pipes, read_in_step(pipes), strict=True))
    with ExitStack() as on_failure:
        for pipe in grouped.values():
            on_failure.callback(pipe.close)
        sources = [
            grouped.get(path) or on_failure.enter_context(closing(open_input(path)))
            for path in paths
        ]
        on_failure.pop_all()
        return sources


def open_file(path: str) -> File:
    """Open an input for ranged reads, even if that takes a temporary copy."""
    source = open_input(path)
    return source if isinstance(source, File) else spool(source, source.chunks(1 << 20))


def read_whole(path: str) -> memoryview:
    """Return all the bytes of a file or a pipe."""
    with closing(open_file(path)) as file:
        return file.read(0, file.size)


@contextmanager
def unchanged(paths: Iterable[str]) -> Iterator[None]:
    """Raise StorageError at the end of the block if one of the files was written or replaced.

    An open file watches itself. This is for work that opens a file many times, as splits do.
    """

    def version(path: str) -> object:
        found = status(path)
        return found and (found.identity, found.size, found.modified)

    before = [(path, absolute(path), version(path)) for path in paths]
    yield
    for name, path, expected in before:
        if expected and version(path) not in (expected, None):
            raise changed_error(name)


def status(path: str) -> Status | None:
    """Describe what `path` leads to, or return None if there is nothing."""
    return file_system(path).status(path)


def absolute(path: str) -> str:
    """Return a name for `path` that does not depend on the working folder."""
    return file_system(path).absolute(path)


def exists(path: str) -> bool:
    """Say whether anything has this path."""
    return file_system(path).exists(path)


def is_folder(path: str) -> bool:
    """Say whether `path` is a folder, or is written as one."""
    if path.endswith("/"):
        return True
    found = status(as_text(path))
    return found is not None and found.kind == "folder"


def matches(pattern: str) -> bool:
    """Say whether a path exists, or a glob matches anything."""
    return exists(pattern) or bool(file_system(pattern).glob(pattern))


def is_pipe(path: str) -> bool:
    """Say whether `path` can be read only once, as "-" can even when it comes from a file."""
    if path == STANDARD_STREAM:
        return True
    found = status(path)
    return found is not None and found.kind == "pipe"


def size(path: str) -> int | None:
    """Return the size of a file, or None for anything else, such as a pipe."""
    found = status(path)
    return found.size if found and found.kind == "file" else None


def block_size(path: str) -> int | None:
    """Return the size of the blocks in which HDFS keeps a file, or None elsewhere."""
    found = status(path)
    return found.block_size if found else None


def as_texts(paths: Paths) -> list[str]:
    """Return one path or several as a list of strings. Raises UsageError if there is none."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise UsageError("no input was given")
    return [as_text(path) for path in given]


def choices(pattern: str) -> list[str]:
    """Spell out a choice such as `reads_{1,2}.fq`, unless a file has that very name."""
    choice = _CHOICE.search(pattern)
    if not choice or exists(pattern):
        return [pattern]
    before, after = pattern[: choice.start()], pattern[choice.end() :]
    return [path for each in choice[1].split(",") for path in choices(before + each + after)]


def resolve(pattern: str) -> list[str]:
    """Return the files and folders that a path, a choice or a glob names, which must be some."""
    paths = []
    for choice in choices(pattern):
        found = [choice] if exists(choice) else sorted(set(file_system(choice).glob(choice)))
        if not found:
            raise StorageError(f"{choice}: no such file")
        paths += found
    return paths


def expand_one(path: Path) -> str:
    """Return the one file that a path, a glob or a folder names, leaving aside side files.

    Raises:
        StorageError: There is no such file.
        UsageError: There are several.
    """
    pattern = as_text(path)
    found = resolve(pattern)
    found = [each for each in found if not each.endswith(_SIDE_FILES)] or found
    files = list(dict.fromkeys(file for each in found for file in _files_within(each, _DEEPEST)))
    if not files:
        raise StorageError(f"{pattern}: holds no input")
    if len(files) > 1:
        raise UsageError(f"one input is needed, but there are {len(files)}: {files[0]}, {files[1]}")
    return files[0]


def _files_within(path: str, depth: int) -> Iterator[str]:
    """Yield a file itself, or a folder's files but for hidden files and side files."""
    if not is_folder(path):
        yield path
        return
    if depth == 0:
        raise StorageError(f"{path}: folders are nested more than {_DEEPEST} deep")
    for name in sorted(file_system(path).children(path) or []):
        if not name.startswith((".", "_")) and not name.endswith(_SIDE_FILES):
            yield from _files_within(os.path.join(path, name), depth - 1)
