import sys

import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import progress_bar, tell
from fastdoopy.cli.tasks import command, only_input
from fastdoopy.config import Settings
from fastdoopy.units import format_count, format_size


@command(
    "compress",
    options.single_input,
    options.output("The archive, or -.  [default: IN.uc]"),
    click.Option(["--codec"], metavar="NAME", help="See 'fastdoopy codecs'.  [default: columnar]"),
    options.size("--block-size", "Text per block, such as 16M.  [default: the codec's]"),
    click.Option(
        ["--verify/--no-verify"],
        default=True,
        help="Decode and compare each block before writing it.  [default: yes]",
    ),
    options.flag("--allow-lossy", help="Keep blocks that an external codec altered."),
    options.force,
    options.threads,
    options.quiet,
)
def compress(settings: Settings) -> None:
    """Store a FASTA or FASTQ file as an archive."""
    if settings.output == "-" and sys.stdout.isatty():
        raise click.UsageError("an archive cannot be written to a terminal")
    with progress_bar("Compressing", settings.quiet) as progress:
        done = fastdoopy.compress(
            only_input(settings),
            settings.output,
            codec=settings.codec,
            block_size=settings.block_size,
            verify=settings.verify,
            allow_lossy=settings.allow_lossy,
            force=settings.force,
            threads=settings.threads,
            codecs=settings.codecs,
            progress=progress,
        )
    if not settings.quiet:
        records, ratio = format_count(done.records, "record"), done.text_size / done.stored_size
        text, stored = format_size(done.text_size), format_size(done.stored_size)
        tell(f"{done.output}: {records}, {text} of text in {stored} (ratio {ratio:.2f})")
    blocks = format_count(done.blocks, "block")
    for reason, count in done.fallbacks.items():
        tell(f"{count:,} of {blocks} stored with columnar instead: {reason}")
    if done.altered_blocks:
        tell(f"{done.altered_blocks:,} of {blocks} altered by the codec, and kept so")
