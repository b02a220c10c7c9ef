"""Runs a job on Spark."""

import os
import pickle
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastdoopy import storage
from fastdoopy.engines import pickling
from fastdoopy.engines.cluster import ENVIRONMENT_LINK, LOCALITY_FORMAT, LOCALITY_JAR, ClusterEngine
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.plan import Plan, manifest, write_manifest
from fastdoopy.engines.work import Task
from fastdoopy.errors import JobError, needing
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import hadoop_conf

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import SparkSession

SMALLEST_SPLIT = 16 << 20
FETCH_SIZE = 32 << 20
Pairs = Iterable[tuple[int, bytes]]


@dataclass(kw_only=True)
class SparkEngine(ClusterEngine):
    """The Spark engine runs each task as a partition of an RDD."""

    session: "SparkSession | None" = None
    """By default the active session is used, or else each run makes one from these settings."""

    def size_of_splits(self, path: str) -> int:
        """Use halves of blocks, or quarters, rather than leave cores idle."""
        size = super().size_of_splits(path)
        if self.session and not self.split_size:
            total, cores = storage.size(path) or 0, self.session.sparkContext.defaultParallelism
            while size // 2 >= SMALLEST_SPLIT and total < 1.5 * cores * size:
                size //= 2
        return size

    def home(self) -> str | None:
        master = (
            self.session.sparkContext.master if self.session else self.conf.get("spark.master", "")
        )
        return None if str(master).partition("[")[0] == "local" else super().home()

    def _wanted_reducers(self, tasks: int) -> int:
        assert self.session
        return max(tasks, self.session.sparkContext.defaultParallelism)

    def _execute(
        self, plan: Plan, tasks: Sequence[Task], stack: ExitStack, progress: Progress | None
    ) -> Iterator[Any]:
        session = stack.enter_context(self.running())
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        context, work, shipped = session.sparkContext, plan.work, pickling.dump_job(plan)

        def map_lines(lines: Iterable[str]) -> Pairs:
            return (pair for line in lines for pair in pickle.loads(shipped).map(line))

        def reduce(pairs: Pairs) -> Pairs:
            return pickle.loads(shipped).reduce(pairs)  # type: ignore[no-any-return]

        context.setJobDescription(self.job_name or f"fastdoopy {work.name}")
        stack.callback(context.setJobDescription, "")
        try:
            for archive in self._side_archives(work):
                context.addArchive(archive)
            pairs = self.task_lines(session, tasks, stack).mapPartitions(map_lines)
            if work.shuffle:
                reducer_of = list(map(plan.reducer_of, range(work.shuffle.partitions)))
                pairs = pairs.repartitionAndSortWithinPartitions(
                    plan.reducers, lambda partition: reducer_of[partition]
                )
                pairs = pairs.mapPartitions(reduce)
                if work.shuffle.partitions == 1:
                    return (pickle.loads(result) for _, result in pairs.collect())
            results = _in_small_partitions(pairs, stack)
        except (Py4JJavaError, PySparkException) as error:
            raise TaskError.find(str(error)) or JobError(
                f"Spark failed: {_reason(error)}"
            ) from None
        return (
            pickle.loads(result) for _, result in results.toLocalIterator(prefetchPartitions=True)
        )

    def task_lines(
        self, session: "SparkSession", tasks: Sequence[Task], stack: ExitStack
    ) -> "RDD[str]":
        """Make each line of the manifest a partition that prefers the hosts of its data."""
        context, home = session.sparkContext, super().home()
        if not home or not any(storage.is_on_hdfs(task.path) for task in tasks):
            return context.parallelize(manifest(tasks), len(tasks))
        path = write_manifest(tasks, stack.enter_context(storage.scratch_folder(home)))
        # Every time, though Spark warns: it is what shows the jar to this thread's class loader.
        session.sql(f"ADD JAR {Path(LOCALITY_JAR).as_uri()}")
        classes = "org.apache.hadoop.io.LongWritable", "org.apache.hadoop.io.Text"
        keys = {"mapreduce.input.lineinputformat.linespermap": "1"}
        lines: RDD[tuple[int, str]] = context.hadoopFile(path, LOCALITY_FORMAT, *classes, conf=keys)
        return lines.values()

    @contextmanager
    def running(self) -> Iterator["SparkSession"]:
        with needing("the Spark engine", "spark"):
            from pyspark.sql import SparkSession
        given = self.session
        active = given or SparkSession.getActiveSession()
        session = self.session = active or self._start()
        try:
            yield session
        finally:
            self.session = given
            if not active:
                session.stop()

    def _start(self) -> "SparkSession":
        """Start a session with this engine's settings."""
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession

        keys: dict[str, Any] = {
            "spark.app.name": "fastdoopy",
            "spark.ui.showConsoleProgress": "false",
        }
        keys |= {
            key if key.startswith("spark.") else f"spark.hadoop.{key}": value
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
        try:
            session = SparkSession.builder.config(map=keys).getOrCreate()
        except (Py4JError, PySparkException) as error:
            raise JobError(f"Spark did not start: {_reason(error)}") from None
        session.sparkContext.pythonExec = python
        return session


def _in_small_partitions(pairs: "RDD[tuple[int, bytes]]", stack: ExitStack) -> "RDD[Any]":
    """Run the tasks, and keep their results in order, in partitions that the driver can hold."""
    from pyspark import StorageLevel

    most = FETCH_SIZE  # a local travels to the tasks with the function that uses it

    def placed(task: int, pairs: Pairs) -> Iterator[tuple[tuple[int, int, int], bytes]]:
        size = 0
        for number, (_, result) in enumerate(pairs):
            yield (task, size // most, number), result
            size += len(result)

    results = pairs.mapPartitionsWithIndex(placed).persist(StorageLevel.DISK_ONLY)
    stack.callback(results.unpersist)
    parts = sorted(results.mapPartitions(lambda rows: {key[:2] for key, _ in rows}).collect())
    if not any(later for _, later in parts):  # no task's results need to be divided
        return results
    places = {part: place for place, part in enumerate(parts)}
    return results.repartitionAndSortWithinPartitions(len(parts), lambda key: places[key[:2]])


def _reason(error: Exception) -> str:
    """Return the last thing that a Java stack trace says."""
    lines = [
        line
        for line in str(error).splitlines()
        if line.strip() and not line.startswith((" ", "\t"))
    ]
    return lines[-1].removeprefix("Caused by: ").removeprefix(": ")[:500]
