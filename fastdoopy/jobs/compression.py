"""Makes archives, here or on a cluster."""

import os
from collections.abc import Sequence
from typing import Unpack

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.config.units import parse_size
from fastdoopy.containers.uc.writer import BlockSettings, Compression
from fastdoopy.engines import LocalEngine, RunOptions, choose_engine
from fastdoopy.errors import UsageError
from fastdoopy.storage import Path, Paths
from fastdoopy.writing.compression import Destination, compress_file


class CompressOptions(RunOptions, total=False):
    codec: str | BlockCodec
    block_size: int | str | None
    verify: bool
    allow_lossy: bool
    force: bool
    replication: int | None
    hdfs_block_size: int | str | None


def compress(
    input: Path, output: Path | None = None, **options: Unpack[CompressOptions]
) -> Compression:
    """Store the text of `input` in an archive, by default under its name plus ".uc".

    Each block is decoded and compared with its text before it is written; only for a built-in codec
    can `verify=False` turn that off. A block that another codec fails on or alters is stored with
    `columnar`, unless `allow_lossy` accepts the altered text.
    """
    source = storage.expand_one(input)
    return _compress(
        [source], [_named(source) if output is None else storage.as_text(output)], options
    )[0]


def compress_all(
    inputs: Paths, folder: Path | None = None, **options: Unpack[CompressOptions]
) -> list[Compression]:
    """Make an archive of each input, beside it or in `folder`."""
    sources = storage.expand(inputs)
    outputs = [_named(source) for source in sources]
    if folder is not None:
        outputs = [
            os.path.join(storage.as_text(folder), os.path.basename(path)) for path in outputs
        ]
        storage.make_parent(outputs[0])
    taken = set(sources)
    for output in outputs:
        if output in taken:
            raise UsageError(f"{output}: that is an input, or two inputs would be stored there")
        taken.add(output)
    return _compress(sources, outputs, options)


def _named(source: str) -> str:
    if source == storage.STANDARD_STREAM:
        raise UsageError("name the output, since standard input has no name to derive it from")
    return f"{source}.uc"


def _compress(
    sources: Sequence[str], outputs: Sequence[str], options: CompressOptions
) -> list[Compression]:
    codecs, progress = Codecs(options.get("codecs", ())), options.get("progress")
    recipe = BlockSettings.of(
        options.pop("codec", "columnar"),
        options.pop("block_size", None),
        codecs,
        options.pop("verify", True),
        options.pop("allow_lossy", False),
    )
    hdfs_block_size = parse_size(options.pop("hdfs_block_size", None) or 0) or None
    placement = options.pop("force", False), options.pop("replication", None), hdfs_block_size
    engine = choose_engine(options)
    files = [
        (source, Destination(output, *placement))
        for source, output in zip(sources, outputs, strict=True)
    ]
    for source, destination in files:  # before any of the work
        storage.check_output(destination.path, force=destination.force, inputs=[source])
    if isinstance(engine, LocalEngine):
        return [compress_file(*file, recipe, codecs, engine.threads, progress) for file in files]
    from fastdoopy.jobs.cluster_compression import compress_on

    return compress_on(engine, files, recipe, codecs, progress)
