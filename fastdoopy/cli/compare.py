import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import tell
from fastdoopy.cli.running import running
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command, given


@command(
    "compare",
    click.Argument(["input"], metavar="SAMPLE...", nargs=-1, required=True),
    options.number("-k", "The length of a k-mer, from 1 to 56.  [default: 20]"),
    options.text("--metric", "NAME", "cosine (default), bray-curtis or jensen-shannon."),
    options.text("--weighting", "NAME", "log (default), count or presence."),
    options.text("--filter", "NAME", "auto (default), not-unique, none, stddev or stddev2."),
    options.text("--plot", "FILE", "Also draw a clustered heat map, as .png, .svg or .pdf."),
    options.table_output,
    options.memory,
    options.force,
    options.threads,
    options.quiet,
    *options.engine,
)
def compare(settings: Settings) -> None:
    """Score how alike samples are, by their k-mer counts.

    A sample is a file, a folder, or NAME=GLOB for several files under one name.
    """
    with running(settings, "Comparing") as how:
        done = fastdoopy.compare(
            settings.input,
            settings.output or "-",
            force=settings.force,
            **given(settings, "k", "metric", "weighting", "filter", "plot"),
            **how,
        )
    for sample in done.empty:
        tell(f"{sample}: no k-mer passes the filter, so its similarities are 0; see --filter none")
