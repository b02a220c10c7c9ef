"""Holds BAM records as they are stored, to be put in order and compressed without parsing them."""

import bisect
import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdoopy.codecs import bgzf
from fastdoopy.kernels import alignments, rows
from fastdoopy.storage import Bytes

PROPER, UNMAPPED, NOT_PRIMARY = 0x2, 0x4, 0x900
BLOCK_SIZE = 0xFF00  # the most that a BGZF block holds

Offsets = NDArray[np.int64]
Ranks = NDArray[np.bytes_]
"""A rank is a record's key and then its offset in the unsorted output, as 16 bytes that sort."""
RANK = np.dtype("S16")


class Records(NamedTuple):
    """These are whole records, with the fields that `kernels.alignments.scan` describes."""

    data: memoryview
    offsets: Offsets
    keys: NDArray[np.uint64]
    ends: Offsets
    flags: NDArray[np.uint16]

    @classmethod
    def of(cls, data: Bytes) -> "Records":
        """Find the records in some bytes, and leave out a last one that is cut short."""
        view = memoryview(data)
        offsets, keys, ends, flags = map(np.asarray, alignments.scan(view))
        return cls(view[: offsets[-1]], offsets, keys, ends, flags)

    @classmethod
    def decompress(cls, blocks: memoryview) -> "Records":
        """Find the records in some BGZF blocks. Raises ValueError if one is damaged."""
        texts = []
        while blocks:
            size = bgzf.member_size(blocks)
            texts.append(bgzf.decompress(blocks[:size]))
            blocks = blocks[size:]
        return cls.of(b"".join(texts))

    def gather(self, order: NDArray[np.intp]) -> tuple[Offsets, memoryview]:
        """Return the offsets and the bytes of the records with some numbers."""
        starts, stops = self.offsets[order], self.offsets[order + 1]
        offsets, data = rows.gather(self.data, starts.data, stops.data)
        return np.asarray(offsets), data

    def ranks(self, origins: Offsets) -> Ranks:
        """Return the ranks of the records, given their offsets in the unsorted output."""
        pairs = np.empty((len(self.keys), 2), ">u8")
        pairs[:, 0], pairs[:, 1] = self.keys, origins
        return pairs.view(RANK).ravel()

    def sample(self, origins: Offsets, spacing: int) -> Ranks:
        """Return a record's rank once for each multiple of `spacing` among its bytes' origins."""
        stops = origins + np.diff(self.offsets)
        return np.repeat(self.ranks(origins), (stops - 1) // spacing - (origins - 1) // spacing)

    def compress(self, level: int) -> tuple[bytes, Offsets]:
        """Return BGZF blocks, and the virtual offset of each record in them and of their end.

        As in htslib's files, only a record that is larger than a block lies in several.
        """
        bounds, blocks, size = self.offsets.data, [], 0
        virtual = np.empty_like(self.offsets)
        first = 0
        while first < len(self.keys):
            start = bounds[first]
            stop = max(first + 1, bisect.bisect_right(bounds, start + BLOCK_SIZE) - 1)
            virtual[first:stop] = self.offsets[first:stop] + ((size << 16) - start)
            blocks.append(bgzf.compress(self.data[start : bounds[stop]], level))
            first, size = stop, size + len(blocks[-1])
        virtual[-1] = size << 16
        return b"".join(blocks), virtual


def read_records(stream: io.BufferedIOBase, size: int) -> Iterator[Records]:
    """Yield the records of a stream that is past its header, about `size` bytes at a time."""
    rest = b""
    while more := stream.read(max(size, len(rest))):
        data = rest + more
        records = Records.of(data)
        rest = data[len(records.data) :]
        if records.data:
            yield records
