"""HDFS, through hdfs-native, which needs no JVM."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import hdfs_native

from fastdoopy.errors import StorageError, UsageError
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.base import File, Placement, Sink, temporary_name
from fastdoopy.storage.remote import RemoteFile, RemoteFileSystem, RemoteWriter, Status, explaining

FIRST_CONTACT = 20  # seconds
_FAILOVERS = "dfs.client.failover.max.attempts"
_CHECKSUMMED = 512  # a block holds whole runs of this many bytes
_CONNECTION_LIFE = 3.1  # seconds for which hdfs-native reuses a connection to a DataNode

_forks: list[float] = []
os.register_at_fork(after_in_child=lambda: _forks.append(time.monotonic()))


class HdfsFileSystem(RemoteFileSystem):
    def __init__(self, root: str) -> None:
        super().__init__(root)
        if _forks:  # even a new client would take up the parent's connections, and hang on them
            time.sleep(max(0, _forks[-1] + _CONNECTION_LIFE - time.monotonic()))
        conf = hadoop_conf.load({})
        url = root if root.partition("://")[2] else hadoop_conf.default_root(conf)
        if not url.startswith(("hdfs://", "viewfs://")):
            raise StorageError(
                f"{root}: name the NameNode, as in hdfs://host:8020/, or set HADOOP_CONF_DIR"
            )
        self._umask = conf.get("fs.permissions.umask-mode", "")
        with explaining(url):
            # The client's own default waits for minutes.
            self._client = hdfs_native.Client(
                url, {_FAILOVERS: conf.get(_FAILOVERS, "3")}, hadoop_conf.folder()
            )
        self._make_contact(url)

    def _make_contact(self, url: str) -> None:
        """On another thread, since nothing interrupts a call to a host that never answers."""
        failures = [f"no answer in {FIRST_CONTACT} s"]

        def call() -> None:
            try:
                with suppress(FileNotFoundError):  # the root of ViewFS is on no NameNode
                    self._client.get_file_info("/")
                failures.clear()
            except Exception as error:
                failures.append(str(error).partition("\n")[0])

        thread = threading.Thread(target=call, daemon=True)
        thread.start()
        thread.join(FIRST_CONTACT)
        if failures:
            raise StorageError(f"{url}: cannot reach the NameNode: {failures[-1]}")

    def status(self, path: str) -> Status | None:
        with explaining(path):
            try:
                found = self._client.get_file_info(self.inside(path))
            except FileNotFoundError:
                return None
        return Status(found.isdir, found.length, found.permission, found.blocksize)

    def names_in(self, folder: str) -> list[str]:
        with explaining(folder):
            return [
                os.path.basename(each.path)
                for each in self._client.list_status(self.inside(folder))
            ]

    def open(self, path: str) -> File:
        with explaining(path):
            reader = self._client.read(self.inside(path))
        return RemoteFile(path, reader.size, reader.read_range, reader.close)

    @contextmanager
    def create(self, path: str, placement: Placement) -> Iterator[Sink]:
        if (placement.block_size or 0) % _CHECKSUMMED:
            raise UsageError(f"an HDFS block size must be a multiple of {_CHECKSUMMED}")
        if self.children(path) is not None:
            raise StorageError(f"{path}: is a folder")
        temporary = os.path.join(os.path.dirname(self.inside(path)), temporary_name())
        options = hdfs_native.WriteOptions(
            placement.block_size,
            placement.replication,
            self._allowed(placement.mode & self.mode(path)),
        )
        with explaining(path):
            writer = self._client.create(temporary, options)
        try:
            yield RemoteWriter(path, writer.write)
            with explaining(path):
                writer.close()
                self._client.rename(temporary, self.inside(path), placement.replace)
        except BaseException:
            with suppress(OSError, RuntimeError):
                self._client.delete(temporary)
            raise

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        with explaining(path):
            self._client.mkdirs(self.inside(path), self._allowed(mode), create_parent=True)

    def rename(self, path: str, target: str) -> None:
        with explaining(target):
            self._client.rename(self.inside(path), self.inside(target), overwrite=True)

    def remove(self, path: str) -> None:
        with explaining(path):
            self._client.delete(self.inside(path), recursive=True)

    def _allowed(self, mode: int) -> int:
        """HDFS leaves the umask to its clients. One that is not octal is taken as the strictest."""
        return mode & ~(
            int(self._umask, 8) if self._umask.isdecimal() else 0o77 if self._umask else 0o22
        )
