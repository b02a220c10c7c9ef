"""Runs a job on Spark."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastdoopy import storage
from fastdoopy.engines import liveness, pickling
from fastdoopy.engines.cluster import ENVIRONMENT_LINK, LOCALITY_FORMAT, LOCALITY_JAR, ClusterEngine
from fastdoopy.engines.plan import Plan, manifest, write_manifest
from fastdoopy.engines.spark import calls, results, sessions
from fastdoopy.engines.spark.tasks import TaskFunctions
from fastdoopy.engines.work import Task
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import hadoop_conf

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import SparkSession

SMALLEST_SPLIT = 16 << 20


@dataclass(kw_only=True)
class SparkEngine(ClusterEngine):
    """The Spark engine runs each task as a partition of an RDD.

    >>> fastdoopy.count("hdfs:///data/reads.uc", engine=fastdoopy.SparkEngine(session=spark))

    Its other keywords are the fields of `ClusterEngine`. It raises UsageError for Spark Connect,
    which has no RDDs.
    """

    session: "SparkSession | None" = None
    """By default the active session is used, or else each run makes one from these settings."""
    _in_use: list["SparkSession"] = field(default_factory=list, init=False, repr=False)
    """This has the session once for each `running` block that is open, on any thread."""

    def __post_init__(self) -> None:
        sessions.refuse_connect(self.session, self.conf)

    @property
    def _session(self) -> "SparkSession | None":
        return next(iter(self._in_use), self.session)

    def size_of_splits(self, path: str) -> int:
        """Use halves of blocks, or quarters, rather than leave cores idle."""
        size = super().size_of_splits(path)
        if (session := self._session) and not self.split_size:
            total, cores = storage.size(path) or 0, session.sparkContext.defaultParallelism
            while size // 2 >= SMALLEST_SPLIT and total < 1.5 * cores * size:
                size //= 2
        return size

    def home(self) -> str | None:
        session = self._session
        master = session.sparkContext.master if session else self.conf.get("spark.master", "")
        return None if str(master).partition("[")[0] == "local" else super().home()

    def _wanted_reducers(self, tasks: int) -> int:
        assert self._session
        return max(tasks, self._session.sparkContext.defaultParallelism)

    def _execute(
        self, plan: Plan, tasks: Sequence[Task], stack: ExitStack, progress: Progress | None
    ) -> Iterator[Any]:
        session, work = self._session, plan.work
        assert session
        context, total = session.sparkContext, sum(task.end - task.start for task in tasks)
        functions = TaskFunctions(pickling.dump_job(plan), self._timeout(session))
        archives = self._side_archives(work)
        lines = self.task_lines(session, tasks, stack)

        def run() -> results.Results:
            for archive in archives:
                context.addArchive(archive)
            pairs = lines().mapPartitions(functions.map)
            if work.shuffle:
                reducer_of = list(map(plan.reducer_of, range(work.shuffle.partitions)))
                pairs = pairs.repartitionAndSortWithinPartitions(
                    plan.reducers, reducer_of.__getitem__
                )
                pairs = pairs.mapPartitions(functions.reduce)
            actions.start_counting()
            return results.Results(pairs, kept)

        def poll() -> None:
            if progress and (share := actions.share_done()) is not None:
                progress(round(total * share), total)

        kept = stack.enter_context(ExitStack())
        description = self.job_name or f"fastdoopy {work.name}"
        actions = stack.enter_context(closing(calls.Actions(context, description)))
        return calls.wait(actions.start(run), results.FAILURE_PREFIX, poll).fetch(actions)

    def _timeout(self, session: "SparkSession") -> float:
        """Return how long a task may be idle, by Hadoop's key for that, wherever it is set."""
        key = liveness.TIMEOUT_KEY
        in_spark = f"spark.hadoop.{key}"
        value = self.conf.get(in_spark) or session.sparkContext.getConf().get(in_spark, None)
        return liveness.timeout_of(
            hadoop_conf.load({**({key: value} if value else {}), **self.conf})
        )

    def task_lines(
        self, session: "SparkSession", tasks: Sequence[Task], stack: ExitStack
    ) -> "Callable[[], RDD[str]]":
        """Return what makes each line of the manifest a partition, on the hosts of its data.

        It must be called on the thread that runs the job.
        """
        context, home = session.sparkContext, super().home()
        if not home or not any(storage.is_on_hdfs(task.path) for task in tasks):
            return lambda: context.parallelize(manifest(tasks), len(tasks))
        path = write_manifest(tasks, stack.enter_context(storage.scratch_folder(home)))

        def read_manifest() -> "RDD[str]":
            # Every time, though Spark warns: it is what shows the jar to the thread's class loader.
            session.sql(f"ADD JAR {Path(LOCALITY_JAR).as_uri()}")
            classes = "org.apache.hadoop.io.LongWritable", "org.apache.hadoop.io.Text"
            keys = {"mapreduce.input.lineinputformat.linespermap": "1"}
            lines: RDD[tuple[int, str]]
            lines = context.hadoopFile(path, LOCALITY_FORMAT, *classes, conf=keys)
            return lines.values()

        return read_manifest

    @contextmanager
    def running(self) -> Iterator["SparkSession"]:
        sessions.refuse_connect(self.session, self.conf)
        using = nullcontext(self.session) if self.session else sessions.shared(self._started)
        with using as session:
            self._in_use.append(session)
            try:
                yield session
            finally:
                self._in_use.remove(session)

    @contextmanager
    def _started(self) -> Iterator["SparkSession"]:
        """Start a session with this engine's settings, and end it after the block."""
        keys = {"spark.app.name": "fastdoopy"}
        keys |= {
            key if key.startswith("spark.") else f"spark.hadoop.{key}": str(value)
            for key, value in self.conf.items()
        }
        named = {
            "spark.yarn.queue": self.queue,
            "spark.yarn.priority": self.priority,
            "spark.app.name": self.job_name,
        }
        keys |= {key: value for key, value in named.items() if value}
        conf = hadoop_conf.load(self.conf)
        keys |= hadoop_conf.needing_tokens(conf, "spark.kerberos.access.hadoopFileSystems")
        if conf.get(hadoop_conf.KEY_SERVER):  # any later job may read from an encryption zone
            keys.setdefault("spark.io.encryption.enabled", "true")
        python = os.environ.get("PYSPARK_PYTHON", sys.executable)
        if self.environment:
            keys["spark.archives"] = self._environment_uri()
            python = f"./{ENVIRONMENT_LINK}/bin/python"
        with sessions.started(keys) as session:
            session.sparkContext.pythonExec = python
            yield session
