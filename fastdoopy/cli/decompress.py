import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import complain, progress_bar
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command, only_input


@command(
    "decompress",
    options.single_input,
    options.output(
        "A file, compressed if it ends in .gz, .zst, .bz2 or .xz, or -.  [default: IN less .uc]"
    ),
    options.flag("--salvage", help="Recover the intact blocks of a damaged archive."),
    options.force,
    options.threads,
    options.quiet,
)
def decompress(settings: Settings) -> None:
    """Restore the text of an archive, byte for byte."""
    with progress_bar("Decompressing", settings.quiet) as progress:
        problems = fastdoopy.decompress(
            only_input(settings),
            settings.output,
            salvage=settings.salvage,
            force=settings.force,
            threads=settings.threads,
            codecs=settings.codecs,
            progress=progress,
        )
    for problem in problems:
        complain(problem)
    if problems:
        raise click.exceptions.Exit(1)
