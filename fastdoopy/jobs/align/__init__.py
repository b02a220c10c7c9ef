"""Maps reads in chunks with any mapper, to one SAM or BAM file."""

import shlex
from collections.abc import Collection, Iterable, Sequence
from typing import Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.engines import RunOptions, choose_engine
from fastdoopy.errors import UsageError, needing
from fastdoopy.jobs.align import mappers as known_mappers
from fastdoopy.jobs.align.mappers import Command, Mapper
from fastdoopy.jobs.align.summary import Alignment
from fastdoopy.jobs.staging import read_sets
from fastdoopy.runtime import processes
from fastdoopy.storage import Path, Paths

STEPS = ("index", "stage", "map", "merge", "clean")
Arguments = str | Sequence[str]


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
    from fastdoopy.jobs.align.index import Index, default_folder
    from fastdoopy.jobs.align.planning import Mapping
    from fastdoopy.jobs.align.reference import Reference

    steps = {steps} if isinstance(steps, str) else set(STEPS if steps is None else steps)
    if unknown := steps.difference(STEPS):
        raise UsageError(f"no step is called {min(unknown)}; there are {', '.join(STEPS)}")
    if chunk_size is not None and chunk_size < 1:
        raise UsageError("a chunk must hold at least one read")
    engine, codecs = choose_engine(options), Codecs(options.get("codecs", ())).portable()
    chosen = known_mappers.find(mapper, mappers)
    sources = read_sets(reads, mates, interleaved)
    groups = merging.read_groups(read_groups, len(sources))
    commands = chosen.paired if interleaved or mates is not None else chosen.single
    if not commands:
        kind = "single" if chosen.paired else "paired"
        raise UsageError(f"mapper {chosen.name} has no command for {kind} reads")

    place = None if mapper_path is None else storage.as_text(mapper_path)
    arguments = _arguments(mapper_args, "args", commands)
    final_arguments = _arguments(final_args, "final-args", commands)
    chosen.check_arguments(arguments + final_arguments)
    genome = Reference.read(storage.expand_one(reference), codecs)
    index = Index(
        genome,
        chosen,
        known_mappers.locate(chosen.index, chosen, place),
        _arguments(index_args, "args", chosen.index),
        storage.as_text(index_dir or default_folder()),
    )
    mapping = Mapping(
        index,
        known_mappers.locate(commands, chosen, place),
        arguments,
        final_arguments,
        codecs,
    )
    inputs = [genome.path, *(path for files in sources for path in files)]
    target = merging.Output(storage.as_text(output), sort, force, inputs, genome)
    folder = workflow.work_folder(target, storage.as_text(work_dir) if work_dir else None, engine)
    return workflow.Workflow(
        sources, groups, interleaved, chunk_size, mapping, target, folder, engine, options
    ).run(steps)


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
