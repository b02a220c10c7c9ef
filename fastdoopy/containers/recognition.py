"""Tells whether a file that a folder holds is sequences: by its name, or else by its start."""

import os
import re
from contextlib import closing
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.codecs.extensions import suffixes_of
from fastdoopy.containers import COMPRESSED_SUFFIXES, Archive, Container, open_container
from fastdoopy.containers.uc import frame
from fastdoopy.errors import FastdoopyError
from fastdoopy.records.detection import FIRST_LOOK, other_format, starts_like_sequences
from fastdoopy.references import packed

SIDE_FILE = "an index or checksums"
QUALITY_FILE = "qualities without bases"
PACKED_REFERENCE = "a packed reference"
_NOT_SEQUENCES = "not FASTA or FASTQ"

_SEQUENCE_SUFFIXES = (*suffixes_of("fasta"), *suffixes_of("fastq"), ".csfasta", ".csfastq")
_SIDE_SUFFIXES = (".fai", ".fqi", ".gzi", ".md5", ".md5sum", ".sha1", ".sha256")
_DOCUMENT_SUFFIXES = (".md", ".rst", ".html")  # in which a line may well start with ">"


class Content(NamedTuple):
    """This says what a file holds."""

    is_archive: bool = False
    other: str | None = None  # what it is, if it is not sequences


def recognise(path: str, codecs: Codecs, is_named: bool = False, may_open: bool = True) -> Content:
    """Say what a file holds. One that is too damaged to tell counts as sequences.

    A file that `is_named` by the user is judged by its name alone, as is one that we may not open.
    """
    name = os.path.basename(path).lower()
    inner_name = without_compression(name)
    if name.endswith(packed.SUFFIX):
        return Content(other=PACKED_REFERENCE)
    if inner_name.endswith(_SIDE_SUFFIXES) and not name.endswith(".uc"):
        return Content(other=SIDE_FILE)
    if inner_name.endswith(".qual"):
        return Content(name.endswith(".uc"), QUALITY_FILE)
    if is_named or inner_name.endswith(_SEQUENCE_SUFFIXES):
        return Content(is_archive=name.endswith(".uc"))
    if not may_open:
        is_archive = name.endswith(".uc")
        return Content(is_archive, None if is_archive else "not a file that can be read")
    if name.endswith(_DOCUMENT_SUFFIXES):
        return Content(other=_NOT_SEQUENCES)
    return _by_content(path, codecs)


def without_compression(name: str) -> str:
    """Return a file's name without any endings such as .gz and .uc."""
    stem, suffix = os.path.splitext(name)
    return without_compression(stem) if suffix.lower() in COMPRESSED_SUFFIXES else name


def text_head(container: Container) -> bytes:
    """Return the first few thousand bytes of a container's text."""
    head = b""
    for chunk in container.text():
        head += chunk[: FIRST_LOOK - len(head)]
        if len(head) == FIRST_LOOK:
            break
    return head


def _by_content(path: str, codecs: Codecs) -> Content:
    has_archive_name = path.lower().endswith(".uc")
    try:
        with open_container(path, codecs) as container:
            if isinstance(container, Archive) or container.kind == "FASTdoopC archive":
                return Content(is_archive=True)
            head = text_head(container)
    except OSError:
        return Content(has_archive_name)
    except FastdoopyError:
        return _damaged(path, codecs)
    if has_archive_name and not re.match(rb"[SHCN]\t\d", head):  # USEARCH's clusters are .uc too
        return Content(is_archive=True)
    if other := other_format(head):
        return Content(other=other)
    if starts_like_sequences(head):
        return Content()
    return Content(other=_NOT_SEQUENCES if head else "empty")


def _damaged(path: str, codecs: Codecs) -> Content:
    """Tell a damaged container from a binary file that starts like one by chance."""
    with closing(storage.open_file(path)) as file:
        start = bytes(file.read(0, frame.HEADER_SIZE))
    if path.lower().endswith(".uc") or start in map(frame.header, codecs.names()):
        return Content(is_archive=True)
    if path.lower().endswith(COMPRESSED_SUFFIXES) or not start.startswith((b"\xa1", b"\xaa")):
        return Content()
    return Content(other=_NOT_SEQUENCES)
