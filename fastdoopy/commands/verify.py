"""Check every byte of archives and, on request, that they equal their originals.

With --against, it fails for an original that differs from its archive or that has none. When it
succeeds, the archives hold all the text of those originals.

Example: fastdoopy verify archive --against run
"""

import itertools
import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._display import printable
from fastdoopy.commands._runs import FAILED, Outcome, failure, for_each
from fastdoopy.commands._shared import InputFiles, LocalOptions
from fastdoopy.config.declarations import checked
from fastdoopy.config.options import Input
from fastdoopy.containers import Archive
from fastdoopy.containers.uc.provenance import Provenance
from fastdoopy.errors import (
    DamageError,
    FastdoopyError,
    FormatError,
    IncompleteError,
    MismatchError,
    describe,
)
from fastdoopy.reading.checksums import ChecksumLists
from fastdoopy.reading.files import Files
from fastdoopy.reading.inputs import (
    ALREADY_AN_ARCHIVE,
    Found,
    Listing,
    find_input,
    list_inputs,
    log_passed_over,
)
from fastdoopy.reading.inspection import damage_in
from fastdoopy.reading.originals import match_originals
from fastdoopy.reading.sources import Hashing, compare, open_sources
from fastdoopy.runtime.parallel import thread_count
from fastdoopy.runtime.progress import Gauge
from fastdoopy.storage import Path, Paths

log = logging.getLogger(__name__)

Against = Annotated[
    Paths,
    Input("Compare with this original, or folder of them; repeat it.", metavar="PATH", many=True),
]


@checked
def verify(inputs: Paths, *, against: Against = (), **options: Unpack[LocalOptions]) -> None:
    """Check every byte of some archives. Any other file is decoded and parsed in full.

    >>> fastdoopy.verify("archive", against="run")

    Args:
        inputs: These are files, folders and globs.
        against: Each of these originals must have an archive among the inputs, with the same text.

    Raises:
        DamageError: A part of an archive is damaged. This is the first one.
        MismatchError: An original has no archive, or differs from it or from its checksum.
    """
    for outcome in _outcomes(inputs, against, options):
        for problem in _problems(outcome):
            raise problem


@checked
def find_damage(input: Path, **options: Unpack[LocalOptions]) -> list[DamageError | FormatError]:
    """Check one file as `verify` does, but go on to its end and return every damaged part."""
    codecs, threads = Codecs.of(options).strict(), thread_count(options.get("threads"))
    path = find_input(input, codecs)
    return damage_in(path, codecs, threads, Gauge(options.get("progress"), [storage.size(path)]))


@checked
def main(inputs: InputFiles, against: Against = (), **options: Unpack[LocalOptions]) -> None:
    """Go through all the files, and name every problem."""
    outcomes = []
    for outcome in _outcomes(inputs, against, options):
        outcomes.append(outcome)
        for problem in _problems(outcome):
            log.error("%s", describe(problem))
        if not _problems(outcome) and log.isEnabledFor(logging.INFO):
            print(printable(f"{outcome.path}: OK{outcome.detail}"), flush=True)
    if failed := sum(bool(_problems(each)) for each in outcomes):
        raise IncompleteError(f"{failed:,} of {len(outcomes):,} failed")


def _problems(outcome: Outcome) -> Sequence[Exception]:
    return [outcome.result] if outcome.status == FAILED else outcome.result


