"""Reaches S3, and the servers that speak its protocol, through botocore."""

import functools
import io
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from fastdoopy.errors import StorageError, UsageError
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage.base import (
    TEMPORARY_PREFIX,
    File,
    Limits,
    PartFile,
    Placement,
    RunTasks,
    Status,
    Writable,
    changed_error,
    exists_error,
)
from fastdoopy.storage.joining import PartFolder, Stretch, read_stretches
from fastdoopy.storage.remote import RemoteFile, RemoteFileSystem
from fastdoopy.storage.s3 import copying
from fastdoopy.storage.s3.bucket import (
    BAD_RANGE,
    NOT_FOUND,
    REQUESTS_AT_ONCE,
    Answer,
    Bucket,
    RefusalError,
)
from fastdoopy.storage.s3.settings import settings_of
from fastdoopy.storage.s3.uploading import LIMITS, Upload, UploadWriter, abort

Item = TypeVar("Item")
Result = TypeVar("Result")

SEAMS_PER_TASK = 16


class S3FileSystem(RemoteFileSystem):
    """This file system is one bucket. A folder is a prefix of keys, or a key that ends in "/"."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        if not (settings := settings_of(root)).bucket:
            raise UsageError(f"{root}: name the bucket, as in s3://bucket/")
        self._bucket = Bucket(settings)

    def _key(self, path: str) -> str:
        return self.inside(path).removeprefix("/")

    def _prefix(self, folder: str) -> str:
        return f"{self._key(folder)}/".removeprefix("/")

    def status(self, path: str) -> Status | None:
        key = self._key(path)
        if key and (found := self._bucket.head(path, key)):
            return self._file_status(key, found["ContentLength"], found)
        page = next(self._bucket.pages(path, self._prefix(path), MaxKeys=1))
        return self._folder_status(key) if page.get("Contents") or not key else None

    def entries(self, folder: str) -> dict[str, Status | None]:
        prefix = self._prefix(folder)
        folders, files = {}, {}
        for page in self._bucket.pages(folder, prefix, Delimiter="/"):
            for each in page.get("CommonPrefixes", ()):
                folders[each["Prefix"][:-1]] = self._folder_status(each["Prefix"][:-1])
            for each in page.get("Contents", ()):
                files[each["Key"]] = self._file_status(each["Key"], each["Size"], each)
        return {key[len(prefix) :]: it for key, it in (folders | files).items() if key != prefix}

    def _file_status(self, key: str, size: int, found: Answer) -> Status:
        # Times are in whole seconds, so the ETag tells apart two versions within one.
        seconds = int(found["LastModified"].timestamp())
        version = seconds << 32 | zlib.crc32(found.get("ETag", "").encode())
        return Status("file", size, f"{self._bucket.name}/{key}", version)

    def _folder_status(self, key: str) -> Status:
        return Status("folder", 0, f"{self._bucket.name}/{key}", None)

    def open(self, path: str) -> File:
        key = self._key(path)
        if not key or not (opened := self._bucket.head(path, key)):
            raise StorageError(f"{path}: {'is a folder' if self.exists(path) else 'no such file'}")

        def fetch(offset: int, size: int) -> bytes:
            span = f"bytes={offset}-{offset + size - 1}"
            try:
                answer = self._bucket.call(
                    path, "get_object", Key=key, Range=span, expecting=(NOT_FOUND, BAD_RANGE)
                )
            except RefusalError:
                raise changed_error(path) from None
            if answer.get("ETag") != opened.get("ETag"):
                raise changed_error(path)
            data: bytes = answer["Body"]
            return data

        return RemoteFile(path, opened["ContentLength"], fetch, lambda: False, lambda: None)

    @contextmanager
    def create(self, path: str, placement: Placement) -> Iterator[Writable]:
        """Upload an object. It appears only when complete, so it needs no temporary name."""
        if path.endswith("/") or not self._key(path):
            raise StorageError(f"{path}: is a folder")
        with self._upload(path, placement.replace) as upload:
            writer = UploadWriter(upload)
            try:
                yield writer
                writer.close()
            except BaseException:
                writer.abandon()
                raise

    def _upload(self, path: str, replace: bool) -> Upload:
        return Upload(self._bucket, path, self._key(path), replace)

    def limits(self, folder: str) -> Limits:
        return LIMITS

    def concatenate(
        self, parts: Sequence[PartFile], path: str, placement: Placement, run: RunTasks
    ) -> None:
        """Have the server copy the parts. Tasks first fill out those that are too small for it."""
        planned = copying.plan_parts(parts)
        seams = [each for each in planned if len(each) > 1]
        shares = [seams[at : at + SEAMS_PER_TASK] for at in range(0, len(seams), SEAMS_PER_TASK)]
        folder = PartFolder(os.path.dirname(parts[0].path), placement)
        made = run(functools.partial(_make_seams, folder), shares)
        files = (Stretch(file, 0, file.size) for share in made for file in share)
        stretches = [next(files) if len(each) > 1 else each[0] for each in planned]
        self._copy_stretches(stretches, path, placement.replace)

    def _copy_stretches(self, stretches: Sequence[Stretch], path: str, replace: bool) -> None:
        """Make an object that has each of some stretches as a part."""

        def copy(numbered: tuple[int, Stretch]) -> str:
            number, (file, start, stop) = numbered
            span = range(start, stop) if stop - start < file.size else None
            return upload.copy_part(number, self._key(file.path), span)

        with self._upload(path, replace) as upload:
            if not stretches:
                upload.put(io.BytesIO())
                return
            upload.begin()
            upload.complete(_at_once(copy, enumerate(stretches, 1)))

    def _copy(self, file: PartFile, target: str, replace: bool) -> None:
        """Have the server copy an object of any size."""
        if replace and file.size <= copying.USUAL_COPY:
            source = {"Bucket": self._bucket.name, "Key": self._key(file.path)}
            options = {"Key": self._key(target), "CopySource": source, **self._bucket.new_objects}
            self._bucket.call(target, "copy_object", **options)  # type: ignore[arg-type]
        else:
            stretches = [stretch for (stretch,) in copying.plan_parts([file])]
            self._copy_stretches(stretches, target, replace)

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        if self.status(path) is None:
            Upload(self._bucket, path, self._prefix(path), replace=True).put(io.BytesIO())

    def rename(self, path: str, target: str, replace: bool = True) -> None:
        """Copy on the server, and remove the original only once all of it has arrived."""
        if (found := self.status(path)) is None:
            raise StorageError(f"{path}: no such file")
        if self.children(target) or (not replace and self.exists(target)):
            raise exists_error(target)
        if found.kind == "file":
            self._copy(PartFile(path, found.size), target, replace)
        else:
            self._copy_folder(path, target)
        self.remove(path)

    def _copy_folder(self, folder: str, target: str) -> None:
        """Copy all of a folder's files or none. _SUCCESS comes last."""
        sizes = {name: size for name, size in self._tree(folder).items() if os.path.basename(name)}
        begun = []

        def copy(name: str) -> None:
            begun.append(self._prefix(target) + name)
            self._copy(PartFile(f"{folder}/{name}", sizes[name]), f"{target}/{name}", replace=True)

        try:
            _at_once(copy, (name for name in sizes if not name.startswith("_")))
            _at_once(copy, (name for name in sizes if name.startswith("_")))
        except BaseException:
            with suppress(StorageError):
                self._delete(target, begun)
            raise
        self.make_folder(target)

    def _tree(self, folder: str) -> dict[str, int]:
        """Return the size of every object below a folder, by the rest of its key."""
        prefix = self._prefix(folder)
        return {
            each["Key"].removeprefix(prefix): each["Size"]
            for page in self._bucket.pages(folder, prefix)
            for each in page.get("Contents", ())
        }

    def remove(self, path: str) -> None:
        if (found := self.status(path)) is None:
            return
        if found.kind == "file":
            self._delete(path, [self._key(path)])
            return
        prefix, names = self._prefix(path), self._tree(path)
        # _SUCCESS goes first, so that a folder that is partly removed never looks whole.
        self._delete(path, [prefix + name for name in names if name.startswith("_")])
        self._delete(path, [prefix + name for name in names if not name.startswith("_")])
        if os.path.basename(self._key(path)).startswith(TEMPORARY_PREFIX):
            self._abort_uploads(path)

    def _delete(self, path: str, keys: Sequence[str]) -> None:
        """Delete objects one by one, since not every server takes them by the thousand."""

        def delete(key: str) -> None:
            with suppress(RefusalError):
                self._bucket.call(path, "delete_object", Key=key, expecting=(NOT_FOUND,))

        _at_once(delete, keys)

    def _abort_uploads(self, folder: str) -> None:
        """Abort the uploads that killed tasks have left in one of our folders."""
        prefix = self._prefix(folder)
        with suppress(StorageError):  # listing them takes a permission of its own
            listed = self._bucket.call(folder, "list_multipart_uploads", Prefix=prefix)
            for each in listed.get("Uploads", ()):
                if each["Key"].startswith(prefix):
                    abort(self._bucket, folder, each["Key"], each["UploadId"])


def _at_once(request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return list(ordered_map(request, items, REQUESTS_AT_ONCE))


def _make_seams(folder: PartFolder, seams: Sequence[Sequence[Stretch]]) -> list[PartFile]:
    """Write a file for each list of stretches. This runs in a task."""
    files = []
    for seam in seams:
        with folder.create() as writer:
            for chunk in read_stretches(seam):
                writer.write(chunk)
        files.append(writer.part)
    return files
