"""Runs a mapper's commands in a folder where every path is short, relative and plain.

Many mappers are scripts that would stumble over blanks or quotes in the user's own paths.
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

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
