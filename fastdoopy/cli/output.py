"""Messages and progress bars, which go to standard error."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from fastdoopy.runtime.progress import Progress

PATIENCE = 0.5  # seconds; a quicker command shows no bar, and does not pay to import one


def printable(text: str) -> str:
    """Names from files and users, made harmless for a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


def complain(problem: BaseException | str) -> None:
    if isinstance(problem, OSError) and problem.strerror:
        problem = f"{problem.filename or 'standard output'}: {problem.strerror}"
    elif isinstance(problem, MemoryError):
        problem = "out of memory"
    tell(f"fastdoopy: {problem}")


@contextmanager
def progress_bar(description: str, quiet: bool) -> Iterator[Progress | None]:
    if quiet or not sys.stderr.isatty():
        yield None
        return
    due, lock = time.monotonic() + PATIENCE, threading.Lock()
    show: Progress | None = None

    def update(done: int, total: int | None) -> None:
        nonlocal show
        with lock:
            if show is None and time.monotonic() >= due:
                show = stack.enter_context(_rich_bar(description))
            if show:
                show(done, total)

    with ExitStack() as stack:
        yield update


@contextmanager
def _rich_bar(description: str) -> Iterator[Progress]:
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(binary_units=True),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
