"""Gives the tasks of one phase to Dask, waits for them, and runs again those that fail.

No task depends on another, since the shuffle is in files. So the graph has no edges, whatever the
numbers of map and reduce tasks, and Dask forgets each task as soon as it is done.
"""

import concurrent.futures
import functools
import logging
import os
import queue
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import distributed
from distributed.comm.core import CommClosedError

from fastdoopy.engines.dask.clusters import ATTEMPTS, Cluster
from fastdoopy.engines.dask.task import VERSIONS, Context, TaskFile
from fastdoopy.engines.dask.worker import GRACE, Failure, end_job, run_task
from fastdoopy.errors import JobError, describe

POLL_INTERVAL = 0.25  # seconds
FETCH_TIMEOUT = 5  # seconds; an answer that takes longer is on a worker that has died or frozen
SUBMITTED_AT_ONCE = 1000
_LOST_SCHEDULER = ConnectionError, CommClosedError, concurrent.futures.CancelledError

Future = distributed.Future[TaskFile | Failure]

log = logging.getLogger(__name__)


class _Attempt(NamedTuple):
    task: int
    worker: str | None
    """It was meant for the worker with this address."""


class Phase:
    """A phase is all the map tasks of a job, or all its reduce tasks."""

    def __init__(
        self, cluster: Cluster, context: Context, name: str, tasks: Sequence[str | int]
    ) -> None:
        self._cluster, self._client = cluster, cluster.client
        self._context, self._name, self._tasks = context, name, tasks
        self._key = f"{name}-{os.urandom(16).hex()}"
        self._waiting = deque(range(len(tasks)))
        self._attempts: dict[Future, _Attempt] = {}
        self._finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._failures: defaultdict[int, list[Failure]] = defaultdict(list)
        self._workers: dict[str, int] = {}  # their threads, by their addresses

    def run(self, on_done: Callable[[int], object]) -> list[TaskFile]:
        """Run the tasks, call `on_done` with the number of each, and return their files.

        Raises:
            TaskError: A task failed for good.
            JobError: Dask could not run a task.
        """
        files: dict[int, TaskFile] = {}
        done_before = -1
        try:
            while len(files) < len(self._tasks):
                self._workers = self._client.nthreads()
                cores = (len(self._tasks) - len(files)) * self._context.cores
                self._cluster.provide(cores, len(self._workers), len(files) > done_before)
                done_before = len(files)
                self._submit_waiting()
                for task, answer in self._answers():
                    if isinstance(answer, Failure):
                        self._retry(task, answer)
                    else:
                        files[task] = answer
                        on_done(task)
        except distributed.KilledWorker as error:
            cause = self._cluster.why_workers_died()
            deaths = error.allowed_failures + 1
            raise JobError(f"{deaths} workers died while they ran one task: {cause}") from None
        except _LOST_SCHEDULER as error:
            raise JobError(
                f"Dask's scheduler has stopped, or has dropped the job: {error}"
            ) from None
        finally:
            for future in self._attempts:
                future.release()
        if failures := [each for failures in self._failures.values() for each in failures]:
            cause = describe(failures[-1].error.cause)
            log.warning("%d attempts failed and were made again; one: %s", len(failures), cause)
        return [files[task] for task in range(len(self._tasks))]

    def _submit_waiting(self) -> None:
        """Submit all tasks or, if each takes several cores, as many as the workers have room for.

        Dask takes a task for one thread, and would give the first worker more than its share.
        """
        if self._context.cores == 1:
            self._submit(list(self._waiting))
            self._waiting.clear()
            return
        taken = Counter(attempt.worker for attempt in self._attempts.values())
        for worker, threads in self._workers.items():
            room = self._context.tasks_at_once(threads) - taken[worker]
            count = min(room, len(self._waiting))
            self._submit([self._waiting.popleft() for _ in range(count)], [worker])
        if self._waiting and not self._attempts:  # a cluster that adapts needs a reason to grow
            self._submit([self._waiting.popleft()])

    def _submit(self, tasks: list[int], workers: Sequence[str] = (), failures: int = 0) -> None:
        """Submit an attempt at each of some tasks, for any of `workers` that is still there."""
        if not tasks:
            return
        futures = self._client.map(
            functools.partial(run_task, self._context),
            [self._tasks[task] for task in tasks],
            key=[(self._key, task, failures) for task in tasks],
            workers=list(workers) or None,
            allow_other_workers=bool(workers),
            priority=failures,  # so that a fault in the job ends it before every task has tried
            batch_size=SUBMITTED_AT_ONCE,
        )
        for task, future in zip(tasks, futures, strict=True):
            self._attempts[future] = _Attempt(task, workers[0] if len(workers) == 1 else None)
            future.add_done_callback(self._finished.put)

    def _answers(self) -> list[tuple[int, TaskFile | Failure]]:
        """Wait a moment for attempts to finish, and return their tasks and their answers."""
        try:
            futures = [self._finished.get(timeout=POLL_INTERVAL)]
        except queue.Empty:
            return []
        futures += [self._finished.get() for _ in range(self._finished.qsize())]
        try:
            gather = functools.partial(self._client.gather, futures, asynchronous=True)
            answers = self._client.sync(gather, callback_timeout=FETCH_TIMEOUT)
        except TimeoutError:  # Dask runs such a task again, but we may have to find it a worker
            for future in futures:
                self._finished.put(future)
            return []
        except (distributed.KilledWorker, *_LOST_SCHEDULER):
            raise
        except Exception as error:  # our tasks return their errors, so this one never began
            raise JobError(
                f"Dask could not start a task; its scheduler and workers need {VERSIONS}: "
                + str(error).strip().partition("\n")[0]
            ) from None
        tasks = [self._attempts.pop(future).task for future in futures]
        for future in futures:
            future.release()
        return list(zip(tasks, answers, strict=True))

    def _retry(self, task: int, failure: Failure) -> None:
        """Run a task again, on another worker if there is one, or else raise its failure."""
        failures = self._failures[task]
        failures.append(failure)
        if failure.error.is_lasting or len(failures) == ATTEMPTS:
            raise failure.error
        log.debug("%s, task %d: %s", self._name, task, describe(failure.error.cause))
        others = self._workers.keys() - {each.worker for each in failures}
        self._submit([task], sorted(others), len(failures))


def stop_processes(cluster: Cluster, context: Context) -> None:
    """Stop a job's processes on every worker that answers, so that none writes to its folder."""
    if cluster.client.status == "running":
        with suppress(OSError):
            cluster.client.run(end_job, context, on_error="ignore", callback_timeout=2 * GRACE)
