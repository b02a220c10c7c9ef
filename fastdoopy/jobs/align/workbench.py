"""Runs a mapper's commands in a folder where every path is short, relative and plain.

Many mappers are scripts that would stumble over blanks or quotes in the user's own paths.
"""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from xxhash import xxh3_128

from fastdoopy import storage
from fastdoopy.errors import JobError
from fastdoopy.jobs.align.mappers import Command
from fastdoopy.runtime import processes

INDEX, REFERENCE = "index", "index/reference.fa"

Values = Mapping[str, str | tuple[str, ...]]
"""The placeholders of a command stand for these."""


def run_commands(
    commands: Sequence[Command],
    programs: Mapping[str, str],
    values: Values,
    folder: Path,
    last_stdout: Path | None = None,
) -> None:
    """Run commands one after another in `folder`, and raise JobError if one fails."""
    values = {"index": INDEX, "reference": REFERENCE, **values}
    for command in commands:
        stdout = folder / command.stdout if command.stdout else None
        try:
            processes.run(
                [programs[command.words[0]], *command.filled(values)[1:]],
                folder,
                timeout=math.inf,
                stdout=stdout or (last_stdout if command is commands[-1] else None),
            )
        except (processes.ProgramFailedError, processes.ProgramMissingError) as error:
            raise JobError(str(error)) from None


def key_of(*facts: object) -> str:
    """Return a name for whatever is made from these facts, and from no others."""
    return xxh3_128(repr(facts).encode()).hexdigest()


def file_key(path: str) -> str:
    """Return a checksum of a file's content."""
    digest = xxh3_128()
    with closing(storage.open_file(path)) as file:
        for chunk in file.chunks(4 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def argument_keys(arguments: Sequence[str]) -> list[str]:
    """Return the arguments, with a checksum in place of each that names a file."""
    return [
        file_key(word) if os.path.isabs(word) and os.path.isfile(word) else word
        for word in arguments
    ]
