import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import complain, progress_bar


@click.command("decompress")
@options.single_input
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A file, compressed if it ends in .gz, .zst, .bz2 or .xz, or -.  [default: IN less .uc]",
)
@click.option("--salvage", is_flag=True, help="Recover the intact blocks of a damaged archive.")
@options.force
@options.threads
@options.quiet
def command(
    input: str, output: str | None, salvage: bool, force: bool, threads: int | None, quiet: bool
) -> None:
    """Restore the text of an archive, byte for byte."""
    with progress_bar("Decompressing", quiet) as progress:
        problems = fastdoopy.decompress(
            input, output, salvage=salvage, force=force, threads=threads, progress=progress
        )
    for problem in problems:
        complain(problem)
    if problems:
        raise click.exceptions.Exit(1)
