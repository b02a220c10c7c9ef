"""Makes outputs that appear whole or not at all."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from fastdoopy.errors import StorageError, UsageError
from fastdoopy.storage.base import Sink, exists_error, temporary_name
from fastdoopy.storage.inputs import Path
from fastdoopy.storage.local import READ_WRITE, STANDARD_STREAM
from fastdoopy.storage.systems import file_system

SUCCESS = "_SUCCESS"


def create(
    path: Path, *, force: bool, inputs: Sequence[str] = (), durable: bool = False
) -> AbstractContextManager[Sink]:
    """A file that is none of `inputs`, and that nobody can read who cannot read them."""
    path = os.fspath(path)
    if path != STANDARD_STREAM:
        _refuse_inputs([path], inputs)
    mode = READ_WRITE
    for source in inputs:
        mode &= file_system(source).mode(source)
    return file_system(path).create(path, replace=force, durable=durable, mode=mode)


def make_parent(path: str) -> None:
    file_system(path).make_folder(os.path.dirname(path.rstrip("/")))


@contextmanager
def create_folder(path: Path, *, force: bool, inputs: Sequence[str] = ()) -> Iterator[str]:
    """A folder to fill, which is marked with _SUCCESS and renamed to `path` at the end."""
    path = os.fspath(path).rstrip("/")
    system = file_system(path)
    _check_replaceable(path, force, inputs)
    temporary, old = (os.path.join(os.path.dirname(path), temporary_name()) for _ in range(2))
    system.make_folder(temporary)
    try:
        yield temporary
        with create(os.path.join(temporary, SUCCESS), force=False):
            pass
        if replaces := _check_replaceable(path, force, inputs):
            system.rename(path, old)
        system.rename(temporary, path)
    except BaseException:
        with suppress(OSError, StorageError):
            if system.exists(old):
                system.rename(old, path)
            system.remove_folder(temporary)
        raise
    if replaces:
        system.remove_folder(old)


def _check_replaceable(path: str, force: bool, inputs: Sequence[str]) -> bool:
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
            not name.lstrip(".").startswith(("part-", SUCCESS))
            or system.children(child) is not None
        ):
            raise StorageError(f"{path}: not replaced, since it holds {name}, which no job wrote")
    return True


def _refuse_inputs(paths: Sequence[str], inputs: Sequence[str]) -> None:
    for path in paths:
        existing = file_system(path).identity(path)
        if existing and any(file_system(each).identity(each) == existing for each in inputs):
            raise UsageError(f"{path}: the output would replace the input")
