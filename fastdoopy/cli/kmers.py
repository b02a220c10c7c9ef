import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import tell
from fastdoopy.cli.running import running
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command


@command(
    "kmers",
    options.inputs,
    options.number("-k", "The length of a k-mer, from 1 to 64.  [default: 25]"),
    click.Option(
        ["--strand"],
        type=click.Choice(["canonical", "forward", "both"]),
        help="Which spellings to count.  [default: canonical]",
    ),
    click.Option(
        ["--min-count"], type=click.IntRange(0), metavar="N", help="Leave out rarer k-mers."
    ),
    click.Option(
        ["--max-count"], type=click.IntRange(1), metavar="N", help="Leave out commoner k-mers."
    ),
    click.Option(["--histogram"], metavar="FILE", help="Also write the spectrum, as .tsv or .png."),
    options.table_output,
    options.memory,
    options.force,
    options.threads,
    options.quiet,
    *options.engine,
)
def kmers(settings: Settings) -> None:
    """Count k-mers, and write them in order."""
    k = 25 if settings.k is None else settings.k
    with running(settings, "Counting") as how:
        done = fastdoopy.kmers(
            settings.input,
            settings.output or "-",
            k=k,
            strand=settings.strand or "canonical",
            min_count=settings.min_count,
            max_count=settings.max_count,
            histogram=settings.histogram,
            force=settings.force,
            **how,
        )
    if not settings.quiet and settings.output not in (None, "-"):
        kept = f"{done.written:,} of {done.distinct:,} distinct {k}-mers"
        tell(f"{settings.output}: {kept}; {done.total:,} in all")
