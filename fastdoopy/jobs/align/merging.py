"""Makes the output of the mapped chunks. On a cluster, tasks write all of its records."""

import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fastdoopy import storage
from fastdoopy.engines import Engine, LocalEngine, Task, Work
from fastdoopy.engines.outputs import MOST_NUMBERED, folder_output, joined_output, most_parts
from fastdoopy.errors import UsageError
from fastdoopy.jobs.align import chunk_files
from fastdoopy.jobs.align.bam_index import (
    BAI_DEPTH,
    CSI_DEPTH,
    INDEX_EXTENSIONS,
    LONGEST_FOR_BAI,
    BamIndex,
)
from fastdoopy.jobs.align.chunk_files import ChunkFile, Segments
from fastdoopy.jobs.align.encoding import Encoding
from fastdoopy.jobs.align.sorting import Blocks, SortJob
from fastdoopy.reading.splits import SPLIT_SIZE
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage.joining import check_size

MOST_PARTITIONS = 4096  # on a cluster; with more, a task's share of each would be tiny


@dataclass(frozen=True)
class AlignmentOutput:
    """The output is a SAM or BAM file, or a folder of such parts. Sorted BAM has an index."""

    path: str
    sort: bool
    force: bool
    inputs: Sequence[str]
    longest_contig: int | None = None
    """This decides the kind of index, once the reference has been read."""

    def __post_init__(self) -> None:
        is_named = self.path.lower().endswith((".bam", ".sam"))
        if not (is_named or self.is_folder or self.path == storage.STANDARD_STREAM):
            raise UsageError(
                f"{self.path}: the output must end in .bam or .sam, or in / for a folder, or be -"
            )

    @functools.cached_property
    def is_folder(self) -> bool:
        """The output is a folder of parts."""
        return storage.names_a_folder(self.path)

    @property
    def is_bam(self) -> bool:
        """The output is BAM unless its name says otherwise, or it is standard output."""
        is_sam = self.path.lower().rstrip("/").endswith(".sam")
        return not is_sam and self.path != storage.STANDARD_STREAM

    @property
    def depth(self) -> int | None:
        """Any index has this depth, which is BAI's unless a contig is too long for that."""
        if not (self.sort and self.is_bam and self.longest_contig):
            return None
        return CSI_DEPTH if self.longest_contig > LONGEST_FOR_BAI else BAI_DEPTH

    def check(self) -> None:
        """Fail now if the files could not be written at the end."""
        if self.is_folder:
            storage.check_output_folder(self.path, force=self.force, inputs=self.inputs)
            return
        indexes = [f"{self.path}.{INDEX_EXTENSIONS[self.depth]}"] if self.depth else []
        for path in (self.path, *indexes):
            storage.check_output(path, force=self.force, inputs=self.inputs)


@dataclass(frozen=True)
class Merger:
    """A merger writes the records of some chunks to an output. This process has some `threads`."""

    target: AlignmentOutput
    files: Sequence[ChunkFile]
    encoding: Encoding
    engine: Engine
    threads: int
    progress: Progress | None

    def write(self) -> None:
        """Write the output and then any index, since readers warn of an index that is older."""
        target = self.target
        if target.is_folder:
            self._write_folder()
            return
        limits = storage.file_system(target.path).limits(os.path.dirname(target.path))
        check_size(target.path, self._stored_size, limits)
        index = self._write_here() if isinstance(self.engine, LocalEngine) else self._join_parts()
        for depth, extension in INDEX_EXTENSIONS.items():
            path = f"{target.path}.{extension}"
            if depth == target.depth:
                with storage.create(path, **self._placing) as sink:
                    sink.write(self.encoding.index_file(index))
            elif target.force and storage.exists(path) and not storage.is_folder(path):
                storage.file_system(path).remove(path)  # it is of the file that was replaced

    @property
    def _stored_size(self) -> int:
        return sum(file.footer.stored_size for file in self.files)

    @property
    def _placing(self) -> dict[str, Any]:
        return {"force": self.target.force, "inputs": self.target.inputs, "durable": True}

    def _write_here(self) -> BamIndex:
        """Write the file in this process, which needs no parts."""
        with storage.create(self.target.path, **self._placing) as sink:
            write = functools.partial(self.encoding.write_file, sink=sink, threads=self.threads)
            if self.target.sort:
                index: BamIndex = next(self._run(write, most_results=1))
                return index
            runs = chunk_files.divide(self.files, SPLIT_SIZE)
            return write(blocks for run, _ in runs for blocks in _blocks(run))

    def _join_parts(self) -> BamIndex:
        indexes, path = [], self.target.path
        with joined_output(self.engine, path, **self._placing) as joiner:
            joiner.write(self.encoding.head)
            write = functools.partial(self.encoding.write_part, joiner.folder)
            for part, index in self._run(write, most_parts(path)):
                indexes.append(index.moved(joiner.size))
                joiner.add(part)
            joiner.write(self.encoding.tail)
        return BamIndex.joined(indexes)

    def _write_folder(self) -> None:
        target, suffix = self.target, ".bam" if self.target.is_bam else ".sam"
        with folder_output(self.engine, target.path, suffix, **self._placing) as parts:
            write = functools.partial(self.encoding.write_whole_part, parts.folder)
            for part, indexes in self._run(write, MOST_NUMBERED):
                parts.add(part, **indexes)

    def _run(self, write: Callable[[Iterable[Blocks]], Any], most_results: int) -> Iterator[Any]:
        """Have tasks each `write` a run of the output's blocks, and yield the results in order."""
        if not self._stored_size:
            return iter([write([])])
        is_local = isinstance(self.engine, LocalEngine)
        size = self.engine.size_of_splits(self.files[0].path)
        if self.target.sort:
            most_partitions = sys.maxsize if is_local else MOST_PARTITIONS
            job = SortJob.of(self.files, self.target.depth, most_partitions, self.threads)
            size = max(size, job.batch_size // 2) if is_local else size
            work = Work("SortRecords", job.map, job, finish=write, most_reducers=most_results)
        else:
            size = max(SPLIT_SIZE if is_local else size, self._stored_size // most_results + 1)
            work = Work("CopyRecords", lambda run: [write(_blocks(run))])
        runs = chunk_files.divide(self.files, size)
        tasks = [Task(run, run[0].path, 0, stored_size) for run, stored_size in runs]
        return self.engine.run_tasks(work, tasks, self.progress)


def _blocks(run: Sequence[Segments]) -> Iterator[Blocks]:
    return (Blocks(data) for segments in run for data in segments.blocks())
