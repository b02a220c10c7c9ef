"""Is what Dask's workers run. Each of their threads hands its task to a process of our own.

Unlike a thread, that process can be stopped when it hangs or is no longer wanted, has a GIL and a
working folder to itself, and can run out of memory without harm to the worker.
"""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import psutil

from fastdoopy.engines.dask.task import Context, Output
from fastdoopy.engines.failures import TaskError
from fastdoopy.errors import JobError

GRACE = 2  # seconds for a process to clean up, before it is killed
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from fastdoopy.engines.dask.task import serve; serve(int(sys.argv[1]))"
)


def run_task(context: Context, task: str | int) -> Output | TaskError:
    """Run a task. A lasting failure is returned; any other is raised, so that Dask tries again."""
    answer = _pools[context.folder].run(context, task)
    if isinstance(answer, TaskError) and not answer.is_lasting:
        raise answer
    return answer


def end_job(context: Context) -> None:
    """Stop the processes of a job, whether they are idle or not, and start no more."""
    _pools[context.folder].close()


class _TaskProcess:
    """A task process runs the tasks of one job, one at a time."""

    def __init__(self, context: Context) -> None:
        self._timeout = context.timeout
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-c",
                    _START,
                    str(theirs.fileno()),
                    *map(os.path.abspath, sys.path),
                ],
                stdin=subprocess.DEVNULL,
                stdout=2,  # since standard output may be the command's result
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the submitter, which then stops it
            )
        self._connection.send(context)

    def run(self, task: str | int) -> Output | TaskError:
        """Return the answer to a task, or raise TaskError if the process hangs or dies."""
        progress, deadline = None, time.monotonic() + self._timeout
        try:
            self._connection.send(task)
            while self._connection.poll(max(0, deadline - time.monotonic())):
                message = self._connection.recv()
                if isinstance(message, Output | TaskError):
                    return message
                if message != progress:
                    progress, deadline = message, time.monotonic() + self._timeout
            fate = f"made no progress for {self._timeout:g} s; see dask.timeout"
        except (EOFError, OSError):
            status = self.process.wait()
            fate = f"exited with status {status}"
            if status < 0:
                fate = f"was killed by signal {-status}"
            if status == -signal.SIGKILL:
                fate += ", perhaps for lack of memory"
        _stop([self])
        raise TaskError(JobError(f"a task on {socket.gethostname()} {fate}"))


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
    """A pool has a process for each thread of this worker that has run a task of one job."""

    def __init__(self) -> None:
        self._processes: dict[int, _TaskProcess] = {}
        self._is_closed = False
        self._lock = threading.Lock()

    def run(self, context: Context, task: str | int) -> Output | TaskError:
        with self._lock:
            if self._is_closed:
                return TaskError(JobError("the job has ended"))
            own = self._processes.get(threading.get_ident())
            if own is None or own.process.poll() is not None:
                own = self._processes[threading.get_ident()] = _TaskProcess(context)
        return own.run(task)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            processes, self._processes = self._processes, {}
        _stop(processes.values())


_pools: defaultdict[str, _Pool] = defaultdict(_Pool)
