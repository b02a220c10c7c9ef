"""Runs the tasks of one job, one after another, in a process that a Dask worker has started.

All data goes through the job's folder on the shared file system. A task writes one file, under a
random name, and Dask carries only that name. So a dead worker takes no finished work with it.
"""

import os
import pickle
import queue
import signal
import socket
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, NoReturn

import fastdoopy
from fastdoopy.engines import liveness
from fastdoopy.engines.dask.runs import RunIndex, read_key, write_runs
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.job import Job
from fastdoopy.engines.plan import Plan
from fastdoopy.engines.shuffle import Shuffle
from fastdoopy.errors import StorageError, UsageError

PLAN_FILE, MAPPED_FILE = "plan", "mapped"
IDLE_TIMEOUT = 60  # seconds, after which the process ends, in case the submitter has been killed
VERSIONS = (
    f"fastdoopy {fastdoopy.__version__} on Python {sys.version_info[0]}.{sys.version_info[1]}"
)

Pairs = Iterable[tuple[int, bytes]]


class Context(NamedTuple):
    """A context is what a worker must know of a job before it can read the job's plan."""

    folder: str
    """The job's files are in this shared folder."""
    working_folder: str
    timeout: float
    """A task has hung once it has been idle for this many seconds."""
    cores: int
    """A task keeps this many cores busy."""
    versions: str = VERSIONS

    def tasks_at_once(self, threads: int) -> int:
        """Return how many tasks a worker with some threads has room for."""
        return max(1, threads // self.cores)


class TaskFile(NamedTuple):
    """A task file holds the values or the results that one attempt at a task has written."""

    name: str
    run_index: RunIndex

    def read(self, folder: str, key: int = 0) -> Pairs:
        """Yield the values for one reducer or else, under the key 0, the results."""
        if self.run_index.runs:
            with open(os.path.join(folder, self.name), "rb") as file:
                yield from read_key(file, self.run_index, key)


def serve(descriptor: int) -> None:
    """Answer each task that the worker sends with a TaskFile or a TaskError.

    The worker first sends the context, and the memory that a task may give to its values. A map
    task is then a line of the manifest, and a reduce task is the reducer's number.
    """
    signal.signal(signal.SIGTERM, _unwind)
    worker, tasks = Connection(descriptor), queue.SimpleQueue[str | int]()
    (context, memory), plan = worker.recv(), None

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                tasks.put(worker.recv())
        signal.pthread_kill(main_thread, signal.SIGTERM)  # the worker has died

    main_thread = threading.get_ident()
    threading.Thread(target=listen, daemon=True).start()
    with suppress(queue.Empty, ConnectionError):
        while True:
            task = tasks.get(timeout=IDLE_TIMEOUT)
            answer: TaskFile | TaskError
            try:
                with liveness.watched(context.timeout, key="dask.timeout"):
                    plan = plan or _load_plan(context, memory)
                    answer = _run(plan, context.folder, task)
            except Exception as error:
                answer = _explained(error)
            worker.send(answer)


def _explained(error: Exception) -> TaskError:
    """Wrap an error. A file that is missing only here is most likely not shared."""
    missing = error.__context__ if isinstance(error, TaskError) else error
    if isinstance(missing, FileNotFoundError) and missing.filename:
        node = socket.gethostname()
        cause = (
            f"{missing.filename}: no such file on the node {node}; is it on a shared file system?"
        )
        return TaskError(StorageError(cause))
    return TaskError.of(error)


def _unwind(number: int, _: object) -> NoReturn:
    """Exit by an exception, which removes the task's temporary files and ends its programs."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def _load_plan(context: Context, memory: int) -> Plan:
    node = socket.gethostname()
    if context.versions != VERSIONS:
        raise UsageError(f"the node {node} has {VERSIONS}, but the job is for {context.versions}")
    try:
        pickled = Path(context.folder, PLAN_FILE).read_bytes()
    except (FileNotFoundError, PermissionError):
        raise StorageError(
            f"the node {node} cannot read {context.folder}; "
            "run in a folder that all nodes share, or name one as dask.scratch"
        ) from None
    with suppress(OSError):  # our own paths are absolute, but those in a user's job may not be
        os.chdir(context.working_folder)
    plan: Plan = pickle.loads(pickled)
    return replace(plan, memory=min(plan.memory, memory))


def _run(plan: Plan, folder: str, task: str | int) -> TaskFile:
    """Run a map or a reduce task, and write its values or its results."""
    pairs = plan.reduce(_shuffled(plan, folder, task)) if isinstance(task, int) else plan.map(task)
    is_for_reducers = bool(plan.reducers) and not isinstance(task, int)
    keys, key_of = (plan.reducers, plan.reducer_of) if is_for_reducers else (1, lambda _: 0)
    name = os.urandom(8).hex()
    pairs = liveness.counting_steps(pairs)
    with open(os.path.join(folder, name), "xb") as file:
        index = write_runs(file, keys, ((key_of(number), number, value) for number, value in pairs))
    return TaskFile(name, index)


def _shuffled(plan: Plan, folder: str, reducer: int) -> Pairs:
    """Yield a reducer's values from all the map tasks, in the order of their partitions.

    They are sorted on this node, so that the shared file system is read once, in long ranges.
    """
    files: list[TaskFile] = pickle.loads(Path(folder, MAPPED_FILE).read_bytes())
    pairs = liveness.counting_steps(pair for each in files for pair in each.read(folder, reducer))
    partitions = plan.partitions_of(reducer)
    if len(partitions) == 1:
        yield from pairs
        return
    with closing(Shuffle(_Pickles(len(partitions)), plan.memory)) as shuffle:
        for partition, value in pairs:
            shuffle.add([(partition - partitions[0], value)])
        for number, partition in enumerate(partitions):
            yield from ((partition, value) for value in shuffle.take(number))


class _Pickles(Job[bytes, bytes]):
    """This job passes its values on as they are, so that a shuffle can hold them still pickled."""

    def __init__(self, partitions: int) -> None:
        self.partitions = partitions

    def map(self, batch: object) -> Pairs:
        return ()

    def reduce(self, partition: int, values: Iterator[bytes]) -> Iterator[bytes]:
        return values