def _outcomes(inputs: Paths, against: Paths, options: LocalOptions) -> Iterator[Outcome]:
    files, lists = Files(Codecs.of(options).strict()), ChecksumLists()
    listing = list_inputs(inputs, files.codecs, "archives" if against else "all")
    log_passed_over(listing.passed_over)
    paths = [each.path for each in listing.found]
    gauge = Gauge(options.get("progress"), map(storage.size, paths))
    originals_of: dict[str, dict[int, list[Found]]] = defaultdict(lambda: defaultdict(list))
    orphans, threads = [], thread_count(options.get("threads"))
    if against:
        originals = list_inputs(against, files.codecs, "sources")
        log_passed_over([each for each in originals.passed_over if each not in listing.passed_over])
        if not originals.found:
            raise MismatchError(
                f"{storage.as_texts(against)[0]}: holds no originals to compare with"
            )
        members = {path: _members(files, path) for path in paths}
        for original, places in match_originals(originals.found, members).items():
            for path, number in places:
                originals_of[path][number].append(original)
            if not places:
                orphans.append(original.path)
        orphans += _archives_left_behind(files, originals, paths, threads)
    else:
        _warn_of_unread_checksums(listing.found)

    def check(path: str, threads: int) -> Outcome:
        if not (by_member := originals_of.get(path)):
            note = ", but no original was given for it" if against else ""
            return Outcome("checked", path, note, damage_in(path, files.codecs, threads, gauge))
        if any(_real(each.path) == _real(path) for own in by_member.values() for each in own):
            raise MismatchError(f"{path}: it is given as its own original, so no archive holds it")
        for turn in itertools.zip_longest(*by_member.values()):  # a member may have several
            chosen = {number: each for number, each in zip(by_member, turn, strict=True) if each}
            hashing = Hashing(tuple(lists.of(each.path, each.relative) for each in chosen.values()))
            with (
                files.open([path]) as (archive,),
                open_sources(files, [each.path for each in chosen.values()], hashing) as sources,
            ):
                compare(archive, dict(zip(chosen, sources, strict=True)), threads, gauge)
                for source in sources:
                    source.finish()
        compared = " and ".join(each.path for own in by_member.values() for each in own)
        alone = (each for number, each in enumerate(members[path]) if number not in by_member)
        notes = (f"; no original was given for {each.name or 'a member'}" for each in alone)
        return Outcome("checked", path, f", with the same text as {compared}{''.join(notes)}", ())

    yield from for_each(check, paths, lambda path: [path], threads)
    lists.warn_of_absent_files()
    for path in orphans:
        yield failure(path, MismatchError(f"{path}: no archive holds this original"))


def _real(path: str) -> str:
    return storage.file_system(path).real(path)


def _warn_of_unread_checksums(inputs: Sequence[Found]) -> None:
    """Keep a user from thinking that an intact file also matches the checksum beside it."""
    lists, origins = ChecksumLists(), set[str]()
    for each in inputs:
        with suppress(FastdoopyError, OSError):  # a bad list is no fault of the inputs
            origins.update(checksum.origin for checksum in lists.of(each.path, each.relative))
    for origin in sorted(origins):
        log.warning(
            "%s is not checked: checksums are compared only by compress, and for the originals "
            "that --against names",
            origin,
        )


def _archives_left_behind(
    files: Files, originals: Listing, checked: Sequence[str], threads: int
) -> list[str]:
    """Return the archives among the originals that are the only copy of their reads."""
    strays = [path for path, reason in originals.passed_over if reason == ALREADY_AN_ARCHIVE]
    names = set(map(os.path.basename, strays))
    copies = {_content(files, path) for path in checked if os.path.basename(path) in names} - {None}
    return [
        path
        for path in strays
        if _content(files, path) not in copies and not _equals_its_neighbours(files, path, threads)
    ]


def _content(files: Files, path: str) -> tuple[int | None, str] | None:
    """Return what only the copies of an archive share, or None if it cannot be read."""
    with suppress(FastdoopyError, OSError), files.open([path], consume=False) as (container,):
        if isinstance(container, Archive):
            return container.size, container.fingerprint
    return None


def _equals_its_neighbours(files: Files, path: str, threads: int) -> bool:
    """Tell whether an archive's sources lie beside it. Their names may be those of another run."""
    folder, usual_name = os.path.split(path.removesuffix(".uc"))
    neighbours = [os.path.join(folder, each.name or usual_name) for each in _members(files, path)]
    with (
        suppress(FastdoopyError, OSError),
        files.open([path]) as (archive,),
        open_sources(files, neighbours, Hashing()) as sources,
    ):
        compare(archive, dict(enumerate(sources)), threads, Gauge(None))
        return path not in neighbours
    return False


def _members(files: Files, path: str) -> Sequence[Provenance]:
    with suppress(FastdoopyError, OSError), files.open([path], consume=False) as (container,):
        if isinstance(container, Archive):
            return container.members
    return [Provenance()]  # if it is damaged, checking it will say so
