"""Runs the methods of a job that holds the GIL in other processes.

They are fresh interpreters: forking is unsafe beside threads, and multiprocessing's other ways
would run the user's script again.
"""

import itertools
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from fastdoopy.engines import pickling
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.job import Job, Result, Value
from fastdoopy.errors import JobError
from fastdoopy.records.batch import Batch

_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from fastdoopy.engines.workers import serve; serve()"
)


class InProcesses(Job[Value, Result]):
    """Stands in for a job. Each call borrows a process, so there is one for each thread."""

    def __init__(self, job: Job[Value, Result]) -> None:
        self.columns, self.overlap, self.partitions = job.columns, job.overlap, job.partitions
        self._job = pickling.dump_job(job)
        self._all: list[subprocess.Popen[bytes]] = []
        self._idle: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()

    def close(self) -> None:
        for process in self._all:
            process.kill()
            with suppress(OSError), process:
                pass

    def map(self, batch: Batch) -> list[tuple[int, Value]]:
        return self._call("map", [batch])

    def combine(self, partition: int, values: list[Value]) -> list[Value]:
        return self._call("combine", [partition, values])

    def reduce(self, partition: int, values: Iterator[Value]) -> list[Result]:
        return self._call("reduce", [partition], values)

    def _call(
        self, method: str, arguments: list[object], stream: Iterable[object] = ()
    ) -> list[Any]:
        process = self._borrow()
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            for message in itertools.chain([(method, arguments)], stream):
                process.stdin.writelines(pickling.frame(pickling.dump_value(message)))
            process.stdin.writelines(pickling.frame(b""))
            process.stdin.flush()
        if (answer := next(pickling.read_frames(process.stdout), None)) is None:
            raise JobError(f"a worker process ended with status {process.wait()}")
        outcome = pickle.loads(answer)
        if isinstance(outcome, TaskError):
            raise outcome.cause
        self._idle.append(process)
        return list(outcome)

    def _borrow(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._idle:
                return self._idle.pop()
            command = [sys.executable, "-c", _START, *sys.path]
            self._all.append(
                process := subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.writelines(pickling.frame(self._job))
        return process


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C then ends it without a traceback
    answers, frames = pickling.claim_stdout(), pickling.read_frames(sys.stdin.buffer)
    job = pickle.loads(next(frames))
    for request in frames:
        method, arguments = pickle.loads(request)
        stream = map(pickle.loads, iter(frames.__next__, b""))
        try:
            extra = [stream] if method == "reduce" else []
            answer = pickling.dump_value(list(getattr(job, method)(*arguments, *extra)))
        except Exception as error:
            answer = pickling.dump_value(TaskError.of(error, None))
        for _ in stream:  # what the method left unread
            pass
        answers.writelines(pickling.frame(answer))
        answers.flush()
