"""Runs Hadoop's own client for what hdfs-native cannot do, in one JVM for the whole process."""

import atexit
import functools
import importlib.util
import logging
import os
import shutil
import struct
import subprocess
import tempfile
import threading
import urllib.parse
from contextlib import suppress

from fastdoopy.storage import hadoop_conf

JAR = os.path.join(os.path.dirname(__file__), "client.jar")
_MAIN = "fastdoopy.HdfsClient"
# It shares a task's container, and mostly waits.
_SMALL_JVM = ("-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
_LENGTH, _ANSWER = struct.Struct(">i"), struct.Struct(">?i")
_LARGEST_READ = 8 << 20

log = logging.getLogger(__name__)


class JavaError(RuntimeError):
    """The Java client has refused a request, or has ended."""


def is_available() -> bool:
    """Tell whether this machine has a Java client of HDFS, as far as we know that it works."""
    return _command() is not None and not _client().cannot_start


def call(operation: str, *fields: str | int | bytearray) -> bytes:
    """Make one of the requests that HdfsClient.java describes, and return its answer."""
    encoded = [each if isinstance(each, bytearray) else str(each).encode() for each in fields]
    return _client().call([operation.encode(), *encoded])


def uri(root: str, inside: str) -> str:
    """Return a path as Java reads it."""
    return root + urllib.parse.quote(inside)


class JavaStream:
    """A Java stream is an open file, with the methods of hdfs-native's readers and writers."""

    def __init__(self, operation: str, *fields: str | int) -> None:
        self._name = os.urandom(8).hex()
        call(operation, self._name, *fields)

    def read_range(self, offset: int, size: int) -> bytes:
        """Return `size` bytes from `offset` on."""
        stop = offset + size
        return b"".join(
            call("read", self._name, start, min(_LARGEST_READ, stop - start))
            for start in range(offset, stop, _LARGEST_READ)
        )

    def write(self, data: bytearray) -> None:
        """Write all of `data`."""
        call("write", self._name, data)

    def close(self) -> None:
        """Complete a file that is being written."""
        call("close", self._name)
        self.forget()

    def forget(self) -> None:
        """Let the JVM free the stream."""
        if _client().is_running:
            with suppress(JavaError):
                call("forget", self._name)


class _Client:
    """A client takes one request at a time. It starts its JVM when there is none."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self.cannot_start = False
        """The JVM has ended before its first answer."""
        atexit.register(self._stop)

    @property
    def is_running(self) -> bool:
        """It has a JVM."""
        return self._process is not None

    def call(self, fields: list[bytes | bytearray]) -> bytes:
        """Send a request, and return its answer."""
        with self._lock:
            is_new = not self.is_running
            try:
                if is_new:
                    self._start()
                has_succeeded, answer = self._exchange(fields)
            except (OSError, struct.error) as error:
                self.cannot_start = is_new
                raise JavaError(f"the Java client ended: {self._stop() or error}") from None
            except BaseException:
                self._stop()  # or the next request would get this one's answer
                raise
        if not has_succeeded:
            raise JavaError(answer.decode(errors="replace"))
        return answer

    def _exchange(self, fields: list[bytes | bytearray]) -> tuple[bool, bytes]:
        self._requests.write(_LENGTH.pack(len(fields)))
        for field in fields:
            self._requests.writelines([_LENGTH.pack(len(field)), field])
        self._requests.flush()
        has_succeeded, size = _ANSWER.unpack(self._answers.read(_ANSWER.size))
        (answer,) = struct.unpack(f"{size}s", self._answers.read(size))
        return has_succeeded, answer

    def _start(self) -> None:
        """Start the JVM on pipes of its own, since Hadoop's scripts write to standard output."""
        if (command := _command()) is None:
            raise JavaError("it takes Hadoop's Java client: put hadoop on PATH, or set HADOOP_HOME")
        log.debug("starting Hadoop's Java client with %s", command[0])
        (their_requests, requests), (answers, their_answers) = os.pipe(), os.pipe()
        theirs = their_requests, their_answers
        self._requests, self._answers = open(requests, "wb"), open(answers, "rb")  # noqa: SIM115
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        keys = [text for pair in hadoop_conf.submitters_keys().items() for text in pair]
        classes = os.pathsep.join(filter(None, [JAR, os.environ.get("HADOOP_CLASSPATH")]))
        try:
            self._process = subprocess.Popen(
                [*command, _MAIN, *(f"/dev/fd/{each}" for each in theirs), *keys],
                env=os.environ | {"HADOOP_CLASSPATH": classes},
                stdin=subprocess.DEVNULL,
                stdout=self._messages,
                stderr=self._messages,
                pass_fds=theirs,
                start_new_session=True,  # Ctrl-C is ours to handle; it ends with its pipe
            )
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def _stop(self) -> str:
        """End the JVM, if there is one, and return the last thing that it said."""
        process, self._process = self._process, None
        if process is None:
            return ""
        process.kill()
        process.wait()
        with suppress(OSError), self._answers:
            self._requests.close()
        with self._messages as messages:
            messages.seek(0)
            lines = messages.read().decode(errors="replace").splitlines()
        return next((line for line in reversed(lines) if not line.startswith("\t")), "")


def _client() -> _Client:
    """Return the client for the configuration. A forked process cannot share its parent's."""
    return _client_for(os.getpid(), hadoop_conf.folder())


@functools.cache
def _client_for(process: int, conf_folder: str | None) -> _Client:
    return _Client()


def _command() -> list[str] | None:
    """Return the start of a command that runs a class with Hadoop's jars and ours, if any does."""
    java = shutil.which(os.path.join(os.environ.get("JAVA_HOME", "/"), "bin", "java"))
    java = java or shutil.which("java")
    if "CONTAINER_ID" in os.environ and "CLASSPATH" in os.environ:  # YARN has set both
        classes = [os.environ["CLASSPATH"]]
    elif hadoop := hadoop_conf.program():
        return [hadoop]  # which may know of a Java that we do not
    elif (spark := importlib.util.find_spec("pyspark")) and spark.origin:
        home = os.environ.get("SPARK_HOME") or os.path.dirname(spark.origin)
        classes = [hadoop_conf.folder() or "", os.path.join(home, "jars", "*")]
    else:
        return None
    path = os.pathsep.join(filter(None, [JAR, *classes]))
    return [java, *_SMALL_JVM, "-cp", path] if java else None
