"""Runs a mapper's commands in a folder where every path is short, relative and plain.

Many mappers are scripts that would stumble over blanks or quotes in the user's own paths.
"""

import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from xxhash import xxh3_128

from fastdoopy import storage
from fastdoopy.errors import JobError
from fastdoopy.jobs.align.mappers import Command
from fastdoopy.runtime import processes

INDEX, REFERENCE = "index", "index/reference.fa"
FINE_TICK, COARSE_TICK = 0.02, 2.0  # seconds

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


def version_key(path: str) -> str:
    """Return a name that changes whenever a file does, without reading it. A pipe's is random."""
    status = storage.status(path)
    if status is None or storage.is_pipe(path):
        return os.urandom(16).hex()
    version = [storage.file_system(path).real(path), status.size, status.modified]
    if not storage.root(path):
        changed = os.stat(path).st_ctime_ns  # which, unlike the time of modification, cannot be set
        version.append(changed)
        # Until the file system's clock has ticked, the file could change again and keep its times.
        tick = FINE_TICK if changed % 10**9 else COARSE_TICK
        time.sleep(min(tick, max(0, changed / 1e9 + tick - time.time())))
    return key_of(version)


def argument_keys(arguments: Sequence[str]) -> list[str]:
    """Return the arguments, with a checksum in place of each that names a file."""
    return [
        file_key(word) if os.path.isabs(word) and os.path.isfile(word) else word
        for word in arguments
    ]
