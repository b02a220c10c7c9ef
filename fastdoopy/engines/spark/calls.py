"""Calls Spark's JVM in a way that Ctrl-C can break off.

Py4J cannot recover from a signal in the middle of a call, so each call gets a thread of its own,
and the caller only waits.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from fastdoopy.engines.failures import TaskError
from fastdoopy.errors import JobError

if TYPE_CHECKING:
    from pyspark import SparkContext

Result = TypeVar("Result")

LONGEST_CANCELLING = 20  # seconds
_POLL_INTERVAL = 0.5  # seconds


def start(function: Callable[[], Result]) -> Future[Result]:
    """Call a function on a new thread, which does not keep the process from ending."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="fastdoopy-spark", daemon=True).start()
    return future


def wait(future: Future[Result], prefix: str, poll: Callable[[], object] = bool) -> Result:
    """Return the result of a call, and meanwhile call `poll` now and then.

    Raises the TaskError that Spark's error quotes, or else a JobError that starts with `prefix`.
    """
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    while not futures.wait([future], _POLL_INTERVAL).done:
        poll()
    error = future.exception()
    if isinstance(error, Py4JError | PySparkException):
        text = start(error.__str__).result()  # which asks the JVM
        raise TaskError.find(text) or JobError(f"{prefix}: {_reason(text)}")
    return future.result()


def cancel(future: Future[Any], attempt: Callable[[], object]) -> None:
    """Repeat an attempt to end a call, which may not yet have begun what the attempt stops."""
    deadline = time.monotonic() + LONGEST_CANCELLING
    while not future.done() and (left := deadline - time.monotonic()) > 0:
        futures.wait([start(attempt)], left)
        futures.wait([future], _POLL_INTERVAL)


class Actions:
    """The actions of one run share a tag, by which they are followed and cancelled."""

    def __init__(self, context: "SparkContext", description: str) -> None:
        self._context, self._description = context, description
        self._tag = f"fastdoopy-{os.urandom(8).hex()}"
        # The caller's properties, such as its scheduler pool, belong to its thread.
        self._properties = context._jsc.sc().getLocalProperties()
        self._latest: Future[Any] | None = None
        self._uncounted_jobs: set[int] | None = None

    def start(self, action: Callable[[], Result]) -> Future[Result]:
        """Start a function that runs Spark jobs. The one before it must have ended."""

        def tagged() -> Result:
            self._context._jsc.sc().setLocalProperties(self._properties.clone())
            self._context.setJobDescription(self._description)
            self._context.addJobTag(self._tag)
            return action()

        self._latest = future = start(tagged)
        return future

    def start_counting(self) -> None:
        """Leave the jobs so far out of the progress. Spark runs one just to open a Hadoop file."""
        self._uncounted_jobs = self._job_ids()

    def _job_ids(self) -> set[int]:
        return set(self._context._jsc.sc().statusTracker().getJobIdsForTag(self._tag))

    def share_done(self) -> float | None:
        """Return the share of the tasks that have finished, or None if Spark does not say."""

        def ask() -> float:
            if self._uncounted_jobs is None:
                return 0
            tracker = self._context.statusTracker()
            jobs = filter(None, map(tracker.getJobInfo, self._job_ids() - self._uncounted_jobs))
            stages = [tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds]
            done = sum(stage.numCompletedTasks for stage in stages if stage)
            return min(1, done / max(1, sum(stage.numTasks for stage in stages if stage)))

        with suppress(Exception):  # which says nothing about the job's health
            return start(ask).result()
        return None

    def close(self) -> None:
        """Cancel the action that is still running, if one is."""
        if self._latest:
            cancel(self._latest, lambda: self._context.cancelJobsWithTag(self._tag))


def _reason(trace: str) -> str:
    """Return the last thing that a Java stack trace says."""
    lines = [line for line in trace.splitlines() if line.strip() and not line[0].isspace()]
    reason = (
        lines[-1].removeprefix("Caused by: ").removeprefix(": ")[:500] if lines else "no reason"
    )
    if "Python worker exited unexpectedly" in trace:
        reason = "a task's process died, perhaps for want of memory, or was killed as it had hung"
    return reason
