"""Runs a task on one of Dask's workers, whose thread hands it to a process of our own.

Unlike a thread, that process can be stopped when it hangs or is no longer wanted, has a GIL and a
working folder to itself, and can run out of memory without harm to the worker.
"""

import asyncio
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import distributed
import psutil

from fastdoopy.engines.dask.task import Context, TaskFile, serve
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.workers import python_command
from fastdoopy.errors import JobError
from fastdoopy.runtime.limits import usable_memory
from fastdoopy.runtime.processes import describe_exit

SHARE_FOR_VALUES = 0.25  # of a worker's memory, as on the local engine
GRACE = 2  # seconds for a process to clean up, before it is killed


class Failure(NamedTuple):
    """A failure is the error of one attempt at a task, and the address of its worker."""

    error: TaskError
    worker: str


def run_task(context: Context, task: str | int) -> TaskFile | Failure:
    """Run one attempt at a task."""
    try:
        return _pool(context, distributed.get_worker()).run(task)
    except Exception as error:
        return Failure(TaskError.of(error), distributed.get_worker().address)


async def end_job(context: Context, dask_worker: distributed.Worker) -> None:
    """Stop the processes of a job, whether they are idle or not, and start no more."""
    await asyncio.to_thread(_pool(context, dask_worker).close)


class _TaskProcess:
    """A task process runs the tasks of one job, one at a time."""

    def __init__(self, context: Context, memory: int) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self.process = subprocess.Popen(
                python_command(serve, theirs.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=2,  # since standard output may be the command's result
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the submitter, which then stops it
            )
        self._connection.send((context, memory))

    def run(self, task: str | int) -> TaskFile:
        """Run a task. Raise TaskError if it fails, and JobError if the process dies."""
        try:
            self._connection.send(task)
            answer: TaskFile | TaskError = self._connection.recv()
        except (EOFError, OSError):
            fate = describe_exit(status := self.process.wait())
            if status == -signal.SIGKILL:
                fate += ", as happens to one that runs out of memory or hangs"
            raise JobError(f"a task on {socket.gethostname()} {fate}") from None
        if isinstance(answer, TaskFile):
            return answer
        _stop([self])  # since its state may be the cause
        raise answer


def _stop(processes: Iterable[_TaskProcess]) -> None:
    """Ask some processes to end, and then kill them and any programs that they have left."""
    running = [each.process for each in processes if each.process.poll() is None]
    programs = []
    for process in running:
        with suppress(psutil.NoSuchProcess):
            programs += psutil.Process(process.pid).children(recursive=True)
        process.terminate()
    deadline = time.monotonic() + GRACE
    for process in running:
        with suppress(subprocess.TimeoutExpired):
            process.wait(deadline - time.monotonic())
        process.kill()
    for program in programs:
        with suppress(psutil.NoSuchProcess):
            program.kill()


class _Pool:
    """A pool holds the processes that run one job's tasks on one worker."""

    def __init__(self, context: Context, worker: distributed.Worker) -> None:
        at_once = context.tasks_at_once(worker.state.nthreads)
        memory = min(usable_memory(), worker.memory_manager.memory_limit or sys.maxsize)
        self._context, self._memory = context, int(SHARE_FOR_VALUES * memory / at_once)
        self._room = threading.Semaphore(at_once)
        self._idle: list[_TaskProcess] = []
        self._busy: set[_TaskProcess] = set()
        self._is_closed = False
        self._lock = threading.Lock()

    def run(self, task: str | int) -> TaskFile:
        """Run a task once there are cores for it, or raise TaskError."""
        with self._room:
            with self._lock:
                if self._is_closed:
                    raise JobError("the job has ended")
                self._idle = [each for each in self._idle if each.process.poll() is None]
                own = self._idle.pop() if self._idle else _TaskProcess(self._context, self._memory)
                self._busy.add(own)
            try:
                return own.run(task)
            finally:
                with self._lock:
                    self._busy.remove(own)
                    self._idle += [] if self._is_closed else [own]

    def close(self) -> None:
        """Stop every process."""
        with self._lock:
            processes, self._idle, self._is_closed = [*self._idle, *self._busy], [], True
        _stop(processes)


_pools: dict[tuple[str, str], _Pool] = {}  # a closed one stays, to turn away a task that is late


def _pool(context: Context, worker: distributed.Worker) -> _Pool:
    key = context.folder, worker.address
    return _pools.get(key) or _pools.setdefault(key, _Pool(context, worker))
