"""Stages reads under names that their content decides, so that a rerun finds them."""

import os
from dataclasses import dataclass

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.containers import Archive, open_container
from fastdoopy.engines import Engine
from fastdoopy.errors import JobError
from fastdoopy.jobs import staging
from fastdoopy.jobs.align import workbench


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
        if staging.is_staged(source, self.engine, self.codecs):
            return Staged(source, storage.absolute(source), self._key(source))
        content = os.urandom(16).hex() if storage.is_pipe(source) else workbench.file_key(source)
        path = f"{self.folder}/reads-{content}.uc"
        if not storage.exists(path):
            if not self.may_stage:
                raise JobError(f"{source} is not staged as it is now; run the step 'stage' first")
            staging.stage(source, path, self.engine, self.codecs, self.threads)
        return Staged(source, path, self._key(path))

    def _key(self, path: str) -> str:
        with open_container(path, Codecs(self.codecs)) as archive:
            assert isinstance(archive, Archive)
            return workbench.key_of(archive.fingerprint)
