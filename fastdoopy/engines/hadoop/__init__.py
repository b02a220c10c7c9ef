"""Runs a job on Hadoop Streaming.

A task reads its data itself, and writes its results to a file of its own. It prints only that
file's name, so Hadoop's commit of its output decides which attempt counts.
"""

import io
import logging
import pickle
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastdoopy import storage
from fastdoopy.engines import pickling
from fastdoopy.engines.cluster import ENVIRONMENT_LINK, LOCALITY_FORMAT, LOCALITY_JAR, ClusterEngine
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.hadoop.client import Submission
from fastdoopy.engines.plan import Plan, write_manifest
from fastdoopy.engines.work import Task
from fastdoopy.errors import JobError
from fastdoopy.runtime import processes
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import hadoop_conf

PLAN_FILE, LAUNCHER = "fastdoopy-plan", "fastdoopy-task"
_PARTITIONER = "fastdoopy.ReducerPartitioner"
_LOGGED = (
    "Launched map tasks",
    "Data-local map tasks",
    "Failed map tasks",
    "Launched reduce tasks",
    "Reduce shuffle bytes",
)

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class HadoopEngine(ClusterEngine):
    """The Hadoop engine submits each run with the `mapred` program."""

    job_id: str | None = field(default=None, init=False)
    """The last job has this ID, which is set as soon as it is known."""
    counters: dict[str, int] = field(default_factory=dict, init=False)
    """These are Hadoop's counters for the last job, by their display names."""
    history: dict[str, dict[str, int]] = field(default_factory=dict, init=False)
    """These are the counters of every job that has succeeded, by its ID."""

    def _execute(
        self, plan: Plan, tasks: Sequence[Task], stack: ExitStack, progress: Progress | None
    ) -> Iterator[Any]:
        shared = stack.enter_context(self.shared_folder())
        for name in ("results", "failures"):
            storage.file_system(shared).make_folder(f"{shared}/{name}")
        write_manifest(tasks, shared)
        reducers = plan.reducers
        total = sum(task.end - task.start for task in tasks)
        failures = _Failures(f"{shared}/failures")

        def poll() -> None:
            self.job_id = submission.job_id
            if progress:
                mapped, reduced = submission.percents
                both_phases = mapped + reduced if reducers else 2 * mapped  # out of 200
                progress(total * both_phases // 200, total)
            if (failure := failures.latest()) and failure.is_lasting:
                raise failure

        with processes.private_folder() as local:
            (local / PLAN_FILE).write_bytes(pickling.dump_job(plan))
            (local / LAUNCHER).write_text(self._launcher(shared))
            submission = Submission(self._arguments(plan, local, shared, reducers), str(local))
            succeeded = submission.wait(poll)
        self.job_id, self.counters = submission.job_id, submission.counters
        if not succeeded:
            raise failures.latest() or JobError(self._explain(submission))
        self.history[str(self.job_id)] = self.counters
        shown = (f"{name}={self.counters[name]}" for name in _LOGGED if name in self.counters)
        log.info("%s: %s", self.job_id, ", ".join(shown))
        return _results(shared)

    def _wanted_reducers(self, tasks: int) -> int:
        return int(self.conf.get("mapreduce.job.reduces", tasks))

    def _launcher(self, shared: str) -> str:
        """Return the shell script that starts a task, whose argument is the phase."""
        python = f"{ENVIRONMENT_LINK}/bin/python" if self.environment else sys.executable
        command = shlex.join([python, "-m", "fastdoopy.engines.hadoop.task", PLAN_FILE, shared])
        return f'exec {command} "$1"\n'

    def _arguments(self, plan: Plan, local: Path, shared: str, reducers: int) -> list[str]:
        """Return the arguments for `mapred streaming`."""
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
        if reducers and self.zone_scratch():  # the shuffle lies on the nodes' own disks
            keys["mapreduce.job.encrypted-intermediate-data"] = "true"
        keys |= {
            "mapreduce.job.reduces": str(reducers),
            "mapreduce.input.lineinputformat.linespermap": "1",
            "mapreduce.output.fileoutputformat.compress": "false",
            "stream.map.input.ignoreKey": "true",
            "stream.non.zero.exit.is.failure": "true",
        }
        if reducers:
            keys |= {"stream.map.output": "rawbytes", "stream.reduce.input": "rawbytes"}
        arguments = [f"-D{key}={value}" for key, value in keys.items()]
        # These options take comma-separated URIs, so any path is first given a plain name.
        (local / "locality.jar").symlink_to(LOCALITY_JAR)
        arguments += ["-libjars", "locality.jar", "-files", f"{PLAN_FILE},{LAUNCHER}"]
        archives = self._side_archives(plan.work)
        if self.environment:
            archives.append(self._environment_uri())
        if archives:
            arguments += ["-archives", ",".join(archives)]
        root = "" if storage.root(shared) else "file://"
        arguments += ["-inputformat", LOCALITY_FORMAT, "-input", f"{root}{shared}/manifest"]
        arguments += ["-output", f"{root}{shared}/committed", "-mapper", f"/bin/sh {LAUNCHER} map"]
        if reducers:
            arguments += ["-partitioner", _PARTITIONER, "-reducer", f"/bin/sh {LAUNCHER} reduce"]
        return arguments

    def _explain(self, submission: Submission) -> str:
        """Word the failure of a job whose tasks left no cause."""
        if not submission.job_id:
            return f"Hadoop did not start the job: {submission.complaint}"
        application = submission.job_id.replace("job_", "application_")
        message = f"{submission.job_id} failed: {submission.complaint}"
        message += f"; see 'yarn logs -applicationId {application}'"
        if "subprocess failed with code 1" in submission.complaint:  # or 126, or 127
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
        for name in storage.file_system(self._folder).children(self._folder) or []:
            if name not in self._found and not name.startswith("."):
                text = str(storage.read_whole(f"{self._folder}/{name}"), "utf-8")
                self._found[name] = TaskError.find(text)
        failures = reversed([failure for failure in self._found.values() if failure])
        return max(failures, key=lambda failure: failure.is_lasting, default=None)


def _results(shared: str) -> Iterator[Any]:
    """Yield the results of the committed attempts, in the order of their tasks or partitions.

    Each committed line has a number, a file, and the range that holds that number's results.
    """
    paths = storage.resolve(f"{shared}/committed/part-*")
    committed = b"".join(map(storage.read_whole, paths)).decode()
    lines = sorted((line.split() for line in committed.splitlines()), key=lambda line: int(line[0]))
    for _, name, start, end in lines:
        with closing(storage.open_file(f"{shared}/results/{name}")) as file:
            stream = io.BytesIO(file.read(int(start), int(end) - int(start)))
        yield from map(pickle.loads, pickling.read_frames(stream))
