"""Lets tasks write an output, so that its bytes need not pass through the submitter."""

import functools
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fastdoopy import storage
from fastdoopy.config.units import format_size
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage.joining import Joiner, PartFolder, is_stream, join, joining
from fastdoopy.storage.outputs import TEXT_GROWTH, place

if TYPE_CHECKING:
    from fastdoopy.engines.base import Engine

OWN_PARTS = 2  # a header, and what ends the file
MOST_NUMBERED = 99_999  # parts in a folder, whose names then sort in their order
MOVES_AT_ONCE = 16  # on a remote store, where a move takes round trips, and on S3 a copy

log = logging.getLogger(__name__)


@contextmanager
def joined_output(
    engine: "Engine",
    path: str,
    *,
    force: bool,
    inputs: Sequence[str],
    durable: bool = False,
    growth: int = TEXT_GROWTH,
) -> Iterator[Joiner]:
    """Yield the joiner of a file, which appears when the block succeeds.

    Tasks write part files with the joiner's `folder.create()`, and return their `part` for its
    `add`. The other arguments and the errors are those of `storage.create`.
    """
    with (
        part_folder(engine, path, force, inputs, durable, growth) as folder,
        engine.running(),  # only now, as Spark asks for tokens of the clusters that we have used
        joining(folder, path, functools.partial(engine.call, "Join")) as joiner,
        storage.unchanged(inputs),
    ):
        _warn_of_size(path, folder.placement.expected_size)
        yield joiner


def _warn_of_size(path: str, expected_size: int) -> None:
    """Only the job can tell the real size, so the user decides whether to let it run."""
    largest = storage.file_system(path).limits(os.path.dirname(path)).largest_file
    if expected_size > largest:
        log.warning(
            "%s: a file there can have %s, and the job fails at its end if it makes more; "
            "end the name with / for a folder of parts, which has no limit",
            path,
            format_size(largest),
        )


class NumberedParts:
    """Numbered parts are the files of an output folder, each of which is whole in itself."""

    def __init__(self, folder: PartFolder, suffix: str) -> None:
        self.folder, self._suffix = folder, suffix
        self.count = 0
        self.files: dict[str, storage.PartFile] = {}
        """These are the files that have been added, by the names that they are to have."""

    def add(self, part: storage.PartFile, **side_files: storage.PartFile) -> None:
        """Give the next name to a file that a task has written to `folder`.

        Each of the `side_files`, such as an index, gets that name and its keyword as an extension.
        """
        name = storage.part_name(self.count, self._suffix)
        self.files[name] = part
        self.files |= {f"{name}.{extension}": file for extension, file in side_files.items()}
        self.count += 1


@contextmanager
def folder_output(
    engine: "Engine",
    path: str,
    suffix: str,
    *,
    force: bool,
    inputs: Sequence[str],
    durable: bool = False,
) -> Iterator[NumberedParts]:
    """Yield the parts of a folder, which appears when the block succeeds.

    Tasks write files with the parts' `folder.create()`, and return their `part` for its `add`.
    Their names end in `suffix`. The other arguments and the errors are those of `storage.create`.
    """
    with storage.create_folder(path, force=force, inputs=inputs) as target:
        first = f"{target}/{storage.part_name(0, suffix)}"
        with engine.running(), part_folder(engine, first, False, inputs, durable) as folder:
            yield (parts := NumberedParts(folder, suffix))
            run = functools.partial(engine.call, "Join")

            def move(name: str) -> None:
                file = parts.files[name]
                join([file] if file.size else [], folder, f"{target}/{name}", run)

            list(ordered_map(move, parts.files, MOVES_AT_ONCE if storage.root(target) else 1))


def most_parts(path: str) -> int:
    """Return how many tasks may each write a part of a file, if none is to be copied again."""
    return storage.file_system(path).limits(os.path.dirname(path)).most_parts - OWN_PARTS


def folder_beside(engine: "Engine", path: str) -> str | None:
    """Return the folder that an output will lie in, if tasks can write there."""
    if is_stream(path) or not engine.sees(path):
        return None
    system = storage.file_system(path)
    return os.path.dirname(system.absolute(system.real(path)))


@contextmanager
def part_folder(
    engine: "Engine",
    path: str,
    force: bool,
    inputs: Sequence[str],
    durable: bool,
    growth: int = TEXT_GROWTH,
) -> Iterator[PartFolder]:
    """Make a hidden folder for parts: beside the output, or else wherever tasks can write."""
    placement = place(path, force=force, inputs=inputs, growth=growth)._replace(durable=durable)
    with engine.reading(inputs), engine.shared_folder(folder_beside(engine, path)) as folder:
        yield PartFolder(folder, placement)
