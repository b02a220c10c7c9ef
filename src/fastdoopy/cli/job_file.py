"""`fastdoopy [CONF]`, which stands in for `hadoop jar fastdoopc.jar [CONF]`."""

import dataclasses
import re

import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import progress_bar
from fastdoopy.cli.tasks import TASKS, with_options
from fastdoopy.config import Settings, load_settings
from fastdoopy.errors import UsageError

DEFAULT = "uc.conf"
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")


def _run(conf: str, **values: object) -> None:
    """Run a job file: Java properties, as FASTdoopC's, or YAML."""
    from fastdoopy import storage

    settings = with_options(load_settings(conf), values)
    required = ["input", "bench", "output"] if settings.task == "benchmark" else ["input"]
    for key in required:
        if not getattr(settings, key) and settings.task != "codecs":
            raise UsageError(f"{conf}: the key {key} is missing")
    settings = dataclasses.replace(
        settings, input=_listed(settings.input), mates=_listed(settings.mates)
    )
    if settings.output:
        storage.make_parent(settings.output)  # as Hadoop does
    (TASKS | {"benchmark": _benchmark})[settings.task](settings)


def _listed(values: tuple[str, ...]) -> tuple[str, ...]:
    """Commas separate paths, as in Hadoop, unless a file has them in its name."""
    from fastdoopy import storage

    return tuple(
        path.strip()
        for value in values
        for path in ([value] if storage.matches(value) else _COMMA_OUTSIDE_BRACES.split(value))
        if path.strip()
    )


def _benchmark(settings: Settings) -> None:
    assert settings.output
    assert settings.bench
    with progress_bar("Counting", settings.quiet) as progress:
        records, bases = fastdoopy.benchmark(
            settings.input,
            settings.output,
            bench=settings.bench,
            sequence_type=settings.sequence_type,
            force=settings.force,
            threads=settings.threads,
            codecs=settings.codecs,
            progress=progress,
        )
    click.echo(f"records\t{records}\nbases\t{bases}")


job_file = click.Command(
    "fastdoopy",
    callback=_run,
    params=[
        click.Argument(["conf"], default=DEFAULT),
        options.force,
        options.threads,
        options.quiet,
    ],
    help=_run.__doc__,
)
