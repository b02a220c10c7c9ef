"""Runs external programs: without a shell, in a private folder and within a time limit."""

import atexit
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from fastdoopy.runtime.parallel import abandonment_check

QUOTED_BYTES = 300
_WATCH_INTERVAL = 0.1  # seconds

_running: set[int] = set()


class ProgramMissingError(Exception):
    """A program could not be started."""


class ProgramFailedError(Exception):
    """A program started, and did not succeed."""


@contextmanager
def private_folder() -> Iterator[Path]:
    """Make a folder in $TMPDIR that only this user can enter, and remove it at the end."""
    with tempfile.TemporaryDirectory(prefix="fastdoopy-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def resolve(command: Sequence[str]) -> list[str]:
    """Return the command with absolute paths for its program and for any file that it names.

    Raises ProgramMissingError if the program is not found.
    """
    program = shutil.which(os.path.expanduser(command[0]))
    if program is None:
        raise ProgramMissingError(f"the program {command[0]!r} was not found")
    return [os.path.abspath(program), *with_absolute_paths(command[1:])]


def with_absolute_paths(arguments: Sequence[str]) -> tuple[str, ...]:
    """Return arguments that still name the same files when a program runs in another folder."""
    return tuple(
        os.path.abspath(word) if ("." in word or "/" in word) and os.path.isfile(word) else word
        for word in arguments
    )


def run(
    command: Sequence[str],
    folder: Path,
    *,
    timeout: float,
    stdin: Path | None = None,
    stdout: Path | None = None,
) -> None:
    """Run a resolved command in `folder`. It is stopped after `timeout` seconds.

    Raises ProgramMissingError if it cannot start, and ProgramFailedError, which quotes its exit
    status and standard error, if it does not succeed.
    """
    name = os.path.basename(command[0])
    with ExitStack() as stack:
        # Files, unlike pipes, never fill up and stall the program.
        messages = stack.enter_context(tempfile.TemporaryFile(dir=folder))
        source = stack.enter_context(stdin.open("rb")) if stdin else subprocess.DEVNULL
        target = stack.enter_context(stdout.open("wb")) if stdout else messages
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | {"TMPDIR": str(folder)},
                stdin=source,
                stdout=target,
                stderr=messages,
                start_new_session=True,
            )
        except OSError as error:
            raise ProgramMissingError(f"{command[0]} cannot be run: {error.strerror}") from None
        timed_out = _wait(process, timeout)
        if process.returncode == 0:
            return
        said = _excerpt(messages).replace(f"{folder}/", "")
    if timed_out:
        outcome = f"was stopped after its time limit of {timeout:g} s"
    else:
        outcome = describe_exit(process.returncode)
    failure = ProgramMissingError if process.returncode in (126, 127) else ProgramFailedError
    raise failure(f"{name} {outcome}: {said}" if said else f"{name} {outcome}")


def describe_exit(status: int) -> str:
    """Word how a process ended, given its return code, to follow its name in a message."""
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def _excerpt(messages: IO[bytes]) -> str:
    """Return the start and end of the messages on one line, since the error may be at either."""
    size = messages.seek(0, os.SEEK_END)
    messages.seek(0)
    text = messages.read(2 * QUOTED_BYTES)
    if size > len(text):
        messages.seek(size - QUOTED_BYTES)
        text = text[:QUOTED_BYTES] + b" ... " + messages.read(QUOTED_BYTES)
    return " ".join(text.decode(errors="replace").split())


def _wait(process: subprocess.Popen[bytes], timeout: float) -> bool:
    """Wait for the process, end whatever it left running, and say whether time ran out."""
    deadline, is_abandoned, ended = (
        time.monotonic() + timeout,
        abandonment_check(),
        threading.Event(),
    )

    def watch() -> None:
        while not ended.wait(_WATCH_INTERVAL):
            if is_abandoned() or time.monotonic() > deadline:
                _kill(process.pid)

    _running.add(process.pid)
    try:
        threading.Thread(target=watch, daemon=True).start()
        process.wait()
    finally:
        ended.set()
        _kill(process.pid)
        process.wait()
        _running.discard(process.pid)
    return time.monotonic() > deadline


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


@atexit.register
def _kill_all() -> None:
    for group in list(_running):
        _kill(group)
