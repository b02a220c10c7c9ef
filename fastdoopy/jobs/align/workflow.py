"""Runs the steps of an alignment.

No step leaves a record of itself. Each works out, from the inputs and the settings, the names of
what it needs, so nothing that was made from other inputs or settings can be taken for it.
"""

import os
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from fastdoopy import storage
from fastdoopy.engines import Engine, RunOptions
from fastdoopy.engines.references import share_references
from fastdoopy.engines.staging import is_staged_at, needs_staging, stage
from fastdoopy.engines.zones import scratch_in_zone
from fastdoopy.errors import JobError
from fastdoopy.jobs.align import chunk_files, keys
from fastdoopy.jobs.align.chunks import Chunk
from fastdoopy.jobs.align.encoding import Encoding
from fastdoopy.jobs.align.header import header_lines
from fastdoopy.jobs.align.merging import AlignmentOutput, Merger
from fastdoopy.jobs.align.planning import MappingSetup
from fastdoopy.jobs.align.summary import Alignment
from fastdoopy.reading.pairing import as_fragments
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.runtime.parallel import thread_count


@dataclass(frozen=True)
class Workflow:
    """This is an alignment whose settings have been checked."""

    reads: ReadSet
    groups: Sequence[tuple[str, ...]]  # the read group of each sample
    chunk_size: int | None
    mapping: MappingSetup
    target: AlignmentOutput
    folder: str
    engine: Engine
    options: RunOptions

    def run(self, steps: Collection[str]) -> Alignment | None:
        """Run some steps, and return the summary if "merge" is among them."""
        summary = None
        if "merge" in steps:
            self.target.check()
        has_chunks = bool({"stage", "map", "merge"}.intersection(steps))
        with self.mapping.index.in_use() if {"index", "map"}.intersection(steps) else nullcontext():
            # Staging finds what is wrong with the reads, so it comes first, unless a cluster's
            # workers would then wait idle for this machine to build the index.
            if not has_chunks or self.engine.home():
                self._index(steps)
            if has_chunks:
                with self.engine.running(), self.engine.reading(self.reads.paths):
                    summary = self._run_on_chunks(steps)
        if "clean" in steps and storage.exists(self.folder):
            storage.file_system(self.folder).remove(self.folder)
        return summary

    def _index(self, steps: Collection[str]) -> None:
        if "index" in steps and not os.path.isdir(self.mapping.index.path):
            self.mapping.build_index(self.engine, self._threads)

    def _run_on_chunks(self, steps: Collection[str]) -> Alignment | None:
        share_references(self.reads, self.engine)
        reads = self._staged(may_stage="stage" in steps)
        chunks = self.mapping.chunks(reads, self.groups, self.chunk_size, self.folder)
        self._index(steps)
        done = set(storage.file_system(self.folder).children(self.folder) or ())
        todo = [chunk for chunk in chunks if os.path.basename(chunk.path) not in done]
        if "map" in steps and todo:
            self._map(reads, todo)
        elif "merge" in steps and todo:
            raise JobError(
                f"{len(todo)} chunks are not mapped with these settings; run the step 'map' first"
            )
        return self._merge(chunks, len(chunks) - len(todo)) if "merge" in steps else None

    @property
    def _threads(self) -> int:
        return thread_count(self.options.get("threads"))

    def _make_folder(self) -> None:
        storage.file_system(self.folder).make_folder(self.folder, 0o700)

    def _staged(self, may_stage: bool) -> ReadSet:
        """Stage reads under names that change when their files do, so that a rerun finds them."""
        places = {}
        for sample in self.reads.samples:
            if needs_staging(self.reads, sample, self.engine, numbered=True):
                versions = [keys.version_key(path) for path in sample.paths]
                places[sample] = f"{self.folder}/reads-{keys.key_of(versions)}"
                if not may_stage and not is_staged_at(places[sample], sample):
                    raise JobError(
                        f"{sample.name} is not staged as it is now; run the step 'stage' first"
                    )
        if may_stage:
            self._make_folder()
        has_several_groups = len(set(self.groups)) > 1
        copies = stage(self.reads, places, self.engine, may_resume=True)
        return as_fragments(copies, has_several_groups)

    def _map(self, reads: ReadSet, chunks: Sequence[Chunk]) -> None:
        if not os.path.isdir(self.mapping.index.path):
            raise JobError(
                f"{self.mapping.index.reference.path} has no index for these settings; "
                "run the step 'index' first"
            )
        self._make_folder()
        self.mapping.run(reads, chunks, self.engine, self.options.get("progress"))

    def _merge(self, chunks: Sequence[Chunk], reused: int) -> Alignment:
        mapping, target, threads = self.mapping, self.target, self._threads
        files = chunk_files.in_order([chunk.path for chunk in chunks], threads)
        lengths = mapping.index.reference.lengths
        header = header_lines(files, lengths, self.groups, mapping.command_line, target.sort)
        encoding = Encoding.of(header, target.is_bam, target.depth)
        Merger(target, files, encoding, self.engine, threads, self.options.get("progress")).write()
        return Alignment(
            sum(chunk.reads for chunk in chunks),
            sum(file.footer.mapped for file in files),
            sum(file.footer.properly_paired for file in files),
            len(chunks),
            reused,
        )


def work_folder(
    target: AlignmentOutput, settings: object, chosen: str | None, engine: Engine
) -> str:
    """Return a folder that is ours alone, the same on a rerun, and seen by the tasks.

    It is named after the output. Runs that print have no such name, and several may run at once,
    so their inputs and `settings` tell them apart. It lies in the `chosen` folder, if there is one.
    """
    output = storage.absolute(target.path.rstrip("/"))
    home = None if storage.root(output) else engine.home()
    is_printed = target.path == storage.STANDARD_STREAM
    key = keys.key_of(output, (target.inputs, settings) if is_printed else ())
    parent = chosen or scratch_in_zone(target.inputs) or home or os.path.dirname(output)
    return storage.absolute(os.path.join(parent, f".fastdoopy-align-{key[:16]}"))
