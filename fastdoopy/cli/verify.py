from collections.abc import Sequence

import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import complain, printable, progress_bar
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command
from fastdoopy.errors import FastdoopyError


@command("verify", options.inputs, options.threads, options.quiet)
def verify(settings: Settings) -> None:
    """Check every byte of archives, and name the damaged parts."""
    from fastdoopy import storage

    all_intact = True
    for path in storage.expand(settings.input):
        problems: Sequence[Exception]
        try:
            with progress_bar(path, settings.quiet) as progress:
                problems = fastdoopy.find_damage(
                    path, threads=settings.threads, codecs=settings.codecs, progress=progress
                )
        except (FastdoopyError, OSError) as error:  # the other archives are still worth checking
            problems = [error]
        for problem in problems:
            complain(problem)
        if problems:
            all_intact = False
        elif not settings.quiet:
            click.echo(printable(f"{path}: OK"))
    if not all_intact:
        raise click.exceptions.Exit(1)
