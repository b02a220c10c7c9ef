import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import printable
from fastdoopy.units import format_size


@click.command("info")
@options.single_input
@click.option("--json", "as_json", is_flag=True, help="Write JSON, with sizes in bytes.")
def command(input: str, as_json: bool) -> None:
    """Describe an archive, with the size of each column."""
    import dataclasses
    import json

    found = fastdoopy.info(input)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(found), indent=2))
        return
    rows = {
        "archive": f"{found.path} (version {found.version})",
        "format": found.format.upper(),
        "codec": " ".join(
            [found.codec, *(f"{key}={value}" for key, value in found.parameters.items())]
        ),
        "records": f"{found.records:,}",
        "blocks": f"{found.blocks:,} of {format_size(found.block_size)}",
        "text": format_size(found.text_size),
        "stored": f"{format_size(found.stored_size)} (ratio {found.text_size / found.stored_size:.2f})",
    }
    for column, size in found.column_sizes.items():
        rows[f"  {column}"] = f"{format_size(size)} ({size / found.stored_size:.1%})"
    for name, value in rows.items():
        click.echo(printable(f"{name:<13}{value}"))
