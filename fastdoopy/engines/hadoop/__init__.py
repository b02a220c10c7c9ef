"""Runs a job on Hadoop Streaming, whose tasks read their data themselves."""

import logging
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastdoopy import storage
from fastdoopy.engines import liveness, pickling
from fastdoopy.engines.cluster import ENVIRONMENT_LINK, LOCALITY_JAR, ClusterEngine
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.hadoop import results
from fastdoopy.engines.hadoop.client import Submission
from fastdoopy.engines.plan import Plan, write_manifest
from fastdoopy.engines.work import Task
from fastdoopy.errors import FastdoopyError, JobError, UsageError
from fastdoopy.runtime import processes
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import hadoop_conf

PLAN_FILE, LAUNCHER = "fastdoopy-plan", "fastdoopy-task"
_INPUT_FORMAT, _PARTITIONER = "fastdoopy.ProgressInputFormat", "fastdoopy.ReducerPartitioner"
_LOGGED_COUNTERS = (
    "Launched map tasks",
    "Data-local map tasks",
    "Failed map tasks",
    "Launched reduce tasks",
    "Reduce shuffle bytes",
)

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class HadoopEngine(ClusterEngine):
    """The Hadoop engine submits each run with the `mapred` program.

    >>> engine = fastdoopy.HadoopEngine(queue="genomics", split_size="256M")
    >>> fastdoopy.count("hdfs:///data/reads.uc", engine=engine)

    Its keywords are the fields of `ClusterEngine`. A run raises JobError if `mapred` is neither on
    PATH nor in $HADOOP_HOME, or if the job fails and no task has left a cause.
    """

    job_id: str | None = field(default=None, init=False)
    """The last job has this ID, which is set as soon as it is known."""
    counters: dict[str, int] = field(default_factory=dict, init=False)
    """These are Hadoop's counters for the last job, by their display names."""
    history: dict[str, dict[str, int]] = field(default_factory=dict, init=False)
    """These are the counters of every job that has succeeded, by its ID."""

    def _execute(
        self, plan: Plan, tasks: Sequence[Task], stack: ExitStack, progress: Progress | None
    ) -> Iterator[Any]:
        liveness.timeout_of(self.conf)  # to refuse a bad value before any task does
        shared = stack.enter_context(self.shared_folder())
        for name in ("results", "failures"):
            storage.file_system(shared).make_folder(f"{shared}/{name}")
        write_manifest(tasks, shared)
        total = sum(task.end - task.start for task in tasks)
        failures = _Failures(f"{shared}/failures")

        def poll() -> None:
            self.job_id = submission.job_id
            if progress:
                mapped, reduced = submission.shares["map"], submission.shares["reduce"]
                share = (mapped + reduced) / 2 if plan.reducers else mapped
                progress(round(total * share), total)
            if (failure := failures.latest()) and failure.is_lasting:
                raise failure

        with processes.private_folder() as local:
            (local / PLAN_FILE).write_bytes(pickling.dump_job(plan))
            (local / LAUNCHER).write_text(self._launcher(shared))
            submission = Submission(
                self._keys(plan), self._arguments(plan, local, shared), str(local)
            )
            succeeded = submission.wait(poll)
        self.job_id, self.counters = submission.job_id, submission.counters
        if not succeeded:
            raise failures.latest() or JobError(self._explain(submission))
        self.history[str(self.job_id)] = self.counters
        shown = (
            f"{name}={self.counters[name]}" for name in _LOGGED_COUNTERS if name in self.counters
        )
        log.info("%s: %s", self.job_id, ", ".join(shown))
        return results.fetch(shared, plan.reducers or len(tasks))

    def _wanted_reducers(self, tasks: int) -> int:
        value = self.conf.get("mapreduce.job.reduces", tasks)
        try:
            return int(value)
        except ValueError:
            raise UsageError(f"mapreduce.job.reduces must be a number, not {value!r}") from None

    def _launcher(self, shared: str) -> str:
        """Return the shell script that starts a task, whose argument is the phase."""
        python = f"{ENVIRONMENT_LINK}/bin/python" if self.environment else sys.executable
        command = shlex.join([python, "-m", "fastdoopy.engines.hadoop.task", PLAN_FILE, shared])
        return f'exec {command} "$1"\n'

    def _keys(self, plan: Plan) -> dict[str, str]:
        """Return the job's configuration."""
        named = {
            "mapreduce.job.queuename": self.queue,
            "mapreduce.job.priority": self.priority and self.priority.upper(),
            "mapreduce.job.name": self.job_name,
        }
        keys = {
            "mapreduce.job.name": f"fastdoopy {plan.work.name}",
            **self.conf,
        }
        keys |= {key: value for key, value in named.items() if value}
        keys |= hadoop_conf.needing_tokens(hadoop_conf.load(keys), "mapreduce.job.hdfs-servers")
        if plan.reducers and self.zone_scratch():  # the shuffle lies on the nodes' own disks
            keys["mapreduce.job.encrypted-intermediate-data"] = "true"
        keys |= {
            "mapreduce.job.reduces": str(plan.reducers),
            "mapreduce.input.lineinputformat.linespermap": "1",
            "mapreduce.output.fileoutputformat.compress": "false",
            "stream.map.input.ignoreKey": "true",
            "stream.non.zero.exit.is.failure": "true",
        }
        if plan.reducers:
            keys |= {"stream.map.output": "rawbytes", "stream.reduce.input": "rawbytes"}
        return keys

    def _arguments(self, plan: Plan, local: Path, shared: str) -> list[str]:
        """Return the arguments for `mapred streaming`, apart from the keys."""
        # These options take comma-separated URIs, so any path is first given a plain name.
        (local / "locality.jar").symlink_to(LOCALITY_JAR)
        arguments = ["-libjars", "locality.jar", "-files", f"{PLAN_FILE},{LAUNCHER}"]
        archives = self._side_archives(plan.work)
        if self.environment:
            archives.append(self._environment_uri())
        if archives:
            arguments += ["-archives", ",".join(archives)]
        root = "" if storage.root(shared) else "file://"
        arguments += ["-inputformat", _INPUT_FORMAT, "-input", f"{root}{shared}/manifest"]
        arguments += ["-output", f"{root}{shared}/committed", "-mapper", f"/bin/sh {LAUNCHER} map"]
        if plan.reducers:
            arguments += ["-partitioner", _PARTITIONER, "-reducer", f"/bin/sh {LAUNCHER} reduce"]
        return arguments

    def _explain(self, submission: Submission) -> str:
        """Word the failure of a job whose tasks left no cause."""
        if not submission.job_id:
            return f"Hadoop did not start the job: {submission.complaint}"
        application = submission.job_id.replace("job_", "application_")
        message = f"{submission.job_id} failed: {submission.complaint}"
        message += f"; see 'yarn logs -applicationId {application}'"
        if "subprocess failed with code 137" in submission.complaint:
            message += ". A task was killed, for want of memory or because it had hung"
        elif re.search(r"subprocess failed with code (1|126|127)\b", submission.complaint):
            python = self.environment or sys.executable
            message += f". Perhaps the nodes cannot run fastdoopy with {python}; see --environment"
        return message


class _Failures:
    """Hadoop does not pass on what a failed task said, so each leaves its cause in a folder."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._found: dict[str, TaskError | None] = {}

    def latest(self) -> TaskError | None:
        """Return the latest lasting failure, or else the latest of any kind."""
        try:
            self._read_new()
        except (FastdoopyError, OSError) as error:  # which says nothing about the job's health
            log.debug("cannot look for failed tasks: %s", error)
        failures = reversed([failure for failure in self._found.values() if failure])
        return max(failures, key=lambda failure: failure.is_lasting, default=None)

    def _read_new(self) -> None:
        for name in storage.file_system(self._folder).children(self._folder) or []:
            if name not in self._found and not name.startswith("."):
                text = str(storage.read_whole(f"{self._folder}/{name}"), "utf-8")
                self._found[name] = TaskError.find(text)
