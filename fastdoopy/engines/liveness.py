"""Has a watchdog tell a task that has hung from one that is slow.

A task is alive while it or its programs use the processor or a disk, or while it takes steps: a
batch read, a result given, or an answer from a remote store.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import IO, NoReturn, TypeVar

from fastdoopy import runtime
from fastdoopy.config.values import DIGITS
from fastdoopy.engines.failures import TaskError
from fastdoopy.errors import JobError, UsageError
from fastdoopy.runtime.progress import ACTIVITY

Item = TypeVar("Item")

TIMEOUT_KEY = "mapreduce.task.timeout"
_DEFAULT_TIMEOUT = "600000"  # milliseconds, as in Hadoop
_HANG_SIGNAL = signal.SIGUSR1  # which the watchdog sends
_WATCHDOG = os.path.join(runtime.__path__[0], "watchdog.py")
_STATE_INTERVAL = 0.2  # seconds
# A task that ends within a second never pays for starting another Python.
_AFTER_A_SECOND = ["/bin/sh", "-c", 'sleep 1; exec "$@"', "watchdog"]


class _Hang(BaseException):
    """This is raised where a task has hung. As it is no Exception, a job will not catch it."""


def timeout_of(conf: Mapping[str, str]) -> float:
    """Return the seconds that some Hadoop keys let a task be idle for, where 0 is for ever."""
    value = str(conf.get(TIMEOUT_KEY, _DEFAULT_TIMEOUT)).strip()
    if not re.fullmatch(DIGITS, value):
        raise UsageError(f"{TIMEOUT_KEY} must be a number of milliseconds, not {value!r}")
    return int(value) / 1000


def counting_steps(items: Iterable[Item]) -> Iterator[Item]:
    """Pass on some items, and count each as a step."""
    for item in items:
        ACTIVITY.steps += 1
        yield item


@contextmanager
def watched(
    timeout: float, stored: range = range(0), report: str = "", key: str = TIMEOUT_KEY
) -> Iterator[None]:
    """Run the one task of this process under a watchdog.

    Args:
        timeout: The task may be idle for this many seconds, or for ever if that is 0.
        stored: The task reads these stored bytes, by which its progress is measured.
        report: Until the task hangs, this is written to standard error now and then, with the
            thousandths that the task has advanced by in place of "{}".
        key: The message about a hang names this setting.

    Raises:
        TaskError: The task hung. If it cannot be interrupted, its process is killed instead.
    """
    hangs: list[str] = []

    def interrupt(_: int, frame: FrameType | None) -> NoReturn:
        hangs.append("".join(traceback.format_stack(frame))[-4000:])
        raise _Hang

    with suppress(_Hang), ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # else the signal kills
            stack.callback(signal.signal, _HANG_SIGNAL, signal.signal(_HANG_SIGNAL, interrupt))
        stack.enter_context(_watchdog(timeout, stored, report, hangs))
        yield
    if hangs:  # even if the job has caught the interruption, and gone on
        error = JobError(f"a task hung: it was idle for {timeout:g} s, which is {key}")
        error.add_note(hangs[0])
        raise TaskError(error)


@contextmanager
def _watchdog(timeout: float, stored: range, report: str, hangs: list[str]) -> Iterator[None]:
    """Start the watchdog, and a thread that tells it the task's state."""
    ACTIVITY.position, ACTIVITY.program_input = 0, None
    program = [sys.executable, "-P", _WATCHDOG]
    process = subprocess.Popen(
        [*_AFTER_A_SECOND, *program, str(os.getpid()), str(timeout), report],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,  # so that it outlives a task that is killed, to end its programs
    )
    ended = threading.Event()
    sender = threading.Thread(target=_send_states, args=(process.stdin, stored, ended), daemon=True)
    sender.start()
    try:
        yield
    finally:
        ended.set()
        if not hangs:  # after a hang, it ends the task's programs and then itself
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        sender.join()
        process.wait()


def _send_states(pipe: IO[bytes], stored: range, ended: threading.Event) -> None:
    """Write a line, with the fields of the watchdog's State, whenever the state has changed."""
    sent = None
    with suppress(BrokenPipeError), pipe:
        while not ended.wait(_STATE_INTERVAL):
            share = (ACTIVITY.position - stored.start) / len(stored) if stored else 0
            state = [ACTIVITY.steps, min(1, max(0, share)), ACTIVITY.program_input]
            if state != sent:
                pipe.write(f"{json.dumps(state)}\n".encode())
                sent = state
