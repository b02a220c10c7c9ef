"""Makes archives."""

import os

from fastdoopy import storage
from fastdoopy.codecs import find_codec
from fastdoopy.containers import open_container
from fastdoopy.containers.uc.writer import ArchiveWriter, Compression, encode_block
from fastdoopy.errors import UsageError
from fastdoopy.parallel import ordered_map, thread_count
from fastdoopy.progress import Progress, reporting
from fastdoopy.records.block import LARGEST_BLOCK_SIZE
from fastdoopy.records.cutting import Cutter
from fastdoopy.storage import Path
from fastdoopy.units import format_size, parse_size


def compress(
    input: Path,
    output: Path | None = None,
    *,
    codec: str = "columnar",
    block_size: int | str | None = None,
    verify: bool = True,
    force: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Compression:
    """Store the text of `input` in an archive, by default under its name plus ".uc".

    With `verify`, each block is decoded and compared with its text before it is written.
    """
    source, chosen, threads = storage.expand_one(input), find_codec(codec), thread_count(threads)
    size = chosen.block_size if block_size is None else parse_size(block_size)
    if not 0 < size <= LARGEST_BLOCK_SIZE:
        raise UsageError(f"the block size must be from 1 B to {format_size(LARGEST_BLOCK_SIZE)}")
    if output is None and source == storage.STANDARD_STREAM:
        raise UsageError("name the output, since standard input has no name to derive it from")
    output = f"{source}.uc" if output is None else os.fspath(output)
    with (
        open_container(source) as container,
        storage.create(output, force=force, inputs=[source], durable=True) as sink,
    ):
        blocks = Cutter(container.stream(threads), chosen.columns, size)
        writer = ArchiveWriter(sink, chosen, size)
        stored = ordered_map(lambda block: encode_block(block, chosen, verify), blocks, threads)
        for block in reporting(stored, container, progress):
            writer.add(block)
        return writer.finish(output, blocks.format)
