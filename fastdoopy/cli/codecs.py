import sys
from collections.abc import Mapping, Sequence

import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import printable, progress_bar
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command


def _file_to_try(
    context: click.Context, _: click.Parameter, words: tuple[str, ...]
) -> tuple[str, ...]:
    if words and (len(words) != 2 or words[0] != "try"):
        raise click.UsageError("expected nothing, or 'try FILE'", context)
    return words[1:]


@command(
    "codecs",
    click.Argument(["input"], metavar="[try FILE]", nargs=-1, callback=_file_to_try),
    options.size("--sample-size", "How much of FILE to try them on.  [default: 8M]"),
    options.table_output,
    options.force,
    options.quiet,
)
def codecs(settings: Settings) -> None:
    """List the codecs, or rank the installed ones on a sample of FILE."""
    from fastdoopy.writing.tables import table_output

    table = _trials(settings) if settings.input else _statuses(settings)
    if settings.output is None and sys.stdout.isatty():
        _show(table)
        return
    with table_output(
        settings.output or "-", force=settings.force, inputs=settings.input
    ) as writer:
        writer.write_table(table, header=True)


def _statuses(settings: Settings) -> dict[str, list[str]]:
    statuses = fastdoopy.list_codecs(codecs=settings.codecs)
    return {
        "codec": [status.name for status in statuses],
        "installed": ["yes" if status.is_installed else "no" for status in statuses],
        "formats": [",".join(status.formats) for status in statuses],
        "defined": [status.origin or status.problem for status in statuses],
    }


def _trials(settings: Settings) -> dict[str, list[object]]:
    with progress_bar("Trying", settings.quiet) as progress:
        trials = fastdoopy.try_codecs(
            settings.input[0],
            sample_size=settings.sample_size,
            codecs=settings.codecs,
            progress=progress,
        )
    return {
        "codec": [trial.name for trial in trials],
        "exact": ["yes" if trial.is_exact else "no" for trial in trials],
        "ratio": [round(float(trial.ratio), 2) for trial in trials],
        "compress_MB/s": [round(float(trial.compress_speed), 1) for trial in trials],
        "decompress_MB/s": [round(float(trial.decompress_speed), 1) for trial in trials],
        "problem": [trial.problem for trial in trials],
    }


def _show(columns: Mapping[str, Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=None, pad_edge=False)
    for row in zip(*columns.values(), strict=True):
        table.add_row(*(printable(str(cell)) for cell in row))
    Console(markup=False, emoji=False, highlight=False).print(table)
