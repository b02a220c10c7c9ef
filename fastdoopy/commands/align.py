"""Map reads in chunks with any mapper, to one BAM or SAM file.

Example: fastdoopy align sample.uc --reference genome.fa --mapper bwa-mem --sort -o sample.bam
"""

import logging
import os
import shlex
from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._shared import FirstReads, Interleaved, Mates
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import (
    Flag,
    Force,
    Input,
    LocalPath,
    Number,
    Option,
    Output,
    PathOption,
    Text,
    Words,
)
from fastdoopy.engines import EngineOptions, RunOptions, choose_engine
from fastdoopy.errors import UsageError, needing
from fastdoopy.jobs.align import mappers as known_mappers
from fastdoopy.jobs.align.mappers import Command, Mapper
from fastdoopy.jobs.align.summary import Alignment
from fastdoopy.reading.inputs import find_input
from fastdoopy.reading.read_set import ReadSet
from fastdoopy.runtime import processes
from fastdoopy.storage import Path, caches

STEPS = ("index", "stage", "map", "merge", "clean")
Arguments = str | Sequence[str]

log = logging.getLogger(__name__)


@checked
def align(
    reads: FirstReads,
    mates: Mates = None,
    *,
    reference: Annotated[Path, Input("The genome to map to.", metavar="FASTA")],
    mapper: Annotated[
        str,
        Option(
            "bwa-mem, bwa-aln, bowtie, bowtie2, minimap2, gsnap, star or another.",
            known_values=known_mappers.list_mappers,
        ),
    ],
    output: Annotated[
        Path, Output("A .bam or .sam file, a folder/ for parts, or - for SAM.", short="o")
    ],
    interleaved: Interleaved = False,
    read_groups: Annotated[
        str | Sequence[str],
        Text(
            r"An @RG line's fields, such as ID:a\tSM:b; give one, or one for each sample.",
            key="read-group",
            metavar="FIELDS",
            many=True,
        ),
    ] = (),
    sort: Annotated[bool, Flag("Sort by position, and index a BAM file.", is_common=True)] = False,
    mapper_path: Annotated[Path | None, LocalPath("The mapper's program, or its folder.")] = None,
    mapper_args: Annotated[
        Arguments, Option("More arguments for the mapper.", metavar="ARGS")
    ] = (),
    final_args: Annotated[
        Arguments, Option("More arguments for bwa's samse or sampe.", metavar="ARGS")
    ] = (),
    index_args: Annotated[
        Arguments, Option("More arguments for building the index.", metavar="ARGS")
    ] = (),
    mappers: Iterable[Mapper] = (),
    chunk_size: Annotated[
        int | None,
        Number(
            "Reads or pairs in a chunk.  [default: by the sizes of the inputs]", is_for_shell=True
        ),
    ] = None,
    steps: Annotated[
        Collection[str] | None,
        Words(f"Run only this step: {', '.join(STEPS)}.", key="step", many=True),
    ] = None,
    index_dir: Annotated[
        Path | None,
        LocalPath("Keep indexes here.  [default: ~/.cache/fastdoopy/indexes]", metavar="DIR"),
    ] = None,
    work_dir: Annotated[
        Path | None,
        PathOption("Keep chunks here until the step clean.  [default: beside OUT]", metavar="DIR"),
    ] = None,
    force: Force = False,
    **options: Unpack[EngineOptions],
) -> Alignment | None:
    """Map reads, and return the summary if the step "merge" is run, as it is by default.

    >>> fastdoopy.align("sample.uc", reference="genome.fa", mapper="minimap2", output="out.bam")

    Args:
        reads: Each file, with the file of `mates` in the same place, is one sample.
        reference: This FASTA file may be compressed, or in an archive.
        mapper: This is a name such as "bwa-mem"; `list_mappers` gives those that are installed.
        output: Its records are in the order of the reads, unless `sort` is true.
        steps: Only these are run. Each needs the results of those before it, from any earlier call.
        mappers: These definitions are looked at first, as from `load_settings(path).mappers`.

    Returns:
        The summary counts the reads, and those that are mapped. It is None without "merge".

    Raises:
        UsageError: The mapper is unknown, or an argument would not act on chunks as on one file.
        FormatError: A read, or a record of the reference, is one that a mapper cannot take.
        JobError: The mapper is missing or has failed. A rerun keeps the chunks that are done.
    """
    with needing("mapping", "align"):
        from fastdoopy.jobs.align import header, merging, workflow
    from fastdoopy.jobs.align.index import Index
    from fastdoopy.jobs.align.planning import MappingSetup, shares_files
    from fastdoopy.jobs.align.reference import Reference

    steps = set(STEPS if steps is None else steps)
    if unknown := steps.difference(STEPS):
        raise UsageError(f"no step is called {min(unknown)}; there are {', '.join(STEPS)}")
    run_options: RunOptions = {**options, "reference": reference}  # an archive may need it too
    engine, chosen = choose_engine(run_options), known_mappers.find(mapper, mappers)
    read_set = ReadSet.of(reads, mates, interleaved=interleaved, codecs=Codecs.of(run_options))
    codecs, commands = read_set.files.codecs, chosen.single + chosen.paired
    groups = header.read_groups(read_groups, len(read_set.samples))

    place = None if mapper_path is None else storage.as_text(mapper_path)
    arguments = _arguments(mapper_args, "args", commands)
    final_arguments = _arguments(final_args, "final-args", commands)
    index_arguments = _arguments(index_args, "args", chosen.index)
    chosen.check_arguments(arguments + final_arguments, index_arguments)
    programs = known_mappers.locate(commands, chosen, place)
    index_programs = known_mappers.locate(chosen.index, chosen, place)
    indexes = os.path.abspath(index_dir or caches.users_folder("indexes"))
    fasta, in_tasks = find_input(reference, codecs), shares_files(engine)
    target = merging.AlignmentOutput(storage.as_text(output), sort, force, [fasta, *read_set.paths])
    if "merge" in steps:
        target.check()
    settings = chosen.name, place, arguments, final_arguments, index_arguments, groups, chunk_size
    parent = storage.as_text(work_dir) if work_dir else None
    folder = workflow.work_folder(target, settings, parent, engine)

    with engine.running() if in_tasks else nullcontext():
        genome = Reference.read(fasta, codecs.portable(), engine if in_tasks else None)
        index = Index(genome, chosen, index_programs, index_arguments, indexes)
        mapping = MappingSetup(index, programs, arguments, final_arguments)
        target = replace(target, longest_contig=max(genome.lengths.values()))
        done = workflow.Workflow(
            read_set, groups, chunk_size, mapping, target, folder, engine, run_options
        ).run(steps)
    if done:
        log.info("%s: %s", output, _summary(done))
    return done


def _summary(done: Alignment) -> str:
    def with_share(count: int) -> str:
        return f"{count:,} ({count / max(done.reads, 1):.2%})"

    mapped, paired = with_share(done.mapped), with_share(done.properly_paired)
    reused = f"; {done.reused_chunks} of {done.chunks} chunks reused" if done.reused_chunks else ""
    return f"{done.reads:,} reads, {mapped} mapped, {paired} properly paired{reused}"


def _arguments(given: Arguments, placeholder: str, commands: Sequence[Command]) -> tuple[str, ...]:
    """Return the user's arguments as words, if one of the commands has a placeholder for them."""
    try:
        words = processes.with_absolute_paths(
            shlex.split(given) if isinstance(given, str) else given
        )
    except ValueError as error:
        raise UsageError(f"{given}: {error}") from None
    if words and not any(f"{{{placeholder}}}" in command.words for command in commands):
        raise UsageError(
            f"{shlex.join(words)}: this mapper's commands have no {{{placeholder}}} to put that in"
        )
    return words


main = align
