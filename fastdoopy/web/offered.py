"""Lets users browse the folders that the administrator offers, and nothing outside them.

The browser never sends a path. It sends back a token that the server has signed.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from django.core import signing

from fastdoopy.web import deployment
from fastdoopy.web.refusals import RefusedError

_SALT = "offered"
_GONE = "That file or folder is no longer on offer."


class Entry(NamedTuple):
    """An entry is an offered folder, or something under one."""

    root: int
    parts: tuple[str, ...] = ()

    @classmethod
    def of(cls, token: str) -> "Entry":
        """Read a token. Raises RefusedError unless it is ours, and still leads to something."""
        try:
            root, parts = signing.loads(token, salt=_SALT)
        except signing.BadSignature:
            raise RefusedError(_GONE) from None
        if root >= len(deployment.current().offered):
            raise RefusedError(_GONE)
        entry = cls(root, tuple(parts))
        resolve(entry.path)
        return entry

    @property
    def token(self) -> str:
        """This stands for the entry in links and forms."""
        return signing.dumps(list(self), salt=_SALT)

    @property
    def path(self) -> Path:
        """This path may have links in it, so `resolve` it before it is read."""
        return deployment.current().offered[self.root].joinpath(*self.parts)

    @property
    def name(self) -> str:
        """This is its name, in which a byte that is not UTF-8 shows as a replacement."""
        return os.fsencode(self.path.name).decode(errors="replace")

    @property
    def is_folder(self) -> bool:
        """It is a folder, or a link to one."""
        return self.path.is_dir()

    @property
    def size(self) -> int:
        """A file has this many bytes."""
        return self.path.stat().st_size

    @property
    def trail(self) -> list["Entry"]:
        """These are the folders that lead to it, and last the entry itself."""
        return [Entry(self.root, self.parts[:depth]) for depth in range(len(self.parts) + 1)]

    def children(self) -> list["Entry"]:
        """List a folder, folders first. Raises RefusedError if it cannot be read."""
        found = []
        try:
            with os.scandir(resolve(self.path)) as entries:
                for each in entries:
                    with suppress(OSError, RefusedError):
                        if each.is_symlink():
                            resolve(Path(each))
                        if not each.name.startswith(".") and (each.is_dir() or each.is_file()):
                            found.append((not each.is_dir(), each.name))
        except OSError as error:
            raise RefusedError(f"{self.name} cannot be read: {error.strerror}.") from None
        return [Entry(self.root, (*self.parts, name)) for _, name in sorted(found)]


def roots() -> list[Entry]:
    """List the offered folders."""
    return [Entry(number) for number in range(len(deployment.current().offered))]


def resolve(path: Path) -> Path:
    """Follow a path's links. Raises RefusedError unless it ends at something on offer.

    Hidden names are not on offer, and nor are pipes and devices.
    """
    with suppress(OSError):
        real = Path(os.path.realpath(path, strict=True))
        for root in deployment.current().offered:
            if real.is_relative_to(root):
                is_hidden = any(part.startswith(".") for part in real.relative_to(root).parts)
                if not is_hidden and (real.is_dir() or real.is_file()):
                    return real
    raise RefusedError(_GONE)
