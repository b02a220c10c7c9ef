import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.running import running
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command


@command(
    "count",
    options.inputs,
    options.table_output,
    options.force,
    options.threads,
    options.quiet,
    *options.engine,
)
def count(settings: Settings) -> None:
    """Count A, C, G, T, N and other letters, in either case."""
    from fastdoopy import storage
    from fastdoopy.writing.tables import table_output

    paths = storage.expand(settings.input)
    with table_output(settings.output or "-", force=settings.force, inputs=paths) as writer:
        with running(settings, "Counting") as how:
            counts = fastdoopy.count(paths, **how)
        writer.write_table({"letter": list(counts), "count": list(counts.values())}, header=False)
