"""Divides reads into chunks, and has an engine map them."""

import glob
import itertools
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import fastdoopy
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.containers import Archive, open_container
from fastdoopy.engines import Engine, LocalEngine
from fastdoopy.engines.side_folders import SideFolder
from fastdoopy.jobs.align import cleaning, workbench
from fastdoopy.jobs.align.chunks import Chunk, MapChunks, ReadSet
from fastdoopy.jobs.align.index import Index
from fastdoopy.jobs.align.mappers import first_match
from fastdoopy.reading.splits import Split
from fastdoopy.runtime import processes
from fastdoopy.runtime.progress import Progress

log = logging.getLogger(__name__)

FEWEST_READS, MOST_READS = 50_000, 4_000_000
JUDGED_READS = 10_000  # from whose qualities the encoding is told


def default_chunk_size(reference_size: int) -> int:
    """Return enough reads to make the loading of the index a small part of the work."""
    return min(MOST_READS, max(FEWEST_READS, reference_size // 500 // FEWEST_READS * FEWEST_READS))


@dataclass(frozen=True)
class Mapping:
    """All that decides what becomes of a read."""

    index: Index
    programs: dict[str, str]
    arguments: tuple[str, ...]
    final_arguments: tuple[str, ...]
    codecs: tuple[BlockCodec, ...]

    def chunks(self, read_sets: Sequence[ReadSet], size: int, folder: str) -> list[Chunk]:
        programs = sorted(map(workbench.file_key, self.programs.values()))
        arguments = [
            workbench.argument_keys(each) for each in (self.arguments, self.final_arguments)
        ]
        settings = workbench.key_of(self.index.key, self.index.mapper, programs, arguments)
        chunks = []
        for read_set in read_sets:
            with read_set.naming(), read_set.open(self.codecs) as records:
                count = records.count()
            reads = (
                [file.key for file in read_set.files],
                read_set.interleaved,
                read_set.read_group[:1],
                fastdoopy.__version__,
            )
            is_phred64 = self._is_phred64(read_set)
            for first in range(0, count, size):
                stop = min(first + size, count)
                path = f"{folder}/chunk-{workbench.key_of(settings, reads, first, stop)}"
                chunks.append(Chunk(read_set, first, stop, path, is_phred64))
        return chunks

    def _is_phred64(self, read_set: ReadSet) -> bool:
        """Tell whether the qualities must be converted, which the user may leave to the mapper."""
        if first_match(self.index.mapper.quality_args, self.arguments):
            return False
        first_reads = read_set.batches(self.codecs, 0, JUDGED_READS)
        if is_phred64 := cleaning.is_phred64(itertools.chain.from_iterable(first_reads)):
            log.warning("%s: the qualities are Phred+64, and become Phred+33", read_set.name)
        return is_phred64

    def run(
        self,
        chunks: Sequence[Chunk],
        engine: Engine,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        if isinstance(engine, LocalEngine):
            engine, chunks = self._share_cores(engine, chunks)
        else:
            chunks = [replace(chunk, threads=threads or 1) for chunk in chunks]
        index = SideFolder(self.index.path, self.index.key)
        with processes.private_folder() as folder:
            shipped = self._gather_programs(str(folder)) if engine.home() else None
            job = MapChunks(
                chunks,
                self.index.mapper,
                self.programs,
                self.arguments,
                self.final_arguments,
                self.index.reference.lengths,
                index,
                shipped,
            )
            for _ in engine.run_splits(job, list(self._splits(chunks)), progress):
                pass

    def _share_cores(
        self, engine: LocalEngine, chunks: Sequence[Chunk]
    ) -> tuple[LocalEngine, list[Chunk]]:
        """Several mappers hide each other's serial steps, as far as their indexes fit in memory."""
        at_once = max(1, min(engine.threads, len(chunks), engine.memory // max(1, self.index.size)))
        # The last chunks take the cores that the others leave.
        return LocalEngine(at_once), [
            replace(chunk, threads=-(-engine.threads // min(at_once, len(chunks) - number)))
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
            workbench.key_of(names, [workbench.file_key(f"{folder}/{name}") for name in names]),
        )

    def _splits(self, chunks: Sequence[Chunk]) -> Iterator[Split]:
        """The range of an archive that holds each chunk's reads, for the sake of locality."""
        numbers = itertools.count()
        for read_set, own in itertools.groupby(chunks, lambda chunk: chunk.read_set):
            path, each = read_set.files[0].path, 2 if read_set.interleaved else 1
            with open_container(path, Codecs(self.codecs)) as archive:
                assert isinstance(archive, Archive)
                for chunk in own:
                    first = next(archive.index.from_record(chunk.first * each))
                    last = next(archive.index.from_record((chunk.stop - 1) * each))
                    end = last.offset + last.stored_size
                    yield Split(path, first.offset, end, archive.format, next(numbers), self.codecs)
