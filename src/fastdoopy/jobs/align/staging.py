"""Makes reads reachable by their numbers, as archives that every task can see."""

import os
from dataclasses import dataclass

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.containers import Archive, open_container
from fastdoopy.engines import Engine
from fastdoopy.errors import JobError
from fastdoopy.jobs.align import workbench
from fastdoopy.jobs.compression import compress


@dataclass(frozen=True)
class Staged:
    source: str
    path: str
    key: str
    """It stands for the reads, whatever the file's name or age."""


@dataclass(frozen=True)
class Stager:
    folder: str
    engine: Engine
    codecs: tuple[BlockCodec, ...]
    threads: int
    may_stage: bool

    def stage(self, source: str) -> Staged:
        """An archive that the tasks can see is used where it is."""
        is_pipe = storage.size(source) is None
        is_visible = bool(storage.root(source)) or self.engine.home() is None
        if not is_pipe and is_visible and (key := self._archive_key(source)):
            return Staged(source, storage.absolute(source), key)
        content = os.urandom(16).hex() if is_pipe else workbench.file_key(source)
        path = f"{self.folder}/reads-{content}.uc"
        if not storage.exists(path):
            if not self.may_stage:
                raise JobError(f"{source} is not staged as it is now; run the step 'stage' first")
            engine = self.engine if storage.root(source) and self.engine.home() else "local"
            compress(
                source, path, force=True, engine=engine, threads=self.threads, codecs=self.codecs
            )
        key = self._archive_key(path)
        assert key
        return Staged(source, path, key)

    def _archive_key(self, path: str) -> str | None:
        with open_container(path, Codecs(self.codecs)) as container:
            if not isinstance(container, Archive):
                return None
            return workbench.key_of(container.index.checksum, container.size)
