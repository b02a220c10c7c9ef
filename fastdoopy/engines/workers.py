"""Runs the methods of a job that holds the GIL in other processes.

They are loky's, which are fresh interpreters: forking is unsafe beside threads, and
multiprocessing's other ways would run the user's script again.
"""

import copy
import functools
import pickle
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import loky

from fastdoopy.engines import pickling
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.job import BaseJob
from fastdoopy.errors import JobError

AnyJob = TypeVar("AnyJob", bound=BaseJob[Any])

_job: Any = None  # of this worker


@contextmanager
def in_processes(job: AnyJob, count: int) -> Iterator[AnyJob]:
    """Give a copy of a job whose methods each wait for one of some processes to run them."""
    pool = loky.ProcessPoolExecutor(count, initializer=_start, initargs=[pickling.dump_job(job)])

    def call(method: str, *arguments: Any) -> list[Any]:
        arguments = tuple(list(each) if isinstance(each, Iterator) else each for each in arguments)
        try:
            outputs: list[Any] = pool.submit(_call, method, arguments).result()
        except TaskError as failure:
            raise failure.cause from None
        except loky.BrokenProcessPool as error:
            raise JobError(
                "a worker process ended before its task did; it may have crashed, or run out of "
                f"memory. The workers' exit statuses were {_statuses(error)}"
            ) from None
        return outputs

    proxy = copy.copy(job)
    vars(proxy).update(
        {name: functools.partial(call, name) for name in ("map", "combine", "reduce")}
    )
    try:
        yield proxy
    finally:
        pool.shutdown(kill_workers=True)


def _statuses(error: Exception) -> str:
    """Pick the exit statuses, such as SIGKILL(-9), out of loky's message."""
    return ", ".join(sorted(set(re.findall(r"[A-Z]+\(-?\d+\)", str(error))))) or "not known"


def _start(pickled_job: bytes) -> None:
    """Load the job in a new worker."""
    global _job
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C then ends it without a traceback
    _job = pickle.loads(pickled_job)


def _call(method: str, arguments: tuple[Any, ...]) -> list[Any]:
    """Run a method of the job in a worker, and return all that it gives."""
    if method == "reduce":
        arguments = (arguments[0], iter(arguments[1]))
    try:
        return list(getattr(_job, method)(*arguments))
    except Exception as error:
        raise TaskError.of(error) from None
