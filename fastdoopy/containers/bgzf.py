"""Reads BGZF files, as bgzip and Illumina's converters write them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from fastdoopy.codecs import bgzf
from fastdoopy.codecs.streams import CHUNK_SIZE, GZIP, reuse_large_chunks
from fastdoopy.containers.framed import Frame, FramedContainer
from fastdoopy.containers.sequential import decoded, note_unmarked_end
from fastdoopy.errors import FormatError, SplitError
from fastdoopy.records.detection import ends_with_fastq_record
from fastdoopy.storage import Bytes, File

FRAME_SIZE = 512 << 10
LARGEST_MEMBER = 64 << 10
_FOREIGN = -1  # the number of a frame of ordinary gzip, which runs to the end of the file


def is_whole_bgzf(file: File, head: bytes) -> bool:
    """Say whether a file starts as BGZF, and ends with the marker or with a whole FASTQ record."""
    if not bgzf.is_member(head):
        return False
    return _has_end_marker(file) or _ends_with_record(file)


def _has_end_marker(file: File) -> bool:
    return file.read(max(0, file.size - len(bgzf.END_MARKER)), file.size) == bgzf.END_MARKER


def _ends_with_record(file: File) -> bool:
    start = _guess_member(file, max(0, file.size - 3 * LARGEST_MEMBER))
    end = file.read(start, file.size)
    members = list(_members(end, len(end)))
    try:
        text = b"".join(map(bgzf.decompress, members))
    except ValueError:
        return False
    return sum(map(len, members)) == len(end) and ends_with_fastq_record(text)


class BgzfFile(FramedContainer):
    """The frames of a BGZF file are runs of members. A split guesses where its first one is."""

    kind = "BGZF"

    def frames(self, start: int, end: int) -> Iterator[Frame]:
        offset = _guess_member(self.file, start) if start else 0
        while offset < self.file.size:
            # Past its end, a split needs only enough to finish a record.
            reach = min(FRAME_SIZE, end - offset) if offset < end else 1
            size = sum(map(len, _members(self.file.read(offset, reach + LARGEST_MEMBER), reach)))
            if size == 0:
                if end < self.file.size:
                    raise self._unsplittable()
                yield Frame(offset, self.file.size - offset, _FOREIGN)
                return
            yield Frame(offset, size)
            offset += size
            if offset - size < end <= offset and _guess_member(self.file, end) != offset:
                raise self._unsplittable()

    def decode(self, frame: Frame) -> Iterable[Bytes]:
        if frame.number == _FOREIGN:
            return decoded(self.name, self.file.chunks(CHUNK_SIZE, frame.offset), GZIP)
        if frame.offset + frame.size == self.file.size and not _has_end_marker(self.file):
            note_unmarked_end(self.name)
        try:
            return [_inflate(self.file.read(frame.offset, frame.size))]
        except ValueError as error:
            raise FormatError(self.name, None, f"the BGZF stream is damaged: {error}") from None

    def _unsplittable(self) -> SplitError:
        return SplitError(f"{self.name}: not all of it is plain BGZF; read it as one split")


def _inflate(frame: memoryview) -> bytes:
    """Return the text of a run of members. Raises ValueError if one is damaged."""
    from isal import igzip, igzip_lib

    reuse_large_chunks()
    members = list(_members(frame, len(frame)))
    # One call for them all checks each checksum too, and does not wait for the GIL in between.
    with suppress(igzip.BadGzipFile, EOFError, igzip_lib.IsalError):  # type: ignore[arg-type]
        text: bytes = igzip.decompress(frame)  # type: ignore[no-untyped-call]
        if len(text) == sum(map(bgzf.text_size, members)):
            return text
    return b"".join(map(bgzf.decompress, members))  # which says what is wrong


def _guess_member(file: File, start: int) -> int:
    """Return the first offset from `start` at which a member seems to begin."""
    data = bytes(file.read(start, LARGEST_MEMBER + bgzf.HEAD_SIZE))
    place = data.find(bgzf.MAGIC)
    while place >= 0 and not bgzf.is_member(data[place : place + bgzf.HEAD_SIZE]):
        place = data.find(bgzf.MAGIC, place + 1)
    return start + place if place >= 0 else min(file.size, start + len(data))


def _members(data: memoryview, reach: int) -> Iterator[memoryview]:
    """Yield the whole members at the start of `data`, that start before `reach`."""
    at = 0
    while at < reach and bgzf.is_member(head := bytes(data[at : at + bgzf.HEAD_SIZE])):
        size = bgzf.member_size(head)
        if at + size > len(data):
            return
        yield data[at : at + size]
        at += size
