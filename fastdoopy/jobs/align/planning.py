"""Divides reads into chunks, and has an engine map them."""

import glob
import itertools
import logging
import math
import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace

import fastdoopy
from fastdoopy.containers import Archive
from fastdoopy.engines import Engine, LocalEngine, Task, Work
from fastdoopy.engines.side_folders import SideFolder
from fastdoopy.errors import UsageError
from fastdoopy.jobs.align import chunk_files, chunk_sizes, keys
from fastdoopy.jobs.align.chunks import Chunk, ChunkMapper
from fastdoopy.jobs.align.index import Index
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.runtime import processes
from fastdoopy.runtime.progress import Progress

log = logging.getLogger(__name__)


def shares_files(engine: Engine) -> bool:
    """Tell whether an engine's tasks run elsewhere, and yet see this machine's files."""
    return not isinstance(engine, LocalEngine) and not engine.home()


@dataclass(frozen=True)
class MappingSetup:
    """A setup has all that decides how a read is mapped: the index, programs and arguments."""

    index: Index
    programs: dict[str, str]
    arguments: tuple[str, ...]
    final_arguments: tuple[str, ...]

    @property
    def command_line(self) -> str:
        """This is the mapper's name and the user's arguments for it."""
        return shlex.join([self.index.mapper.name, *self.arguments, *self.final_arguments])

    def build_index(self, engine: Engine, threads: int) -> None:
        """Build the index in a task if tasks share our files, and else here, on some threads."""
        if shares_files(engine):
            cores = engine.cores_of_a_task()
            engine.call("BuildIndex", self.index.build, [cores], cores)
        else:
            self.index.build(threads)

    def chunks(
        self, reads: ReadSet, groups: Sequence[tuple[str, ...]], size: int | None, folder: str
    ) -> list[Chunk]:
        """Divide staged reads, whose samples each have one of the read `groups`.

        A chunk has `size` reads or pairs. By default, the reads and the reference decide.
        """
        usual = size or chunk_sizes.usual_reads(self.index.reference.size, reads.count())
        programs = sorted(map(keys.file_key, self.programs.values()))
        arguments = [keys.argument_keys(each) for each in (self.arguments, self.final_arguments)]
        settings = keys.key_of(self.index.key, self.index.mapper, programs, arguments)
        chunks = []
        for sample in reads.samples:
            with reads.open(sample) as opened:
                members = opened.member_count
                content = [
                    each.fingerprint for each in opened.containers if isinstance(each, Archive)
                ]
            if not (self.index.mapper.paired if members == 2 else self.index.mapper.single):
                kind = "paired" if members == 2 else "single"
                raise UsageError(f"mapper {self.index.mapper.name} has no command for {kind} reads")
            group, count = groups[sample.source], reads.only(sample).count()
            chosen = (sample.is_interleaved, sample.members, sample.first)
            key = (settings, content, chosen, group[:1], fastdoopy.__version__, chunk_files.VERSION)
            if size:
                ranges = [(first, min(first + size, count)) for first in range(0, count, size)]
            else:
                ranges = chunk_sizes.usual_ranges(reads, sample, count, usual)
            for first, stop in ranges:
                path = f"{folder}/chunk-{keys.key_of(key, first, stop)}"
                chunks.append(Chunk(sample, first, stop, members, group, path))
        return chunks

    def run(
        self, reads: ReadSet, chunks: Sequence[Chunk], engine: Engine, progress: Progress | None
    ) -> None:
        """Map some chunks, each in a task of its own."""
        if isinstance(engine, LocalEngine):
            cores = 1
            engine, chunks = self._share_cores(engine, chunks)
        else:
            cores = engine.cores_of_a_task()
            chunks = [replace(chunk, threads=cores) for chunk in chunks]
        index = SideFolder(self.index.path, self.index.key, self.index.description)
        with processes.private_folder() as folder:
            shipped = self._gather_programs(str(folder)) if engine.home() else None
            mapper = ChunkMapper(
                reads.only(),
                self.index.mapper,
                self.programs,
                self.arguments,
                self.final_arguments,
                self.index.reference.lengths,
                index,
                shipped,
            )
            side_folders = [index, *filter(None, [shipped])]
            work = Work("MapChunks", mapper.map, side_folders=side_folders, cores=cores)
            converted = dict.fromkeys(engine.run_tasks(work, _tasks(reads, chunks), progress))
        for name in converted:
            log.warning("%s: the qualities were Phred+64, and have become Phred+33", name)

    def _share_cores(
        self, engine: LocalEngine, chunks: Sequence[Chunk]
    ) -> tuple[LocalEngine, list[Chunk]]:
        """Choose how many mappers run at once, and share the threads among the chunks.

        Several mappers hide each other's serial steps, as far as their indexes fit in memory.
        """
        at_once = max(1, min(engine.threads, len(chunks), engine.memory // max(1, self.index.size)))
        # The last chunks take the cores that the others leave.
        return LocalEngine(at_once), [
            replace(chunk, threads=math.ceil(engine.threads / min(at_once, len(chunks) - number)))
            for number, chunk in enumerate(chunks)
        ]

    def _gather_programs(self, folder: str) -> SideFolder:
        """Copy each program, and those named like it beside it, which a wrapper would call."""
        for path in self.programs.values():
            for file in glob.glob(glob.escape(os.path.realpath(path)) + "*"):
                if os.path.isfile(file):
                    shutil.copy(file, folder)
            shutil.copy(path, folder)
        names = sorted(os.listdir(folder))
        return SideFolder(
            folder,
            keys.key_of(names, [keys.file_key(f"{folder}/{name}") for name in names]),
            f"the programs of {self.index.mapper.name}",
        )


def _tasks(reads: ReadSet, chunks: Sequence[Chunk]) -> list[Task]:
    """Make each chunk a task that prefers the hosts of its reads."""
    tasks = []
    for sample, own in itertools.groupby(chunks, lambda chunk: chunk.sample):
        with reads.open(sample) as opened:
            path = reads.files.absolute(sample.needed_paths[0])
            tasks += [Task(each, path, *opened.stored_range(each.first, each.stop)) for each in own]
    return tasks
