"""Reaches HDFS through hdfs-native, which needs no JVM, and through Java for what that lacks."""

import functools
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import hdfs_native

from fastdoopy.config.units import format_size, parse_size
from fastdoopy.errors import StorageError, UsageError
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.access import Access
from fastdoopy.storage.base import (
    File,
    Limits,
    PartFile,
    Placement,
    RunTasks,
    Status,
    Writable,
    exists_error,
    temporary_name,
)
from fastdoopy.storage.hdfs import java, retrying
from fastdoopy.storage.hdfs.connection import Connection
from fastdoopy.storage.hdfs.reading import HdfsReader, lacks_key
from fastdoopy.storage.hdfs.writing import HdfsWriter, Layout
from fastdoopy.storage.remote import (
    RemoteFile,
    RemoteFileSystem,
    RemoteWriter,
    cause_of,
    explaining,
)

_CHECKSUMMED = 512  # a block holds whole runs of this many bytes
_MOST_BLOCKS_KEY = "dfs.namenode.fs-limits.max-blocks-per-file"
_USUAL_BLOCK_SIZE = 128 << 20

log = logging.getLogger(__name__)


class HdfsFileSystem(RemoteFileSystem):
    """This file system is one HDFS cluster, as Hadoop's configuration describes it."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        conf = self._conf = hadoop_conf.load({})
        self.url = root if root.partition("://")[2] else hadoop_conf.default_root(conf)
        """This is the root with its authority, which `root` may leave out."""
        if not self.url.startswith(("hdfs://", "viewfs://")):
            raise StorageError(
                f"{root}: name the NameNode, as in hdfs://host:8020/, or set HADOOP_CONF_DIR"
            )
        self._umask = _umask(conf.get("fs.permissions.umask-mode") or "022")
        self._block_size = parse_size(conf.get("dfs.blocksize") or 0)
        with explaining(self.url):
            self._most_blocks = int(conf.get(_MOST_BLOCKS_KEY) or 10_000)
            self._connection = Connection(self.url, conf)
        hadoop_conf.note_reached(self.url)

    def status(self, path: str) -> Status | None:
        inside = self.inside(path)
        with explaining(path):
            try:
                found = self._connection.call(lambda client: client.get_file_info(inside))
            except FileNotFoundError:
                return None
        return self._status(inside, found)

    def entries(self, folder: str) -> dict[str, Status | None]:
        inside = self.inside(folder)
        with explaining(folder):
            found = self._connection.call(lambda client: list(client.list_status(inside)))
        listed = {os.path.basename(each.path): each for each in found}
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
            reader = HdfsReader(self._connection, path, self.inside(path))
        # A reader keeps to the blocks that the file had, and HDFS never rewrites a block.
        return RemoteFile(
            path,
            reader.size,
            reader.fetch,
            lambda: (now := self.status(path)) is not None and now.size != reader.size,
            reader.close,
        )

    @contextmanager
    def create(self, path: str, placement: Placement) -> Iterator[Writable]:
        if (placement.block_size or 0) % _CHECKSUMMED:
            raise UsageError(f"an HDFS block size must be a multiple of {_CHECKSUMMED}")
        if (found := self.status(path)) and found.kind == "folder":
            raise StorageError(f"{path}: is a folder")
        folder = os.path.dirname(self.inside(path))
        parent = self.status(self.root + folder)
        mode = placement.access.mode_in(parent.access.group if parent else None)  # it is inherited
        layout = Layout(mode & ~self._umask, placement.replication, self._plan_blocks(placement))
        if placement.block_size not in (None, layout.block_size):
            size = format_size(layout.block_size or 0)
            log.debug("%s: blocks of %s keep it within HDFS's limit on their number", path, size)
        writer = HdfsWriter(self._connection, path, folder, layout)
        try:
            with explaining(path):
                writer.start()
            yield RemoteWriter(path, writer.write)
            with explaining(path):
                writer.close()
            self.rename(self.root + writer.path, path, placement.replace)
        except BaseException:
            writer.discard()
            raise

    def _plan_blocks(self, placement: Placement) -> int | None:
        """Return a block size at which the file takes half of the blocks that one may have.

        The other half is for the short block that ends each of its parts.
        """
        wanted = placement.block_size or self._block_size or None
        size = wanted or _USUAL_BLOCK_SIZE
        while size * max(1, self._most_blocks // 2) < placement.expected_size:
            size = wanted = 2 * size
        return wanted

    def limits(self, folder: str) -> Limits:
        return Limits(most_parts=self._most_blocks // 2)

    def concatenate(
        self, parts: Sequence[PartFile], path: str, placement: Placement, run: RunTasks
    ) -> None:
        """Have the NameNode hand the parts' blocks to one file. Where it will not, copy them."""
        if not placement.replace and self.exists(path):
            raise exists_error(path)
        whole = f"{os.path.dirname(parts[0].path)}/{temporary_name()}"
        with self.create(whole, placement):
            pass
        if refusal := self._concat(parts, whole):
            log.warning("%s: one task copies its parts, since %s", path, refusal)
            self.remove(whole)
            size = max(placement.expected_size, sum(part.size for part in parts))
            super().concatenate(parts, path, placement._replace(expected_size=size), run)
        else:
            self.rename(whole, path, placement.replace)

    def _concat(self, parts: Sequence[PartFile], whole: str) -> str | None:
        """Move all the parts into an empty file beside them, or move none and return why."""

        def status() -> Status:
            if (found := self.status(whole)) is None:
                raise StorageError(f"{whole}: it was removed before its parts were joined")
            return found

        def concat() -> None:
            if not status().size:  # an earlier attempt may have lost only its answer
                names = (os.path.basename(part.path) for part in parts)
                java.call("concat", java.uri(self.url, self.inside(whole)), *names)

        block_size = status().block_size or _USUAL_BLOCK_SIZE
        if sum(-(-part.size // block_size) for part in parts) > self._most_blocks:
            return "they have more blocks than HDFS allows in a file"
        try:
            retrying.through_outages(whole, concat)
        except java.JavaError as error:
            if not status().size:
                return f"HDFS did not join them: {cause_of(error)}"
        if status().size != sum(part.size for part in parts):
            raise StorageError(f"{whole}: its parts changed before they were joined")
        return None

    def zone(self, path: str) -> str | None:
        """Without Java, which alone can ask for a zone's top, the file's own folder stands in."""
        inside = self.inside(path)
        with explaining(path):
            if not self._is_encrypted(inside):
                return None
            uri, depth = java.uri(self.url, inside), 1
            if java.is_available():
                depth = int(retrying.through_outages(path, lambda: java.call("depth in zone", uri)))
        return self.url + ("/".join(inside.split("/")[:-depth]) or "/")

    def _is_encrypted(self, inside: str) -> bool:
        """Open a file with a client that knows of no key server, as that is all that shows it."""
        try:
            self._keyless_connection.call(lambda client: client.read(inside))
        except RuntimeError as error:
            if not lacks_key(error):
                raise
            return True
        return False

    @functools.cached_property
    def _keyless_connection(self) -> Connection:
        return Connection(self.url, {**self._conf, hadoop_conf.KEY_SERVER: ""})

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        inside, mode = self.inside(path), mode & ~self._umask
        with explaining(path):
            self._connection.call(lambda client: client.mkdirs(inside, mode, create_parent=True))

    def rename(self, path: str, target: str, replace: bool = True) -> None:
        attempts = 0

        def rename(client: hdfs_native.Client) -> None:
            nonlocal attempts
            attempts += 1
            client.rename(self.inside(path), self.inside(target), overwrite=replace)

        try:
            with explaining(target):
                self._connection.call(rename)
        except StorageError:
            if attempts > 1 and not self.exists(path) and self.exists(target):
                return  # an earlier attempt lost only its answer
            if self.children(target) or (not replace and self.exists(target)):
                raise exists_error(target) from None
            raise

    def remove(self, path: str) -> None:
        with explaining(path):
            self._connection.call(lambda client: client.delete(self.inside(path), recursive=True))


def _umask(setting: str) -> int:
    """Parse the umask, which HDFS leaves to clients. One that is not octal counts as 077."""
    return int(setting, 8) if re.fullmatch("[0-7]+", setting) else 0o077
