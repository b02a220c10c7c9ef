"""Makes an archive of blocks that tasks have stored, by putting a frame around their files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fastdoopy.containers.uc.entry import BlockEntry
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.containers.uc.writer import ArchiveWriter, BlockSettings, Compression, StoredBlock
from fastdoopy.errors import JobError
from fastdoopy.records.batch import Format
from fastdoopy.storage import PartFile
from fastdoopy.storage.joining import Joiner, PartWriter


class Fragment(NamedTuple):
    """A fragment is a part file that holds consecutive blocks, as they will lie in the archive."""

    file: PartFile
    blocks: list[StoredBlock]
    """These describe the blocks in the file. Their streams are left out."""


class UnpaidReferenceError(Exception):
    """The blocks use a reference that does not pay for its copy, so they must be made again."""

    def __init__(self, saving: int) -> None:
        super().__init__(saving)
        self.saving = saving


class FragmentWriter:
    """A fragment writer stores blocks in a part file, with no header or index.

    A label cannot be changed afterwards. So a block that has one must either know its place in
    the text, or be floating (docs/format.md).
    """

    def __init__(self, file: PartWriter) -> None:
        self._file = file
        self._blocks: list[StoredBlock] = []

    def add(self, block: StoredBlock) -> None:
        """Write the next block."""
        for data in (block.entry.label(), *block.streams):
            self._file.write(data)
        self._blocks.append(replace(block, streams=()))

    @property
    def fragment(self) -> Fragment:
        """This describes all that has been written."""
        return Fragment(self._file.part, self._blocks)


class FragmentJoiner(ArchiveWriter):
    """A joiner writes the header and the index of an archive whose blocks are in fragments."""

    def __init__(self, joiner: Joiner, settings: BlockSettings) -> None:
        super().__init__(joiner, settings)
        self._joiner = joiner

    def add_fragment(self, fragment: Fragment) -> None:
        """Add the next blocks. Raises JobError if one is labelled for another place."""
        self._joiner.add(fragment.file)
        for block in fragment.blocks:
            if self._balance:
                self._balance.add(block)
            self._append(block)

    def finish(self, output: str, format: Format, members: Sequence[Provenance]) -> Compression:
        """End the archive as a writer does, or raise UnpaidReferenceError."""
        if self._balance and self._balance.is_in_doubt:
            raise UnpaidReferenceError(self._balance.saving)
        return super().finish(output, format, members)

    def _write_block(self, entry: BlockEntry, block: StoredBlock) -> None:
        """Count a block's bytes, which its fragment already holds, and check its label."""
        if entry.label() != block.entry.label():
            raise JobError("a task has stored a block for another place in the text")
        self._size += entry.stored_size
