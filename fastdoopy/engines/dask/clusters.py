"""Starts a Dask cluster on this machine, or connects to one that is running."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.config
import distributed

from fastdoopy.errors import JobError
from fastdoopy.runtime import processes

_NO_MONITORING = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


class Cluster:
    """A cluster has a scheduler that `client` is connected to, and workers that may come and go."""

    def __init__(self, client: distributed.Client) -> None:
        self.client = client

    def provide(self, cores: int, has_advanced: bool) -> None:
        """See to it that there will be workers, or raise JobError if there will never be.

        Args:
            cores: The unfinished tasks could use this many cores.
            has_advanced: A task has finished since the last call.
        """


class _WithoutHttp:
    """Dask's servers answer HTTP from anyone, even with TLS and no dashboard. These do not."""

    def start_http_server(self, *arguments: object, **options: object) -> None:
        pass


class Scheduler(_WithoutHttp, distributed.Scheduler):
    """This scheduler listens on one port only."""


class Worker(_WithoutHttp, distributed.Worker):
    """This worker listens on one port only."""


@contextmanager
def private_cluster(
    security: distributed.Security, place: dict[str, str], worker: dict[str, Any] | None = None
) -> Iterator[distributed.Client]:
    """Run a scheduler in this process, and perhaps a worker, for those who hold a key.

    Args:
        security: This holds the key.
        place: This gives the `host` or the `interface` to listen on.
        worker: These are the options of the worker.
    """
    options = {"security": security, "protocol": "tls", "port": 0, "dashboard": False, **place}
    with (
        dask.config.set(_NO_MONITORING),
        distributed.SpecCluster(
            workers={"local": {"cls": Worker, "options": options | worker}} if worker else {},
            scheduler={"cls": Scheduler, "options": options},
            security=security,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def local_cluster(cores: int) -> Iterator[Cluster]:
    """Run a cluster with one worker. Its tasks have processes of their own, so it needs none."""
    with processes.private_folder() as folder:
        worker = {"nthreads": cores, "memory_limit": 0, "local_directory": str(folder)}
        security = distributed.Security.temporary()
        with private_cluster(security, {"host": "127.0.0.1"}, worker) as client:
            yield Cluster(client)


@contextmanager
def running_cluster(scheduler: str | distributed.Client) -> Iterator[Cluster]:
    """Use a client, or connect to the scheduler that an address or a scheduler file names."""
    if isinstance(scheduler, distributed.Client):
        yield Cluster(scheduler)
        return
    where = {"scheduler_file" if os.path.isfile(scheduler) else "address": scheduler}
    try:
        client = distributed.Client(**where, set_as_default=False)
    except (OSError, ValueError) as error:
        raise JobError(f"cannot reach Dask's scheduler at {scheduler}: {error}") from None
    with client:
        yield Cluster(client)
