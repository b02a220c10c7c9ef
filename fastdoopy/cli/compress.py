import sys
from typing import TYPE_CHECKING

import click

import fastdoopy
from fastdoopy.cli import options
from fastdoopy.cli.output import tell
from fastdoopy.cli.running import running
from fastdoopy.cli.settings import Settings
from fastdoopy.cli.tasks import command
from fastdoopy.config.units import format_count, format_size

if TYPE_CHECKING:
    from fastdoopy.jobs.compression import CompressOptions


@command(
    "compress",
    options.inputs,
    options.output("The archive, or -; for several inputs, a folder.  [default: IN.uc]"),
    click.Option(["--codec"], metavar="NAME", help="See 'fastdoopy codecs'.  [default: columnar]"),
    options.size("--block-size", "Text per block, such as 16M.  [default: the codec's]"),
    click.Option(
        ["--verify/--no-verify"],
        default=True,
        help="Decode and compare each block before writing it.  [default: yes]",
    ),
    options.flag("--allow-lossy", help="Keep blocks that an external codec altered."),
    click.Option(
        ["--replication"], type=click.IntRange(1), metavar="N", help="On HDFS: copies to keep."
    ),
    options.size("--hdfs-block-size", "On HDFS: the size of its blocks."),
    options.force,
    options.threads,
    options.quiet,
    *options.engine,
)
def compress(settings: Settings) -> None:
    """Store each FASTA or FASTQ file as an archive."""
    from fastdoopy import storage

    output = settings.output
    if output == "-" and sys.stdout.isatty():
        raise click.UsageError("an archive cannot be written to a terminal")
    paths = storage.expand(settings.input)
    with running(settings, "Compressing") as how:
        chosen: CompressOptions = {
            **how,
            "codec": settings.codec,
            "block_size": settings.block_size,
            "verify": settings.verify,
            "allow_lossy": settings.allow_lossy,
            "force": settings.force,
            "replication": settings.replication,
            "hdfs_block_size": settings.hdfs_block_size,
        }
        if len(paths) == 1 and not (output and storage.is_folder(output)):
            archives = [fastdoopy.compress(paths[0], output, **chosen)]
        elif output and output.lower().endswith((".uc", "-")) and not storage.is_folder(output):
            raise click.UsageError(
                f"{len(paths)} inputs make as many archives, so OUT must be a folder"
            )
        else:
            archives = fastdoopy.compress_all(paths, output, **chosen)
    for done in archives:
        _summarise(done, settings.quiet)


def _summarise(done: "fastdoopy.Compression", quiet: bool) -> None:
    if not quiet:
        records, ratio = format_count(done.records, "record"), done.text_size / done.stored_size
        text, stored = format_size(done.text_size), format_size(done.stored_size)
        tell(f"{done.output}: {records}, {text} of text in {stored} (ratio {ratio:.2f})")
    blocks = format_count(done.blocks, "block")
    for reason, count in done.fallbacks.items():
        tell(f"{count:,} of {blocks} stored with columnar instead: {reason}")
    if done.altered_blocks:
        tell(f"{done.altered_blocks:,} of {blocks} altered by the codec, and kept so")
