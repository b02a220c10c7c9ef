"""Finds the user's Spark session, or starts one and ends it."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent import futures
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from fastdoopy.engines.spark import calls
from fastdoopy.errors import UsageError, describe, needing

if TYPE_CHECKING:
    from pyspark import SparkConf
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

_DEFAULTS = {
    "spark.ui.showConsoleProgress": "false",
    # Nothing else can replace a task that loops for ever, or that is on a failing node.
    "spark.speculation": "true",
    "spark.speculation.minTaskRuntime": "30s",
}
_ATTEMPTS = 4  # at a task on local cores, where Spark would make only one
# These print a long trace for each failed attempt, whose cause we report ourselves.
_NOISY_LOGGERS = ("executor.Executor", "scheduler.TaskSetManager", "storage.BlockManager")


def refuse_connect(session: object, conf: Mapping[str, str]) -> None:
    """Raise UsageError if a session, or the settings for one, are those of Spark Connect."""
    with needing("the Spark engine", "spark"):
        import pyspark
    mode = conf.get("spark.api.mode", os.environ.get("SPARK_API_MODE", ""))
    is_chosen = (
        "spark.remote" in conf
        or mode.lower() == "connect"
        or {"SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED"} & set(os.environ)
    )
    is_client_only = not hasattr(pyspark, "SparkContext")
    is_connected = type(session).__module__.startswith("pyspark.sql.connect")
    if is_connected or is_client_only or (is_chosen and session is None):
        raise UsageError(
            "the Spark engine cannot use Spark Connect, which has no RDDs; install the full "
            "pyspark, and set spark.master in place of spark.remote or SPARK_REMOTE"
        )


def active() -> "SparkSession | None":
    """Return the session that the user has started, on any thread."""
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    with suppress(PySparkRuntimeError):
        return _unless_stopped(SparkSession.active())
    return None


def _unless_stopped(session: "SparkSession | None") -> "SparkSession | None":
    return session if session and session.sparkContext._jsc else None


@contextmanager
def started(keys: Mapping[str, str]) -> Iterator["SparkSession"]:
    """Start a session for the block. If that fails or is interrupted, YARN is told so."""
    application = _Application(keys)
    starting = calls.start(application.start)
    try:
        yield calls.wait(starting, "Spark did not start")
    except GeneratorExit:  # the caller wants no more results
        raise
    except BaseException as error:
        reason = describe(error) if isinstance(error, Exception) else "interrupted"
        calls.cancel(starting, lambda: application.abandon(reason))
        futures.wait([calls.start(lambda: application.abandon(reason))], calls.LONGEST_CANCELLING)
        raise
    finally:
        stopping = calls.start(lambda: starting.result().stop())
        if starting.done():
            futures.wait([stopping])


class _Sharing:
    """A process can have only one session, so ours lasts until every thread has done with it."""

    def __init__(self) -> None:
        self._lock, self._closing = threading.RLock(), ExitStack()
        self._session: SparkSession | None = None
        self._users = 0

    @contextmanager
    def use(
        self, start: Callable[[], AbstractContextManager["SparkSession"]]
    ) -> Iterator["SparkSession"]:
        """Give the session that is in use, or else the user's active one, or else start one."""
        with ExitStack() as stack:
            with self._lock:
                running = _unless_stopped(self._session) or active()
                session = running or self._closing.enter_context(start())
                self._session, self._users = session, self._users + 1
                stack.push(self._leave)
            yield session

    def _leave(self, *failure: Any) -> None:
        """The last user ends a session of ours, which YARN then records as that user ended."""
        with self._lock:
            self._users -= 1
            if not self._users:
                self._session = None
                self._closing.__exit__(*failure)


shared = _Sharing().use


class _Application:
    """An application is a session of ours, which can be abandoned even while it starts."""

    def __init__(self, keys: Mapping[str, str]) -> None:
        self._keys, self._tag = keys, f"fastdoopy-{os.urandom(8).hex()}"
        self._jvm: Any = None
        self._settings: dict[str, str] = {}
        self._is_abandoned = False

    def start(self) -> "SparkSession":
        """Start the JVM, and then the session."""
        from pyspark import SparkConf, SparkContext
        from pyspark.sql import SparkSession

        # Only the JVM knows what spark-defaults.conf says.
        SparkContext._ensure_initialized(conf=SparkConf().setAll(list(self._keys.items())))
        self._settings, self._jvm = self._with_defaults(SparkConf()), SparkContext._jvm
        if self._is_abandoned:
            raise futures.CancelledError
        session = SparkSession.builder.config(map=dict(self._settings)).getOrCreate()
        if not log.isEnabledFor(logging.DEBUG):
            log4j = self._jvm.org.apache.logging.log4j
            for name in _NOISY_LOGGERS:
                log4j.core.config.Configurator.setLevel(f"org.apache.spark.{name}", log4j.Level.OFF)
        return session

    def abandon(self, reason: str) -> None:
        """Kill the YARN application, which would otherwise end as SUCCEEDED, or wait in a queue."""
        self._is_abandoned = True
        if not self._jvm or self._settings.get("spark.master") != "yarn":
            return
        log4j, yarn = self._jvm.org.apache.logging.log4j, self._jvm.org.apache.hadoop.yarn
        log4j.core.config.Configurator.setRootLevel(log4j.Level.OFF)  # the kill comes as a shock
        conf = yarn.conf.YarnConfiguration()
        for key, value in self._settings.items():
            if key.startswith("spark.hadoop."):
                conf.set(key.removeprefix("spark.hadoop."), value)
        client = yarn.client.api.YarnClient.createYarnClient()
        client.init(conf)
        client.start()
        try:
            for report in client.getApplications({"SPARK"}, None, {self._tag}):
                client.killApplication(report.getApplicationId(), f"fastdoopy: {reason}")
                self._remove_staged_files(report.getApplicationId().toString(), conf)
        finally:
            client.stop()

    def _remove_staged_files(self, application: str, conf: Any) -> None:
        """Remove what Spark has uploaded, which it may not do if it is stopped after a kill."""
        if self._settings.get("spark.yarn.preserve.staging.files", "").lower() == "true":
            return
        hadoop = self._jvm.org.apache.hadoop
        if chosen := self._settings.get("spark.yarn.stagingDir"):
            user = hadoop.security.UserGroupInformation.getCurrentUser().getShortUserName()
            parent = hadoop.fs.Path(chosen, user)
        else:
            parent = hadoop.fs.FileSystem.get(conf).getHomeDirectory()
        folder = hadoop.fs.Path(parent, f".sparkStaging/{application}")
        folder.getFileSystem(conf).delete(folder, True)

    def _with_defaults(self, site: "SparkConf") -> dict[str, str]:
        """Return the settings: the user's, or else the site's, or else ours."""
        settings = _DEFAULTS | dict(site.getAll()) | dict(self._keys)
        if local := re.fullmatch(r"local(?:\[(\d+|\*)\])?", settings.get("spark.master", "")):
            settings["spark.master"] = f"local[{local[1] or 1},{_ATTEMPTS}]"
        tags = settings.get("spark.yarn.tags"), self._tag
        return settings | {"spark.yarn.tags": ",".join(filter(None, tags))}
