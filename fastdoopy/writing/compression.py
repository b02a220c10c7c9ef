"""Makes archives."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.containers import open_container
from fastdoopy.containers.uc import Provenance
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, Compression, encode_block
from fastdoopy.records.cutting import Cutter
from fastdoopy.records.window import TextStream
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.runtime.progress import Progress
from fastdoopy.storage import Sink


class Destination(NamedTuple):
    path: str
    force: bool
    replication: int | None
    hdfs_block_size: int | None

    def create(self, source: str) -> AbstractContextManager[Sink]:
        return storage.create(
            self.path,
            force=self.force,
            inputs=[source],
            durable=True,
            replication=self.replication,
            block_size=self.hdfs_block_size,
        )


def compress_file(
    source: str,
    destination: Destination,
    recipe: BlockSettings,
    codecs: Codecs,
    threads: int,
    progress: Progress | None,
) -> Compression:
    with open_container(source, codecs) as container, destination.create(source) as sink:
        return write_archive(
            container.stream(threads),
            sink,
            destination.path,
            recipe,
            threads,
            lambda: progress and progress(container.position, container.size),
        )


def write_archive(
    text: TextStream,
    sink: Sink,
    name: str,
    recipe: BlockSettings,
    threads: int,
    on_block: Callable[[], object] = lambda: None,
) -> Compression:
    blocks = Cutter(text, recipe.codec.columns, recipe.block_size)
    writer = ArchiveWriter(sink, recipe)
    for block in ordered_map(lambda block: encode_block([block], recipe), blocks, threads):
        writer.add(block)
        on_block()
    return writer.finish(name, blocks.format, [Provenance()])
