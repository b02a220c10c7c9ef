"""Handles BGZF, which is gzip in members of up to 64 KiB that state their size, for splitting."""

import struct

from fastdoopy.storage import Bytes

_TEXT_PER_MEMBER = 0xFF00
_HEAD = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
_SIZE = struct.Struct("<H")  # of the member, less one
_FOOT = struct.Struct("<II")  # the text's CRC-32 and size

MAGIC = _HEAD[:4]
HEAD_SIZE = len(_HEAD) + _SIZE.size


def is_member(head: Bytes) -> bool:
    """Say whether `head` starts a member of BGZF, and not just one of gzip."""
    return head[:4] == MAGIC and head[10:16] == _HEAD[10:]


def _member(deflated: bytes | bytearray, crc: int, text_size: int) -> bytes:
    size = HEAD_SIZE + len(deflated) + _FOOT.size
    return b"".join([_HEAD, _SIZE.pack(size - 1), deflated, _FOOT.pack(crc, text_size)])


END_MARKER = _member(b"\x03\0", 0, 0)


def compress(text: Bytes, level: int = 1) -> bytes:
    """Return the members for `text`, without the end marker. `level` is libdeflate's, 1 to 12."""
    from deflate import crc32, deflate_compress

    view = memoryview(text)
    parts = (view[at : at + _TEXT_PER_MEMBER] for at in range(0, len(view), _TEXT_PER_MEMBER))
    return b"".join(
        _member(deflate_compress(part, level), crc32(part), len(part)) for part in parts
    )


def member_size(head: Bytes) -> int:
    """Return the stored size of the member that starts with `head`."""
    return int.from_bytes(head[len(_HEAD) : HEAD_SIZE], "little") + 1


def text_size(member: memoryview) -> int:
    """Return the size that a member states for its text."""
    return int.from_bytes(member[-4:], "little")


def decompress(member: memoryview) -> bytes:
    """Return one member's text. Raises ValueError if it is damaged."""
    from isal import igzip_lib, isal_zlib

    if len(member) < HEAD_SIZE + _FOOT.size:
        raise ValueError("a member is cut short")
    crc, size = _FOOT.unpack(member[-_FOOT.size :])
    try:
        text = igzip_lib.decompress(member[HEAD_SIZE : -_FOOT.size], bufsize=min(size, 1 << 16) + 1)
    except igzip_lib.IsalError as error:  # type: ignore[misc]
        raise ValueError(str(error)) from None
    if len(text) != size or isal_zlib.crc32(text) != crc:
        raise ValueError("a member's checksum does not match")
    return text
