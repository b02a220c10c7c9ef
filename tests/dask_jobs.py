"""Jobs that make trouble for Dask's workers, and that tell where they ran."""

import os
import signal
import subprocess
import time
from pathlib import Path

from sample_jobs import Fivemers


class Once(Fivemers):
    """The first task to reach each phase calls `trouble`, after doing its work."""

    def __init__(self, trouble, phases=("map", "reduce")):
        self.trouble, self.phases = trouble, phases

    def map(self, batch):
        yield from super().map(batch)
        self._reach("map")

    def reduce(self, partition, values):
        yield from super().reduce(partition, values)
        self._reach("reduce")

    def _reach(self, phase):
        try:
            Path(phase).touch(exist_ok=False)
        except FileExistsError:
            return
        if phase in self.phases:
            self.trouble()


def kill_task():
    os.kill(os.getpid(), signal.SIGKILL)


def kill_worker():
    os.kill(os.getppid(), signal.SIGKILL)
    stall()


def stall():
    """Waits for a program, and adds both their process IDs to a file."""
    program = subprocess.Popen(["sleep", "300"], start_new_session=True)
    try:
        with open("stalled", "a") as file:
            print(os.getpid(), program.pid, file=file)
        time.sleep(300)
    finally:
        program.kill()


def stalled_processes():
    return (
        [int(word) for word in Path("stalled").read_text().split()]
        if os.path.exists("stalled")
        else []
    )
