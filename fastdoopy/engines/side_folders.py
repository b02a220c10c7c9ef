"""Takes folders that a job needs, such as a mapper's index, to the nodes."""

import os
from dataclasses import dataclass

from fastdoopy import storage
from fastdoopy.storage import caches


@dataclass(frozen=True)
class SideFolder:
    """A side folder is a local folder whose content `key` identifies.

    It is uploaded once; nodes cache it.
    """

    path: str
    key: str
    description: str = ""
    """The command `cache` shows this beside the upload."""

    @property
    def name(self) -> str:
        """The folder has this name in a task's working folder."""
        return f"fastdoopy-{self.key}"

    def locate(self) -> str:
        """Return the path at which this task finds the folder."""
        return os.path.abspath(self.name if os.path.isdir(self.name) else self.path)

    def upload(self, home: str) -> str:
        """Upload the folder if need be, and return the URI that Hadoop and Spark unpack."""
        import tarfile

        folder = caches.uploads_folder(home)
        storage.file_system(folder).make_folder(folder, 0o700)
        caches.note_upload_used(f"{folder}/{self.key}", self.description)
        archive = f"{folder}/{self.key}.tar"
        if not storage.exists(archive):
            with (
                storage.create(archive, force=True) as sink,
                tarfile.open(fileobj=sink, mode="w|", bufsize=1 << 20, dereference=True) as tar,  # type: ignore[call-overload]
            ):
                for name in sorted(os.listdir(self.path)):  # Spark refuses an entry called "."
                    tar.add(os.path.join(self.path, name), name)
        return f"{archive}#{self.name}"
