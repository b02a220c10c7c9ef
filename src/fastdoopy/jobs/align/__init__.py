"""Maps reads in chunks with any mapper, to one SAM or BAM file."""

import os
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Unpack

from fastdoopy import processes, storage
from fastdoopy.codecs import Codecs
from fastdoopy.engines import RunOptions, choose_engine
from fastdoopy.errors import JobError, UsageError, needing
from fastdoopy.jobs.align import mappers as known_mappers
from fastdoopy.jobs.align.mappers import Command, Mapper
from fastdoopy.jobs.staging import read_sets as read_sets_of
from fastdoopy.parallel import thread_count
from fastdoopy.storage import Path, Paths

STEPS = ("index", "stage", "map", "merge", "clean")
Arguments = str | Sequence[str]


@dataclass(frozen=True)
class Alignment:
    """Counts are of reads, with each mate as one, and of primary records only."""

    reads: int
    mapped: int
    properly_paired: int
    chunks: int
    reused_chunks: int


def align(
    reads: Paths,
    mates: Paths | None = None,
    *,
    reference: Path,
    mapper: str,
    output: Path,
    interleaved: bool = False,
    read_groups: str | Sequence[str] = (),
    sort: bool = False,
    mapper_path: Path | None = None,
    mapper_args: Arguments = (),
    final_args: Arguments = (),
    index_args: Arguments = (),
    mappers: Iterable[Mapper] = (),
    chunk_size: int | None = None,
    steps: Collection[str] | None = None,
    index_dir: Path | None = None,
    work_dir: Path | None = None,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> Alignment | None:
    """Run some `steps`, by default all, and return the summary if "merge" is among them.

    Each file of `reads`, with the file of `mates` in the same place, is one read set.
    """
    with needing("mapping", "align"):
        from fastdoopy.jobs.align import merging, workflow
    from fastdoopy.jobs.align.chunks import ReadSet
    from fastdoopy.jobs.align.index import Index, Reference, default_folder
    from fastdoopy.jobs.align.staging import Stager

    steps = {steps} if isinstance(steps, str) else set(STEPS if steps is None else steps)
    if unknown := steps.difference(STEPS):
        raise UsageError(f"no step is called {min(unknown)}; there are {', '.join(STEPS)}")
    if chunk_size is not None and chunk_size < 1:
        raise UsageError("a chunk must hold at least one read")
    engine, threads = choose_engine(options), thread_count(options.get("threads"))
    codecs, chosen = (
        Codecs(options.get("codecs", ())).portable(),
        known_mappers.find(mapper, mappers),
    )
    sources = read_sets_of(reads, mates, interleaved)
    groups = [
        merging.read_group(text) if text else () for text in _group_texts(read_groups, sources)
    ]
    commands = chosen.paired if interleaved or mates is not None else chosen.single
    if not commands:
        kind = "single" if chosen.paired else "paired"
        raise UsageError(f"mapper {chosen.name} has no command for {kind} reads")

    place = None if mapper_path is None else storage.as_text(mapper_path)
    genome = Reference.read(storage.expand_one(reference), codecs)
    index = Index(
        genome,
        chosen,
        known_mappers.locate(chosen.index, chosen, place),
        _arguments(index_args, "args", chosen.index),
        storage.as_text(index_dir or default_folder()),
    )
    mapping = workflow.Mapping(
        index,
        known_mappers.locate(commands, chosen, place),
        _arguments(mapper_args, "args", commands),
        _arguments(final_args, "final-args", commands),
        codecs,
    )
    inputs = [genome.path, *(path for files in sources for path in files)]
    target = merging.Output(storage.as_text(output), sort, force, inputs, genome)
    folder = workflow.work_folder(target, storage.as_text(work_dir) if work_dir else None, engine)
    summary = None
    if "merge" in steps:
        target.check()

    if "index" in steps and not os.path.isdir(index.path):
        index.build(threads)
    if steps & {"stage", "map", "merge"}:
        if "stage" in steps:
            storage.file_system(folder).make_folder(folder, 0o700)
        stager = Stager(folder, engine, codecs, threads, "stage" in steps)
        read_sets = [
            ReadSet(tuple(map(stager.stage, files)), interleaved, group)
            for files, group in zip(sources, groups, strict=True)
        ]
        chunks = mapping.chunks(
            read_sets, chunk_size or workflow.default_chunk_size(genome.size), folder
        )
        todo = [chunk for chunk in chunks if not storage.exists(chunk.path)]
        if "map" in steps and todo:
            if not os.path.isdir(index.path):
                raise JobError(
                    f"{genome.path} has no index for these settings; run the step 'index' first"
                )
            storage.file_system(folder).make_folder(folder, 0o700)
            mapping.run(todo, engine, options.get("threads"), options.get("progress"))
        elif "merge" in steps and todo:
            raise JobError(
                f"{len(todo)} chunks are not mapped with these settings; run the step 'map' first"
            )
        if "merge" in steps:
            description = shlex.join([chosen.name, *mapping.arguments, *mapping.final_arguments])
            merged = target.write(chunks, groups, description, threads)
            summary = Alignment(
                sum(chunk.reads for chunk in chunks),
                sum(each.mapped for each in merged),
                sum(each.properly_paired for each in merged),
                len(chunks),
                len(chunks) - len(todo),
            )
    if "clean" in steps and storage.exists(folder):
        storage.file_system(folder).remove(folder)
    return summary


def _group_texts(read_groups: str | Sequence[str], sources: list[tuple[str, ...]]) -> list[str]:
    """One for each read set, which is empty for none."""
    texts = [read_groups] if isinstance(read_groups, str) else list(read_groups)
    if len(texts) <= 1:
        return (texts or [""]) * len(sources)
    if len(texts) != len(sources):
        raise UsageError(f"there are {len(texts)} read groups for {len(sources)} read sets")
    return texts


def _arguments(given: Arguments, placeholder: str, commands: Sequence[Command]) -> tuple[str, ...]:
    try:
        words = processes.rooted(shlex.split(given) if isinstance(given, str) else given)
    except ValueError as error:
        raise UsageError(f"{given}: {error}") from None
    if words and not any(f"{{{placeholder}}}" in command.words for command in commands):
        raise UsageError(
            f"{shlex.join(words)}: this mapper's commands have no {{{placeholder}}} to put that in"
        )
    return words
