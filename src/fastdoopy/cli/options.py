"""Parameters that several commands share. Each is named after its field of `Settings`."""

import click

from fastdoopy.units import parse_size


def flag(*names: str, help: str) -> click.Option:
    return click.Option(names, is_flag=True, help=help)


def size(name: str, help: str) -> click.Option:
    return click.Option([name], type=parse_size, metavar="SIZE", help=help)


def output(help: str) -> click.Option:
    return click.Option(["-o", "--output"], metavar="OUT", help=help)


inputs = click.Argument(["input"], metavar="IN...", nargs=-1, required=True)
single_input = click.Argument(["input"], metavar="IN")
table_output = output("A .tsv or .parquet file.  [default: standard output]")
force = flag("-f", "--force", help="Replace the output if it exists.")
quiet = flag("-q", "--quiet", help="Show no progress and no summary.")
threads = click.Option(
    ["-t", "--threads"],
    type=click.IntRange(1),
    metavar="N",
    help="Threads to use.  [default: all cores]",
)
