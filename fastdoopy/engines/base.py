"""What every engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.engines.job import Result, Stage
from fastdoopy.runtime.progress import Progress

if TYPE_CHECKING:
    from fastdoopy.reading.splits import Split


class Engine(ABC):
    def run_files(
        self, job: Stage[Result], paths: Sequence[str], codecs: Codecs, progress: Progress | None
    ) -> Iterator[Result]:
        return self.run_splits(job, self.plan(paths, codecs), progress)

    @abstractmethod
    def run_splits(
        self, job: Stage[Result], splits: Sequence["Split"], progress: Progress | None
    ) -> Iterator[Result]: ...

    def plan(self, paths: Sequence[str], codecs: Codecs) -> list["Split"]:
        """The splits that this engine would make."""
        from dataclasses import replace

        from fastdoopy.reading.splits import splits

        portable = codecs.portable()
        return [
            replace(split, source=source)
            for source, path in enumerate(paths)
            for split in splits(path, size=self.size_of_splits(path), codecs=portable)
        ]

    def running(self) -> AbstractContextManager[object]:
        """Around several runs, so that they share whatever the engine has to start."""
        return nullcontext()

    def size_of_splits(self, path: str) -> int | None:
        return None

    def home(self) -> str | None:
        """The user's folder on the cluster's file system, unless the tasks see the local one."""
        return None

    def shared_folder(self, near: str) -> AbstractContextManager[str]:
        """A temporary folder that every task can write to; in the folder `near`, if they see it."""
        return storage.scratch_folder(near if storage.root(near) else self.home() or near)
