"""Options that several commands share."""

import click

inputs = click.argument("inputs", metavar="IN...", nargs=-1, required=True)
single_input = click.argument("input", metavar="IN")
force = click.option("-f", "--force", is_flag=True, help="Replace the output if it exists.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
threads = click.option(
    "-t",
    "--threads",
    type=click.IntRange(1),
    metavar="N",
    help="Threads to use.  [default: all cores]",
)
table_output = click.option(
    "-o",
    "--output",
    default="-",
    metavar="OUT",
    help="A .tsv or .parquet file.  [default: standard output]",
)
