"""Parameters that several commands share. Each is named after its field of `Settings`."""

import click

from fastdoopy.cli.settings import ENGINES
from fastdoopy.config.units import parse_size


def flag(*names: str, help: str) -> click.Option:
    return click.Option(names, is_flag=True, help=help)


def size(name: str, help: str) -> click.Option:
    return click.Option([name], type=parse_size, metavar="SIZE", help=help)


def text(name: str, metavar: str, help: str, multiple: bool = False) -> click.Option:
    return click.Option([name], metavar=metavar, help=help, multiple=multiple)


def number(name: str, help: str) -> click.Option:
    return click.Option([name], type=int, metavar="N", help=help)


def output(help: str) -> click.Option:
    return click.Option(["-o", "--output"], metavar="OUT", help=help)


inputs = click.Argument(["input"], metavar="IN...", nargs=-1, required=True)
single_input = click.Argument(["input"], metavar="IN")
reads = (
    click.Argument(["input"], metavar="READS"),
    click.Argument(["mates"], required=False),
    flag("--interleaved", help="In READS, each read is followed by its mate."),
)
table_output = output("A .tsv or .parquet file.  [default: standard output]")
force = flag("-f", "--force", help="Replace the output if it exists.")
quiet = flag("-q", "--quiet", help="Show no progress and no summary.")
threads = click.Option(
    ["-t", "--threads"],
    type=click.IntRange(1),
    metavar="N",
    help="Threads to use.  [default: all cores]",
)
memory = size("--memory", "Memory to use before spilling to $TMPDIR.")
engine = (
    click.Option(["--engine"], type=click.Choice(ENGINES), help="Where to run.  [default: local]"),
    click.Option(["--queue"], metavar="NAME", help="On a cluster: the queue."),
    click.Option(["--priority"], metavar="LEVEL", help="On a cluster: the priority."),
    click.Option(["--job-name"], metavar="NAME", help="On a cluster: the job's name."),
    click.Option(
        ["--environment"],
        metavar="FILE",
        help="On a cluster: a packed Python environment for the nodes.",
    ),
    size("--split-size", "On a cluster: stored bytes per task.  [default: an HDFS block]"),
)
