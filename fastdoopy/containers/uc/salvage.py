"""Recovers the intact blocks of a damaged archive."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fastdoopy.codecs import Codecs
from fastdoopy.containers.framed import Frame
from fastdoopy.containers.uc import frame, open_archive
from fastdoopy.containers.uc.archive import Archive
from fastdoopy.containers.uc.entry import BlockEntry
from fastdoopy.containers.uc.original import OriginalArchive
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.containers.uc.scanning import IntactBlock, Scanner
from fastdoopy.errors import CodecError, CodecMissingError, DamageError, FastdoopyError
from fastdoopy.records.block import Extent
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import Bytes, File


class _Ending(NamedTuple):
    """An ending says where the blocks and the first member's text should end, if known."""

    blocks_end: int | None = None
    text_size: int | None = None


class Salvage:
    """A salvage iterates once over an archive's intact blocks, and gives every member's text.

    A block that is damaged in any member is dropped in all, so that mates stay in step. If the
    archive is damaged and no block is intact, iterating raises FastdoopyError.
    """

    members: tuple[Provenance, ...]
    """There is one for each member, known before the first block. Each is empty if it is lost."""
    problems: list[str]
    """These say what is damaged or missing. The list is complete after the last block."""
    _blocks: Iterator[IntactBlock]
    _ending: _Ending

    def __init__(self, file: File, codecs: Codecs, threads: int) -> None:
        self._file, self._codecs, self._threads = file, codecs, threads
        self.problems = []
        archive = None
        with self._noting_damage():
            archive = open_archive(file, codecs)
        if archive is None:
            scanner = Scanner(file, codecs)
            self.members = (Provenance(),) * scanner.member_count
            self._blocks, self._ending = self._scanned_blocks(scanner, 0, file.size), _Ending()
        elif isinstance(archive, OriginalArchive):
            self.members = (Provenance(),)
            self._blocks, self._ending = self._listed_blocks(archive), _Ending(archive.blocks_end)
        else:
            self.members = (Provenance(),) * archive.member_count
            with self._noting_damage():
                archive.index.check_frame()
            with self._noting_damage():
                self.members = archive.members
            with self._noting_damage():
                _ = archive.index.reference
            self._blocks = self._indexed_blocks(archive)
            self._ending = _Ending(archive.index.blocks_end, archive.text_sizes[0])

    def __iter__(self) -> Iterator[tuple[Bytes, ...]]:
        blocks_end, text_size = self._ending
        stored_end, is_complete, ends_line = frame.HEADER_SIZE, False, True
        text_end: int | None = 0
        has_floating = False
        for block in self._blocks:
            start = block.extent.start if block.extent and not block.is_floating else None
            # Without the index, whole blocks may have been cut out and left no gap in the file.
            skips_text = blocks_end is None and None not in (start, text_end) and start != text_end
            if block.offset != stored_end or skips_text:
                place = f"before byte {block.offset:,} of the archive"
                self._note_loss(text_end, start, place)
                if len(self.members) == 1:  # only then can a block start inside a record
                    yield (_bridge(block.texts[0], block.extent, ends_line),)
            yield block.texts
            stored_end, ends_line = block.end, block.texts[0][-1:] in (b"\n", b"\r")
            text_end = start + block.extent.size if block.extent and start is not None else None
            has_floating |= block.is_floating
            is_complete = block.extent is not None and block.extent.is_last
        if self.problems and stored_end == frame.HEADER_SIZE and blocks_end != frame.HEADER_SIZE:
            raise FastdoopyError(f"{self.problems[0]}; no block is intact")
        if blocks_end is None and has_floating:
            self._note(
                "the index is lost, and without it there is no telling whether whole blocks "
                "are missing between the recovered ones or after them"
            )
        elif blocks_end is None and not is_complete:
            self._note("the end of the text may be lost: no recovered block is marked as the last")
        elif blocks_end is not None and stored_end != blocks_end:
            self._note_loss(text_end, text_size, "at the end of the archive")

    def _indexed_blocks(self, archive: Archive) -> Iterator[IntactBlock]:
        def attempt(entry: BlockEntry) -> IntactBlock | str:
            # A damaged label costs nothing, since the index says the same.
            bare = entry._replace(offset=entry.offset + entry.label_size, is_labelled=False)
            try:
                texts = archive.block_texts(bare)
            except DamageError as error:
                return str(error)
            if self._file.read(entry.offset, entry.label_size) != entry.label():
                self._note(f"the label of block {entry.number} is damaged, but its text is intact")
            return IntactBlock(texts, entry.offset, entry.end, entry.extent)

        index = archive.index
        for number in range(index.page_count):
            entries: Sequence[BlockEntry] = ()
            with self._noting_damage():
                entries = index.page(number)
            if entries:
                yield from self._intact(ordered_map(attempt, entries, self._threads))
            else:
                scanner = Scanner(self._file, self._codecs, archive)
                start, end = (row.block_offset for row in index.rows[number : number + 2])
                yield from self._scanned_blocks(scanner, start, end)

    def _scanned_blocks(self, scanner: Scanner, start: int, end: int) -> Iterator[IntactBlock]:
        yield from scanner.blocks(start, end, self._threads)
        if scanner.finder.failure:
            self.problems.insert(0, str(scanner.finder.failure))
        if scanner.unchecked_blocks:
            self._note(
                f"the checksums of {scanner.unchecked_blocks:,} recovered blocks are lost, "
                "so their text may be wrong unless their codec has a checksum of its own"
            )

    def _listed_blocks(self, archive: OriginalArchive) -> Iterator[IntactBlock]:
        def attempt(block: Frame) -> IntactBlock | str:
            try:
                texts = tuple(archive.decode(block))
            except CodecMissingError:
                raise
            except (DamageError, CodecError) as error:
                return str(error)
            return IntactBlock(texts, block.offset, block.offset + block.size, None)

        return self._intact(ordered_map(attempt, archive.frames(0, self._file.size), self._threads))

    def _intact(self, outcomes: Iterable[IntactBlock | str]) -> Iterator[IntactBlock]:
        for outcome in outcomes:
            if not isinstance(outcome, str):
                yield outcome
            elif outcome not in self.problems[-2:]:  # as when many blocks lack their reference
                self.problems.append(outcome)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except DamageError as error:
            self.problems.append(str(error))

    def _note(self, problem: str) -> None:
        self.problems.append(f"{self._file.name}: {problem}")

    def _note_loss(self, start: int | None, end: int | None, place_in_archive: str) -> None:
        """Report a hole by its offsets in the first member's text, if both are known."""
        if start is None or end is None:
            self._note(f"lost one or more blocks {place_in_archive}")
        elif len(self.members) == 1:
            self._note(f"lost bytes {start:,} to {end:,} of the original text")
        else:
            self._note(
                f"lost bytes {start:,} to {end:,} of the first file's original text, "
                "and the same records of every other file"
            )


def _bridge(text: Bytes, extent: Extent | None, ends_line: bool) -> bytes:
    """Return what keeps the text after a hole from passing for more of the record before it."""
    header = b""
    if extent and extent.resumed_name is not None:
        header = b">%s [salvaged from base %d]\n" % (extent.resumed_name, extent.resumed_offset + 1)
    elif not extent and text[:1] not in (b">", b"@"):
        header = b">[salvaged from an unknown record]\n"
    return header if ends_line else b"\n" + header
