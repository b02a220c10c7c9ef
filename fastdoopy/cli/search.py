import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.running import running
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command


@command(
    "search",
    options.inputs,
    click.Option(["--patterns"], metavar="FILE", help="FASTA, FASTQ, or one pattern on each line."),
    click.Option(
        ["-p", "--pattern"],
        multiple=True,
        metavar="SEQ",
        help="A pattern; repeat it, or use commas.",
    ),
    click.Option(
        ["--strand"], type=click.Choice(["both", "forward"]), help="Where to look.  [default: both]"
    ),
    options.flag("--counts", help="Write one row for each pattern, not for each hit."),
    click.Option(
        ["--algorithm"], type=click.Choice(["auto", "bxs"]), help="How to look.  [default: auto]"
    ),
    options.output("A .tsv, .bed or .parquet file.  [default: standard output]"),
    options.force,
    options.threads,
    options.quiet,
    *options.engine,
)
def search(settings: Settings) -> None:
    """Find every exact occurrence of some patterns."""
    with running(settings, "Searching") as how:
        fastdoopy.search(
            settings.input,
            settings.output or "-",
            patterns=settings.patterns,
            sequences=[each.strip() for value in settings.pattern for each in value.split(",")],
            strand=settings.strand or "both",
            counts=settings.counts,
            algorithm=settings.algorithm,
            force=settings.force,
            **how,
        )
