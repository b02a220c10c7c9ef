"""Tells users why they cannot have something, without telling them about the server."""

import sys
from pathlib import Path

from fastdoopy.web import deployment
from fastdoopy.web.names import without_folders

LONGEST_MESSAGE = 4000


class RefusedError(Exception):
    """Its message says why, and is fit to show to the user who asked."""


def for_user(message: str) -> str:
    """Take the server's paths out of a message, and make it fit for any database."""
    chosen = deployment.current()
    known = [chosen.data, *chosen.offered, Path.home(), sys.prefix, chosen.archives or chosen.data]
    text = without_folders(message[:LONGEST_MESSAGE], known)
    return text.replace("\0", r"\x00").encode(errors="backslashreplace").decode()
