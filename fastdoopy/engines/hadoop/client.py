"""Drives Hadoop's own command-line client."""

import logging
import os
import re
import shutil
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from fastdoopy.errors import JobError

log = logging.getLogger(__name__)

_POLL_INTERVAL = 1  # seconds
_STATUS_INTERVAL = 5  # seconds between two questions to `mapred job`, each of which starts a JVM
_LONGEST_SILENCE = 3600  # seconds
_JOB = re.compile(r"(?:Submitted application application|Running job: job)(_\w+)")
_PROGRESS = re.compile(r"map (\d+)% reduce (\d+)%")
_COMPLETION = re.compile(r"(map|reduce)\(\) completion: ([\d.E-]+)")
_SUCCESS = re.compile(r"Job job_\w+ completed successfully|^Job state: SUCCEEDED")
_FAILURE = re.compile(
    r"Job job_\w+ failed with state|^Job state: (FAILED|KILLED)|^Could not find job job_"
)
_COUNTER = re.compile(r"\t\t(.+)=(\d+)")
_COMPLAINT = re.compile(r"ERROR|Error|Exception|Diagnostics|failed|command not found|Timed out")


class Submission:
    """A submission is a job that `mapred streaming` starts, and that a thread follows to its end.

    Attributes:
        job_id: This is set as soon as it is known.
        shares: These are the shares of the map and of the reduce phase that are done.
    """

    def __init__(self, keys: Mapping[str, str], arguments: Sequence[str], folder: str) -> None:
        self.job_id: str | None = None
        self.counters: dict[str, int] = {}
        self.shares = {"map": 0.0, "reduce": 0.0}
        self._has_succeeded: bool | None = None
        self._complaints: deque[str] = deque(maxlen=4)
        self._program, self._folder = _find_mapred(), folder
        self._keys = [f"-D{key}={value}" for key, value in keys.items()]
        self._ended, self._abandoned = threading.Event(), threading.Event()
        self._process = self._start("streaming", *arguments)
        threading.Thread(target=self._follow, daemon=True).start()

    def wait(self, poll: Callable[[], object]) -> bool:
        """Wait for the job, and tell whether it succeeded.

        `poll` is called every second. If it raises an exception, the job is killed.
        """
        try:
            while not self._ended.wait(_POLL_INTERVAL):
                poll()
        except BaseException:
            self._kill()
            raise
        return bool(self._has_succeeded)

    @property
    def complaint(self) -> str:
        """This text holds the last errors in the client's log."""
        return " | ".join(dict.fromkeys(self._complaints)) or "Hadoop gave no reason"

    def _start(self, command: str, *arguments: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [self._program, command, *self._keys, *arguments],
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,  # on Ctrl-C, it must live until it has named the job
        )

    def _follow(self) -> None:
        """Read the client's log. A client gives up on any error, but its job runs on without it."""
        try:
            if self._read_log() == 0:
                self._has_succeeded = True
            if not self.job_id or self._has_succeeded is not None:
                return
            log.warning("lost touch with %s, and trying again: %s", self.job_id, self.complaint)
            self._ask_until_ended(self.job_id)
        finally:
            self._ended.set()

    def _ask_until_ended(self, job_id: str) -> None:
        """Ask for the job's state. An expired ticket, for one, means that no answer will come."""
        answered = time.monotonic()
        while self._has_succeeded is None and not self._abandoned.wait(_STATUS_INTERVAL):
            with suppress(OSError):
                self._process = self._start("job", "-status", job_id)
                if self._read_log() == 0:
                    answered = time.monotonic()
            if self._has_succeeded is None and time.monotonic() - answered > _LONGEST_SILENCE:
                self._complaints.append(
                    f"no word of {job_id} for an hour; kill it if it still runs"
                )
                return

    def _read_log(self) -> int:
        """Take note of all that the running client says, and return its exit status."""
        with self._process as process:
            assert process.stdout
            for line in process.stdout:
                self._note(line.rstrip("\n"))
        return process.returncode

    def _note(self, line: str) -> None:
        if _SUCCESS.search(line) or _FAILURE.search(line):
            self._has_succeeded = not _FAILURE.search(line)
        if found := _JOB.search(line):
            self.job_id = f"job{found[1]}"
        elif found := _PROGRESS.search(line):
            self.shares = {"map": int(found[1]) / 100, "reduce": int(found[2]) / 100}
        elif found := _COMPLETION.fullmatch(line):
            self.shares[found[1]] = float(found[2])
        elif found := _COUNTER.fullmatch(line):
            self.counters[found[1]] = int(found[2])
        elif (_COMPLAINT.search(line) or _FAILURE.search(line)) and not line.startswith("\t"):
            self._complaints.append(line.strip()[-300:])

    def _kill(self) -> None:
        """Kill the job, after waiting up to ten seconds to learn its ID, and end the client."""
        for _ in range(100):
            if self.job_id or self._ended.wait(0.1):
                break
        if self.job_id and not self._ended.is_set():
            command = [self._program, "job", *self._keys, "-kill", self.job_id]
            with suppress(subprocess.TimeoutExpired):
                subprocess.run(command, capture_output=True, timeout=60)
            self._ended.wait(30)  # until then, the job may still write to its folder
        self._abandoned.set()
        self._process.terminate()
        self._process.wait()


def _find_mapred() -> str:
    home = os.environ.get("HADOOP_HOME")
    found = shutil.which("mapred") or (home and shutil.which(os.path.join(home, "bin", "mapred")))
    if not found:
        raise JobError(
            "the Hadoop engine needs a Hadoop 3 client: put mapred on PATH, or set HADOOP_HOME"
        )
    return os.path.abspath(found)
