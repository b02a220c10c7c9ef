"""The header, footer and tail that FASTdoopC puts around its blocks."""

import struct
from collections.abc import Sequence

HEADER_MARKER = b"\xa1"
HEADER_SIZE = 17
FOOTER_MARKER = b"\xa2"
GUARDED_FOOTER_MARKER = b"\xa3"  # FASTdoopC refuses such a file, rather than misreading it
FOOTER_END = b"\xff"
TAIL = struct.Struct(">iq")  # the number of blocks, the footer's offset


def header(codec_name: str) -> bytes:
    from hashlib import md5

    return HEADER_MARKER + md5(codec_name.upper().encode(), usedforsecurity=False).digest()


def footer(block_sizes: Sequence[int], guarded: bool) -> bytes:
    marker = GUARDED_FOOTER_MARKER if guarded else FOOTER_MARKER
    return marker + struct.pack(f">{len(block_sizes)}i", *block_sizes) + FOOTER_END


def footer_size(block_count: int) -> int:
    return 4 * block_count + 2
