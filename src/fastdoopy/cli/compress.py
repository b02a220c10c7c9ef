import sys

import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import progress_bar, tell
from fastdoopy.units import format_size


@click.command("compress")
@options.single_input
@click.option("-o", "--output", metavar="OUT", help="The archive, or -.  [default: IN.uc]")
@click.option(
    "--codec",
    default="columnar",
    metavar="NAME",
    show_default=True,
    help="How to compress each block.",
)
@click.option(
    "--block-size", metavar="SIZE", help="Text per block, such as 16M.  [default: the codec's]"
)
@click.option(
    "--no-verify", is_flag=True, help="Do not decode and compare each block before writing it."
)
@options.force
@options.threads
@options.quiet
def command(
    input: str,
    output: str | None,
    codec: str,
    block_size: str | None,
    no_verify: bool,
    force: bool,
    threads: int | None,
    quiet: bool,
) -> None:
    """Store a FASTA or FASTQ file as an archive."""
    if output == "-" and sys.stdout.isatty():
        raise click.UsageError("an archive cannot be written to a terminal")
    with progress_bar("Compressing", quiet) as progress:
        done = fastdoopy.compress(
            input,
            output,
            codec=codec,
            block_size=block_size,
            verify=not no_verify,
            force=force,
            threads=threads,
            progress=progress,
        )
    if not quiet:
        tell(
            f"{done.output}: {done.records:,} records, {format_size(done.text_size)} of text "
            f"in {format_size(done.stored_size)} (ratio {done.text_size / done.stored_size:.2f})"
        )
