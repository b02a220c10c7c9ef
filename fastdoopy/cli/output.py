"""Shows log messages and progress bars, on standard error."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fastdoopy.commands._display import printable
from fastdoopy.errors import without_secrets
from fastdoopy.runtime.progress import Progress

BAR_DELAY = 0.5  # seconds; a quicker command shows no bar, and does not pay to import one


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "fastdoopy: " if record.levelno >= logging.ERROR else ""
        lines = [prefix + record.getMessage()]
        if record.exc_info:
            lines += logging.Formatter().formatException(record.exc_info).splitlines()
        print(*(printable(without_secrets(line)) for line in lines), sep="\n", file=sys.stderr)


@contextmanager
def showing_log() -> Iterator[None]:
    """Show the package's messages from the level INFO, until `set_verbosity` changes that."""
    log, handler = logging.getLogger("fastdoopy"), _Terminal()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def set_verbosity(quiet: bool, verbose: bool) -> None:
    """Show only warnings and errors, or else also what is going on."""
    if quiet or verbose:
        logging.getLogger("fastdoopy").setLevel(logging.DEBUG if verbose else logging.WARNING)


@contextmanager
def progress_bar(description: str, quiet: bool) -> Iterator[Progress | None]:
    """Give a callback that draws a bar, if there is a terminal to draw it on."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    due, lock = time.monotonic() + BAR_DELAY, threading.Lock()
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
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(printable(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
