"""Defines the header, footer and tail that FASTdoopC puts around its blocks."""

import struct
import sys
from array import array
from collections.abc import Iterable, Sequence

from fastdoopy.storage import Bytes

HEADER_MARKER = b"\xa1"
HEADER_SIZE = 17
FOOTER_MARKER = b"\xa2"
GUARDED_FOOTER_MARKER = b"\xa3"  # FASTdoopC refuses such a file, rather than misreading it
FOOTER_END = b"\xff"
TAIL = struct.Struct(">iq")  # the number of blocks, the footer's offset
# This digest is spelled out, since loading OpenSSL for it would add 2 ms to most commands.
_COLUMNAR_MD5 = bytes.fromhex("5c4b9a14f146a591476a94a223614347")


def header(codec_name: str) -> bytes:
    """Return the header of an archive with this codec."""
    if codec_name == "columnar":
        return HEADER_MARKER + _COLUMNAR_MD5
    from hashlib import md5

    return HEADER_MARKER + md5(codec_name.upper().encode(), usedforsecurity=False).digest()


def codec_name(stored_header: Bytes, names: Iterable[str]) -> str | None:
    """Return the one of `names` that a header stands for, if there is one."""
    return next((name for name in names if header(name) == stored_header), None)


def footer(block_sizes: Sequence[int], guarded: bool) -> bytes:
    """Return the footer. FASTdoopC refuses a `guarded` one."""
    marker = GUARDED_FOOTER_MARKER if guarded else FOOTER_MARKER
    sizes = array("i", block_sizes)
    if sys.byteorder == "little":
        sizes.byteswap()
    return marker + sizes.tobytes() + FOOTER_END


def footer_size(block_count: int) -> int:
    """Return the size of the footer for so many blocks."""
    return 4 * block_count + 2
