"""Stores the text of a sample in an archive, byte for byte."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.containers.plain import PlainFile
from fastdoopy.containers.uc.writer import (
    ArchiveWriter,
    BlockSettings,
    Compression,
    StoredBlock,
    encode_block,
)
from fastdoopy.reading.files import Files
from fastdoopy.reading.samples import Sample
from fastdoopy.reading.sources import Hashing, open_sources
from fastdoopy.records.block import Block
from fastdoopy.records.cutting_in_step import SampleCutter
from fastdoopy.records.mates import check_mates
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.runtime.progress import NO_GAUGE, Gauge


class Destination(NamedTuple):
    """A destination says where an archive goes, and how."""

    path: str
    force: bool = False
    replication: int | None = None
    hdfs_block_size: int | None = None

    def create(self, inputs: Sequence[str]) -> AbstractContextManager[storage.Writable]:
        """Open the file, which is on disk before it gets its name."""
        return storage.create(
            self.path,
            force=self.force,
            inputs=inputs,
            durable=True,
            replication=self.replication,
            block_size=self.hdfs_block_size,
            growth=1,
        )


class Archiving(NamedTuple):
    """An archiving is a sample that is to be stored, and where."""

    sample: Sample
    destination: Destination
    hashing: Hashing = Hashing()

    def run(
        self,
        files: Files,
        settings: BlockSettings,
        threads: int,
        gauge: Gauge = NO_GAUGE,
        instead: AbstractContextManager[storage.Writable] | None = None,
        before_naming: "BeforeNaming | None" = None,
    ) -> Compression:
        """Make the archive in one pass, checking the mates and the checksums on the way.

        It goes to its destination, unless a task gives a file to write `instead`.
        """
        sample, inputs = self.sample, list(map(files.absolute, self.sample.paths))

        def encode(blocks: Sequence[Block]) -> StoredBlock:
            check_mates(tuple(block.batch for block in blocks), sample.name)
            return encode_block(blocks, settings)

        with (
            open_sources(files, sample.paths, self.hashing) as sources,
            instead or self.destination.create(inputs) as file,
        ):
            writer, first = ArchiveWriter(file, settings), sources[0].container
            columns, size = settings.codec.columns, settings.block_size
            if len(sources) == 1 and isinstance(first, PlainFile) and not self.hashing.is_needed:
                format = first.format
                blocks = first.map_blocks(lambda block: encode([block]), columns, size, threads)
            else:
                streams = [source.stream(threads) for source in sources]
                cutter = SampleCutter(streams, columns, size, sample.name)
                format, blocks = cutter.format, ordered_map(encode, cutter.blocks(threads), threads)
            containers = [source.container for source in sources[: len(inputs)]]
            for block in gauge.following(blocks, containers):
                writer.add(block)
            members = [source.finish() for source in sources]
            done = writer.finish(self.destination.path, format, members)
            if before_naming:
                before_naming(self, done)
            return done


BeforeNaming = Callable[[Archiving, Compression], None]
"""It is called when an archive is complete but has no name yet. If it fails, so does that."""
