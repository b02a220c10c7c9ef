"""Defines what the reader of each column is given of a block."""

from fastdoopy.codecs.base import EncodedBlock
from fastdoopy.codecs.columnar.bundle import BundleReader, Method
from fastdoopy.kernels.grammar import find_digit


class ColumnarBlock:
    """This view of a block opens any stream, so that one member can be coded against another."""

    def __init__(self, encoded: EncodedBlock) -> None:
        self._encoded, self.extents = encoded, encoded.extents
        self._offsets: dict[int, memoryview] = {}

    def bundle(self, member: int, name: str) -> BundleReader:
        """Open a stream at its start, fetching it if that has not been done."""
        extent = self.extents[member]
        # The name of a resumed record is in the names, although it is not in the block's text.
        resumed_name = extent.resumed_name if name == "names" else None
        text_size = extent.size + len(resumed_name or b"")
        return BundleReader(self._encoded.stream(member, name), text_size)

    def note_letters(self, letters: memoryview) -> None:
        """Look for digits in the bases that were not packed, which spares a search of them all."""
        self._encoded.has_digits |= find_digit(letters) >= 0

    def offsets(self, member: int) -> memoryview:
        """Return where each row starts in a member's bases, and in its qualities."""
        if member not in self._offsets:
            bundle = self.bundle(member, "lengths")
            bundle.method(Method.LENGTHS, Method.COUNTS)
            offsets = bundle.offsets()
            self.check_rows(len(offsets) - 1)
            self._offsets[member] = offsets
        return self._offsets[member]

    def check_rows(self, rows: int) -> None:
        """Raise ValueError unless a column with this many rows fits the block."""
        if rows != self.extents[0].rows:
            raise ValueError("a column has the wrong number of rows")
