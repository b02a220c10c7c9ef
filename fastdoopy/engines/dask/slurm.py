"""Keeps Dask workers running as jobs of Slurm, and explains why they do not start.

dask-jobqueue writes and submits each job. Its SLURMCluster is not used, because that hides what
sbatch refuses, and waits for ever for a job that has ended or can never start.
"""

import asyncio
import concurrent.futures
import logging
import math
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import dask.config
import distributed

from fastdoopy import storage
from fastdoopy.engines.dask.clusters import ATTEMPTS, Cluster, Worker, private_cluster
from fastdoopy.engines.dask.keys import SlurmRequest
from fastdoopy.errors import JobError, UsageError

# Its import would make Ctrl-C exit as a success, and would fail on any but the main thread.
with mock.patch("signal.signal"):
    from dask_jobqueue.slurm import SLURMJob

SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.5, 30  # seconds between looks at the queue
LEAVING_TIME = 10  # seconds that cancelled jobs get to close their files
_KEY_FILE = "key.pem"
_ENDED = {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"}
_ENDED |= {"OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
# A job that is pending for one of these reasons asks for what it will never be given.
_HOPELESS = re.compile(
    r"Partition(Config|TimeLimit|NodeLimit)|BadConstraints|DependencyNeverSatisfied"
    r"|Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin\w+|\w+Max\w+Per(Job|JobLimit|Node)"
)

log = logging.getLogger(__name__)


class _State(NamedTuple):
    name: str
    reason: str


@contextmanager
def slurm_cluster(request: SlurmRequest, scratch: str, interface: str | None) -> Iterator[Cluster]:
    """Run a scheduler in this process. Jobs are submitted once there are tasks for them."""
    if not shutil.which("sbatch"):
        raise UsageError("the slurm keys need sbatch, which is not on PATH; run on a login node")
    interface = interface or dask.config.get("jobqueue.slurm.interface")
    place = {"interface": interface} if interface else {"host": socket.gethostname()}
    security = distributed.Security.temporary()
    with storage.scratch_folder(scratch) as folder, private_cluster(security, place) as client:
        key = Path(folder, _KEY_FILE)
        key.touch(0o600)
        key.write_text(security.tls_worker_cert + security.tls_worker_key)
        with closing(SlurmCluster(client, request, folder)) as cluster:
            yield cluster


class SlurmCluster(Cluster):
    """A Slurm cluster replaces the jobs that end, for as long as tasks go on finishing."""

    def __init__(self, client: distributed.Client, request: SlurmRequest, folder: str) -> None:
        super().__init__(client)
        self._request, self._folder = request, folder
        self._most_jobs = request.jobs
        self._jobs: dict[str, _State] = {}  # those that have not ended, by their IDs
        self._submissions: list[concurrent.futures.Future[None]] = []
        self._ended = 0  # since a task last finished
        self._last_end = ""
        self._workers, self._has_had_worker = 0, False
        self._interval, self._next_look = SHORTEST_INTERVAL, 0.0

    def cores_of_a_worker(self) -> int:
        return self._request.cores

    def provide(self, cores: int, workers: int, has_advanced: bool) -> None:
        if has_advanced:
            self._ended = 0
        if workers < self._workers:  # so a job is about to end
            self._interval, self._next_look = SHORTEST_INTERVAL, 0.0
        self._workers, self._has_had_worker = workers, self._has_had_worker or workers > 0
        if self._jobs and time.monotonic() >= self._next_look:
            self._look()
            self._next_look = time.monotonic() + self._interval
            self._interval = min(1.5 * self._interval, LONGEST_INTERVAL)
        wanted = min(self._most_jobs, math.ceil(cores / self._request.cores))
        # If no worker has ever connected, the next job would only fail as the last did.
        allowed_ends = ATTEMPTS * wanted if self._has_had_worker else 1
        while len(self._jobs) < min(wanted, self._most_jobs) and self._ended < allowed_ends:
            self._submit()
        if not self._jobs:
            raise JobError(f"no worker is left: {self._last_end}")
        super().provide(cores, workers, has_advanced)

    def why_no_worker(self) -> str:
        states = {f"{state.name} ({state.reason})" for state in self._jobs.values()}
        return f"waiting for Slurm, whose jobs are {' or '.join(sorted(states))}"

    def why_workers_died(self) -> str:
        self._look()
        return self._last_end

    def close(self) -> None:
        """Cancel every job, and wait a little for them to leave."""
        concurrent.futures.wait(self._submissions, LEAVING_TIME)
        deadline = time.monotonic() + LEAVING_TIME
        # The queue also has any job whose sbatch was interrupted before it could tell the ID.
        jobs = [*self._jobs, *_unended(self._queue() or {})] if self._submissions else []
        if jobs and _call("scancel", "--quiet", *dict.fromkeys(jobs)) is None:
            log.warning("cancel these jobs of Slurm, since we could not: %s", " ".join(jobs))
            return
        while jobs and time.monotonic() < deadline:
            jobs = _unended(self._queue() or {})
            time.sleep(0.2 if jobs else 0)

    def _submit(self) -> None:
        """Submit one job. If Slurm refuses it but has taken others, make do with those."""
        job = self._new_job()
        # It goes on if we are interrupted, so that `close` can wait for it.
        loop = self.client.loop.asyncio_loop  # type: ignore[union-attr]
        self._submissions.append(asyncio.run_coroutine_threadsafe(job.start(), loop))
        try:
            self._submissions[-1].result()
        except RuntimeError as error:
            complaint = " ".join(str(error).rpartition("stderr:")[2].split())
            if not self._jobs:
                raise JobError(f"Slurm refused the job: {complaint}") from None
            self._most_jobs = len(self._jobs)
            log.warning("Slurm took only %d jobs: %s", self._most_jobs, complaint)
            return
        self._jobs[str(job.job_id)] = _State("PENDING", "None")
        self._interval, self._next_look = SHORTEST_INTERVAL, 0.0
        log.debug("submitted Slurm's job %s", job.job_id)

    def _new_job(self) -> SLURMJob:
        """Describe a job, with the site's settings for dask-jobqueue under the user's own."""
        site = dask.config.get("jobqueue.slurm")
        key = os.path.join(self._folder, _KEY_FILE)
        arguments = [f"--tls-{part}={key}" for part in ("ca-file", "cert", "key")]
        arguments += [f"--worker-class={Worker.__module__}.Worker", "--no-dashboard"]
        arguments += ["--memory-limit=0"]  # it would count only the worker, and not its tasks
        job = SLURMJob(
            self.address,
            name=f"worker-{len(self._submissions)}",
            cores=self._request.cores,
            memory=1 << 30,  # which it demands, but which is skipped
            job_directives_skip=["#SBATCH --mem=", "#SBATCH -t ", *site["job-directives-skip"]],
            processes=1,
            nanny=False,
            python=site["python"] or shlex.quote(sys.executable),
            worker_extra_args=[*site["worker-extra-args"], shlex.join(arguments)],
        )
        logs = os.path.join(self._folder.replace("%", "%%"), "%j.log")
        place = [f"--chdir={self._folder}", f"--output={logs}", f"--error={logs}"]
        job.submit_command = shlex.join(["sbatch", *self._request.arguments, *place, "--parsable"])
        return job

    def _look(self) -> None:
        """Learn which jobs have ended, and raise JobError if those that wait will never start."""
        if (queue := self._queue()) is None:
            return
        for job in list(self._jobs):
            state = self._jobs[job] = queue.get(job, _State("COMPLETED", "None"))
            if state.name in _ENDED:
                del self._jobs[job]
                self._ended += 1
                self._last_end = self._describe_end(job, state)
                log.info("%s", self._last_end)
        # A job that may run in several partitions shows the reason of only one.
        has_choice = "," in self._request.options.get("partition", "")
        for state in self._jobs.values():
            is_hopeless = state.name == "PENDING" and _HOPELESS.fullmatch(state.reason)
            if is_hopeless and not has_choice:
                raise JobError(
                    f"Slurm will never start the job ({state.reason}); check the limits on "
                    f"--cpus-per-task={self._request.cores} {shlex.join(self._request.arguments)}"
                )

    def _describe_end(self, job: str, state: _State) -> str:
        """Say how a job ended, with the last complaint in its log."""
        text = f"Slurm's job {job} ended as {state.name}"
        if state.name == "TIMEOUT":
            return f"{text}; see slurm.time"
        if state.name == "OUT_OF_MEMORY":
            return f"{text}; see slurm.mem"
        try:
            said = Path(self._folder, f"{job}.log").read_text(errors="replace").splitlines()
        except FileNotFoundError:
            is_start_failed = state.name == "FAILED"
            parent = Path(self._folder).parent
            hint = f" with no log; if the nodes do not share {parent}, see dask.scratch"
            return text + hint if is_start_failed else text
        if any("Timed out starting worker" in line for line in said):
            return f"{text}: it could not reach {self.address}; see dask.interface"
        complaints = [line.strip() for line in said if line.strip() and " - INFO - " not in line]
        return f"{text}: {complaints[-1][:300]}" if complaints else text

    def _queue(self) -> dict[str, _State] | None:
        """Return the states of the jobs that work in our folder, or None if Slurm does not say."""
        listing = _call(
            *("squeue", "--all", "--noheader", "--states=all", f"--user={os.getuid()}"),
            "--format=%i|%T|%r|%Z",
        )
        if listing is None:
            return None
        name = re.escape(os.path.basename(self._folder))
        rows = re.findall(rf"^(\d+)\|(\w+)\|([^|]*)\|.*{name}$", listing, re.MULTILINE)
        return {job: _State(state, reason) for job, state, reason in rows}


def _unended(queue: dict[str, _State]) -> list[str]:
    return [job for job, state in queue.items() if state.name not in _ENDED]


def _call(*command: str) -> str | None:
    """Return what a program of Slurm prints, or None if it fails, as under a busy controller."""
    # Users set these variables to see or to cancel only some of their jobs.
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SQUEUE_", "SCANCEL_"))
    }
    with suppress(subprocess.SubprocessError):
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=variables,
            check=True,
            timeout=LONGEST_INTERVAL,
            start_new_session=True,  # so that a second Ctrl-C does not stop scancel
        )
        return done.stdout.decode(errors="replace")
    return None
