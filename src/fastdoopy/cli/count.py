import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import progress_bar


@click.command("count")
@options.inputs
@options.table_output
@options.force
@options.threads
@options.quiet
def command(
    inputs: tuple[str, ...], output: str, force: bool, threads: int | None, quiet: bool
) -> None:
    """Count A, C, G, T, N and other letters, in either case."""
    from fastdoopy import storage, tables

    paths = storage.expand(inputs)
    with tables.table_output(output, header=False, force=force, inputs=paths) as write:
        with progress_bar("Counting", quiet) as progress:
            counts = fastdoopy.count(paths, threads=threads, progress=progress)
        write({"letter": list(counts), "count": list(counts.values())})
