"""Gives tasks to Dask, and waits for them."""

import os
import queue
from collections.abc import Callable, Sequence
from contextlib import suppress

import distributed

from fastdoopy.engines.dask import worker
from fastdoopy.engines.dask.clusters import Cluster
from fastdoopy.engines.dask.task import Context, Output
from fastdoopy.engines.failures import TaskError
from fastdoopy.errors import JobError

ATTEMPTS = 4  # as on Hadoop and Spark
POLL_INTERVAL = 0.5  # seconds


def run_phase(
    cluster: Cluster,
    context: Context,
    name: str,
    tasks: Sequence[str | int],
    on_done: Callable[[int], object],
) -> list[Output]:
    """Run tasks that do not depend on each other, and return their outputs in the same order."""
    client, token = cluster.client, os.urandom(8).hex()
    finished: queue.SimpleQueue[distributed.Future[Output | TaskError]] = queue.SimpleQueue()
    outputs: dict[int, Output] = {}
    futures = client.map(
        worker.run_task,
        [context] * len(tasks),
        tasks,
        key=[f"{name}-{token}-{number}" for number in range(len(tasks))],
        retries=ATTEMPTS - 1,
    )
    numbers = {future: number for number, future in enumerate(futures)}
    try:
        for future in futures:
            future.add_done_callback(finished.put)
        has_advanced = True
        while numbers:
            cluster.provide(len(numbers), has_advanced)
            has_advanced = False
            with suppress(queue.Empty):
                future = finished.get(timeout=POLL_INTERVAL)
                answer = future.result()
                if isinstance(answer, TaskError):
                    raise answer
                number = numbers.pop(future)
                outputs[number], has_advanced = answer, True
                future.release()
                on_done(number)
    except distributed.KilledWorker:
        raise JobError("workers died") from None
    finally:
        client.cancel(list(numbers))
    return [outputs[number] for number in range(len(tasks))]


def end_job(cluster: Cluster, context: Context) -> None:
    """Stop a job's processes on every worker that answers."""
    with suppress(OSError):
        cluster.client.run(
            worker.end_job, context, on_error="ignore", callback_timeout=2 * worker.GRACE
        )
