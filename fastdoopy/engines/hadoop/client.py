"""Drives Hadoop's own command-line client."""

import os
import re
import shutil
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from fastdoopy.errors import JobError

_POLL_INTERVAL = 1  # seconds
_JOB = re.compile(r"Running job: (job_\w+)")
_PROGRESS = re.compile(r"map (\d+)% reduce (\d+)%")
_COUNTER = re.compile(r"\t\t(.+)=(\d+)")
_COMPLAINT = re.compile(r"ERROR|Error|Exception|Diagnostics|failed")


class Submission:
    """A submission is one run of `mapred streaming`, whose log a thread follows."""

    def __init__(self, arguments: Sequence[str], folder: str) -> None:
        self.job_id: str | None = None
        self.counters: dict[str, int] = {}
        self.percents = (0, 0)
        self._complaints: deque[str] = deque(maxlen=4)
        self._program = _find_mapred()
        self._process = subprocess.Popen(
            [self._program, "streaming", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,  # on Ctrl-C, it must live until it has named the job
        )
        self._log_ended = threading.Event()
        threading.Thread(target=self._read_log, daemon=True).start()

    def wait(self, poll: Callable[[], object]) -> bool:
        """Wait for the job, and tell whether it succeeded.

        `poll` is called every second. If it raises an exception, the job is killed.
        """
        try:
            while not self._log_ended.wait(_POLL_INTERVAL):
                poll()
        except BaseException:
            self._kill()
            raise
        return self._process.wait() == 0

    @property
    def complaint(self) -> str:
        """This text holds the last errors in the client's log."""
        return " | ".join(dict.fromkeys(self._complaints)) or "Hadoop gave no reason"

    def _read_log(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if found := _JOB.search(line):
                    self.job_id = found[1]
                elif found := _PROGRESS.search(line):
                    self.percents = int(found[1]), int(found[2])
                elif found := _COUNTER.fullmatch(line.rstrip("\n")):
                    self.counters[found[1]] = int(found[2])
                elif _COMPLAINT.search(line) and not line.startswith("\t"):
                    self._complaints.append(line.strip()[-300:])
        self._log_ended.set()

    def _kill(self) -> None:
        """Kill the job, after waiting up to ten seconds to learn its ID, and end the client."""
        for _ in range(100):
            if self.job_id or self._log_ended.wait(0.1):
                break
        if self.job_id and not self._log_ended.is_set():
            with suppress(subprocess.TimeoutExpired):
                subprocess.run(
                    [self._program, "job", "-kill", self.job_id], capture_output=True, timeout=60
                )
            self._log_ended.wait(30)  # until then, the job may still write to its folder
        self._process.terminate()
        self._process.wait()


def _find_mapred() -> str:
    home = os.environ.get("HADOOP_HOME")
    found = shutil.which("mapred") or (home and shutil.which(os.path.join(home, "bin", "mapred")))
    if not found:
        raise JobError(
            "the Hadoop engine needs a Hadoop 3 client: put mapred on PATH, or set HADOOP_HOME"
        )
    return found
