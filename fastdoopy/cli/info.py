import dataclasses

import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import printable
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command, only_input
from fastdoopy.config.units import format_size


@command(
    "info", options.single_input, options.flag("--json", help="Write JSON, with sizes in bytes.")
)
def info(settings: Settings) -> None:
    """Describe a file; for an archive, with the size of each column."""
    import json

    found = fastdoopy.info(only_input(settings), codecs=settings.codecs)
    if settings.json:
        click.echo(json.dumps(dataclasses.asdict(found), indent=2))
        return
    for name, value in _rows(found).items():
        if value is not None:
            click.echo(printable(f"{name:<13}{value}"))


def _rows(found: "fastdoopy.Info") -> dict[str, object]:
    parameters = [f"{key}={value}" for key, value in found.parameters.items()]
    rows: dict[str, object] = {
        "file": found.path,
        "container": found.container + (f", version {found.version}" if found.version else ""),
        "format": found.format and found.format.upper(),
        "codec": found.codec and " ".join([found.codec, *parameters]),
        "fallbacks": f"{found.fallback_blocks:,} stored with columnar"
        if found.fallback_blocks
        else None,
        "lossy": "yes: the codec altered the text" if found.is_lossy else None,
        "records": found.records and f"{found.records:,}",
        "blocks": found.blocks and f"{found.blocks:,}",
        "block size": found.block_size and format_size(found.block_size),
        "text": found.text_size and format_size(found.text_size),
    }
    if stored := found.stored_size:
        ratio = f" (ratio {found.text_size / stored:.2f})" if found.text_size else ""
        rows["stored"] = format_size(stored) + ratio
        for column, size in found.column_sizes.items():
            rows[f"  {column}"] = f"{format_size(size)} ({size / stored:.1%})"
    return rows
