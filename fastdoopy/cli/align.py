import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import tell
from fastdoopy.cli.running import running
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command
from fastdoopy.errors import UsageError


@command(
    "align",
    *options.reads,
    options.text("--reference", "FASTA", "What to map to."),
    options.text(
        "--mapper", "NAME", "bwa-mem, bwa-aln, bowtie, bowtie2, minimap2, gsnap, star or another."
    ),
    options.output("A .bam or .sam file, or - for SAM."),
    options.text(
        "--read-group", "FIELDS", r"Such as ID:a\tSM:b; once, or once for each read set.", True
    ),
    options.flag("--sort", help="Sort by position, and index a BAM file."),
    options.text("--mapper-path", "PATH", "The mapper's program, or its folder."),
    options.text("--mapper-args", "ARGS", "More arguments for the mapper."),
    options.text("--final-args", "ARGS", "More arguments for bwa's samse or sampe."),
    options.text("--index-args", "ARGS", "More arguments for building the index."),
    click.Option(
        ["--chunk-size"],
        type=click.IntRange(1),
        metavar="N",
        help="Reads or pairs in a chunk.  [default: by the reference's size]",
    ),
    options.text("--step", "NAME", "Run only these of index, stage, map, merge and clean.", True),
    options.text(
        "--index-dir", "DIR", "Where indexes are kept.  [default: ~/.cache/fastdoopy/indexes]"
    ),
    options.text(
        "--work-dir", "DIR", "Where chunks are kept until the step clean.  [default: beside OUT]"
    ),
    options.size("--memory", "Locally: what the copies of the index may take together."),
    options.force,
    options.threads,
    options.quiet,
    *options.engine,
)
def align(settings: Settings) -> None:
    """Map reads in chunks with any mapper, to one BAM or SAM file."""
    if not (settings.reference and settings.mapper and settings.output):
        raise UsageError("align needs --reference, --mapper and --output")
    with running(settings, "Mapping") as how:
        done = fastdoopy.align(
            settings.input,
            settings.mates or None,
            reference=settings.reference,
            mapper=settings.mapper,
            output=settings.output,
            interleaved=settings.interleaved,
            read_groups=settings.read_group,
            sort=settings.sort,
            mapper_path=settings.mapper_path,
            mapper_args=settings.mapper_args,
            final_args=settings.final_args,
            index_args=settings.index_args,
            mappers=settings.mappers,
            chunk_size=settings.chunk_size,
            steps=[step.strip() for value in settings.step for step in value.split(",")] or None,
            index_dir=settings.index_dir,
            work_dir=settings.work_dir,
            force=settings.force,
            **how,
        )
    if done and not settings.quiet:
        mapped, paired = (
            f"{count:,} ({count / max(done.reads, 1):.2%})"
            for count in (done.mapped, done.properly_paired)
        )
        reused = f"; {done.reused_chunks} of {done.chunks} chunks reused" * (done.reused_chunks > 0)
        counts = f"{done.reads:,} reads, {mapped} mapped, {paired} properly paired"
        tell(f"{settings.output}: {counts}{reused}")
