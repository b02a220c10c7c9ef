"""Ends a task that has hung, and reports on one that has not.

It runs as: watchdog.py PID TIMEOUT REPORT, and reads the task's state from standard input. As a
process of its own, it works even while the task holds the GIL.
"""

import json
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

# Processes that only wait, or poll, use less than these. Any that do work use more of one.
IDLE_CORES, IDLE_BYTES_PER_SECOND = 0.01, 64 << 10
READING_SHARE = 0.9  # of a task's progress; work always remains when the input has been read
LONGEST_INTERVAL = 10  # seconds


class State(NamedTuple):
    """A state is what a task says of itself."""

    steps: int = 0
    share_read: float = 0
    program_input: str | None = None
    """A program is to read this file, and how far it has got is the task's progress."""


class Watchdog:
    """A watchdog follows a task's process, and all that it starts."""

    def __init__(self, task: psutil.Process, timeout: float, report: str) -> None:
        self._task, self._timeout, self._report = task, timeout, report
        self._state, self._ended = State(), threading.Event()
        self._programs: list[psutil.Process] = []
        self._program_share = 0.0
        self._reported = 0

    def run(self) -> None:
        """Watch until the task hangs or dies, and then end all of its programs."""
        threading.Thread(target=self._listen, daemon=True).start()
        with suppress(psutil.NoSuchProcess, BrokenPipeError):
            if self._wait_for_hang():
                # The task can then say where it was, unless it is stuck outside Python.
                self._task.send_signal(signal.SIGUSR1)
                if not self._ended.wait(min(self._timeout / 2, LONGEST_INTERVAL)):
                    self._task.kill()
        for program in self._programs:
            with suppress(psutil.Error):
                program.kill()

    def _listen(self) -> None:
        # Unlike sys.stdin, a file of our own may still be in use when Python exits.
        with open(0) as lines:
            for line in lines:
                self._state = State(*json.loads(line))
        self._ended.set()

    def _wait_for_hang(self) -> bool:
        """Return True once the task has been idle for the timeout, or False if it ends first."""
        idle, interval = 0.0, 0.25
        steps, work, now = self._state.steps, self._work_done(), time.monotonic()
        while idle < self._timeout:
            self._send_report()
            if self._ended.wait(interval):
                return False
            earlier_steps, earlier_work, earlier = steps, work, now
            steps, work, now = self._state.steps, self._work_done(), time.monotonic()
            unexplained = now - earlier - max(0, work - earlier_work)
            idle = max(0, idle + unexplained) if steps == earlier_steps else 0
            interval = min(1.2 * interval, self._timeout / 5, LONGEST_INTERVAL)
        return True

    def _work_done(self) -> float:
        """Return the seconds that idle processes would take to use as much CPU, and I/O."""
        family = self._task.children(recursive=True)
        self._programs = [each for each in family if each != psutil.Process()]
        seconds = 0.0
        for process in (self._task, *self._programs):
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4]) / IDLE_CORES  # with ended children's
                if psutil.LINUX:
                    io = process.io_counters()
                    paged_in = io.read_bytes  # a mapped file is read without any call
                    seconds += (io.read_chars + io.write_chars + paged_in) / IDLE_BYTES_PER_SECOND
        return seconds

    def _send_report(self) -> None:
        """Tell the framework by how many thousandths the task has advanced, even if by none."""
        if not self._report:
            return
        share = self._state.share_read
        if path := self._state.program_input:
            share = self._program_share = _share_read(path, self._programs) or self._program_share
        thousandths = round(1000 * READING_SHARE * share)
        sys.stderr.write(self._report.format(thousandths - self._reported))
        sys.stderr.flush()
        self._reported = thousandths


def _share_read(path: str, programs: Sequence[psutil.Process]) -> float | None:
    """Return how far into a file the first program that has it open has got."""
    for program in programs if psutil.LINUX else ():
        with suppress(psutil.Error, OSError):
            for file in program.open_files():
                if file.path == os.path.realpath(path):
                    return min(1, file.position / max(1, os.path.getsize(path)))
    return None


if __name__ == "__main__":
    pid, timeout, report = sys.argv[1:]
    with suppress(psutil.NoSuchProcess):
        Watchdog(psutil.Process(int(pid)), float(timeout) or math.inf, report).run()
