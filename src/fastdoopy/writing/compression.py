"""Makes archives."""

import os
from collections.abc import Callable, Iterable

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.containers import open_container
from fastdoopy.containers.uc.writer import ArchiveWriter, Compression, Recipe, encode_block
from fastdoopy.errors import UsageError
from fastdoopy.parallel import ordered_map, thread_count
from fastdoopy.progress import Progress
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import TextStream
from fastdoopy.storage import Path, Sink


def compress(
    input: Path,
    output: Path | None = None,
    *,
    codec: str | BlockCodec = "columnar",
    block_size: int | str | None = None,
    verify: bool = True,
    allow_lossy: bool = False,
    force: bool = False,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
    progress: Progress | None = None,
) -> Compression:
    """Store the text of `input` in an archive, by default under its name plus ".uc".

    Each block is decoded and compared with its text before it is written; only for a built-in codec
    can `verify` turn that off. A block that another codec fails on or alters is stored with
    `columnar`, unless `allow_lossy` accepts the altered text.
    """
    source, known, threads = storage.expand_one(input), Codecs(codecs), thread_count(threads)
    recipe = Recipe.of(codec, block_size, known, verify, allow_lossy)
    if output is None and source == storage.STANDARD_STREAM:
        raise UsageError("name the output, since standard input has no name to derive it from")
    output = f"{source}.uc" if output is None else os.fspath(output)
    with (
        open_container(source, known) as container,
        storage.create(output, force=force, inputs=[source], durable=True) as sink,
    ):
        return write_archive(
            container.stream(threads),
            sink,
            output,
            recipe,
            threads,
            lambda: progress and progress(container.position, container.size),
        )


def write_archive(
    text: TextStream,
    sink: Sink,
    name: str,
    recipe: Recipe,
    threads: int,
    on_block: Callable[[], object] = lambda: None,
) -> Compression:
    blocks = Cutter(text, recipe.codec.columns, recipe.block_size)
    writer = ArchiveWriter(sink, recipe)
    for block in ordered_map(lambda block: encode_block(block, recipe), blocks, threads):
        writer.add(block)
        on_block()
    return writer.finish(name, blocks.format)
