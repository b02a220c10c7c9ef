"""Carries out one order in a process of its own, and tells the server how it is going.

It ends when its connection closes, whether the server has closed that or has died.
"""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, NoReturn

import fastdoopy
from fastdoopy.errors import FastdoopyError, describe
from fastdoopy.web.execution import processes
from fastdoopy.web.execution.orders import Order

NICENESS = 10  # so that pages answer while jobs take every core
REPORT_INTERVAL = 0.2  # seconds


class Advance(NamedTuple):
    """The worker has done this much of a step, if that is known."""

    step: str
    fraction: float | None


class Note(NamedTuple):
    """The job has logged this."""

    level: str
    text: str


class Result(NamedTuple):
    """The order is done, or else has failed with an `error`."""

    fields: dict[str, Any]
    error: str | None = None


class _Reporter(logging.Handler):
    """A reporter sends messages to the server from any thread, the job's log among them."""

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection, self._sending = connection, threading.Lock()

    def send(self, message: Advance | Note | Result) -> None:
        with self._sending, suppress(OSError):  # the server has gone, and this process is ending
            self._connection.send(message)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.send(Note("warning", record.getMessage()))
        elif not record.name.startswith("fastdoopy.engines"):  # such as Hadoop's counters
            self.send(Note("info", record.getMessage()))

    def step(self, name: str) -> Callable[[int, int | None], None]:
        """Announce a step, and return a callback that counts its passes over the input."""
        passes, last_done, due = 1, 0, 0.0

        def progress(done: int, total: int | None) -> None:
            nonlocal passes, last_done, due
            passes, last_done = passes + (done < last_done), done
            is_through = not total or done >= total  # what follows the input has no measure
            if is_through or time.monotonic() >= due:
                due = time.monotonic() + REPORT_INTERVAL
                step = name if passes == 1 else f"{name}, pass {passes}"
                self.send(Advance(step, done / total if total and not is_through else None))

        self.send(Advance(name, None))
        return progress


def main(descriptor: int) -> None:
    """Read an order from a connection, carry it out, and send back the result."""
    os.nice(NICENESS)
    connection = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    order: Order = connection.recv()
    signal.signal(signal.SIGTERM, _unwind)
    threading.Thread(target=_end_with, args=(connection, order), daemon=True).start()
    reporter, log = _Reporter(connection), logging.getLogger("fastdoopy")
    log.addHandler(reporter)
    log.setLevel(logging.INFO)
    os.chdir(order.folder)
    try:
        with fastdoopy.using_s3_keys(order.cluster_keys):
            result = Result(order.carry_out(reporter.step))
    except (FastdoopyError, OSError, MemoryError) as error:
        result = Result({}, describe(error))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    reporter.send(result)


def _unwind(*_: object) -> NoReturn:
    """Exit by an exception, which ends mappers and cluster jobs and removes temporary files."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(128 + signal.SIGTERM)


def _end_with(connection: Connection, order: Order) -> None:
    connection.poll(None)  # the server sends nothing more, so this waits for the end
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(processes.grace_period(order))
    processes.kill_marked(os.environ[processes.MARK])
    os.killpg(0, signal.SIGKILL)
