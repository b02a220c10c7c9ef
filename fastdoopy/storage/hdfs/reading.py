"""Reads a file of HDFS, and opens it again when its blocks cannot be reached."""

import functools
import logging
import re

import hdfs_native

from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.base import changed_error
from fastdoopy.storage.hdfs import java, retrying
from fastdoopy.storage.hdfs.connection import Connection
from fastdoopy.storage.remote import cause_of
from fastdoopy.storage.retries import SHORT_WAIT, Retries

# hdfs-native fetches the locations of all of a file's blocks, at 500 bytes each, and Java only
# those that it reads. From this many on, a JVM for each task costs less than the NameNode's work.
MANY_BLOCKS = 1000
_KEY_ERROR = re.compile(r'GSSAPIError|(?!RPCError)\w+\("[^/]*KMS ')  # a path may have "KMS" too

log = logging.getLogger(__name__)


class HdfsReader:
    """A reader fetches ranges of one version of a file, for any number of threads."""

    def __init__(self, connection: Connection, name: str, inside: str) -> None:
        self._connection, self._name, self._inside = connection, name, inside
        self._version = size, _, block_size = self._current_version()
        self.size = size
        self._has_many_blocks = size > MANY_BLOCKS * block_size
        is_one_of_many = self._has_many_blocks and hadoop_conf.is_in_task()
        self._stream = self._open(prefers_java=is_one_of_many)

    def fetch(self, offset: int, size: int) -> bytes:
        """Return some bytes, which must lie within the file."""
        retries = Retries(self._name)
        while True:
            try:
                return self._fetch_once(offset, size)
            except (OSError, RuntimeError) as error:
                log.debug("%s: opening it again: %s", self._name, cause_of(error))
                self._check_version()
                is_outage = retrying.is_outage(error)
                retries.wait(error, retrying.LONG_WAIT if is_outage else SHORT_WAIT)
            # Blocks move and their tokens expire. Java also remembers which DataNodes are dead.
            _open_large.cache_clear()
            self._stream = self._open(prefers_java=True)
            self._check_version()

    def close(self) -> None:
        """Close the file."""
        if isinstance(self._stream, java.JavaStream):
            self._stream.forget()

    def _fetch_once(self, offset: int, size: int) -> bytes:
        stream = self._stream
        if isinstance(stream, java.JavaStream):
            return stream.read_range(offset, size)
        return self._connection.attempt(lambda _: stream.read_range(offset, size))

    def _open(self, prefers_java: bool) -> hdfs_native.FileReader | java.JavaStream:
        if not (prefers_java and java.is_available()):
            try:
                return self._open_natively()
            except RuntimeError as error:
                if not (lacks_key(error) and java.is_available()):
                    raise
        uri = java.uri(self._connection.url, self._inside)
        return retrying.through_outages(self._name, lambda: java.JavaStream("open", uri))

    def _open_natively(self) -> hdfs_native.FileReader:
        open_version = _open_large if self._has_many_blocks else _open_large.__wrapped__
        reader = open_version(self._connection, self._inside, self._version)
        if reader.size < self.size:
            raise changed_error(self._name)
        return reader

    def _current_version(self) -> tuple[int, int, int]:
        """Return the file's size, time of modification and block size."""
        found = self._connection.call(lambda client: client.get_file_info(self._inside))
        return found.length, found.modification_time, found.blocksize or 0

    def _check_version(self) -> None:
        if self._current_version() != self._version:
            raise changed_error(self._name)


def lacks_key(error: Exception) -> bool:
    """Tell whether hdfs-native could not get a key of an encryption zone, which Java may.

    It takes the key server's address only from core-site.xml, and cannot use a task's token there.
    """
    return bool(_KEY_ERROR.match(str(error)))


@functools.lru_cache(maxsize=8)
def _open_large(connection: Connection, inside: str, version: object) -> hdfs_native.FileReader:
    """Open a file, or reuse the locations of its blocks that this process has just fetched."""
    return connection.call(lambda client: client.read(inside))
