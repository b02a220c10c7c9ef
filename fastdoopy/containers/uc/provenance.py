"""Defines what an archive remembers of the files that it was made from."""

import io
import os
from collections.abc import Sequence
from typing import NamedTuple

from fastdoopy.storage import Bytes

SECTION = b"PROV"
_MD5_SIZE = 16


class Provenance(NamedTuple):
    """Provenance says where a member of an archive came from. Whatever is not known is None."""

    name: str | None = None
    """The source file had this name, without its folder."""
    compression: str | None = None
    """The source file was of this kind, such as "gzip", "BGZF" or "plain text"."""
    size: int | None = None
    """The source file had this many bytes."""
    md5: str | None = None
    """This is the MD5 of the source file, in hexadecimal."""
    text_md5: str | None = None
    """This is the MD5 of the text that the source file held, in hexadecimal."""


def pack(members: Sequence[Provenance]) -> bytes:
    """Return the section for some members. Raises ValueError if it could not be read back."""
    fields = []
    for member in members:
        fields += [
            os.fsencode(member.name or ""),
            (member.compression or "").encode(),
            b"" if member.size is None else member.size.to_bytes(8, "little"),
            bytes.fromhex(member.md5 or ""),
            bytes.fromhex(member.text_md5 or ""),
        ]
    section = b"".join(len(field).to_bytes(2, "little") + field for field in fields)
    unpack(section, len(members))
    return section


def unpack(section: Bytes, member_count: int) -> tuple[Provenance, ...]:
    """Return the members that a section describes. Raises ValueError if it is malformed."""
    source = io.BytesIO(section)
    return tuple(_read_member(source) for _ in range(member_count))


def _read_member(source: io.BytesIO) -> Provenance:
    name, compression, size, md5, text_md5 = (_read_field(source) for _ in Provenance._fields)
    if name in (b".", b"..") or b"/" in name or b"\0" in name:
        raise ValueError(f"{os.fsdecode(name)!r} is not the name of a file in a folder")
    if len(size) not in (0, 8) or not {len(md5), len(text_md5)} <= {0, _MD5_SIZE}:
        raise ValueError("a size or an MD5 has the wrong length")
    return Provenance(
        os.fsdecode(name) or None,
        compression.decode() or None,
        int.from_bytes(size, "little") if size else None,
        md5.hex() or None,
        text_md5.hex() or None,
    )


def _read_field(source: io.BytesIO) -> bytes:
    prefix = source.read(2)
    size = int.from_bytes(prefix, "little")
    field = source.read(size)
    if len(prefix) < 2 or len(field) < size:
        raise ValueError("a field is cut short")
    return field
