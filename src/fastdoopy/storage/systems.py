"""Which file system a path is on."""

from fastdoopy.storage.base import FileSystem
from fastdoopy.storage.local import LocalFileSystem


def file_system(path: str) -> FileSystem:
    return LocalFileSystem()
