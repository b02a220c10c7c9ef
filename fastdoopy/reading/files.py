"""Several files as one numbered sequence of records."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import Archive, Container, open_container
from fastdoopy.containers.plain import PlainFile
from fastdoopy.errors import UsageError
from fastdoopy.records.batch import Batch, Format


class Files:
    """Each pass opens the files anew, but for one that is kept to spare rereading its index."""

    def __init__(self, paths: list[str], codecs: Codecs, threads: int) -> None:
        self.paths, self.threads, self._codecs = paths, threads, codecs
        self._kept: dict[int, Container] = {}
        self._drained: set[int] = set()
        self._is_closed = False
        self._folder, self._absolute = os.getcwd(), [storage.absolute(path) for path in paths]

    def close(self) -> None:
        self._is_closed = True
        self._forget()

    __del__ = close

    def check_open(self) -> None:
        if self._is_closed:
            raise UsageError(f"{self.name}: the reader is closed")

    @property
    def name(self) -> str:
        return self.paths[0] if len(self.paths) == 1 else f"{self.paths[0]} and others"

    def format(self) -> Format:
        """That of the first file with any records."""
        for source in range(len(self.paths)):
            with self._open(source, consumes=False) as container:
                if container.format == "fastq" or container.size is None or len(self.paths) == 1:
                    return container.format
            with self._open(source) as container:
                if any(container.batches(frozenset())):
                    break
        return "fasta"

    def count(self) -> int:
        total = 0
        for source in range(len(self.paths)):
            with self._open(source) as container:
                total += container.count_records(self.threads)
        return total

    def batches(
        self,
        columns: frozenset[str],
        first: int = 0,
        stop: int | None = None,
        for_python: bool = False,
    ) -> Generator[Batch, None, None]:
        """The records numbered from `first` up to `stop`. A long one comes in pieces.

        `for_python` says that they will become objects. Local text is then parsed on the caller's
        thread, which takes less time than fetching the batch from another core's cache.
        """
        for source in range(len(self.paths)):
            if stop is not None and stop <= max(first, 0):
                return
            with self._open(source) as container:
                is_quick = isinstance(container, PlainFile) and not container.file.is_remote
                threads = 1 if stop == first + 1 or (for_python and is_quick) else self.threads
                passed = 0
                if isinstance(container, Archive):
                    passed = container.count_records(threads)
                    for batch in container.select(first, stop, columns, threads):
                        yield replace(batch, source=source)
                else:
                    for batch in container.map(lambda batch: batch, columns, threads):
                        batch = replace(batch, first_record=passed, source=source)
                        passed += batch.rows - batch.is_cut
                        if selected := batch.select(first, stop):
                            yield selected
                        if stop is not None and passed >= stop:
                            return
            first, stop = first - passed, None if stop is None else stop - passed

    @contextmanager
    def _open(self, source: int, consumes: bool = True) -> Iterator[Container]:
        self.check_open()
        if source in self._drained:
            raise UsageError(f"{self.paths[source]}: a pipe can be read only once")
        # Messages use the names that were given, for as long as those mean the same files.
        paths = self.paths if os.getcwd() == self._folder else self._absolute
        container = self._kept.pop(source, None) or open_container(paths[source], self._codecs)
        if consumes and container.size is None:
            self._drained.add(source)
        is_reusable = container.is_splittable or not consumes
        try:
            yield container
        finally:
            if is_reusable and not self._is_closed:
                self._forget()
                self._kept[source] = container
            else:
                container.close()

    def _forget(self) -> None:
        while self._kept:
            self._kept.popitem()[1].close()
