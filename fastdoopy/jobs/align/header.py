"""Makes the header of the output, from the user's read groups and the mapper's own lines."""

import re
from collections.abc import Mapping, Sequence

import fastdoopy
from fastdoopy.errors import JobError, UsageError
from fastdoopy.jobs.align import bam
from fastdoopy.jobs.align.chunk_files import ChunkFile


def read_groups(given: str | Sequence[str], samples: int) -> list[tuple[str, ...]]:
    """Return the fields of each sample's @RG line, from no text, one for all, or one for each."""
    texts = [given] if isinstance(given, str) else list(given)
    groups = [_read_group(text) if text else () for text in texts]
    if len(groups) <= 1:
        return (groups or [()]) * samples
    if len(groups) != samples:
        raise UsageError(f"{len(groups)} read groups need as many samples, and not {samples}")
    by_id: dict[str, tuple[str, ...]] = {}
    for fields in filter(None, groups):
        if (earlier := by_id.setdefault(fields[0], fields)) != fields:
            one, other = " ".join(earlier), " ".join(fields)
            raise UsageError(f"the read groups {one!r} and {other!r} have the same ID")
    return groups


def _read_group(text: str) -> tuple[str, ...]:
    """Return the fields of an @RG line, with its ID first, from bwa's notation."""
    fields = [field for field in re.split(r"\t|\\t", text.strip()) if field != "@RG"]
    ids = [field for field in fields if field.startswith("ID:")]
    if len(ids) != 1 or not all(
        re.fullmatch(r"[A-Za-z][A-Za-z0-9]:[ -~]+", field) for field in fields
    ):
        raise UsageError(rf"{text!r} is not a read group; write it like ID:lane1\tSM:sample")
    return (*ids, *(field for field in fields if field not in ids))


def header_lines(
    files: Sequence[ChunkFile],
    lengths: Mapping[str, int],
    groups: Sequence[Sequence[str]],
    description: str,
    is_sorted: bool,
) -> list[str]:
    """Return the header for some chunks. `description` says how the mapper was run."""

    def lines(files: Sequence[ChunkFile], kind: str) -> list[str]:
        every_line = (line for file in files for line in file.footer.header.split("\n"))
        return list(dict.fromkeys(line for line in every_line if line.startswith(kind)))

    if len({file.footer.references for file in files}) > 1:
        raise JobError("the mapper listed different references for different chunks")
    read_groups = dict.fromkeys("\t".join(["@RG", *fields]) for fields in groups if fields)
    # A mapper's command line names temporary files and threads, so it differs between runs.
    programs = [re.sub(r"\tCL:[^\t]*", "", line) for line in lines(files[:1], "@PG")]
    comments = [line for line in lines(files[:1], "@CO") if "\tuser command line:" not in line]
    version, command = fastdoopy.__version__, ascii(description)[1:-1]
    return [
        f"@HD\tVN:1.6\tSO:{'coordinate' if is_sorted else 'unsorted'}",
        *(files[0].references() if files else bam.references(lengths)),
        *(read_groups or lines(files, "@RG")),
        *programs,
        f"@PG\tID:fastdoopy\tPN:fastdoopy\tVN:{version}\tCL:{command}",
        *comments,
    ]
