"""Makes outputs that appear whole or not at all."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress

from fastdoopy.errors import StorageError, UsageError
from fastdoopy.storage.base import Placement, Sink, exists_error, temporary_name
from fastdoopy.storage.local import READ_WRITE, STANDARD_STREAM
from fastdoopy.storage.systems import Path, as_text, file_system, root

SUCCESS = "_SUCCESS"
_COPY_SIZE = 4 << 20


def create(
    path: Path,
    *,
    force: bool,
    inputs: Sequence[str] = (),
    durable: bool = False,
    replication: int | None = None,
    block_size: int | None = None,
) -> AbstractContextManager[Sink]:
    """A file that is none of `inputs`, and that nobody can read who cannot read them."""
    path = as_text(path)
    check_output(path, force=force, inputs=inputs)
    mode = READ_WRITE
    for source in inputs:
        mode &= file_system(source).mode(source)
    return file_system(path).create(path, Placement(force, mode, durable, replication, block_size))


def check_output(path: str, *, force: bool, inputs: Sequence[str]) -> None:
    """Refuse now what `create` would refuse."""
    is_stdout = path in (STANDARD_STREAM, "/dev/stdout")
    _refuse_inputs(["/dev/stdout" if is_stdout else path], inputs)
    if not force and not is_stdout and file_system(path).identity(path):
        raise exists_error(path)


def check_distinct(*outputs: Path | None) -> None:
    paths = [as_text(output) for output in outputs if output is not None]
    if len({path if root(path) else os.path.realpath(path) for path in paths}) < len(paths):
        raise UsageError(f"{paths[-1]}: two outputs cannot have the same name")


def make_parent(path: str) -> None:
    path = as_text(path)
    file_system(path).make_folder(os.path.dirname(path.rstrip("/")))


@contextmanager
def scratch_folder(parent: str) -> Iterator[str]:
    """A hidden, private folder that is removed at the end."""
    system = file_system(parent)
    path = system.absolute(os.path.join(parent, temporary_name()))
    system.make_folder(parent)
    system.make_folder(path, 0o700)
    try:
        yield path
    finally:
        with suppress(OSError, StorageError):
            system.remove(path)


def copy(source: str, sink: Sink) -> None:
    with closing(file_system(source).open(source)) as file:
        for chunk in file.chunks(_COPY_SIZE):
            sink.write(chunk)


@contextmanager
def create_folder(
    path: Path, *, force: bool, inputs: Sequence[str] = (), holds: str = r"part-.*"
) -> Iterator[str]:
    """A folder to fill, which is marked with _SUCCESS and renamed to `path` at the end.

    `holds` is a pattern for the names of its files.
    """
    path = as_text(path).rstrip("/")
    if path == STANDARD_STREAM:
        raise UsageError("the output is a folder, so it cannot be standard output")
    system = file_system(path)
    _check_replaceable(path, force, inputs, holds)
    temporary, old = (os.path.join(os.path.dirname(path), temporary_name()) for _ in range(2))
    system.make_folder(temporary)
    try:
        yield temporary
        with create(os.path.join(temporary, SUCCESS), force=False):
            pass
        if replaces := _check_replaceable(path, force, inputs, holds):
            system.rename(path, old)
        system.rename(temporary, path)
    except BaseException:
        with suppress(OSError, StorageError):
            if system.exists(old):
                system.rename(old, path)
            system.remove(temporary)
        raise
    if replaces:
        system.remove(old)


def _check_replaceable(path: str, force: bool, inputs: Sequence[str], holds: str) -> bool:
    """Whether there is a folder to replace. Even `force` removes only what a job left."""
    system = file_system(path)
    if not system.exists(path):
        return False
    names = system.children(path)
    if not force and names != []:
        raise exists_error(path)
    if names is None or (names and SUCCESS not in names):
        raise StorageError(f"{path}: not replaced, since it is not the output folder of a job")
    children = [os.path.join(path, name) for name in names]
    _refuse_inputs(children, inputs)
    for name, child in zip(names, children, strict=True):
        if (
            not re.fullmatch(rf"\.?({holds}|{SUCCESS})(\.crc)?", name)
            or system.children(child) is not None
        ):
            raise StorageError(f"{path}: not replaced, since it holds {name}, which no job wrote")
    return True


def _refuse_inputs(paths: Sequence[str], inputs: Sequence[str]) -> None:
    for path in paths:
        existing = file_system(path).identity(path)
        if existing and any(file_system(each).identity(each) == existing for each in inputs):
            raise UsageError(f"{path}: the output would replace the input")
