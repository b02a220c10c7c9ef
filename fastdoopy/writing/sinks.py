"""Chooses and opens the sink that an output's name and options ask for."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Annotated, TypedDict

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.codecs.extensions import check_archive_name, names_an_archive
from fastdoopy.codecs.outputs import sequence_compressor
from fastdoopy.config.options import Force, Input, Number, Option, Size
from fastdoopy.errors import UsageError
from fastdoopy.records.block import LARGEST_BLOCK_SIZE
from fastdoopy.runtime.parallel import Threads, thread_count
from fastdoopy.writing.archive_sink import ArchiveEncoder
from fastdoopy.writing.parts import Encoder, Sink
from fastdoopy.writing.text_sink import TextEncoder

CodecChoice = Annotated[
    str | BlockCodec | None,
    Option(
        "The archive's codec; see 'fastdoopy codecs'.  [default: columnar]",
        is_tuning=True,
        known_values=lambda: Codecs().names(),
    ),
]
BlockSize = Annotated[
    int | str | None,
    Size(
        "Text per block, such as 16M.  [default: the codec's]", LARGEST_BLOCK_SIZE, is_tuning=True
    ),
]


class SinkOptions(TypedDict, total=False):
    """Every function that writes records takes these keywords."""

    codec: CodecChoice
    block_size: BlockSize
    level: Annotated[int | None, Number("How hard to compress text.  [default: fast]")]
    reference: Annotated[
        storage.Path | None,
        Input("The genome to make an archive with, or an input's lost one.", metavar="FASTA"),
    ]
    force: Force
    threads: Threads


def output_names(outputs: storage.Paths) -> list[str]:
    """Return the names of the outputs, a folder's without its slash, and check that they differ."""
    names = [name.rstrip("/") or name for name in storage.as_texts(outputs)]
    storage.check_distinct(*names)
    return names


def choose_encoder(names: Sequence[str], options: SinkOptions, codecs: Codecs) -> Encoder:
    """Choose an archive, if the name ends in .uc or there is a codec, and otherwise text.

    Raises UsageError for an option that the output has no use for.
    """
    codec, block_size, level = options.get("codec"), options.get("block_size"), options.get("level")
    if codec or any(map(names_an_archive, names)):
        from fastdoopy.containers.uc.writer import BlockSettings

        if len(names) > 1 or level:
            raise UsageError(f"{names[0]}: an archive is the only output, and has no level")
        check_archive_name(names[0])
        settings = BlockSettings.of(codec or "columnar", block_size, codecs)
        threads = thread_count(options.get("threads"))
        return ArchiveEncoder(settings.with_reference(Codecs.of(options), True, threads))
    if block_size:
        raise UsageError(f"{names[0]}: this output is text, which has no block size")
    return TextEncoder([sequence_compressor(name, level=level, fast=True) for name in names])


@contextmanager
def open_sink(
    outputs: storage.Paths, options: SinkOptions, inputs: Sequence[str], codecs: Codecs
) -> Iterator[Sink]:
    """Open the sink of `choose_encoder`. The output appears when the block ends without an error.

    An output that is a folder gets one part.
    """
    names, force = output_names(outputs), options.get("force", False)
    encoder = choose_encoder(names, options, codecs)
    durable = isinstance(encoder, ArchiveEncoder) or not inputs  # it may be the only copy
    with ExitStack() as stack:
        files = []
        for output, name in zip(storage.as_texts(outputs), names, strict=True):
            create: Callable[..., AbstractContextManager[storage.Writable]] = storage.create
            if storage.names_a_folder(output):
                create = functools.partial(storage.create_only_part, suffix=encoder.suffix(name))
            files.append(
                stack.enter_context(create(name, force=force, inputs=inputs, durable=durable))
            )
        sink = encoder.sink(names, files)
        yield sink
        sink.finish()
