import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command


@command(
    "cat",
    options.single_input,
    click.Argument(["mates"], required=False),
    options.output(
        "A file, compressed if it ends in .gz, .zst, .bz2 or .xz.  [default: standard output]"
    ),
    click.Option(
        ["--records"], metavar="A:B", help="Only records (or pairs) A up to B, counting from 0."
    ),
    click.Option(
        ["--shard"], metavar="I/N", help="Only the I-th of N equal parts, counting from 1."
    ),
    options.flag("--interleaved", help="IN holds mates: check them, and never part them."),
    options.force,
    options.threads,
    options.quiet,
)
def cat(settings: Settings) -> None:
    """Write records as clean text, with mates interleaved."""
    fastdoopy.cat(
        settings.input,
        settings.mates or None,
        output=settings.output or "-",
        interleaved=settings.interleaved,
        records=settings.records,
        shard=settings.shard,
        force=settings.force,
        threads=settings.threads,
        codecs=settings.codecs,
    )
