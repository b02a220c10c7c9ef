"""Defines a reference's packed form, which is the same in a file, in an archive and in memory."""

import struct
from typing import NamedTuple

from xxhash import xxh3_128_digest

from fastdoopy.errors import StorageError
from fastdoopy.runtime.parallel import ordered_map
from fastdoopy.storage import File

MAGIC = b"\x89FDPYREF"
SUFFIX = ".ucref"
HEADER_SIZE = 64
MARGIN = 64  # zero bytes on either side of the bases, for kernels that load whole words
HASHED_AT_ONCE = 4 << 20

_HEADER = struct.Struct("<8sQ16s32x")  # the magic, the number of bases, the digest


class Identity(NamedTuple):
    """An identity tells a reference from all others, whatever its FASTA looked like."""

    size: int
    """The reference has this many bases, not counting Ns."""
    digest: bytes

    @classmethod
    def in_header(cls, file: File, offset: int = 0) -> "Identity | None":
        """Return what the packed reference at an offset claims to be, if one starts there."""
        header = file.read(offset, HEADER_SIZE)
        if len(header) < HEADER_SIZE or header[: len(MAGIC)] != MAGIC:
            return None
        return cls(*_HEADER.unpack(header)[1:])

    @property
    def file_name(self) -> str:
        """Readers look for a file of this name."""
        return self.digest.hex() + SUFFIX

    @property
    def packed_size(self) -> int:
        """The packed form has this many bytes."""
        return packed_size(self.size)

    def header(self) -> bytes:
        """Return the bytes that the packed form starts with."""
        return _HEADER.pack(MAGIC, self.size, self.digest)


class PackedReference:
    """A packed reference is one copy, which may be damaged until `is_intact` says otherwise."""

    def __init__(self, data: memoryview, identity: Identity) -> None:
        if len(data) != identity.packed_size:
            raise ValueError(f"it has {len(data):,} bytes instead of {identity.packed_size:,}")
        self.data, self.identity = data, identity
        self._is_intact: bool | None = None

    @property
    def bases(self) -> memoryview:
        """These are the two-bit codes, between their margins."""
        return self.data[HEADER_SIZE:]

    def is_intact(self, threads: int = 1) -> bool:
        """Check every byte against the identity. The answer is remembered."""
        if self._is_intact is None:
            has_header = self.data[:HEADER_SIZE] == self.identity.header()
            found = identify(self.bases, self.identity.size, threads)
            self._is_intact = has_header and found == self.identity
        return self._is_intact

    def check_unchanged(self) -> None:
        """Check it anew, once a lasting copy has been written. Raises StorageError if it fails."""
        if not PackedReference(self.data, self.identity).is_intact():
            raise StorageError("the packed reference changed while it was in use; try again")


def packed_size(size: int) -> int:
    """Return the number of bytes that a reference of so many bases is packed in."""
    return HEADER_SIZE + MARGIN + (size + 3) // 4 + MARGIN


def identify(bases: memoryview, size: int, threads: int = 1) -> Identity:
    """Work out the identity of `size` packed bases, which are given with their margins."""
    chunks = [bases[at : at + HASHED_AT_ONCE] for at in range(0, len(bases), HASHED_AT_ONCE)]
    hashes = ordered_map(xxh3_128_digest, chunks, min(threads, len(chunks)))
    return Identity(size, xxh3_128_digest(size.to_bytes(8, "little") + b"".join(hashes)))
