"""Starts a Dask cluster on this machine, or connects to one that is running."""

import json
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.config
import distributed
from distributed.comm.addressing import get_address_host
from distributed.utils import get_ip

from fastdoopy.errors import JobError, UsageError
from fastdoopy.runtime import processes

ATTEMPTS = 4  # at a task, as on Hadoop and Spark
LARGEST_SCHEDULER_FILE = 1 << 20
NOTICE_DELAY = 10  # seconds without a worker, before the user is told
_NO_MONITORING = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}

log = logging.getLogger(__name__)


class Cluster:
    """A cluster has a scheduler that `client` is connected to, and workers that may come and go."""

    def __init__(self, client: distributed.Client) -> None:
        assert client.scheduler
        self.client, self.address = client, client.scheduler.address
        self._last_at_work = time.monotonic()
        self._notices: set[str] = set()

    def cores_of_a_worker(self) -> int | None:
        """Return the cores of the smallest worker, or None if that is not known yet."""
        return min(self.client.nthreads().values(), default=None)

    def provide(self, cores: int, workers: int, has_advanced: bool) -> None:
        """See to it that there are workers, or else tell the user. It is called again and again.

        Args:
            cores: The unfinished tasks could use this many cores.
            workers: This many workers are connected.
            has_advanced: Since the last call, a task has finished or a phase has begun.

        Raises:
            JobError: There will never be a worker.
        """
        if workers or has_advanced:
            self._last_at_work = time.monotonic()
        is_overdue = time.monotonic() > self._last_at_work + NOTICE_DELAY
        if is_overdue and (notice := self.why_no_worker()) not in self._notices:
            self._notices.add(notice)
            log.warning("%s", notice)

    def why_no_worker(self) -> str:
        """Word what the job is waiting for."""
        return f"waiting for a worker to join Dask's scheduler at {self.address}"

    def why_workers_died(self) -> str:
        """Word what is known of the last worker's death."""
        return "see their logs"


class _WithoutHttp:
    """Dask's servers answer HTTP from anyone, even with TLS and no dashboard. These do not."""

    def start_http_server(self, *arguments: object, **options: object) -> None:
        pass


class Scheduler(_WithoutHttp, distributed.Scheduler):
    """This scheduler listens on one port only."""


class Worker(_WithoutHttp, distributed.Worker):
    """This worker listens on one port only, and only at the address that the scheduler sees."""

    def __init__(self, scheduler: str, **options: Any) -> None:
        if not options.get("host") and not options.get("interface"):
            options["host"] = get_ip(get_address_host(scheduler))
        super().__init__(scheduler, **options)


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
    with processes.private_folder() as folder:
        try:
            with dask.config.set({**_NO_MONITORING, "temporary-directory": str(folder)}):
                cluster = distributed.SpecCluster(
                    workers={"local": {"cls": Worker, "options": options | worker}}
                    if worker
                    else {},
                    scheduler={"cls": Scheduler, "options": options},
                    security=security,
                    silence_logs=logging.CRITICAL,
                )
        except RuntimeError as error:
            raise JobError(f"Dask did not start: {error.__cause__ or error}") from None
        with cluster, distributed.Client(cluster, set_as_default=False) as client:
            yield client


@contextmanager
def local_cluster(cores: int) -> Iterator[Cluster]:
    """Run a cluster with one worker. Its tasks have processes of their own, so it needs none."""
    worker = {"nthreads": cores, "memory_limit": 0}
    with private_cluster(distributed.Security.temporary(), {"host": "127.0.0.1"}, worker) as client:
        yield Cluster(client)


@contextmanager
def running_cluster(scheduler: str | distributed.Client) -> Iterator[Cluster]:
    """Use a client, or connect to the scheduler that an address or a scheduler file names."""
    if isinstance(scheduler, distributed.Client):
        yield Cluster(scheduler)
        return
    address = _address_of(scheduler)
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise JobError(f"cannot reach Dask's scheduler at {address}: {error}") from None
    with client:
        yield Cluster(client)


def _address_of(scheduler: str) -> str:
    """Read a scheduler's file ourselves, since Dask would wait for ever for one that is wrong."""
    if re.fullmatch(r"(\w+://)?[^/]+:\d+", scheduler):
        return scheduler
    try:
        with open(os.path.expanduser(scheduler), "rb") as file:
            return str(json.loads(file.read(LARGEST_SCHEDULER_FILE))["address"])
    except FileNotFoundError:
        cause = "is no file, nor an address like tcp://host:8786"
    except (ValueError, LookupError, TypeError, RecursionError):
        cause = "is not a scheduler's file"
    raise UsageError(f"scheduler: {scheduler} {cause}")
