"""Reads and writes sizes as people write them."""

import re

from fastdoopy.errors import UsageError

_PREFIXES = "KMGT"


def parse_size(size: int | str) -> int:
    """Return the bytes in a size such as 4096, "64K", "16M" or "1.5 GiB". A K is 1024."""
    if not isinstance(size, str):
        return int(size)
    match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) *(?:([KMGT])I?)?B?", size.strip().upper())
    if not match:
        raise UsageError(f"{size!r} is not a size; write it like 4096, 64K, 16M or 2G")
    number, prefix = match.groups()
    unit = 1024 ** (_PREFIXES.index(prefix) + 1) if prefix else 1
    return int(float(number) * unit)


def format_size(size: float) -> str:
    """Write a number of bytes for people, as in "1.5 MiB"."""
    if size < 1024:
        return f"{size:.0f} B"
    for prefix in _PREFIXES:
        size /= 1024
        if size < 1024 or prefix == _PREFIXES[-1]:
            break
    return f"{size:.1f} {prefix}iB"


def format_count(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 file" or "1,024 files"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
