"""Gives back the text that was stored."""

import os
from collections.abc import Iterable
from contextlib import closing

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.codecs.outputs import sequence_compressor
from fastdoopy.containers import open_container
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.sequential import SequentialStream
from fastdoopy.errors import UsageError
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.runtime.progress import Progress, reporting
from fastdoopy.storage import Path


def decompress(
    input: Path,
    output: Path | None = None,
    *,
    salvage: bool = False,
    force: bool = False,
    threads: int | None = None,
    codecs: Iterable[BlockCodec] = (),
    progress: Progress | None = None,
) -> list[str]:
    """Write the text of `input`, by default under its name less ".uc".

    An output that ends in .gz, .zst, .bz2 or .xz is compressed so. With `salvage`, damage does not
    raise: the intact blocks are written, and the result says what is damaged and what is missing.
    """
    source, threads = storage.expand_one(input), thread_count(threads)
    output = _default_output(source) if output is None else storage.as_text(output)
    compress, ending = sequence_compressor(output)
    problems = []
    with storage.create(output, force=force, inputs=[source]) as sink:
        if salvage:
            from fastdoopy.containers.uc.salvage import Salvage

            with closing(storage.open_file(source)) as file:
                intact = Salvage(file, Codecs(codecs), threads)
                if len(intact.members) > 1:
                    raise UsageError(f"{source}: this archive holds several files")
                for (text,) in intact:
                    sink.write(compress(text))
                problems = intact.problems
        else:
            with open_container(source, Codecs(codecs)) as container:
                if isinstance(container, PlainFile | SequentialStream):
                    _ = container.format  # refuses what is neither an archive nor sequences
                for data in reporting(container.map_text(compress, threads), container, progress):
                    sink.write(data)
                    del data
        sink.write(ending())
    return problems


def _default_output(source: str) -> str:
    if source == storage.STANDARD_STREAM:
        return source
    stem, extension = os.path.splitext(source)
    if extension.lower() != ".uc":
        raise UsageError(f"name the output, since {source} does not end in .uc")
    return stem
