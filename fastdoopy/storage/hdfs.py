"""Reaches HDFS, through hdfs-native, which needs no JVM."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import hdfs_native

from fastdoopy.errors import StorageError, UsageError
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.access import Access
from fastdoopy.storage.base import File, Placement, Sink, Status, exists_error, temporary_name
from fastdoopy.storage.remote import RemoteFile, RemoteFileSystem, RemoteWriter, explaining

CONTACT_TIMEOUT = 20  # seconds
_FAILOVERS = "dfs.client.failover.max.attempts"
_CHECKSUMMED = 512  # a block holds whole runs of this many bytes
_CONNECTION_LIFE = 3.1  # seconds for which hdfs-native reuses a connection to a DataNode

_forks: list[float] = []
os.register_at_fork(after_in_child=lambda: _forks.append(time.monotonic()))


class HdfsFileSystem(RemoteFileSystem):
    """This file system is one HDFS cluster, as Hadoop's configuration describes it."""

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
        self._umask = _umask(conf.get("fs.permissions.umask-mode") or "022")
        with explaining(url):
            # The client's own default waits for minutes.
            self._client = hdfs_native.Client(
                url, {_FAILOVERS: conf.get(_FAILOVERS, "3")}, hadoop_conf.folder()
            )
        self._make_contact(url)

    def _make_contact(self, url: str) -> None:
        """Call the NameNode on another thread, since nothing interrupts an unanswered call."""
        failures = [f"no answer in {CONTACT_TIMEOUT} s"]

        def call() -> None:
            try:
                with suppress(FileNotFoundError):  # the root of ViewFS is on no NameNode
                    self._client.get_file_info("/")
                failures.clear()
            except Exception as error:
                failures.append(str(error).partition("\n")[0])

        thread = threading.Thread(target=call, daemon=True)
        thread.start()
        thread.join(CONTACT_TIMEOUT)
        if failures:
            raise StorageError(f"{url}: cannot reach the NameNode: {failures[-1]}")

    def status(self, path: str) -> Status | None:
        with explaining(path):
            try:
                found = self._client.get_file_info(self.inside(path))
            except FileNotFoundError:
                return None
        return self._status(self.inside(path), found)

    def entries(self, folder: str) -> dict[str, Status | None]:
        inside = self.inside(folder)
        with explaining(folder):
            listed = {
                os.path.basename(each.path): each for each in self._client.list_status(inside)
            }
        return {
            name: self._status(os.path.join(inside, name), each) for name, each in listed.items()
        }

    def _status(self, inside: str, found: hdfs_native.FileStatus) -> Status:
        # The identity leaves out the authority, of which one file system may have many spellings.
        identity = "hdfs", inside, found.length
        access = Access(found.permission & 0o777, found.group)
        kind: Literal["folder", "file"] = "folder" if found.isdir else "file"
        return Status(
            kind, found.length, identity, found.modification_time, access, found.blocksize
        )

    def open(self, path: str) -> File:
        with explaining(path):
            reader = self._client.read(self.inside(path))
        # A reader keeps to the blocks that the file had, and HDFS never rewrites a block.
        return RemoteFile(
            path,
            reader.size,
            reader.read_range,
            lambda: (now := self.status(path)) is not None and now.size != reader.size,
            reader.close,
        )

    @contextmanager
    def create(self, path: str, placement: Placement) -> Iterator[Sink]:
        if (placement.block_size or 0) % _CHECKSUMMED:
            raise UsageError(f"an HDFS block size must be a multiple of {_CHECKSUMMED}")
        if self.children(path) is not None:
            raise StorageError(f"{path}: is a folder")
        temporary = os.path.join(os.path.dirname(self.inside(path)), temporary_name())
        folder = self.status(self.root + os.path.dirname(temporary))
        mode = placement.access.mode_in(folder.access.group if folder else None)  # it is inherited
        options = hdfs_native.WriteOptions(
            placement.block_size, placement.replication, mode & ~self._umask
        )
        with explaining(path):
            writer = self._client.create(temporary, options)
        try:
            yield RemoteWriter(path, writer.write)
            with explaining(path):
                writer.close()
            self.rename(self.root + temporary, path, placement.replace)
        except BaseException:
            with suppress(OSError, RuntimeError):
                self._client.delete(temporary)
            raise

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        with explaining(path):
            self._client.mkdirs(self.inside(path), mode & ~self._umask, create_parent=True)

    def rename(self, path: str, target: str, replace: bool = True) -> None:
        try:
            with explaining(target):
                self._client.rename(self.inside(path), self.inside(target), overwrite=replace)
        except StorageError:
            if self.children(target) or (not replace and self.exists(target)):
                raise exists_error(target) from None
            raise

    def remove(self, path: str) -> None:
        with explaining(path):
            self._client.delete(self.inside(path), recursive=True)


def _umask(setting: str) -> int:
    """Parse the umask, which HDFS leaves to clients. One that is not octal counts as 077."""
    return int(setting, 8) if setting.isdecimal() else 0o077
