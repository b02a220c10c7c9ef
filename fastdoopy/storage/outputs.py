"""Makes outputs that appear whole or not at all."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from fastdoopy.errors import StorageError, UsageError, describe
from fastdoopy.storage.access import Access
from fastdoopy.storage.base import (
    COPY_SIZE,
    Placement,
    Status,
    Writable,
    exists_error,
    temporary_name,
)
from fastdoopy.storage.inputs import is_folder, open_input, status, unchanged
from fastdoopy.storage.local import STANDARD_OUTPUT, STANDARD_STREAM
from fastdoopy.storage.systems import Path, as_text, file_system, root

SUCCESS = "_SUCCESS"
PARTS = r"part-.*"
TEXT_GROWTH = 8  # from compressed reads to their text

log = logging.getLogger(__name__)


@contextmanager
def create(
    path: Path,
    *,
    force: bool,
    inputs: Sequence[str] = (),
    durable: bool = False,
    replication: int | None = None,
    block_size: int | None = None,
    growth: int = TEXT_GROWTH,
) -> Iterator[Writable]:
    """Write a file that gets its name only when the `with` block succeeds.

    Args:
        path: A file, a named pipe, a device, or "-" for standard output.
        force: Replace a file of that name.
        inputs: What it is made from. Nobody can read it who cannot read these.
        durable: Wait until it is on disk before naming it.
        replication: On HDFS, how many copies to keep.
        block_size: On HDFS, the size of its blocks.
        growth: How many times the size of the inputs it may have, which a store plans for.

    Raises:
        UsageError: `path` is one of the inputs.
        StorageError: The name is taken, at the start or at the end, or an input has changed.
    """
    path = as_text(path)
    placement = place(path, force=force, inputs=inputs, growth=growth)
    placement = placement._replace(durable=durable, replication=replication, block_size=block_size)
    with file_system(path).create(path, placement) as out, unchanged(inputs):
        yield out


def place(path: str, *, force: bool, inputs: Sequence[str], growth: int = TEXT_GROWTH) -> Placement:
    """Return how `create` would make a file, or refuse as it would."""
    check_output(path, force=force, inputs=inputs)
    found = [each for each in map(status, inputs) if each]
    access = _common_access(found if path in STANDARD_OUTPUT else [*found, status(path)])
    expected_size = growth * sum(each.size for each in found)
    return Placement(force, access, durable=False, expected_size=expected_size)


def check_output(path: str, *, force: bool, inputs: Sequence[str]) -> None:
    """Refuse now what `create` would refuse."""
    if path in STANDARD_OUTPUT:
        _refuse_inputs(["/dev/stdout"], inputs)
    elif _file_identity(path):
        _refuse_inputs([path], inputs)
        if not force:
            raise exists_error(path)


def check_output_folder(path: str, *, force: bool, inputs: Sequence[str]) -> None:
    """Refuse now what `create_folder` would refuse for a folder of parts."""
    _check_replaceable(path.rstrip("/"), force, inputs, PARTS)


def check_distinct(*outputs: Path | None) -> None:
    """Raise UsageError if two of the outputs are one."""
    paths = [as_text(output) for output in outputs if output is not None]
    if len({file_system(path).real(path) for path in paths}) < len(paths):
        raise UsageError(f"{paths[-1]}: two outputs cannot have the same name")


def make_parent(path: str) -> None:
    """Make the folder that `path` will lie in, if need be."""
    path = as_text(path)
    file_system(path).make_folder(os.path.dirname(path.rstrip("/")))


def copy(source: str, out: Writable) -> None:
    """Write all the stored bytes of `source` to `out`."""
    with closing(open_input(source)) as file:
        for chunk in file.chunks(COPY_SIZE):
            out.write(chunk)


@contextmanager
def scratch_folder(parent: str) -> Iterator[str]:
    """Make a hidden, private folder in `parent`, and remove it at the end."""
    system = file_system(parent)
    path = system.absolute(os.path.join(parent, temporary_name()))
    system.make_folder(parent)
    system.make_folder(path, 0o700)
    try:
        yield path
    finally:
        discard(path)


@contextmanager
def create_folder(
    path: Path, *, force: bool, inputs: Sequence[str] = (), holds: str = PARTS
) -> Iterator[str]:
    """Yield a folder to fill, which is marked with _SUCCESS and renamed to `path` at the end.

    `force`, `inputs` and the errors are those of `create`. `holds` is a pattern for the names of
    the files: even `force` replaces only a folder that holds nothing else. If a folder that is
    full cannot be given its name, it is kept, and the error says where.
    """
    path = as_text(path).rstrip("/")
    if path == STANDARD_STREAM:
        raise UsageError("the output is a folder, so it cannot be standard output")
    system = file_system(path)
    _check_replaceable(path, force, inputs, holds)
    target = system.real(path)
    temporary, old = (os.path.join(os.path.dirname(target), temporary_name()) for _ in range(2))
    is_filled = False
    try:
        _make_folder_with(temporary, _common_access(map(status, [*inputs, path])).for_folder())
        with unchanged(inputs):
            yield temporary
        is_filled = True
        with create(os.path.join(temporary, SUCCESS), force=False):
            pass
        if _check_replaceable(path, force, inputs, holds):
            system.rename(target, old)
        system.rename(temporary, path)
    except BaseException as error:
        if not is_filled:
            discard(temporary)
        _put_back(old, path)
        if is_filled and isinstance(error, OSError | StorageError):
            kept = f"the finished files that are not in {path} are kept in {temporary}"
            raise StorageError(f"{describe(error)}; {kept}") from None
        raise
    discard(old)


@contextmanager
def create_only_part(
    path: Path, suffix: str, *, force: bool, inputs: Sequence[str], durable: bool = False
) -> Iterator[Writable]:
    """Write a folder that has one part, whose name ends in `suffix`. The rest is as in `create`."""
    with (
        create_folder(path, force=force, inputs=inputs) as folder,
        create(
            f"{folder}/{part_name(0, suffix)}", force=False, inputs=inputs, durable=durable
        ) as out,
    ):
        yield out


def names_a_folder(path: Path) -> bool:
    """Tell whether an output is meant to be a folder of parts: it ends in a slash, or is one."""
    path = as_text(path)
    return path.endswith("/") or (path not in STANDARD_OUTPUT and is_folder(path))


def part_name(number: int, suffix: str) -> str:
    """Return the name of a file in a folder of parts, which sorts in the order of the numbers."""
    return f"part-{number:05}{suffix}"


def _put_back(old: str, path: str) -> None:
    """Give a folder that was moved aside its name again, or else tell the user where it is."""
    system = file_system(path)
    with suppress(OSError, StorageError):
        if system.exists(old):
            try:
                system.rename(old, path)
            except (OSError, StorageError):
                log.warning("%s: the files that it had before are kept in %s", path, old)


def _common_access(files: Iterable[Status | None]) -> Access:
    """Return what all the existing ones of `files` allow."""
    access = Access()
    for found in filter(None, files):
        access = access.within(found.access)
    return access


def _make_folder_with(path: str, access: Access) -> None:
    system = file_system(path)
    system.make_folder(path, access.mode)
    made = status(path)  # only now is its group known
    if made and access.mode_in(made.access.group) != access.mode:
        system.remove(path)
        system.make_folder(path, access.mode_in(None))


def discard(path: str) -> None:
    """Remove a temporary file or folder, if that can be done."""
    with suppress(OSError, StorageError):
        file_system(path).remove(path)


def _check_replaceable(path: str, force: bool, inputs: Sequence[str], holds: str) -> bool:
    """Say whether an earlier job's folder is in the way. Raise if anything else is."""
    if path == root(path):  # nothing can be made beside it, and then be given its name
        raise UsageError(f"{path}/: the output cannot be a whole file system; name a folder in it")
    system = file_system(path)
    found = system.status(path)
    entries = system.entries(path) if found and found.kind == "folder" else None
    if not found or entries == {}:
        return False
    if not force:
        raise exists_error(path)
    if entries is None or SUCCESS not in entries:
        raise StorageError(f"{path}: not replaced, since it is not the output folder of a job")
    _refuse_inputs([os.path.join(path, name) for name in entries], inputs)
    for name, entry in entries.items():
        is_folder = entry is not None and entry.kind == "folder"
        if is_folder or not re.fullmatch(rf"\.?({holds}|{SUCCESS})(\.crc)?", name):
            raise StorageError(f"{path}: not replaced, since it holds {name}, which no job wrote")
    return True


def _refuse_inputs(paths: Sequence[str], inputs: Sequence[str]) -> None:
    identities = set(map(_file_identity, inputs)) - {None}
    for path in paths:
        if _file_identity(path) in identities:
            raise UsageError(f"{path}: the output would replace the input")


def _file_identity(path: str) -> object:
    found = status(path)
    return found.identity if found and found.kind == "file" else None
