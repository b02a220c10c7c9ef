"""Show what archives, or other sequence files, hold and how large they are.

Example: fastdoopy info sample.uc --json
"""

import dataclasses
import json as json_format
import logging
from collections.abc import Iterable, Iterator
from typing import Annotated

from fastdoopy import storage
from fastdoopy.codecs import BlockCodec, Codecs
from fastdoopy.commands._display import print_table
from fastdoopy.commands._shared import InputFiles
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Flag
from fastdoopy.config.units import format_count, format_size
from fastdoopy.errors import FastdoopyError, IncompleteError, describe
from fastdoopy.reading.inputs import find_input, list_inputs, log_passed_over
from fastdoopy.reading.inspection import Info, MemberInfo, describe_file
from fastdoopy.references.packed import SUFFIX, packed_size
from fastdoopy.storage import Path, Paths

log = logging.getLogger(__name__)


def info(input: Path, *, codecs: Iterable[BlockCodec] = ()) -> Info:
    """Describe one file from its index or footer, without decoding its blocks.

    >>> fastdoopy.info("sample.uc").records

    Raises:
        DamageError: The index is damaged.
        FormatError: The file is neither an archive nor sequences.
    """
    known = Codecs(codecs)
    return describe_file(find_input(input, known), known)


def info_all(inputs: Paths, *, codecs: Iterable[BlockCodec] = ()) -> list[Info]:
    """Describe each archive and each other sequence file of some folders, as `info` does."""
    known = Codecs(codecs)
    return [describe_file(path, known) for path in _paths(inputs, known)]


@checked
def main(
    inputs: InputFiles,
    json: Annotated[bool, Flag("Write JSON, with sizes in bytes; for several, a list.")] = False,
    codecs: Iterable[BlockCodec] = (),
) -> None:
    """Describe all that can be, and then fail if any file could not."""
    known = Codecs(codecs)
    paths, found = _paths(inputs, known), []
    is_single = len(paths) == 1 and not any(map(storage.is_folder, storage.as_texts(inputs)))
    for path in paths:
        try:
            found.append(describe_file(path, known))
        except (FastdoopyError, OSError) as error:
            if is_single:
                raise
            log.error("%s", describe(error))
    if json:
        facts = [dataclasses.asdict(each) for each in found]
        print(json_format.dumps(facts[0] if is_single else facts, indent=2))
    elif is_single:
        print_table([row for row in _details(found[0]) if row[1] is not None])
    else:
        print_table(list(_overview(found)))
    if len(found) < len(paths):
        raise IncompleteError(f"{len(paths) - len(found):,} of {len(paths):,} failed")


def _paths(inputs: Paths, codecs: Codecs) -> list[str]:
    listing = list_inputs(inputs, codecs, "all")
    log_passed_over(listing.passed_over)
    return [each.path for each in listing.found]


def _details(found: Info) -> Iterator[tuple[str, object]]:
    parameters = [f"{key}={value}" for key, value in found.parameters.items()]
    yield "file", found.path
    yield "container", found.container + (f", version {found.version}" if found.version else "")
    yield "format", found.format and found.format.upper()
    yield "codec", found.codec and " ".join([found.codec, *parameters])
    if found.fallback_blocks:
        yield "fallbacks", f"{found.fallback_blocks:,} stored with columnar"
    if found.is_lossy:
        yield "lossy", "yes: the codec altered the text"
    yield "pairs" if len(found.members) > 1 else "records", found.records and f"{found.records:,}"
    yield "blocks", found.blocks and f"{found.blocks:,}"
    yield "block size", found.block_size and format_size(found.block_size)
    yield "text", found.text_size and format_size(found.text_size)
    if stored := found.stored_size:
        yield (
            "stored",
            format_size(stored) + (f" (ratio {_ratio(found)})" if found.text_size else ""),
        )
        for column, size in found.column_sizes.items():
            yield f"  {column}", f"{format_size(size)} ({size / stored:.1%})"
    if reference := found.reference:
        yield "reference", f"{reference.name or 'no name'}, {reference.bases:,} bases"
        yield "  digest", reference.digest
        inside = f"inside, {format_size(packed_size(reference.bases))}"
        yield "  copy", inside if reference.is_embedded else f"outside, {reference.digest}{SUFFIX}"
        yield "  reads placed", f"{reference.placed_share:.1%}"
    for number, member in enumerate(found.members, 1):
        yield f"member {number}", _origin(member)
        yield "  MD5", member.md5
        yield "  MD5 of text", member.text_md5


def _origin(member: MemberInfo) -> str:
    size = None if member.size is None else format_size(member.size)
    return ", ".join(filter(None, [member.name or "no name", member.compression, size]))


def _ratio(found: Info) -> str:
    return (
        f"{found.text_size / found.stored_size:.2f}"
        if found.text_size and found.stored_size
        else ""
    )


def _overview(files: list[Info]) -> Iterator[list[str]]:
    """Make a row for each member of each file, and a last one for the totals."""

    def sizes(found: Info) -> list[str]:
        records = "" if found.records is None else f"{found.records:,}"
        text, stored = (
            format_size(size) if size else "" for size in (found.text_size, found.stored_size)
        )
        return [records, text, stored, _ratio(found)]

    yield ["file", "records", "text", "stored", "ratio", "member", "MD5", "MD5 of text"]
    for found in files:
        first = [found.path, *sizes(found)]
        members = [[each.name or "", each.md5 or "", each.text_md5 or ""] for each in found.members]
        for member in members or [["", "", ""]]:
            yield first + member
            first = [""] * len(first)
    archives = [found for found in files if found.members]
    total = Info(
        "",
        "",
        sum(found.stored_size or 0 for found in archives),
        records=sum(found.records or 0 for found in archives),
        text_size=sum(found.text_size or 0 for found in archives),
    )
    yield [format_count(len(archives), "archive"), *sizes(total), "", "", ""]
