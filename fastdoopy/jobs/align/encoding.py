"""Writes blocks of records as BAM or SAM: as a whole file, or in a task as a part of one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.codecs import bgzf
from fastdoopy.jobs.align import bam
from fastdoopy.jobs.align.bam_index import INDEX_EXTENSIONS, BamIndex
from fastdoopy.jobs.align.sorting import Blocks
from fastdoopy.runtime import processes
from fastdoopy.storage import PartFile, Writable
from fastdoopy.storage.joining import PartFolder


class IndexedPart(NamedTuple):
    """This is a part of an output, and the index of its records as if it were the first."""

    part: PartFile
    bam_index: BamIndex


@dataclass(frozen=True)
class Encoding:
    """An encoding is all that it takes to turn blocks of records into an output."""

    bam_header: bytes
    sam_header: bytes | None
    """It is None if the output is BAM."""
    contigs: int
    depth: int | None
    """The index has this many levels below its first, if there is to be one."""

    @classmethod
    def of(cls, header: Sequence[str], is_bam: bool, depth: int | None) -> "Encoding":
        """Make the encoding of an output that has some lines of header."""
        contigs = sum(line.startswith("@SQ") for line in header)
        text = None if is_bam else bam.as_text(header)
        return cls(bam.header_blocks(header), text, contigs, depth)

    @property
    def head(self) -> bytes:
        """A file starts with these bytes."""
        return self.sam_header or self.bam_header

    @property
    def tail(self) -> bytes:
        """A file ends with these bytes."""
        return b"" if self.sam_header else bgzf.END_MARKER

    def index_file(self, index: BamIndex) -> bytes:
        """Return the BAI or CSI file of an index."""
        assert self.depth
        return index.file(self.contigs, self.depth)

    def write_file(self, blocks: Iterable[Blocks], sink: Writable, threads: int = 1) -> BamIndex:
        """Write a whole file, and return its index, which is empty unless the blocks have one."""
        sink.write(self.head)
        index = self._write_records(blocks, sink, threads)
        sink.write(self.tail)
        return index.moved(len(self.head))

    def write_part(self, folder: PartFolder, blocks: Iterable[Blocks]) -> IndexedPart:
        """Write records alone, for a file that is joined from parts."""
        with folder.create() as file:
            index = self._write_records(blocks, file, threads=1)
        return IndexedPart(file.part, index)

    def write_whole_part(
        self, folder: PartFolder, blocks: Iterable[Blocks]
    ) -> tuple[PartFile, dict[str, PartFile]]:
        """Write one of the files of an output folder. Return it, and any index by its extension."""
        with folder.create() as file:
            index = self.write_file(blocks, file)
        if not self.depth:
            return file.part, {}
        with folder.create() as index_file:
            index_file.write(self.index_file(index))
        return file.part, {INDEX_EXTENSIONS[self.depth]: index_file.part}

    def _write_records(self, blocks: Iterable[Blocks], sink: Writable, threads: int) -> BamIndex:
        if not self.sam_header:
            return _write_blocks(blocks, sink)
        with processes.private_folder() as folder:
            with (folder / "records.bam").open("wb") as file:
                file.write(self.bam_header)
                index = _write_blocks(blocks, file)
                file.write(bgzf.END_MARKER)
            bam.samtools(folder, "view", f"-@{threads - 1}", "-o", "records.sam", "records.bam")
            storage.copy(str(folder / "records.sam"), sink)
        return index


def _write_blocks(blocks: Iterable[Blocks], sink: Writable) -> BamIndex:
    indexes, size = [], 0
    for data, index in blocks:
        sink.write(data)
        indexes += [index.moved(size)] if index else []
        size += len(data)
    return BamIndex.joined(indexes)
