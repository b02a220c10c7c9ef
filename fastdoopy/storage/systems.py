"""Tells which file system a path is on."""

import functools
import os
import re

from fastdoopy.errors import LOGIN_IN_URI, UsageError, without_secrets
from fastdoopy.storage.base import FileSystem
from fastdoopy.storage.local import LocalFileSystem

Path = str | os.PathLike[str]

_LOCAL = LocalFileSystem()
_LOCAL_SCHEME = re.compile(r"^file:(//(localhost)?)?(?=/)")
_ROOT = re.compile(r"[a-z][a-z0-9+.-]+://[^/]*|hdfs:(?=/)")


def as_text(path: Path) -> str:
    """Return a path as the layers above use it: a URI for anything but a local file."""
    text = os.fspath(path)
    _refuse_keys(text)
    return _LOCAL_SCHEME.sub("", text)


def _refuse_keys(path: str) -> None:
    """Refuse `s3://key:secret@bucket`, since paths are shown in messages, tables and reports."""
    if "@" not in path or not re.search(LOGIN_IN_URI, path):
        return
    if re.search(r"(?i)s3[an]?://", path):
        raise UsageError(
            "an S3 URI must not hold keys; give them in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or in a job file as fs.s3a.access.key and fs.s3a.secret.key"
        )
    raise UsageError(f"{without_secrets(path)}: a URI must not hold a password")


def root(path: str) -> str:
    """Return a URI's scheme and authority, or "" for a local path."""
    match = _ROOT.match(path)
    return match[0] if match else ""


def is_on_hdfs(path: str) -> bool:
    """Say whether a path is on HDFS, directly or through ViewFS."""
    return root(path).startswith(("hdfs:", "viewfs:"))


def file_system(path: str) -> FileSystem:
    """Return the file system that a path is on."""
    _refuse_keys(path)
    # A client that is inherited through fork hangs, so each process makes its own.
    return _remote(root(path), os.getpid()) if root(path) else _LOCAL


def forget_clients() -> None:
    """Have the remote file systems read their settings again, when they are next used."""
    _remote.cache_clear()


@functools.cache
def _remote(root: str, process: int) -> FileSystem:
    if is_on_hdfs(root + "/"):
        from fastdoopy.storage.hdfs import HdfsFileSystem

        return HdfsFileSystem(root)
    if root.startswith(("s3:", "s3a:")):
        from fastdoopy.storage.s3 import S3FileSystem

        return S3FileSystem(root)
    from fastdoopy.storage.arrow import ArrowFileSystem

    return ArrowFileSystem(root)
