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
from typing import Annotated, NamedTuple, Unpack

from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.commands._display import printable
from fastdoopy.commands._runs import Outcome, failure, for_each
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
        for problem in outcome.errors:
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
        for problem in outcome.errors:
            log.error("%s", describe(problem))
        if not outcome.errors and log.isEnabledFor(logging.INFO):
            print(printable(f"{outcome.path}: OK{outcome.detail}"), flush=True)
    if failed := sum(bool(each.errors) for each in outcomes):
        raise IncompleteError(f"{failed:,} of {len(outcomes):,} failed")


def _outcomes(inputs: Paths, against: Paths, options: LocalOptions) -> Iterator[Outcome[None]]:
    files, lists = Files(Codecs.of(options).strict()), ChecksumLists()
    listing = list_inputs(inputs, files.codecs, "archives" if against else "all")
    log_passed_over(listing.passed_over)
    _warn_of_uncompared_originals(listing.found, has_against=bool(against))
    paths = [each.path for each in listing.found]
    gauge = Gauge(options.get("progress"), map(storage.size, paths))
    originals_of: dict[str, dict[int, list[Found]]] = defaultdict(lambda: defaultdict(list))
    orphans, threads = [], thread_count(options.get("threads"))
    if against:
        originals = list_inputs(against, files.codecs, "sources")
        log_passed_over([each for each in originals.passed_over if each not in listing.passed_over])
        if not originals.found:
            raise MismatchError(
                f"{storage.as_texts(against)[0]}: holds no originals to compare with; "
                "give the archives first, and the originals after --against"
            )
        members = {path: _look_into(files, path).members for path in paths}
        for original, places in match_originals(originals.found, members).items():
            for path, number in places:
                originals_of[path][number].append(original)
            if not places:
                orphans.append(original.path)
        orphans += _archives_left_behind(files, originals, paths, threads)
    else:
        _warn_of_unread_checksums(listing.found)

    def check(path: str, threads: int) -> Outcome[None]:
        if not (by_member := originals_of.get(path)):
            if damage := damage_in(path, files.codecs, threads, gauge):
                return failure(path, *damage)
            return Outcome("checked", path, ", but no original was given for it" if against else "")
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
        return Outcome("checked", path, f", with the same text as {compared}{''.join(notes)}")

    yield from for_each(check, paths, lambda path: [path], threads)
    lists.warn_of_absent_files()
    for path in orphans:
        yield failure(path, MismatchError(f"{path}: no archive holds this original"))


def _real(path: str) -> str:
    return storage.file_system(path).real(path)


def _warn_of_uncompared_originals(inputs: Sequence[Found], has_against: bool) -> None:
    """Keep a user who forgot an --against from taking OK as leave to delete the originals."""
    others = [
        each.path for each in inputs if not each.is_archive and not storage.is_pipe(each.path)
    ]
    if others and any(each.is_archive for each in inputs):
        more = f" and {len(others) - 1:,} more" if len(others) > 1 else ""
        advice = "repeat --against for each original" if has_against else "that needs --against"
        log.warning("not compared with any archive: %s%s; %s", others[0], more, advice)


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
    namesakes = (path for path in checked if os.path.basename(path) in names)
    copies = {_look_into(files, path).identity for path in namesakes} - {None}
    return [
        path
        for path in strays
        if _look_into(files, path).identity not in copies
        and not _equals_its_neighbours(files, path, threads)
    ]


def _equals_its_neighbours(files: Files, path: str, threads: int) -> bool:
    """Tell whether an archive's sources lie beside it. Their names may be those of another run."""
    folder, usual_name = os.path.split(path.removesuffix(".uc"))
    members = _look_into(files, path).members
    neighbours = [os.path.join(folder, each.name or usual_name) for each in members]
    with (
        suppress(FastdoopyError, OSError),
        files.open([path]) as (archive,),
        open_sources(files, neighbours, Hashing()) as sources,
    ):
        compare(archive, dict(enumerate(sources)), threads, Gauge(None))
        return path not in neighbours
    return False


class _Contents(NamedTuple):
    """The contents of an archive are what its index says of it."""

    members: Sequence[Provenance] = (Provenance(),)
    identity: tuple[int | None, str] | None = None
    """Only the copies of an archive share this."""


def _look_into(files: Files, path: str) -> _Contents:
    """Read an archive's index. Any other file is taken for one nameless member."""
    with suppress(FastdoopyError, OSError), files.open([path], consume=False) as (container,):
        if isinstance(container, Archive):
            return _Contents(container.members, (container.size, container.fingerprint))
    return _Contents()  # if it is damaged, checking it will say so
