"""Runs the methods of a job that holds the GIL in other processes.

They are fresh interpreters: forking is unsafe beside threads, and multiprocessing's other ways
would run the user's script again. loky avoids both, but takes a quarter of a second more for each
job, and cannot stream the values of a partition.
"""

import copy
import functools
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from fastdoopy.engines import pickling
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.job import BaseJob
from fastdoopy.errors import JobError

AnyJob = TypeVar("AnyJob", bound=BaseJob[Any])

_END_OF_VALUES = b""


@contextmanager
def in_processes(job: AnyJob) -> Iterator[AnyJob]:
    """Give a copy of a job whose methods each wait for another process to run them."""
    with closing(_Workers(job)) as workers:
        proxy = copy.copy(job)
        for method in ("map", "combine", "reduce"):
            vars(proxy)[method] = functools.partial(workers.call, method)
        yield proxy


def python_command(function: Callable[..., None], *arguments: int) -> list[str]:
    """Return a command that calls one of our functions in a new Python, with this one's modules."""
    call = f"from {function.__module__} import {function.__name__} as main; main(*{arguments})"
    program = f"import sys; sys.path[:] = sys.argv[1:]; {call}"
    return [sys.executable, "-c", program, *map(os.path.abspath, sys.path)]


class _Worker:
    """A worker is a process that runs `serve`."""

    def __init__(self) -> None:
        # A socket carries batches in less time than a pipe.
        ours, theirs = socket.socketpair()
        with ours, theirs:
            for end in (ours, theirs):
                end.setblocking(True)  # whatever default timeout the program has set
            command = python_command(serve)
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=subprocess.PIPE)
            self.requests = open(ours.detach(), "wb")  # noqa: SIM115

    def answer(self) -> bytes:
        """Wait for its next answer. Raises JobError if it ends before or during that."""
        assert self._process.stdout
        try:
            return next(pickling.read_frames(self._process.stdout))
        except (StopIteration, EOFError):
            raise JobError(f"a worker process ended with status {self._process.wait()}") from None

    def close(self) -> None:
        """End the process, and wait for it."""
        self._process.kill()
        with suppress(OSError), self._process:
            self.requests.close()


class _Workers:
    """Each call borrows a process, so there come to be as many as there are calling threads."""

    def __init__(self, job: BaseJob[Any]) -> None:
        self._job = pickling.dump_job(job)
        self._all: list[_Worker] = []
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()

    def close(self) -> None:
        for worker in self._all:
            worker.close()

    def call(self, method: str, *arguments: Any) -> list[Any]:
        """Return the outputs of one of the job's methods. The values of `reduce` are streamed."""
        arguments, values = (arguments[:1], arguments[1]) if method == "reduce" else (arguments, ())
        worker = self._borrow()
        with suppress(BrokenPipeError, ConnectionResetError):
            pickling.write_with_buffers(worker.requests, (method, arguments))
            for value in values:
                worker.requests.writelines(pickling.frame(pickling.dump_value(value)))
            worker.requests.writelines(pickling.frame(_END_OF_VALUES))
            worker.requests.flush()
        outcome = pickle.loads(worker.answer())
        if isinstance(outcome, TaskError):
            raise outcome.cause
        self._idle.append(worker)
        return list(outcome)

    def _borrow(self) -> _Worker:
        with self._lock:
            if self._idle:
                return self._idle.pop()
            worker = _Worker()
            self._all.append(worker)
        with suppress(BrokenPipeError, ConnectionResetError):
            worker.requests.writelines(pickling.frame(self._job))
        return worker


def serve() -> None:
    """Be a worker: read a job from standard input, and then answer calls of its methods."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C then ends it without a traceback
    answers, frames = pickling.claim_stdout(), pickling.read_frames(sys.stdin.buffer)
    job = pickle.loads(next(frames))
    for method, arguments in pickling.read_with_buffers(sys.stdin.buffer):
        values = map(pickle.loads, iter(frames.__next__, _END_OF_VALUES))
        if method == "reduce":
            arguments = (*arguments, values)
        try:
            answer = pickling.dump_value(list(getattr(job, method)(*arguments)))
        except Exception as error:
            answer = pickling.dump_value(TaskError.of(error))
        for _ in values:  # what the method left unread
            pass
        answers.writelines(pickling.frame(answer))
        answers.flush()
