import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import tell
from fastdoopy.cli.running import running
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command, given
from fastdoopy.config.units import format_count
from fastdoopy.errors import UsageError

THIN = 0.5


@command(
    "bin",
    *options.reads,
    options.output("The folder to write."),
    options.number("--clusters", "How many bins to make.  [default: an estimate]"),
    options.text("--truth", "FILE", "A table of reads and their species, to score the bins by."),
    options.flag("--write-reads", help="Also write the reads of each bin."),
    options.text("--layout", "NAME", "fruchterman-reingold (default), kamada-kawai or circular."),
    options.number("--qmer", "Overlaps are found by words of this length.  [default: 25]"),
    options.number("--lmer", "Composition is of words of this length.  [default: 4]"),
    options.number("--seed", "For the random choices.  [default: 0]"),
    options.memory,
    options.force,
    options.threads,
    options.quiet,
    *options.engine,
)
def bin(settings: Settings) -> None:
    """Sort the reads of a metagenome into species."""
    if not settings.output:
        raise UsageError("bin needs a folder to write: give --output")
    with running(settings, "Binning") as how:
        done = fastdoopy.bin(
            settings.input,
            settings.mates or None,
            output=settings.output,
            interleaved=settings.interleaved,
            write_reads=settings.write_reads,
            force=settings.force,
            **given(settings, "clusters", "truth", "layout", "qmer", "lmer", "seed"),
            **how,
        )
    if scores := done.scores:
        click.echo(f"precision\t{scores.precision:.4f}\nrecall\t{scores.recall:.4f}")
        click.echo(f"f_measure\t{scores.f_measure:.4f}")
    if not settings.quiet:
        _summarise(done, settings)
    if settings.clusters is None and done.overlapping < THIN:
        tell(
            f"only {done.overlapping:.0%} of the reads overlap another, so there may be more "
            "species than bins; give --clusters if you know how many"
        )


def _summarise(done: "fastdoopy.Binning", settings: Settings) -> None:
    total = sum(done.sizes.values())
    reads = format_count(total, "pair" if settings.mates or settings.interleaved else "read")
    unknown = total - done.scores.reads if done.scores else 0
    lack = f"; the truth lacks {unknown:,}" if unknown else ""
    tell(f"{settings.output}: {reads} in {format_count(max(done.sizes), 'bin')}{lack}")
