"""Provides a moving view of a text that is read once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from fastdoopy.errors import FormatError
from fastdoopy.kernels.memory import allocate
from fastdoopy.records.block import Extent
from fastdoopy.storage import Bytes


class TextStream(ABC):
    """A text stream is a file's text from a split's start, and on past its end if it is read on.

    The split owns the records that start after `origin`, up to and including `boundary`. The first
    split of a file also owns the one at its origin.
    """

    name: str
    is_first = True
    origin = 0
    boundary: int | None = None  # None for the last split, and until the stream has got that far
    # With a .fai, a split may begin inside a record, or leave the rest of one to the next split.
    resumption: Extent | None = None
    next_resumption: Extent | None = None
    # Only a pass over the earlier splits can tell what comes before a split's first record.
    lines_before: int | None = None
    records_before: int | None = None

    @abstractmethod
    def read_some(self, buffer: memoryview) -> int:
        """Fill the start of `buffer` and return the count, which is 0 only at the end."""


class ChunkStream(TextStream):
    """A chunk stream is a text that comes as chunks of any size."""

    def __init__(self, name: str, chunks: Iterable[Bytes]) -> None:
        self.name, self._chunks = name, filter(None, chunks)
        self._rest = memoryview(b"")

    def read_some(self, buffer: memoryview) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(rest), len(buffer))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count


class Window:
    """A window is the text from offset `start` that has been read so far."""

    def __init__(self, stream: TextStream) -> None:
        self.stream, self.start = stream, stream.origin
        self._text = memoryview(b"")
        self._has_all = False
        self.lines_passed = 0

    def peek(self, size: int) -> tuple[memoryview, bool]:
        """Return up to `size` bytes, which stay valid, and whether the text ends with them."""
        if len(self._text) <= size and not self._has_all:
            self._fill(allocate(size + 1))
        return self._text[:size], len(self._text) <= size

    def advance(self, size: int, lines: int = 0) -> None:
        """Move past `size` bytes, which hold `lines` lines."""
        self._text = self._text[size:]
        self.start += size
        self.lines_passed += lines

    def error(self, lines: int, cause: str) -> FormatError:
        """Return an error that lies some lines into the window."""
        before = 0 if self.stream.is_first else self.stream.lines_before
        line = None if before is None else before + self.lines_passed + lines + 1
        return FormatError(self.stream.name, line, cause)

    def _fill(self, buffer: memoryview) -> None:
        filled = len(self._text)
        buffer[:filled] = self._text
        try:
            while filled < len(buffer) and (count := self.stream.read_some(buffer[filled:])):
                filled += count
        except FormatError as error:  # a broken stream does not know how many lines it gave
            raise self.error(bytes(buffer[:filled]).count(b"\n"), error.cause) from None
        self._text, self._has_all = buffer[:filled], filled < len(buffer)
