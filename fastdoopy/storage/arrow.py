"""Reaches Google Cloud Storage and the other file systems of pyarrow."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from pyarrow import fs

from fastdoopy.storage.base import File, Placement, Status, Writable, exists_error
from fastdoopy.storage.remote import RemoteFile, RemoteFileSystem, RemoteWriter, explaining


class ArrowFileSystem(RemoteFileSystem):
    """This file system is an object store.

    pyarrow has no conditional write, so a name is checked just before use.
    """

    def __init__(self, root: str) -> None:
        super().__init__(root)
        with explaining(root):
            self._system, bucket = fs.FileSystem.from_uri(root)
        self._bucket = str(bucket)

    def inside(self, path: str) -> str:
        return super().inside(path).rstrip("/")

    def _key(self, path: str) -> str:
        return self._bucket.rstrip("/") + self.inside(path)

    def status(self, path: str) -> Status | None:
        with explaining(path):
            return _status(self._system.get_file_info(self._key(path)))

    def entries(self, folder: str) -> dict[str, Status | None]:
        with explaining(folder):
            listed = self._system.get_file_info(fs.FileSelector(self._key(folder)))
        return {each.base_name: _status(each) for each in listed}

    def open(self, path: str) -> File:
        key = self._key(path)
        with explaining(path):
            file = self._system.open_input_file(key)

        def has_changed() -> bool:
            with self._system.open_input_file(key) as now:
                return bool(now.metadata().get("ETag") != file.metadata().get("ETag"))

        return RemoteFile(
            path,
            file.size(),
            lambda offset, size: file.read_at(size, offset),
            has_changed,
            file.close,
        )

    @contextmanager
    def create(self, path: str, placement: Placement) -> Iterator[Writable]:
        """Upload an object. It appears only when complete, so it needs no temporary name."""
        with explaining(path):
            stream = self._system.open_output_stream(self._key(path), compression=None)
        try:
            yield RemoteWriter(path, stream.write)
            if not placement.replace and self.exists(path):
                raise exists_error(path)
        except BaseException:
            # pyarrow cannot abort an upload, and would complete it on collecting the stream.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(stream))
            raise
        with explaining(path):
            stream.close()

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        if self.inside(path):
            with explaining(path):
                self._system.create_dir(self._key(path))

    def rename(self, path: str, target: str, replace: bool = True) -> None:
        if self.children(target) or (not replace and self.exists(target)):
            raise exists_error(target)
        if (names := self.children(path)) is None:
            with explaining(target):
                self._system.move(self._key(path), self._key(target))
            return
        for name in sorted(names, key=lambda name: name.startswith("_")):  # _SUCCESS comes last
            self.rename(f"{path}/{name}", f"{target}/{name}")
        self.remove(path)

    def remove(self, path: str) -> None:
        if self.exists(path):
            is_file = self.children(path) is None
            with explaining(path):
                (self._system.delete_file if is_file else self._system.delete_dir)(self._key(path))


def _status(found: fs.FileInfo) -> Status | None:
    if found.type == fs.FileType.NotFound:
        return None
    if not found.is_file:
        return Status("folder", 0, found.path, None)
    return Status("file", found.size, found.path, found.mtime_ns)
