"""Starts workers, and finds and ends every process that descends from one.

Mappers run in sessions of their own, and outlive a parent that is killed. So each worker has a mark
in its environment, which all its descendants inherit.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from fastdoopy.web.execution.orders import Order

MARK = "FASTDOOPY_WORKER"
LOCAL_GRACE, CLUSTER_GRACE = 5, 60  # seconds in which a worker may tidy up
_POLL_INTERVAL = 0.05  # seconds
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from fastdoopy.web.execution.worker import main; main(int(sys.argv[1]))"
)


def grace_period(order: Order) -> int:
    """Return the seconds that a worker gets to end by itself, which on a cluster takes longer."""
    return LOCAL_GRACE if order.is_local else CLUSTER_GRACE


@contextmanager
def started(order: Order, scratch: Path) -> Iterator[tuple[subprocess.Popen[bytes], Connection]]:
    """Give a worker with an order, and its connection. None of its processes outlasts the block.

    `scratch` takes its temporary files and caches, and its path is the worker's mark.
    """
    environment = os.environ | {
        MARK: str(scratch),
        "TMPDIR": str(scratch),
        "XDG_CACHE_HOME": str(scratch),  # so that no user's reference serves another user
        "MPLCONFIGDIR": str(scratch.parent / "matplotlib"),
        "PYTHONSAFEPATH": "1",  # it works among uploads, which must never be imported
    }
    ours, theirs = multiprocessing.Pipe()
    with theirs:
        command = [sys.executable, "-c", _START, str(theirs.fileno())]
        process = subprocess.Popen(
            [*command, *map(os.path.abspath, sys.path)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    try:
        with ours:
            ours.send(order)
            yield process, ours
    finally:
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace_period(order))
        process.kill()
        process.wait()
        kill_marked(str(scratch))


def memory_of(process: subprocess.Popen[bytes]) -> int:
    """Return the bytes that a worker and its descendants hold, without the files that they map."""
    total = 0
    with suppress(psutil.Error):
        worker = psutil.Process(process.pid)
        for each in (worker, *worker.children(recursive=True)):
            with suppress(psutil.Error):
                memory = each.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)
    return total


def end_leftovers(scratch: Path) -> None:
    """End what a killed server left running. Its workers are tidying up, and get time for that."""
    deadline = time.monotonic() + CLUSTER_GRACE
    while time.monotonic() < deadline and any(map(_is_worker, _marked(str(scratch)))):
        time.sleep(_POLL_INTERVAL)
    kill_marked(str(scratch))


def kill_marked(mark: str) -> None:
    """Kill every other process whose mark is this path, or a path under it."""
    deadline = time.monotonic() + LOCAL_GRACE
    while time.monotonic() < deadline and (found := _marked(mark)):  # one may just have forked
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(_POLL_INTERVAL)


def _marked(mark: str) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            is_ours = pid != os.getpid() and process.uids().real == os.getuid()
            if is_ours and Path(process.environ().get(MARK, "")).is_relative_to(mark):
                found.append(process)
    return found


def _is_worker(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return _START in process.cmdline()
    return False
