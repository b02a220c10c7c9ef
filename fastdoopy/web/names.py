"""Makes users' names safe for files, and keeps the server's paths out of messages."""

import re
import unicodedata
from collections.abc import Container, Iterable

LONGEST_NAME = 180  # bytes, which leaves room for what is added to it
_LONGEST_ENDING = 24
_SEPARATORS = "/\\:="  # of folders, of a URI's scheme, and of a sample's name for `compare`
_EXTENSIONS = re.compile(r"(\.(f(ast|n)?[aq]|faa|uc|b?gz|bz2|zst|xz|lz4|txt)){1,3}$", re.IGNORECASE)
_FOLDERS = re.compile(r"(?<![\w./>-])(?:[a-z][a-z0-9+.-]*:(?://[^/\s]*)?)?(?:/[^/\s'\"]+)+/")


def safe_name(name: str) -> str:
    """Return a name that can only be a plain file in one folder. Most names stay as they are."""
    letters = unicodedata.normalize("NFC", name.strip())
    name = "".join(
        each if each.isprintable() and each not in _SEPARATORS else "_" for each in letters
    )
    name = re.sub(r"^[-.~]", "_", name)  # not an option, nor hidden, nor a way up
    if len(name.encode()) > LONGEST_NAME:
        ending = name.encode()[-_LONGEST_ENDING:]
        start = name.encode()[: LONGEST_NAME - _LONGEST_ENDING]
        name = start.decode(errors="ignore") + ending.decode(errors="ignore")
    return name or "_"


def without_extensions(name: str) -> str:
    """Return "reads" for "reads.fastq.gz"."""
    return _EXTENSIONS.sub("", name) or name


def unique_name(name: str, taken: Container[str]) -> str:
    """Return the name or, if that is taken, the like of "reads-v2.uc".

    A bare number would not do, since commands take "reads-2" and "reads-3" for mates.
    """
    stem = without_extensions(name)
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{stem}-v{number}{name.removeprefix(stem)}"
    return candidate


def without_folders(message: str, known: Iterable[object]) -> str:
    """Reduce each absolute path and URI in a message to its last part.

    Folders with blanks in their names cannot be told from the words after them, so must be `known`.
    """
    for folder in sorted(map(str, known), key=len, reverse=True):
        message = message.replace(f"{folder}/", "/folder/")
    return _FOLDERS.sub("", message)
